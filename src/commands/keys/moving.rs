//! Taking a value to another key or database.

use super::parse_database;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::new("rename", Exactly(3), &[Write, Brief], rename)
        .keys(&[KeySpec::at(1, &[RW, Access, Delete]), KeySpec::at(2, &[OW, Update])])
        .doc("1.0.0", "key newkey", "Renames a key, replacing any of the new name."),
    Command::new("renamenx", Exactly(3), &[Write, Fast], renamenx)
        .keys(&[KeySpec::at(1, &[RW, Access, Delete]), KeySpec::at(2, &[OW, Insert])])
        .doc("1.0.0", "key newkey", "Renames a key if the new name is free."),
    Command::new("copy", AtLeast(3), &[Write, DenyOom], copy)
        .keys(&[KeySpec::at(1, &[RO, Access]), KeySpec::at(2, &[OW, Update])])
        .doc("6.2.0", "source destination [DB destination-db] [REPLACE]", "Copies a key."),
    Command::new("move", Exactly(3), &[Write, Fast], move_key)
        .keys(first_key::READ_AND_UPDATED)
        .doc("1.0.0", "key db", "Moves a key to a database that lacks it."),
];

const SAME_OBJECT: Error = Error::fixed("ERR source and destination objects are the same");

/// `RENAME key newkey`
fn rename(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    rename_key(cx, args, true)?;
    cx.reply.ok();
    Ok(())
}

/// `RENAMENX key newkey`
fn renamenx(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let renamed = rename_key(cx, args, false)?;
    cx.reply.bit(renamed);
    Ok(())
}

fn rename_key(cx: &mut Context<'_>, args: &mut Args<'_>, replace: bool) -> Result<bool> {
    let (from, to) = (args.bytes()?, args.bytes()?);
    if !cx.db.entry(from).exists() {
        return Err(Error::NO_SUCH_KEY);
    }
    if from == to || !replace && cx.db.entry(to).exists() {
        return Ok(false);
    }
    let item = cx.db.entry(from).take().ok_or(Error::NO_SUCH_KEY)?;
    cx.db.transplant(to, item, |db| {
        // The two halves count as one change.
        db.changed_many(from, Event::generic("rename_from"), 0);
        db.changed(to, Event::generic("rename_to"));
    });
    Ok(true)
}

/// `COPY source destination [DB destination-db] [REPLACE]`
fn copy(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (from, to) = (args.bytes()?, args.bytes()?);
    let (mut target, mut replace) = (cx.db.selected, false);
    while let Some(word) = args.keyword() {
        match word.lower() {
            b"replace" => replace = true,
            b"db" => target = parse_database(cx, args)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    if from == to && target == cx.db.selected {
        return Err(SAME_OBJECT);
    }
    let item = cx.db.read(from).to_item();
    let mut db = cx.db.reborrow();
    db.selected = target;
    let item = item.filter(|_| replace || !db.entry(to).exists());
    cx.reply.bit(item.is_some());
    if let Some(item) = item {
        db.transplant(to, item, |db| db.changed(to, Event::generic("copy_to")));
    }
    Ok(())
}

/// `MOVE key db`
fn move_key(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, target, source) = (args.bytes()?, parse_database(cx, args)?, cx.db.selected);
    if target == source {
        return Err(SAME_OBJECT);
    }
    let mut db = cx.db.reborrow();
    db.selected = target;
    let is_free = !db.entry(key).exists();
    db.selected = source;
    let item = is_free.then(|| db.entry(key).take()).flatten();
    cx.reply.bit(item.is_some());
    if let Some(item) = item {
        db.selected = target;
        db.entry(key).put(item);
        for (selected, event, changes) in [(source, "move_from", 0), (target, "move_to", 1)] {
            db.selected = selected;
            db.changed_many(key, Event::generic(event), changes);
        }
    }
    Ok(())
}
