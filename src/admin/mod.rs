//! The commands that need the whole server: its settings, clients, counters and command table.

mod client;
mod command;
mod config;
mod debug;
mod hot_keys;
mod info;
mod latency;
mod lolwut;
mod memory;
mod process;
mod slow_log;

use crate::commands::prelude::*;

pub const FAMILIES: &[Family] = &[
    Family(Group::Connection, &[client::COMMANDS]),
    Family(
        Group::Server,
        &[
            command::COMMANDS,
            config::COMMANDS,
            debug::COMMANDS,
            hot_keys::COMMANDS,
            info::COMMANDS,
            latency::COMMANDS,
            lolwut::COMMANDS,
            memory::COMMANDS,
            process::COMMANDS,
            slow_log::COMMANDS,
        ],
    ),
];

/// The flags of most commands for operators.
const OPERATOR: &[crate::commands::Flag] = &[Admin, NoScript, Loading, Stale];

/// Writes a map whose length follows from the entries that are written.
fn write_map(reply: &mut Replies, write: impl FnOnce(&mut Entries<'_>)) {
    let open = reply.open();
    let mut entries = Entries { reply, count: 0 };
    write(&mut entries);
    entries.reply.close_map(open, entries.count);
}

struct Entries<'a> {
    reply: &'a mut Replies,
    count: usize,
}

impl Entries<'_> {
    /// Writes an entry's name. One value must follow.
    fn entry(&mut self, name: impl AsRef<[u8]>) -> &mut Replies {
        self.count += 1;
        self.reply.bulk(name);
        self.reply
    }
}
