//! Keyspace notifications: the channels and messages that tell what happened to a key.
//!
//! ```text
//! K  __keyspace@0__:KEY                   EVENT
//! E  __keyevent@0__:EVENT                 KEY
//! S  __subkeyspace@0__:KEY                EVENT|4:name,3:age
//! T  __subkeyevent@0__:EVENT              3:KEY|4:name,3:age
//! I  __subkeyspaceitem@0__:KEY\nname      EVENT                 once for each subkey
//! V  __subkeyspaceevent@0__:EVENT|KEY     4:name,3:age
//! ```

use super::{Channels, Outbox, Topic};
use crate::config::EventClasses as Class;
use crate::keyspace::Note;

/// Buffers that a huge key has grown beyond this are not kept.
const MAX_IDLE_CAPACITY: usize = 64 << 10;

/// Room in which to put a channel and a message together.
#[derive(Default)]
pub(super) struct Announcer {
    channel: Vec<u8>,
    message: Vec<u8>,
}

impl Announcer {
    pub fn announce(
        &mut self,
        note: Note<'_>,
        wanted: Class,
        channels: &Channels,
        outbox: &mut Outbox,
    ) {
        let mut db = itoa::Buffer::new();
        let (db, key, event) =
            (db.format(note.db).as_bytes(), note.key, note.event.name.as_bytes());
        let mut publish = |class, kind: &[u8], name: &[&[u8]], message: &[&[u8]]| {
            if wanted.contains(class) {
                join(&mut self.channel, [b"__", kind, b"@", db, b"__:"].iter().chain(name));
                join(&mut self.message, message);
                channels.publish(outbox, Topic::Channel, &self.channel, &self.message);
            }
        };
        publish(Class::KEYSPACE, b"keyspace", &[key], &[event]);
        publish(Class::KEYEVENT, b"keyevent", &[event], &[key]);
        if wanted.intersects(Class::SUBKEY_CHANNELS) && note.subkeys().next().is_some() {
            let (list, key_alone) = (counted(note.subkeys()), counted([key]));
            publish(Class::SUBKEYSPACE, b"subkeyspace", &[key], &[event, b"|", &list]);
            publish(Class::SUBKEYEVENT, b"subkeyevent", &[event], &[&key_alone, b"|", &list]);
            // A subscriber could not tell where such a key ends.
            if !key.contains(&b'\n') {
                for subkey in note.subkeys() {
                    let name = [key, b"\n", subkey];
                    publish(Class::SUBKEYSPACE_ITEM, b"subkeyspaceitem", &name, &[event]);
                }
            }
            publish(Class::SUBKEYSPACE_EVENT, b"subkeyspaceevent", &[event, b"|", key], &[&list]);
        }
        if self.channel.capacity() + self.message.capacity() > MAX_IDLE_CAPACITY {
            *self = Self::default();
        }
    }
}

fn join<'a>(buffer: &mut Vec<u8>, parts: impl IntoIterator<Item = &'a &'a [u8]>) {
    buffer.clear();
    parts.into_iter().for_each(|part| buffer.extend_from_slice(part));
}

/// Each name after its length, as in `4:name,3:age`.
fn counted<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut list = Vec::new();
    for name in names {
        for part in [itoa::Buffer::new().format(name.len()).as_bytes(), b":", name, b","] {
            list.extend_from_slice(part);
        }
    }
    list.pop();
    list
}
