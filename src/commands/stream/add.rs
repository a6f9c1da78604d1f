//! Adding entries, trimming, and setting the counters that follow from both.

use super::{get_or_create, ids, now, references_named};
use crate::commands::prelude::*;
use crate::config::Settings;
use crate::resp::Keyword;
use crate::types::stream::{BlockLimits, Id, References, Stream, Threshold, Trim, content_token};

pub const COMMANDS: &[Command] = &[
    Command::new("xadd", AtLeast(5), &[Write, DenyOom, Fast], xadd)
        .keys(first_key::UPDATED)
        .tips(&[tip::VARIES])
        .doc(
            "5.0.0",
            "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO pid | IDMP pid iid] \
             [<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> field value \
             [field value ...]",
            "Adds an entry to a stream, and can trim it.",
        ),
    Command::new("xtrim", AtLeast(4), &[Write], xtrim)
        .keys(first_key::REMOVED_FROM)
        .tips(&[tip::VARIES])
        .doc(
            "5.0.0",
            "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
            "Removes the oldest entries of a stream.",
        ),
    Command::new("xsetid", AtLeast(3), &[Write, DenyOom, Fast], xsetid)
        .keys(first_key::UPDATED)
        .doc(
            "5.0.0",
            "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
            "Sets the last id and the counters of a stream.",
        ),
];

const TRIMMED: Event = Event::stream("xtrim");

fn syntax_error(detail: &str) -> Error {
    Error::new(format!("ERR syntax error, {detail}"))
}

/// `XADD key [options] <* | id> field value [field value ...]`
fn xadd(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, now) = (args.bytes()?, now(cx));
    let options = AddOptions::parse(args)?;
    let trim = options.trim.finish(cx.settings)?;
    if args.len() < 2 || !args.len().is_multiple_of(2) {
        return Err(Error::arity("xadd"));
    }
    if options.id == Some((0, Some(0))) {
        return Err(Error::fixed("ERR The ID specified in XADD must be greater than 0-0"));
    }
    if options.needs_stream && !cx.db.look_up(key).exists() {
        cx.reply.null();
        return Ok(());
    }
    let stream = get_or_create(&mut cx.db, key, cx.settings)?;
    stream.producers.sweep(now);
    let digest;
    let origin = match options.origin {
        Some((producer, None)) => {
            digest = content_token(args.pairs());
            Some((producer, &digest[..]))
        }
        given => given.and_then(|(producer, token)| Some((producer, token?))),
    };
    if let Some(id) = origin.and_then(|(producer, token)| stream.producers.find(producer, token)) {
        stream.producers.duplicates += 1;
        cx.reply.bulk(id.text());
        return Ok(());
    }
    let id = choose_id(options.id, stream.log.last_id, now)?;
    stream.log.append(id, args.pairs(), block_limits(cx.settings));
    if let Some((producer, token)) = origin {
        stream.producers.record(producer, token, id, now);
    }
    let trimmed = trim.map_or(0, |(trim, references)| stream.trim(trim, references));
    cx.db.changed(key, Event::stream("xadd"));
    if trimmed > 0 {
        cx.db.announce(key, TRIMMED);
    }
    cx.reply.bulk(id.text());
    Ok(())
}

#[inline]
fn block_limits(settings: &Settings) -> BlockLimits {
    BlockLimits {
        max_entries: settings.stream_node_max_entries,
        max_bytes: settings.stream_node_max_bytes,
    }
}

#[inline]
fn choose_id(asked: Option<(u64, Option<u64>)>, last: Id, now: u64) -> Result<Id> {
    let exhausted = "ERR The stream has exhausted the last possible ID, unable to add more items";
    let next = last.next().ok_or(Error::fixed(exhausted))?;
    let id = match asked {
        None => return Ok(next.max(Id { ms: now, seq: 0 })),
        Some((ms, None)) if ms == next.ms && ms == last.ms => next,
        Some((ms, seq)) => Id { ms, seq: seq.unwrap_or(0) },
    };
    let too_low =
        "ERR The ID specified in XADD is equal or smaller than the target stream top item";
    if id > last { Ok(id) } else { Err(Error::fixed(too_low)) }
}

#[derive(Default)]
struct AddOptions<'a> {
    needs_stream: bool,
    /// The producer, and its token for the entry unless the content is to serve as one.
    origin: Option<(&'a [u8], Option<&'a [u8]>)>,
    trim: TrimOptions,
    /// The parts of the id that were given.
    id: Option<(u64, Option<u64>)>,
}

impl<'a> AddOptions<'a> {
    /// Takes the arguments up to and including the id.
    #[inline]
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.next().filter(|word| word != b"*").map(Keyword::new) {
            match word.lower() {
                b"nomkstream" => options.needs_stream = true,
                b"idmpauto" if !args.is_done() => options.take_origin(args, "IDMPAUTO")?,
                b"idmp" if args.len() >= 2 => options.take_origin(args, "IDMP")?,
                other if options.trim.take(other, args)? => {}
                _ => {
                    options.id = Some(ids::maybe_open(word.raw)?);
                    break;
                }
            }
        }
        if options.id.is_some() && options.origin.is_some() {
            return Err(syntax_error("IDMP/IDMPAUTO can be used only with auto-generated IDs"));
        }
        Ok(options)
    }

    fn take_origin(&mut self, args: &mut Args<'a>, option: &str) -> Result<()> {
        let producer = args.bytes()?;
        let token = if option == "IDMP" { args.next() } else { None };
        if self.origin.replace((producer, token)).is_some() {
            Err(syntax_error("IDMP/IDMPAUTO specified multiple times"))
        } else if producer.is_empty() {
            Err(syntax_error(&format!("{option} requires a non-empty producer ID")))
        } else if token.is_some_and(<[u8]>::is_empty) {
            Err(syntax_error("IDMP requires a non-empty idempotent ID"))
        } else {
            Ok(())
        }
    }
}

#[derive(Default)]
struct TrimOptions {
    threshold: Option<Threshold>,
    approximate: bool,
    limit: Option<usize>,
    references: Option<References>,
}

impl TrimOptions {
    /// Takes the arguments of `option`. Returns false if it is not one of these.
    fn take(&mut self, option: &[u8], args: &mut Args<'_>) -> Result<bool> {
        let count = |args: &mut Args<'_>, name| {
            let negative = |_| Error::new(format!("ERR The {name} argument must be >= 0."));
            usize::try_from(args.int()?).map_err(negative)
        };
        match option {
            b"maxlen" | b"minid" if !args.is_done() => {
                if self.threshold.is_some() {
                    let detail = "MAXLEN and MINID options at the same time are not compatible";
                    return Err(syntax_error(detail));
                }
                self.approximate = args.len() >= 2 && !args.flag("=") && args.flag("~");
                self.threshold = Some(match option {
                    b"maxlen" => Threshold::MaxLen(count(args, "MAXLEN")?),
                    _ => Threshold::MinId(ids::exact(args.bytes()?)?),
                });
            }
            b"limit" if !args.is_done() => self.limit = Some(count(args, "LIMIT")?),
            _ if self.references.is_some() => return Ok(false),
            _ => {
                self.references = references_named(option);
                return Ok(self.references.is_some());
            }
        }
        Ok(true)
    }

    #[inline]
    fn finish(&self, settings: &Settings) -> Result<Option<(Trim, References)>> {
        let limit = match (self.limit, self.approximate) {
            (Some(1..), _) if self.threshold.is_none() => {
                let detail = "LIMIT cannot be used without specifying a trimming strategy";
                return Err(syntax_error(detail));
            }
            (Some(_), false) => {
                return Err(syntax_error("LIMIT cannot be used without the special ~ option"));
            }
            (Some(0), _) | (None, false) => usize::MAX,
            (Some(limit), _) => limit,
            // A hundred blocks.
            (None, true) => match settings.stream_node_max_entries {
                0 => 10_000,
                entries => entries.saturating_mul(100).min(1_000_000),
            },
        };
        let trim = |threshold| Trim { threshold, approximate: self.approximate, limit };
        Ok(self.threshold.map(|it| (trim(it), self.references.unwrap_or_default())))
    }
}

/// `XTRIM key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]`
fn xtrim(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, mut options) = (args.bytes()?, TrimOptions::default());
    while let Some(option) = args.keyword() {
        if !options.take(option.lower(), args)? {
            return Err(Error::SYNTAX);
        }
    }
    // Having no strategy is reported ahead of a LIMIT that limits nothing.
    options.limit.take_if(|limit| *limit == 0 && options.threshold.is_none());
    let aimless = || syntax_error("XTRIM must be called with a trimming strategy");
    let (trim, references) = options.finish(cx.settings)?.ok_or_else(aimless)?;
    let trimmed = cx.db.get_mut::<Stream>(key)?.map_or(0, |stream| stream.trim(trim, references));
    if trimmed > 0 {
        cx.db.changed_many(key, TRIMMED, trimmed);
    }
    cx.reply.count(trimmed);
    Ok(())
}

/// `XSETID key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]`
fn xsetid(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, last_id) = (args.bytes()?, ids::exact(args.bytes()?)?);
    let below =
        |what| Err(Error::new(format!("ERR The ID specified in XSETID is smaller than {what}")));
    let (mut added, mut max_deleted_id) = (None, Id::MIN);
    while let Some(option) = args.keyword() {
        match option.lower() {
            b"entriesadded" => {
                let negative = Error::fixed("ERR entries_added must be positive");
                added = Some(u64::try_from(args.int()?).or(Err(negative))?);
            }
            b"maxdeletedid" => max_deleted_id = ids::exact(args.bytes()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if last_id < max_deleted_id {
            return below("the provided max_deleted_entry_id");
        }
    }
    let log = &mut cx.db.get_mut::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?.log;
    if last_id < log.max_deleted_id {
        return below("current max_deleted_entry_id");
    }
    if Some(last_id) < log.top_id() {
        return below("the target stream top item");
    }
    if added.is_some_and(|added| added < log.len() as u64) {
        return Err(Error::fixed(
            "ERR The entries_added specified in XSETID is smaller than the target stream length",
        ));
    }
    (log.last_id, log.added) = (last_id, added.unwrap_or(log.added));
    if max_deleted_id != Id::MIN {
        log.max_deleted_id = max_deleted_id;
    }
    cx.db.revised(key, Event::stream("xsetid"));
    cx.reply.ok();
    Ok(())
}
