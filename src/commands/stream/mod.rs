//! Streams.

mod add;
mod claim;
mod delete;
mod groups;
mod ids;
mod info;
mod pending;
mod producers;
mod read;
mod read_group;

use super::prelude::*;
use crate::config::Settings;
use crate::keyspace::Db;
use crate::resp::Burst;
use crate::types::stream::{ConsumerId, Entry, Group as ConsumerGroup, References, Stream};

pub const FAMILY: Family = Family(
    Group::Stream,
    &[
        add::COMMANDS,
        claim::COMMANDS,
        delete::COMMANDS,
        groups::COMMANDS,
        info::COMMANDS,
        pending::COMMANDS,
        producers::COMMANDS,
        read::COMMANDS,
        read_group::COMMANDS,
    ],
);

const CONSUMER_CREATED: Event = Event::stream("xgroup-createconsumer");

/// The time, in the unit of ids and deliveries.
#[inline]
fn now(cx: &Context<'_>) -> u64 {
    cx.db.now as u64
}

/// The stream at `key`, made with the server's settings if it does not exist.
#[inline]
fn get_or_create<'a>(
    db: &'a mut Db<'_>,
    key: &'a [u8],
    settings: &Settings,
) -> Result<&'a mut Stream> {
    let entry = db.entry(key);
    let is_new = !entry.exists();
    let stream = entry.or_create::<Stream>()?;
    if is_new {
        stream.producers.set_retention(producers::default_retention(settings));
    }
    Ok(stream)
}

fn references_named(word: &[u8]) -> Option<References> {
    match word {
        b"keepref" => Some(References::Keep),
        b"delref" => Some(References::Delete),
        b"acked" => Some(References::Respect),
        _ => None,
    }
}

/// `NOGROUP`, as the commands give it that do not tell a missing key from a missing group.
fn no_key_or_group(key: &[u8], group: &[u8], context: &str) -> Error {
    let about_key = Error::quoting("NOGROUP No such key '", key, "' or consumer group '");
    Error::new([about_key.text(), Error::quoting("", group, context).text()].concat())
}

fn no_group(key: &[u8], group: &[u8]) -> Error {
    let about_group = Error::quoting("NOGROUP No such consumer group '", group, "' for key name '");
    Error::new([about_group.text(), Error::quoting("", key, "'").text()].concat())
}

/// Notes that a consumer has shown up, adding it if need be. Returns it, and whether it is new.
#[inline]
fn greet(group: &mut ConsumerGroup, name: &[u8], now: u64) -> (ConsumerId, bool) {
    match group.find_consumer(name) {
        Some(consumer) => {
            group.consumer_mut(consumer).seen_at = now;
            (consumer, false)
        }
        None => (group.add_consumer(name, now), true),
    }
}

/// Reports what a read or a claim did to a group.
#[inline]
fn report(db: &mut Db<'_>, key: &[u8], is_new_consumer: bool, changes: usize) {
    if is_new_consumer {
        db.revised(key, CONSUMER_CREATED);
    }
    if changes > 0 {
        db.revised_many(key, Event::UNANNOUNCED, changes);
    }
}

/// Writes an entry's id and fields as the first two elements of an array of `len`.
#[inline]
fn write_entry_in(burst: &mut Burst<'_>, len: usize, entry: Entry<'_>) {
    let fields = entry.fields();
    burst.array(len);
    burst.bulk(entry.id.text().as_ref());
    burst.array(2 * fields.len());
    for (name, value) in fields {
        burst.bulk(name);
        burst.bulk(value);
    }
}

fn reply_entry(reply: &mut Replies, entry: Entry<'_>) {
    write_entry_in(&mut reply.burst(), 2, entry);
}

#[inline]
fn reply_entries<'a>(reply: &mut Replies, entries: impl Iterator<Item = Entry<'a>>) {
    let array = reply.open();
    let mut burst = reply.burst();
    let len = entries.map(|entry| write_entry_in(&mut burst, 2, entry)).count();
    drop(burst);
    reply.close_array(array, len);
}

/// Replies with an array that has what `write` makes of each item.
fn reply_each<T>(
    reply: &mut Replies,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Replies, T),
) {
    let array = reply.open();
    let len = items.map(|item| write(reply, item)).count();
    reply.close_array(array, len);
}
