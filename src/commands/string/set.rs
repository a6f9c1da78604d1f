//! Writing whole strings.

use super::compare::Comparison;
use super::lifetime::{Deadline, Lifetime};
use super::reply_string;
use crate::commands::expiry::TimeForm;
use crate::commands::prelude::*;
use crate::commands::{Begin, Find};
use crate::keyspace::{Db, Entry};

const SPREADS: &[&str] = &[tip::SPLIT_BY_KEY, tip::ALL_SUCCEED];

pub const COMMANDS: &[Command] = &[
    Command::new("set", AtLeast(3), &[Write, DenyOom, Brief], set)
        .keys(&[KeySpec::at(1, &[RW, Access, Update, VariableFlags])])
        .doc(
            "1.0.0",
            "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] \
             [EX seconds | PX milliseconds | EXAT unix-time-seconds | \
             PXAT unix-time-milliseconds | KEEPTTL]",
            "Makes a key a string, whatever it was.",
        ),
    Command::new("setex", Exactly(4), &[Write, DenyOom, Brief], setex)
        .keys(first_key::OVERWRITTEN)
        .doc("2.0.0", "key seconds value", "Sets a string that lives for some seconds."),
    Command::new("psetex", Exactly(4), &[Write, DenyOom, Brief], psetex)
        .keys(first_key::OVERWRITTEN)
        .doc("2.6.0", "key milliseconds value", "Sets a string that lives for some milliseconds."),
    Command::new("setnx", Exactly(3), &[Write, DenyOom, Fast], setnx)
        .keys(&[KeySpec::at(1, &[OW, Insert])])
        .doc("1.0.0", "key value", "Sets a string unless the key exists."),
    Command::new("getset", Exactly(3), &[Write, DenyOom, Fast], getset)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.0.0", "key value", "Swaps a string for a new one."),
    Command::new("mset", AtLeast(3), &[Write, DenyOom, Brief], mset)
        .keys(&[KeySpec::range(1, -1, 2, &[OW, Update])])
        .split(Fold::AllOk)
        .tips(SPREADS)
        .doc("1.0.1", "key value [key value ...]", "Sets several strings at once."),
    Command::new("msetnx", AtLeast(3), &[Write, DenyOom], msetnx)
        .keys(&[KeySpec::range(1, -1, 2, &[OW, Insert])])
        .doc("1.0.1", "key value [key value ...]", "Sets several strings unless any key exists."),
    Command::new("msetex", AtLeast(4), &[Write, DenyOom], msetex)
        .keys(&[KeySpec::new(Begin::Index(1), Find::Counted { step: 2 }, &[OW, Update])])
        .tips(SPREADS)
        .doc(
            "8.4.0",
            "numkeys key value [key value ...] [NX | XX] [EX seconds | PX milliseconds | \
             EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
            "Sets several strings at once, with one deadline.",
        ),
];

const SET: Event = Event::string("set");
const BAD_KEY_COUNT: Error = Error::fixed("ERR invalid numkeys value");
const TOO_FEW_PAIRS: Error = Error::fixed("ERR wrong number of key-value pairs");

/// The options of SET. MSETEX has some of them.
#[derive(Default)]
struct Options<'a> {
    /// XX or NX.
    must_exist: Option<bool>,
    comparison: Option<(Comparison, &'a [u8])>,
    get: bool,
    lifetime: Option<Lifetime<'a>>,
}

impl<'a> Options<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.keyword() {
            match (word.lower(), Comparison::named(word.lower())) {
                (b"nx", _) if options.must_exist != Some(true) => options.must_exist = Some(false),
                (b"xx", _) if options.must_exist != Some(false) => options.must_exist = Some(true),
                (b"get", _) => options.get = true,
                // Redis refuses a comparison after NX or XX, though not before them.
                (_, Some(comparison))
                    if options.must_exist.is_none()
                        && options.comparison.is_none_or(|(earlier, _)| earlier == comparison) =>
                {
                    options.comparison = Some((comparison, args.bytes()?));
                }
                (word, _) => {
                    let earlier = options.lifetime;
                    options.lifetime = Some(Lifetime::parse(word, args, Lifetime::Keep, earlier)?);
                }
            }
        }
        Ok(options)
    }

    fn deadline(&self, db: &Db<'_>, command: &str) -> Result<Deadline> {
        self.lifetime.map_or(Ok(Deadline::Clear), |lifetime| lifetime.resolve(db.now, command))
    }

    fn allow(&self, entry: &Entry<'_>) -> Result<bool> {
        if self.must_exist.is_some_and(|must_exist| must_exist != entry.exists()) {
            return Ok(false);
        }
        let Some((comparison, operand)) = self.comparison else { return Ok(true) };
        comparison.holds(entry.string()?, operand)
    }
}

#[inline]
fn overwrite(db: &mut Db<'_>, key: &[u8], value: &[u8]) {
    db.entry(key).set_string(value, None);
    db.changed(key, SET);
}

/// `SET key value [condition] [GET] [lifetime]`
fn set(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, value) = (args.bytes()?, args.bytes()?);
    if args.peek().is_some() {
        return set_with(cx, "set", key, value, &Options::parse(args)?);
    }
    overwrite(&mut cx.db, key, value);
    cx.reply.ok();
    Ok(())
}

fn set_with(
    cx: &mut Context<'_>,
    command: &str,
    key: &[u8],
    value: &[u8],
    options: &Options<'_>,
) -> Result<()> {
    let deadline = options.deadline(&cx.db, command)?;
    let has_passed = deadline.has_passed(cx.db.now);
    let entry = if options.get { cx.db.read(key) } else { cx.db.entry(key) };
    if options.get {
        reply_string(cx.reply, entry.string()?);
    }
    let allowed = options.allow(&entry)?;
    match (options.get, allowed) {
        (true, _) => {}
        (false, true) => cx.reply.ok(),
        (false, false) => cx.reply.null(),
    }
    if allowed && has_passed {
        cx.db.delete(key);
    } else if allowed {
        let new_deadline = deadline.applied_to(entry.deadline());
        entry.set_string(value, new_deadline);
        cx.db.changed(key, SET);
        if let Deadline::At(_) = deadline {
            cx.db.announce(key, Event::EXPIRE);
        }
    }
    Ok(())
}

/// `SETEX key seconds value`
fn setex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    set_timed(cx, args, "setex", TimeForm::Seconds)
}

/// `PSETEX key milliseconds value`
fn psetex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    set_timed(cx, args, "psetex", TimeForm::Milliseconds)
}

fn set_timed(
    cx: &mut Context<'_>,
    args: &mut Args<'_>,
    command: &str,
    form: TimeForm,
) -> Result<()> {
    let (key, amount, value) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let options = Options { lifetime: Some(Lifetime::Timed(form, amount)), ..Options::default() };
    set_with(cx, command, key, value, &options)
}

/// `GETSET key value`
fn getset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, value) = (args.bytes()?, args.bytes()?);
    set_with(cx, "getset", key, value, &Options { get: true, ..Options::default() })
}

/// `SETNX key value`
fn setnx(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, value) = (args.bytes()?, args.bytes()?);
    let entry = cx.db.entry(key);
    cx.reply.bit(!entry.exists());
    if !entry.exists() {
        entry.set_string(value, None);
        cx.db.changed(key, SET);
    }
    Ok(())
}

/// `MSET key value [key value ...]`
fn mset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if !args.len().is_multiple_of(2) {
        return Err(Error::arity("mset"));
    }
    args.pairs().for_each(|(key, value)| overwrite(&mut cx.db, key, value));
    cx.reply.ok();
    Ok(())
}

/// `MSETNX key value [key value ...]`
fn msetnx(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if !args.len().is_multiple_of(2) {
        return Err(Error::arity("msetnx"));
    }
    set_all(cx, args, Some(false), Deadline::Clear);
    Ok(())
}

/// `MSETEX numkeys key value [key value ...] [NX | XX] [lifetime]`
fn msetex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let count = args.count_or(1, BAD_KEY_COUNT)?;
    if i32::try_from(count).is_err() {
        return Err(BAD_KEY_COUNT);
    }
    let pairs = args.several(2 * count).or(Err(TOO_FEW_PAIRS))?;
    let options = Options::parse(args)?;
    if options.get || options.comparison.is_some() {
        return Err(Error::SYNTAX);
    }
    let deadline = options.deadline(&cx.db, "msetex")?;
    set_all(cx, &pairs, options.must_exist, deadline);
    Ok(())
}

/// Sets every pair or none, and replies which.
fn set_all(cx: &mut Context<'_>, pairs: &Args<'_>, must_exist: Option<bool>, deadline: Deadline) {
    let allowed = must_exist
        .is_none_or(|wanted| pairs.pairs().all(|(key, _)| cx.db.entry(key).exists() == wanted));
    cx.reply.bit(allowed);
    if !allowed {
        return;
    }
    for (key, value) in pairs.pairs() {
        let entry = cx.db.entry(key);
        let new_deadline = deadline.applied_to(entry.deadline());
        entry.set_string(value, new_deadline);
        if let Deadline::At(_) = deadline {
            cx.db.announce(key, Event::EXPIRE);
        }
        cx.db.changed(key, SET);
    }
}
