//! One loop's connections: keeps each one's socket operations in step with its state.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::Ordering::Relaxed;

use super::connection::Connection;
use super::uring::{Ring, SendId};
use crate::config::Settings;
use crate::engine::Session;
use crate::keyspace::{Millis, trim_soon};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Receiving {
    No,
    Yes,
    Stopping,
}

struct Slot {
    socket: OwnedFd,
    connection: Connection,
    receiving: Receiving,
    latest_send: SendId,
    is_closing: bool,
    /// The core that it is to move to.
    destination: Option<usize>,
    is_changed: bool,
    is_ready: bool,
}

/// A connection that has left the loop.
pub enum Exit {
    /// The socket is closed last, so that a client that sees the end is no longer counted.
    Closed(OwnedFd, Connection),
    Moved {
        socket: OwnedFd,
        session: Box<Session>,
        destination: usize,
    },
}

#[derive(Default)]
pub struct Connections {
    /// By descriptor.
    slots: Vec<Option<Box<Slot>>>,
    /// Those that `attend` must look at.
    changed: Vec<RawFd>,
    /// Those that have requests to run, longest waiting first.
    ready: VecDeque<RawFd>,
    /// Whether some connection has asked for `tidy`.
    pub wants_tidying: bool,
}

impl Connections {
    pub fn add(&mut self, socket: OwnedFd, session: Box<Session>) {
        let descriptor = socket.as_raw_fd();
        if self.slots.len() <= descriptor as usize {
            self.slots.resize_with(descriptor as usize + 1, || None);
        }
        self.slots[descriptor as usize] = Some(Box::new(Slot {
            socket,
            connection: Connection::new(session),
            receiving: Receiving::No,
            latest_send: SendId::default(),
            is_closing: false,
            destination: None,
            is_changed: false,
            is_ready: false,
        }));
        self.change(descriptor);
    }

    /// A connection that is about to be told something.
    #[inline]
    pub fn change(&mut self, descriptor: RawFd) -> Option<&mut Connection> {
        let slot = self.slots.get_mut(descriptor as usize)?.as_mut()?;
        if !std::mem::replace(&mut slot.is_changed, true) {
            self.changed.push(descriptor);
        }
        Some(&mut slot.connection)
    }

    #[inline]
    pub fn tell(&mut self, descriptor: RawFd, news: impl FnOnce(&mut Connection)) {
        if let Some(connection) = self.change(descriptor) {
            news(connection);
        }
    }

    pub fn receive_ended(&mut self, descriptor: RawFd, peer_finished: bool) {
        self.change(descriptor).filter(|_| peer_finished).map(Connection::finish_receiving);
        if let Some(slot) = &mut self.slots[descriptor as usize] {
            slot.receiving = Receiving::No;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Connection> {
        self.slots.iter().flatten().map(|slot| &slot.connection)
    }

    /// Has a share of the connections move to other cores, each as soon as it can. Going from the
    /// most recently active to the least gives each core its share of the busy ones too.
    pub fn shed(&mut self, destinations: Range<usize>, share: f64) {
        let activity =
            |it: &Connection| (Reverse(it.card.last_active.load(Relaxed)), it.card.descriptor);
        let mut by_activity: Vec<_> = self.iter().map(activity).collect();
        by_activity.sort_unstable();
        let (mut owed, mut destinations) = (0.0, destinations.cycle());
        for (_, descriptor) in by_activity {
            owed += share;
            if owed >= 1.0
                && let Some(slot) = &mut self.slots[descriptor as usize]
            {
                owed -= 1.0;
                slot.destination = destinations.next();
                self.change(descriptor);
            }
        }
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn has_changed(&self) -> bool {
        !self.changed.is_empty()
    }

    #[inline]
    pub fn next_ready(&mut self) -> Option<&mut Connection> {
        let descriptor = self.ready.pop_front()?;
        self.slots[descriptor as usize].as_mut()?.is_ready = false;
        self.change(descriptor)
    }

    pub fn tidy(&mut self, settings: &Settings, now: Millis) {
        self.wants_tidying = false;
        let mut has_freed = false;
        for descriptor in 0..self.slots.len() as RawFd {
            self.tell(descriptor, |connection| has_freed |= connection.tidy(settings, now));
        }
        if has_freed {
            trim_soon();
        }
    }

    /// Starts or stops whatever the changed connections now need.
    pub fn attend(
        &mut self,
        ring: &mut Ring,
        settings: &Settings,
        now: Millis,
        mut exit: impl FnMut(Exit),
    ) {
        for descriptor in self.changed.drain(..) {
            let place = &mut self.slots[descriptor as usize];
            let Some(slot) = place else { continue };
            slot.is_changed = false;
            self.wants_tidying |= slot.connection.review(settings, now);
            let may_leave = slot.attend(ring, settings);
            if may_leave && !slot.is_ready {
                exit(place.take().expect("it was just looked at").into_exit());
            } else if !slot.is_ready && slot.connection.has_work(settings) {
                slot.is_ready = true;
                self.ready.push_back(descriptor);
            }
        }
    }
}

impl Slot {
    /// Returns whether the connection is to leave, and nothing refers to its socket any more.
    #[inline]
    fn attend(&mut self, ring: &mut Ring, settings: &Settings) -> bool {
        let descriptor = self.socket.as_raw_fd();
        if let Some(outgoing) = self.connection.start_sending() {
            self.latest_send = ring.send(descriptor, outgoing);
        }
        let is_at_rest = self.receiving == Receiving::No && self.connection.is_whole();
        if self.is_closing || self.connection.is_over() {
            if !std::mem::replace(&mut self.is_closing, true) {
                self.connection.abandon();
                if self.receiving == Receiving::Yes {
                    ring.stop_receiving(descriptor);
                }
                if self.connection.is_sending() {
                    ring.stop_sending(self.latest_send);
                }
            }
            return is_at_rest;
        }

        if self.destination.is_some() && is_at_rest && self.connection.is_portable() {
            return true;
        }
        // A client with replies waiting may not read them before it has written its pipeline.
        let is_moving = self.destination.is_some() && self.connection.is_portable();
        match (self.receiving, self.connection.wants_input(settings) && !is_moving) {
            (Receiving::No, true) => {
                ring.receive(descriptor);
                self.receiving = Receiving::Yes;
            }
            (Receiving::Yes, false) => {
                ring.stop_receiving(descriptor);
                self.receiving = Receiving::Stopping;
            }
            _ => {}
        }
        false
    }

    fn into_exit(self) -> Exit {
        match self.destination.filter(|_| !self.is_closing) {
            Some(destination) => Exit::Moved {
                socket: self.socket,
                session: self.connection.into_session(),
                destination,
            },
            None => Exit::Closed(self.socket, self.connection),
        }
    }
}
