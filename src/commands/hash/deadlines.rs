//! Giving fields deadlines, reading those and taking them away.

use super::options::{Expire, Extended, Verb, parse_fields};
use super::writing::set_pairs;
use super::{HDEL, HSET, limits};
use crate::commands::expiry::TimeForm::{self, *};
use crate::commands::prelude::*;
use crate::keyspace::{Db, Millis, Subkeys};
use crate::types::hash::{Deadline, Hash, Slot};

const FIELDS: &str = "key FIELDS numfields field [field ...]";

pub const COMMANDS: &[Command] = &[
    Command::new("hexpire", AtLeast(6), &[Write, Fast], |cx, args| expire(cx, args, Seconds))
        .keys(first_key::UPDATED)
        .doc(
            "7.4.0",
            "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
            "Has fields expire after some seconds.",
        ),
    Command::new("hpexpire", AtLeast(6), &[Write, Fast], |cx, args| expire(cx, args, Milliseconds))
        .keys(first_key::UPDATED)
        .doc(
            "7.4.0",
            "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
            "Has fields expire after some milliseconds.",
        ),
    Command::new("hexpireat", AtLeast(6), &[Write, Fast], |cx, args| expire(cx, args, UnixSeconds))
        .keys(first_key::UPDATED)
        .doc(
            "7.4.0",
            "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
            "Has fields expire at a Unix time in seconds.",
        ),
    Command::new("hpexpireat", AtLeast(6), &[Write, Fast], |cx, args| {
        expire(cx, args, UnixMilliseconds)
    })
    .keys(first_key::UPDATED)
    .doc(
        "7.4.0",
        "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
        "Has fields expire at a Unix time in milliseconds.",
    ),
    Command::new("httl", AtLeast(5), &[ReadOnly, Fast], |cx, args| report(cx, args, Seconds))
        .keys(first_key::READ)
        .tips(&[tip::VARIES])
        .doc("7.4.0", FIELDS, "Tells how many seconds fields have left."),
    Command::new("hpttl", AtLeast(5), &[ReadOnly, Fast], |cx, args| report(cx, args, Milliseconds))
        .keys(first_key::READ)
        .tips(&[tip::VARIES])
        .doc("7.4.0", FIELDS, "Tells how many milliseconds fields have left."),
    Command::new("hexpiretime", AtLeast(5), &[ReadOnly, Fast], |cx, args| {
        report(cx, args, UnixSeconds)
    })
    .keys(first_key::READ)
    .doc("7.4.0", FIELDS, "Tells when fields expire, in Unix seconds."),
    Command::new("hpexpiretime", AtLeast(5), &[ReadOnly, Fast], |cx, args| {
        report(cx, args, UnixMilliseconds)
    })
    .keys(first_key::READ)
    .doc("7.4.0", FIELDS, "Tells when fields expire, in Unix milliseconds."),
    Command::new("hpersist", AtLeast(5), &[Write, Fast], hpersist).keys(first_key::UPDATED).doc(
        "7.4.0",
        FIELDS,
        "Takes fields' deadlines away.",
    ),
    Command::new("hgetex", AtLeast(5), &[Write, Fast], hgetex)
        .keys(first_key::READ_AND_UPDATED)
        .doc(
            "8.0.0",
            "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | \
             PXAT unix-time-milliseconds | PERSIST] FIELDS numfields field [field ...]",
            "Reads fields and changes their deadlines.",
        ),
    Command::new("hsetex", AtLeast(6), &[Write, DenyOom, Fast], hsetex)
        .keys(first_key::UPDATED)
        .doc(
            "8.0.0",
            "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | \
             PXAT unix-time-milliseconds | KEEPTTL] FIELDS numfields field value [field value ...]",
            "Sets fields together with their deadlines.",
        ),
];

const HEXPIRE: Event = Event::hash("hexpire");

/// What is replied for each field.
mod code {
    pub const NO_FIELD: i64 = -2;
    pub const NO_DEADLINE: i64 = -1;
    pub const CONDITION_FAILED: i64 = 0;
    pub const CHANGED: i64 = 1;
    pub const REMOVED: i64 = 2;
}

/// One change of deadline, made to several fields and then reported once.
struct Change {
    deadline: Deadline,
    /// A deadline that has come removes the field.
    has_come: bool,
    fields: Subkeys,
}

impl Change {
    fn new(deadline: Deadline, now: Millis, fields: Subkeys) -> Self {
        Self { deadline, has_come: matches!(deadline, Deadline::At(at) if at <= now), fields }
    }

    /// Returns the field's reply code.
    fn apply(&mut self, slot: Slot<'_>) -> i64 {
        let Some(field) = slot.get() else { return code::NO_FIELD };
        if self.deadline == Deadline::Clear && field.deadline.is_none() {
            return code::NO_DEADLINE;
        }
        self.fields.push(field.name);
        if self.has_come {
            slot.remove();
            code::REMOVED
        } else {
            slot.set_deadline(self.deadline);
            code::CHANGED
        }
    }

    fn report(self, db: &mut Db<'_>, key: &[u8]) {
        let event = match self.deadline {
            _ if self.fields.count() == 0 => return,
            Deadline::At(_) if self.has_come => {
                db.count_expired_fields(key, self.fields.count());
                HDEL
            }
            Deadline::At(_) => HEXPIRE,
            Deadline::Clear => Event::hash("hpersist"),
            Deadline::Keep => return,
        };
        db.changed_within(key, event, self.fields.count(), self.fields.names());
    }
}

/// `HEXPIRE key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]`, and its kin.
fn expire(cx: &mut Context<'_>, args: &mut Args<'_>, form: TimeForm) -> Result<()> {
    let (key, now, changed) = (args.bytes()?, cx.db.now, cx.db.journal.gather_subkeys());
    let mut hash = cx.db.get_mut::<Hash>(key)?;
    let Expire { deadline, condition, names } = Expire::parse(args, form, now)?;
    let mut change = Change::new(Deadline::At(deadline), now, changed);
    hash.as_deref_mut().map(Hash::expect_deadlines);
    cx.reply.array(names.len());
    for name in names {
        cx.reply.int(hash.as_mut().map_or(code::NO_FIELD, |hash| {
            let slot = hash.slot(name);
            match slot.get().zip(condition) {
                Some((field, it)) if !it.holds(field.deadline, deadline) => code::CONDITION_FAILED,
                _ => change.apply(slot),
            }
        }));
    }
    change.report(&mut cx.db, key);
    Ok(())
}

/// `HTTL key FIELDS numfields field [field ...]`, and its kin.
fn report(cx: &mut Context<'_>, args: &mut Args<'_>, form: TimeForm) -> Result<()> {
    let now = cx.db.now;
    let hash = cx.db.get::<Hash>(args.bytes()?)?;
    let names = parse_fields(args)?;
    cx.reply.array(names.len());
    for name in names {
        let field = hash.and_then(|hash| hash.get(name)).filter(|field| !field.is_expired(now));
        cx.reply.int(field.map_or(code::NO_FIELD, |field| {
            field.deadline.map_or(code::NO_DEADLINE, |at| form.express_rounding_up(at, now))
        }));
    }
    Ok(())
}

/// `HPERSIST key FIELDS numfields field [field ...]`
fn hpersist(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, now, changed) = (args.bytes()?, cx.db.now, cx.db.journal.gather_subkeys());
    let mut hash = cx.db.get_mut::<Hash>(key)?;
    let (names, mut change) = (parse_fields(args)?, Change::new(Deadline::Clear, now, changed));
    cx.reply.array(names.len());
    for name in names {
        let slot = hash.as_mut().map(|hash| hash.slot(name));
        let slot = slot.filter(|slot| !slot.get().is_some_and(|field| field.is_expired(now)));
        cx.reply.int(slot.map_or(code::NO_FIELD, |slot| change.apply(slot)));
    }
    change.report(&mut cx.db, key);
    Ok(())
}

/// `HGETEX key [EX seconds | ... | PERSIST] FIELDS numfields field [field ...]`
fn hgetex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, now, changed) = (args.bytes()?, cx.db.now, cx.db.journal.gather_subkeys());
    let entry = cx.db.entry(key).of_type::<Hash>()?;
    let Extended { deadline, fields: names, .. } = Extended::parse(args, Verb::Get, now)?;
    let mut hash = entry.expire_fields(names.clone()).into_mut::<Hash>()?;
    let mut change = (deadline != Deadline::Keep).then(|| Change::new(deadline, now, changed));
    if let (Some(hash), Some(_)) = (&mut hash, &change) {
        hash.expect_deadlines();
    }
    cx.reply.array(names.len());
    for name in names {
        let slot = hash.as_mut().map(|hash| hash.slot(name));
        cx.reply.bulk_or_null(slot.as_ref().and_then(Slot::get).map(|field| field.value));
        if let (Some(slot), Some(change)) = (slot, &mut change) {
            change.apply(slot);
        }
    }
    if let Some(change) = change {
        change.report(&mut cx.db, key);
    }
    Ok(())
}

/// `HSETEX key [FNX | FXX] [EX seconds | ... | KEEPTTL] FIELDS numfields field value [...]`
fn hsetex(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, now) = (args.bytes()?, cx.db.now);
    let Extended { deadline, must_exist, fields } = Extended::parse(args, Verb::Set, now)?;
    let names = || fields.pairs().map(|(name, _)| name);
    let mut entry = cx.db.entry(key);
    if must_exist.is_some() {
        entry = entry.expire_fields(names());
    }
    let hash = entry.or_create::<Hash>()?;
    if must_exist.is_some_and(|wanted| names().any(|name| hash.get(name).is_some() != wanted)) {
        cx.reply.bit(false);
        return Ok(());
    }
    set_pairs(hash, &fields, deadline, limits(cx.settings));
    cx.db.changed_within(key, HSET, fields.len() / 2, names());
    let mut change = Change::new(deadline, now, cx.db.journal.gather_subkeys());
    if change.has_come {
        let hash = cx.db.get_or_create::<Hash>(key)?;
        names().for_each(|name| _ = change.apply(hash.slot(name)));
        change.report(&mut cx.db, key);
    } else if let Deadline::At(_) = deadline {
        cx.db.announce_within(key, HEXPIRE, names());
    }
    cx.reply.bit(true);
    Ok(())
}
