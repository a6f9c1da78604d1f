//! XGROUP: making and removing groups and consumers.

use super::{CONSUMER_CREATED, get_or_create, ids, no_group, now};
use crate::commands::prelude::*;
use crate::keyspace::Db;
use crate::types::stream::{Group, Id, Log, Stream};

const INSERTS: &[KeySpec] = &[KeySpec::at(2, &[RW, Insert])];
const DELETES: &[KeySpec] = &[KeySpec::at(2, &[RW, Delete])];

pub const COMMANDS: &[Command] =
    &[Command::container("xgroup", SUBCOMMANDS).doc("5.0.0", "", "Manages consumer groups.")];

const SUBCOMMANDS: &[Command] = &[
    Command::new("create", AtLeast(5), &[Write, DenyOom], create).keys(INSERTS).doc(
        "5.0.0",
        "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
        "Makes a group that reads on from an id.",
    ),
    Command::new("createconsumer", Exactly(5), &[Write, DenyOom], create_consumer)
        .keys(INSERTS)
        .doc("6.2.0", "key group consumer", "Adds a consumer to a group."),
    Command::new("delconsumer", Exactly(5), &[Write], delete_consumer).keys(DELETES).doc(
        "5.0.0",
        "key group consumer",
        "Removes a consumer and its pending entries.",
    ),
    Command::new("destroy", Exactly(4), &[Write], destroy).keys(DELETES).doc(
        "5.0.0",
        "key group",
        "Removes a group.",
    ),
    Command::new("setid", AtLeast(5), &[Write], set_id).keys(&[KeySpec::at(2, &[RW, Update])]).doc(
        "5.0.0",
        "key group <id | $> [ENTRIESREAD entries-read]",
        "Has a group read on from another id.",
    ),
    Command::help("5.0.0"),
];

const NO_STREAM: Error = Error::fixed(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use \
     the MKSTREAM option to create an empty stream automatically.",
);

#[derive(Default)]
struct Options {
    makes_stream: bool,
    entries_read: Option<u64>,
}

impl Options {
    fn parse(args: &mut Args<'_>, may_make_stream: bool) -> Result<Self> {
        let mut options = Self::default();
        while let Some(option) = args.keyword() {
            match option.lower() {
                b"mkstream" if may_make_stream => options.makes_stream = true,
                b"entriesread" if !args.is_done() => match args.int()? {
                    ..-1 => {
                        return Err(Error::fixed(
                            "ERR value for ENTRIESREAD must be positive or -1",
                        ));
                    }
                    count => options.entries_read = count.try_into().ok(),
                },
                _ => return Err(Error::subcommand_syntax(args)),
            }
        }
        Ok(options)
    }

    /// A group cannot have read more than there has been.
    fn entries_read_in(&self, log: &Log) -> Option<u64> {
        self.entries_read.map(|count| count.min(log.added))
    }
}

fn update_group<R>(
    db: &mut Db<'_>,
    key: &[u8],
    name: &[u8],
    change: impl FnOnce(&Log, &mut Group) -> R,
) -> Result<R> {
    let Stream { log, groups, .. } = db.get_mut(key)?.ok_or(NO_STREAM)?;
    groups.update(name, |group| change(log, group)).ok_or_else(|| no_group(key, name))
}

/// `XGROUP CREATE key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]`
fn create(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, position) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let options = Options::parse(args, true)?;
    let last_id = cx.db.look_up(key).into_ref::<Stream>()?.map(|stream| stream.log.last_id);
    if last_id.is_none() && !options.makes_stream {
        return Err(NO_STREAM);
    }
    if args.total() > 8 {
        return Err(Error::subcommand_syntax(args));
    }
    let id = if position == b"$" { last_id.unwrap_or(Id::MIN) } else { ids::exact(position)? };
    let Stream { log, groups, .. } = get_or_create(&mut cx.db, key, cx.settings)?;
    if !groups.insert(name, Group::new(id, options.entries_read_in(log))) {
        return Err(Error::fixed("BUSYGROUP Consumer Group name already exists"));
    }
    let event = Event::stream("xgroup-create");
    if last_id.is_none() {
        cx.db.changed(key, event)
    } else {
        cx.db.revised(key, event)
    }
    cx.reply.ok();
    Ok(())
}

/// `XGROUP SETID key group <id | $> [ENTRIESREAD entries-read]`
fn set_id(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, position) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let options = Options::parse(args, false)?;
    update_group(&mut cx.db, key, name, |log, group| {
        if args.total() > 7 {
            return Err(Error::subcommand_syntax(args));
        }
        group.last_delivered =
            if position == b"$" { log.last_id } else { ids::bound(position, 0)? };
        group.entries_read = options.entries_read_in(log);
        Ok(())
    })??;
    cx.db.revised(key, Event::stream("xgroup-setid"));
    cx.reply.ok();
    Ok(())
}

/// `XGROUP DESTROY key group`
fn destroy(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name) = (args.bytes()?, args.bytes()?);
    let existed = cx.db.get_mut::<Stream>(key)?.ok_or(NO_STREAM)?.groups.remove(name);
    if existed {
        cx.db.revised(key, Event::stream("xgroup-destroy"));
        cx.db.wake(key);
    }
    cx.reply.bit(existed);
    Ok(())
}

/// `XGROUP CREATECONSUMER key group consumer`
fn create_consumer(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, consumer, now) = (args.bytes()?, args.bytes()?, args.bytes()?, now(cx));
    let added = update_group(&mut cx.db, key, name, |_, group| {
        group.find_consumer(consumer).is_none().then(|| group.add_consumer(consumer, now))
    })?;
    if added.is_some() {
        cx.db.revised(key, CONSUMER_CREATED);
    }
    cx.reply.bit(added.is_some());
    Ok(())
}

/// `XGROUP DELCONSUMER key group consumer`
fn delete_consumer(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, consumer) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let had_pending = update_group(&mut cx.db, key, name, |_, group| {
        group.find_consumer(consumer).map(|consumer| group.remove_consumer(consumer))
    })?;
    if had_pending.is_some() {
        cx.db.revised(key, Event::stream("xgroup-delconsumer"));
    }
    cx.reply.count(had_pending.unwrap_or(0));
    Ok(())
}
