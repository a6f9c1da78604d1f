//! SORT and SORT_RO.

use std::cmp::Ordering;
use std::ops::Range;

use super::Nesting;
use super::prelude::*;
use crate::keyspace::{Db, Value};
use crate::resp::parse_double;
use crate::types::hash::Hash;
use crate::types::list::{End, List};

pub const FAMILY: Family = Family(Group::Generic, &[COMMANDS]);

const SOURCE: KeySpec = KeySpec::at(1, &[RO, Access]);
const LOOKUPS: KeySpec = KeySpec::unknown(&[RO, Access]);
const CATEGORIES: &[Category] =
    &[Category::Set, Category::SortedSet, Category::List, Category::Dangerous];

const COMMANDS: &[Command] = &[
    Command::new("sort", AtLeast(2), &[Write, DenyOom], |cx, args| sort(cx, args, true))
        .keys(&[SOURCE, LOOKUPS, KeySpec::unknown(&[OW, Update])])
        .reach(Reach::Depends(reach))
        .acl(CATEGORIES)
        .doc(
            "1.0.0",
            "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] \
             [ALPHA] [STORE destination]",
            "Orders the elements of a list, set or sorted set, and can store them as a list.",
        ),
    Command::new("sort_ro", AtLeast(2), &[ReadOnly], |cx, args| sort(cx, args, false))
        .keys(&[SOURCE, LOOKUPS])
        .reach(Reach::Depends(reach))
        .acl(CATEGORIES)
        .doc(
            "7.0.0",
            "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] \
             [ALPHA]",
            "Orders the elements of a list, set or sorted set.",
        ),
];

const NOT_A_SCORE: Error = Error::fixed("ERR One or more scores can't be converted into double");

/// Any argument that could lead to another key calls for every shard.
fn reach(args: Args<'_>) -> Reach {
    let leads_on = |word: &[u8]| word.contains(&b'*') || word.eq_ignore_ascii_case(b"store");
    if args.at(2).any(leads_on) { Reach::Everything } else { Reach::Keys }
}

/// `SORT key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC | DESC] [ALPHA] [STORE key]`
fn sort(cx: &mut Context<'_>, args: &mut Args<'_>, may_store: bool) -> Result<()> {
    let key = args.bytes()?;
    let mut options = Options::parse(args, may_store)?;
    let source = cx.db.read(key).into_value();
    // A set has no order to keep, and what is stored or scripted has to be reproducible.
    if matches!((source, options.by), (Some(Value::Set(_)), Pattern::Nothing))
        && (options.store.is_some() || cx.nesting == Nesting::Script)
    {
        (options.by, options.alpha) = (Pattern::Element, true);
    }
    let elements = source.map(|value| options.gather(value)).transpose()?.unwrap_or_default();
    let order = match options.by {
        Pattern::Nothing => (0..elements.len()).map(|index| (0, index)).collect(),
        _ => options.order(&mut cx.db, &elements)?,
    };
    let chosen = order.iter().map(|&(_, index)| elements.get(index));
    let len = order.len() * options.get.len();
    if let Some(destination) = options.store {
        let (mut list, limit) = (List::default(), super::list::limit(cx.settings));
        options
            .fetch(&mut cx.db, chosen, |value| list.push(End::Tail, [value.unwrap_or(b"")], limit));
        cx.db.store_many(destination, list, Event::list("sortstore"), len);
        cx.reply.count(len);
    } else {
        cx.reply.array(len);
        options.fetch(&mut cx.db, chosen, |value| cx.reply.bulk_or_null(value));
    }
    Ok(())
}

struct Options<'a> {
    by: Pattern<'a>,
    get: Vec<Pattern<'a>>,
    offset: usize,
    count: usize,
    descending: bool,
    alpha: bool,
    store: Option<&'a [u8]>,
}

/// An element's index, after a number that settles most comparisons without a look at its bytes.
type Ranked = (u64, usize);

impl<'a> Options<'a> {
    fn parse(args: &mut Args<'a>, may_store: bool) -> Result<Self> {
        let mut options = Self {
            by: Pattern::Element,
            get: Vec::new(),
            offset: 0,
            count: usize::MAX,
            descending: false,
            alpha: false,
            store: None,
        };
        while let Some(option) = args.keyword() {
            match option.lower() {
                b"asc" => options.descending = false,
                b"desc" => options.descending = true,
                b"alpha" => options.alpha = true,
                b"limit" if args.len() >= 2 => {
                    options.offset = args.int()?.try_into().unwrap_or(0);
                    options.count = args.int()?.try_into().unwrap_or(usize::MAX);
                }
                b"store" if may_store => options.store = Some(args.bytes()?),
                // Once sorting is off, a later BY does not turn it on again.
                b"by" if matches!(options.by, Pattern::Nothing) => _ = args.bytes()?,
                b"by" => options.by = Pattern::lookup(args.bytes()?),
                b"get" => options.get.push(Pattern::parse(args.bytes()?)),
                _ => return Err(Error::SYNTAX),
            }
        }
        if options.get.is_empty() {
            options.get.push(Pattern::Element);
        }
        Ok(options)
    }

    fn window(&self, len: usize) -> Range<usize> {
        self.offset.min(len)..self.offset.saturating_add(self.count).min(len)
    }

    /// Copies out the elements to sort. With no sorting to do, that is only those to return.
    fn gather(&self, source: &Value) -> Result<Strings> {
        let keeps_order = matches!(self.by, Pattern::Nothing);
        let backward = keeps_order && self.descending;
        let wanted = |len| match if keeps_order { self.window(len) } else { 0..len } {
            window if backward => len - window.end..len - window.start,
            window => window,
        };
        let mut elements = Strings::default();
        match source {
            Value::List(list) => {
                list.range(wanted(list.len())).for_each(|it| it.with_bytes(|it| elements.push(it)));
            }
            Value::SortedSet(set) => {
                set.range(wanted(set.len())).for_each(|entry| elements.push(entry.member));
            }
            Value::Set(set) => {
                let window = if keeps_order { self.window(set.len()) } else { 0..set.len() };
                let members = set.iter().take(window.end).skip(window.start);
                members.for_each(|member| elements.push(member.bytes(&mut itoa::Buffer::new())));
                return Ok(elements);
            }
            _ => return Err(Error::WRONG_TYPE),
        }
        if backward {
            elements.spans.reverse();
        }
        Ok(elements)
    }

    /// The elements within LIMIT, in order.
    fn order(&self, db: &mut Db<'_>, elements: &Strings) -> Result<Vec<Ranked>> {
        let (mut ranked, mut weights) = (Vec::with_capacity(elements.len()), Strings::default());
        let mut key = Vec::new();
        for index in 0..elements.len() {
            let rank = self.by.resolve(db, elements.get(index), &mut key, |weight| {
                if !self.alpha {
                    return weight.map_or(Some(0.0), parse_double).map(rank_of_score);
                }
                let weight = weight.map(|weight| self.collated(weight));
                weights.push(weight.unwrap_or_default());
                Some(weight.map_or(0, rank_of_text))
            });
            ranked.push((rank.ok_or(NOT_A_SCORE)?, index));
        }
        let ties = if self.alpha { &weights } else { elements };
        keep_sorted(&mut ranked, self.window(elements.len()), |a, b| {
            let order = a.0.cmp(&b.0).then_with(|| ties.get(a.1).cmp(ties.get(b.1)));
            (if self.descending { order.reverse() } else { order }).then(a.1.cmp(&b.1))
        });
        Ok(ranked)
    }

    /// The part of `text` that counts. Unless it stores, Redis compares C strings.
    fn collated<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        let end = memchr::memchr(0, text).filter(|_| self.store.is_none());
        &text[..end.unwrap_or(text.len())]
    }

    /// Shows `emit` what each GET pattern gives for each element.
    fn fetch<'e>(
        &self,
        db: &mut Db<'_>,
        elements: impl Iterator<Item = &'e [u8]>,
        mut emit: impl FnMut(Option<&[u8]>),
    ) {
        let mut key = Vec::new();
        for element in elements {
            self.get.iter().for_each(|pattern| pattern.resolve(db, element, &mut key, &mut emit));
        }
    }
}

/// Leaves in `items` those that a full sort would put in `window`, and sorts only them.
fn keep_sorted<T>(items: &mut Vec<T>, window: Range<usize>, order: impl Fn(&T, &T) -> Ordering) {
    if window.end < items.len() {
        items.select_nth_unstable_by(window.end, &order);
        items.truncate(window.end);
    }
    if (1..items.len()).contains(&window.start) {
        items.select_nth_unstable_by(window.start, &order);
    }
    items.drain(..window.start);
    items.sort_unstable_by(order);
}

/// Orders as the scores do, with both zeros equal.
fn rank_of_score(score: f64) -> u64 {
    let bits = (score + 0.0).to_bits();
    if score < 0.0 { !bits } else { bits | 1 << 63 }
}

/// Orders as the texts' first bytes do, and above the zero that stands for a missing text.
fn rank_of_text(text: &[u8]) -> u64 {
    let mut prefix = [0, 0, 0, 0, 0, 0, 0, 1];
    prefix[..7].iter_mut().zip(text).for_each(|(to, from)| *to = *from);
    u64::from_be_bytes(prefix)
}

/// What BY or GET makes of an element.
#[derive(Clone, Copy)]
enum Pattern<'a> {
    Nothing,
    Element,
    /// The string, or the hash field, at the key that has the element between these two.
    Lookup {
        prefix: &'a [u8],
        suffix: &'a [u8],
        field: Option<&'a [u8]>,
    },
}

impl<'a> Pattern<'a> {
    fn parse(pattern: &'a [u8]) -> Self {
        if pattern == b"#" { Self::Element } else { Self::lookup(pattern) }
    }

    /// `prefix*suffix` or `prefix*suffix->field`
    fn lookup(pattern: &'a [u8]) -> Self {
        let Some(star) = memchr::memchr(b'*', pattern) else { return Self::Nothing };
        let (prefix, rest) = (&pattern[..star], &pattern[star + 1..]);
        match memchr::memmem::find(rest, b"->").filter(|arrow| arrow + 2 < rest.len()) {
            Some(at) => Self::Lookup { prefix, suffix: &rest[..at], field: Some(&rest[at + 2..]) },
            None => Self::Lookup { prefix, suffix: rest, field: None },
        }
    }

    /// Shows `read` the value for `element`. `key` is scratch space.
    fn resolve<R>(
        self,
        db: &mut Db<'_>,
        element: &[u8],
        key: &mut Vec<u8>,
        read: impl FnOnce(Option<&[u8]>) -> R,
    ) -> R {
        let Self::Lookup { prefix, suffix, field } = self else {
            return read(matches!(self, Self::Element).then_some(element));
        };
        key.clear();
        [prefix, element, suffix].iter().for_each(|part| key.extend_from_slice(part));
        let now = db.now;
        match field {
            None => read(db.string(key).unwrap_or(None).map(|string| string.to_bytes()).as_deref()),
            Some(name) => {
                let field = db.get::<Hash>(key).unwrap_or(None).and_then(|hash| hash.get(name));
                read(field.filter(|field| !field.is_expired(now)).map(|field| field.value))
            }
        }
    }
}

/// Byte strings in one buffer.
#[derive(Default)]
struct Strings {
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
}

impl Strings {
    fn len(&self) -> usize {
        self.spans.len()
    }

    fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.spans[index].clone()]
    }

    fn push(&mut self, string: &[u8]) {
        self.spans.push(self.bytes.len()..self.bytes.len() + string.len());
        self.bytes.extend_from_slice(string);
    }
}
