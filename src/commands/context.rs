//! All that a handler is given.

use super::Server;
use super::stats::CoreStats;
use crate::client::Client;
use crate::config::Settings;
use crate::hub::{Hub, Wait};
use crate::keyspace::Db;
use crate::resp::{Error, Protocol, Replies};

/// In a scatter step one client's commands run on several shards at once, so it is shared.
pub enum Caller<'a> {
    Shared(&'a Client),
    Exclusive(&'a mut Client),
    /// A chore, which runs no handler under this context.
    Server,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// Sent by the client. Only such a command may block.
    Direct,
    Transaction,
    Script,
}

pub struct Context<'a> {
    pub db: Db<'a>,
    pub reply: &'a mut Replies,
    /// As they were when the command began.
    pub settings: &'a Settings,
    pub server: &'a Server,
    /// The counters of the core that is running the command.
    pub stats: &'a CoreStats,
    pub caller: Caller<'a>,
    /// Present if the command's reach asks for it, and sometimes otherwise.
    pub hub: Option<&'a mut Hub>,
    pub nesting: Nesting,
    /// Set by a command that blocks, in place of a reply.
    pub wait: Option<Box<Wait>>,
    /// A command that holds everything for long calls this every few milliseconds. It serves the
    /// network, refusing with the given error all commands but those flagged `AllowBusy`. Those run
    /// without shards or hub.
    pub stay_responsive: &'a dyn Fn(&Error),
}

impl Context<'_> {
    #[inline]
    pub fn client(&self) -> &Client {
        match &self.caller {
            Caller::Shared(client) => client,
            Caller::Exclusive(client) => client,
            Caller::Server => unreachable!("every handler has a caller"),
        }
    }

    /// For commands of `Reach::Client` or more.
    #[inline]
    pub fn client_mut(&mut self) -> &mut Client {
        self.caller.exclusive()
    }

    /// For commands of `Reach::Hub` or more.
    #[inline]
    pub fn hub(&mut self) -> &mut Hub {
        self.hub.as_deref_mut().expect("the command's reach includes the hub")
    }

    /// For commands of `Reach::Hub` or more.
    pub fn hub_and_client(&mut self) -> (&mut Hub, &mut Client) {
        let hub = self.hub.as_deref_mut().expect("the command's reach includes the hub");
        (hub, self.caller.exclusive())
    }

    /// For commands of `Reach::Hub` or more.
    pub fn hub_and_reply(&mut self) -> (&mut Hub, &mut Replies) {
        (self.hub.as_deref_mut().expect("the command's reach includes the hub"), self.reply)
    }

    pub fn set_protocol(&mut self, protocol: Protocol) {
        self.reply.protocol = protocol;
        self.client_mut().protocol = protocol;
        self.client().publish();
    }

    /// A context for commands that run within this one. Replace in it what is to differ, as in
    /// `Context { reply: &mut own, ..cx.reborrow() }`. The database that it selects is its own.
    #[inline]
    pub fn reborrow(&mut self) -> Context<'_> {
        Context {
            db: self.db.reborrow(),
            reply: self.reply,
            settings: self.settings,
            server: self.server,
            stats: self.stats,
            caller: match &mut self.caller {
                Caller::Shared(client) => Caller::Shared(client),
                Caller::Exclusive(client) => Caller::Exclusive(client),
                Caller::Server => Caller::Server,
            },
            hub: self.hub.as_deref_mut(),
            nesting: self.nesting,
            wait: None,
            stay_responsive: self.stay_responsive,
        }
    }
}

impl Caller<'_> {
    #[inline]
    fn exclusive(&mut self) -> &mut Client {
        match self {
            Self::Exclusive(client) => client,
            _ => unreachable!("the command's reach includes the client"),
        }
    }
}
