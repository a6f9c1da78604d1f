//! Managing what a stream remembers of its producers.

use super::{ids, now};
use crate::commands::prelude::*;
use crate::config::Settings;
use crate::types::stream::{Retention, Stream};

pub const COMMANDS: &[Command] = &[
    Command::new("xcfgset", AtLeast(2), &[Write, Fast], xcfgset).keys(first_key::UPDATED).doc(
        "8.6.0",
        "key [IDMP-DURATION idmp-duration] [IDMP-MAXSIZE idmp-maxsize]",
        "Sets for how long, and for how many entries, a stream catches a producer's retries.",
    ),
    Command::new("xidmprecord", Exactly(5), &[Write, DenyOom, Fast], xidmprecord)
        .keys(first_key::UPDATED)
        .doc("8.6.2", "key pid iid stream-id", "Records an existing entry as a producer's."),
];

pub fn default_retention(settings: &Settings) -> Retention {
    Retention { seconds: settings.stream_idmp_duration, max_records: settings.stream_idmp_maxsize }
}

/// `XCFGSET key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]`
fn xcfgset(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let key = args.bytes()?;
    let producers = &mut cx.db.get_mut::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?.producers;
    if args.is_done() {
        return Err(Error::fixed("ERR At least one parameter must be specified"));
    }
    let (mut seconds, mut max_records) = (None, None);
    while let Some(option) = args.keyword() {
        let (setting, name, max, unit) = match option.lower() {
            b"idmp-duration" if !args.is_done() => (&mut seconds, "DURATION", 86_400, "seconds"),
            b"idmp-maxsize" if !args.is_done() => (&mut max_records, "MAXSIZE", 10_000, "entries"),
            _ => return Err(Error::SYNTAX),
        };
        if setting.is_some() {
            return Err(Error::new(format!("ERR IDMP-{name} specified multiple times")));
        }
        if !(1..=max).contains(setting.insert(args.int()?)) {
            return Err(Error::new(format!("ERR IDMP-{name} must be between 1 and {max} {unit}")));
        }
    }
    let old = producers.retention();
    let new = Retention {
        seconds: seconds.map_or(old.seconds, |seconds| seconds as u64),
        max_records: max_records.map_or(old.max_records, |count| count as usize),
    };
    if new != old {
        producers.set_retention(new);
        cx.db.revised(key, Event::UNANNOUNCED);
    }
    cx.reply.ok();
    Ok(())
}

/// `XIDMPRECORD key pid iid stream-id`
fn xidmprecord(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, producer, token) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let (id, now) = (ids::exact(args.bytes()?)?, now(cx));
    if producer.is_empty() {
        return Err(Error::fixed("ERR producer ID must be non-empty"));
    }
    if token.is_empty() {
        return Err(Error::fixed("ERR idempotent ID must be non-empty"));
    }
    let stream = cx.db.get_mut::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    stream.log.get(id).ok_or(Error::fixed("ERR No such message in stream"))?;
    stream.producers.sweep(now);
    match stream.producers.find(producer, token) {
        Some(known) if known == id => {}
        Some(_) => {
            let taken = "ERR IID already exists for this producer with a different stream ID";
            return Err(Error::fixed(taken));
        }
        None => {
            stream.producers.record(producer, token, id, now);
            cx.db.revised(key, Event::UNANNOUNCED);
        }
    }
    cx.reply.ok();
    Ok(())
}
