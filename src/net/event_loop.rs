//! One core's loop: reap, parse, run, send, with one system call a round.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use tracing::{debug, warn};

use super::admission::admit;
use super::connection::{Connection, Fault};
use super::connections::{Connections, Exit};
use super::load_report::LoadReport;
use super::moderation::{Moderation, PATIENCE};
use super::placement::Placement;
use super::uring::{Event, Ring, Wait};
use crate::client::Client;
use crate::commands::stats::{CoreStats, Traffic};
use crate::config::Settings;
use crate::engine::{Engine, MAX_TURNS_PER_CORE, Mail, Session, Turn};
use crate::hub::{Bulletin, Delivery};
use crate::keyspace::{Millis, wall_clock};
use crate::types::index::NEVER;

/// A turn's requests and replies then stay in the cache, and its first replies leave early.
const REQUESTS_PER_TURN: usize = 512;

/// How often idle connections are looked over, while any needs it.
const TIDY_EVERY: Millis = 1000;

/// How long accepting rests after a failure, which is usually for want of descriptors.
const ACCEPT_RETRY: Millis = 100;

pub struct EventLoop<'a> {
    engine: &'a Engine,
    placement: &'a Placement,
    core: usize,
    stats: &'a CoreStats,
    settings: Arc<Settings>,
    ring: Ring,
    connections: Connections,
    /// Listeners that are not accepting just now.
    resting_listeners: Vec<RawFd>,
    #[expect(clippy::vec_box, reason = "turns pass to and from the engine by pointer")]
    spare_turns: Vec<Box<Turn>>,
    /// Away while it is with the engine.
    chores_turn: Option<Box<Turn>>,
    departed: Vec<Client>,
    tray: Vec<Mail>,
    is_asked_to_help: bool,
    is_stopping: bool,
    now: Millis,
    alarms: Alarms,
    load_report: LoadReport,
    moderation: Moderation,
    /// The loop that got the last new connection.
    next_core: usize,
}

struct Alarms {
    chores: Millis,
    tidy: Millis,
    accept: Millis,
}

impl<'a> EventLoop<'a> {
    /// Call it on the thread that is to run the loop. The listeners must outlive it.
    pub fn new(
        engine: &'a Engine,
        placement: &'a Placement,
        core: usize,
        listeners: Vec<RawFd>,
    ) -> io::Result<Self> {
        let mut ring = Ring::new()?;
        ring.listen_for(engine.bell(core).as_raw_fd());
        Ok(Self {
            engine,
            placement,
            load_report: LoadReport::default(),
            moderation: Moderation::default(),
            core,
            stats: &engine.server.stats.cores[core],
            settings: engine.first_settings(),
            ring,
            connections: Connections::default(),
            resting_listeners: listeners,
            spare_turns: (0..MAX_TURNS_PER_CORE).map(|_| engine.new_turn(core)).collect(),
            chores_turn: Some(engine.new_turn(core)),
            departed: Vec::new(),
            tray: Vec::new(),
            is_asked_to_help: false,
            is_stopping: false,
            now: wall_clock(),
            alarms: Alarms { chores: NEVER, tidy: NEVER, accept: 0 },
            next_core: 0,
        })
    }

    /// Serves until told to stop, and then until the replies that are owed have been sent.
    pub fn run(&mut self) {
        while !self.is_stopping || self.owes_replies() {
            self.round(true);
        }
    }

    fn round(&mut self, may_sleep: bool) {
        self.exchange(if may_sleep { self.choose_wait() } else { Wait::No });
        self.read_mail();
        // A blocked client that has gone must leave its line before this round can serve it.
        self.attend();
        self.mind_alarms();
        if std::mem::take(&mut self.is_asked_to_help) {
            let (engine, core) = (self.engine, self.core);
            engine.help(core, &mut || self.round(false));
        }
        self.start_turn();
        self.read_mail();
        self.attend();
    }

    fn choose_wait(&self) -> Wait {
        let can_start_turn = self.connections.has_ready() && self.can_start_turn();
        if can_start_turn || self.is_asked_to_help || self.connections.has_changed() {
            return Wait::No;
        }
        let chores = if self.chores_turn.is_some() { self.alarms.chores } else { NEVER };
        let alarm = chores.min(self.alarms.tidy).min(self.alarms.accept);
        if alarm <= self.now || !self.engine.try_to_sleep(self.core) {
            return Wait::No;
        }
        // A turn that is out with other cores must be taken back as soon as it ends.
        if self.spare_turns.len() == MAX_TURNS_PER_CORE
            && let Some(batch) = self.moderation.batch(self.now)
        {
            return Wait::ForSeveral(batch, PATIENCE);
        }
        // `now` is from before this round's turn, which may have been long.
        let until_alarm = || Duration::from_millis((alarm - wall_clock()).max(0) as u64);
        Wait::ForAny((alarm != NEVER).then(until_alarm))
    }

    fn exchange(&mut self, wait: Wait) {
        let Self { ring, moderation, connections, resting_listeners, alarms, .. } = self;
        let (mut accepted, mut now) = (Vec::new(), None);
        let [mut reads, mut writes, mut bytes_in, mut bytes_out] = [0; 4];
        ring.exchange(wait, |event| {
            let now = *now.get_or_insert_with(wall_clock);
            match event {
                Event::Received(socket, bytes) => {
                    (reads, bytes_in) = (reads + 1, bytes_in + bytes.len());
                    connections.tell(socket, |it| {
                        moderation.note_read(now, it.last_received != now);
                        it.receive(bytes, now);
                    });
                }
                Event::Sent(socket, outgoing, sent) => {
                    let sent = sent.ok();
                    (writes, bytes_out) = (writes + 1, bytes_out + sent.unwrap_or(0));
                    connections.tell(socket, |it| it.finish_sending(outgoing, sent, now));
                }
                Event::ReceiveEnded { socket, peer_finished } => {
                    connections.receive_ended(socket, peer_finished)
                }
                Event::Accepted(socket) => accepted.push(socket),
                Event::AcceptEnded(listener, error) => {
                    error.as_ref().inspect(|error| debug!("accepting has failed: {error}"));
                    resting_listeners.push(listener);
                    alarms.accept = if error.is_some() { now + ACCEPT_RETRY } else { now };
                }
            }
        });
        self.now = now.unwrap_or_else(wall_clock);
        use Traffic::{BytesIn, BytesOut, Reads, Writes};
        for (what, amount) in
            [(Reads, reads), (Writes, writes), (BytesIn, bytes_in), (BytesOut, bytes_out)]
        {
            if amount > 0 {
                self.stats.count(what, amount as u64);
            }
        }
        accepted.into_iter().for_each(|socket| self.accept(socket));
    }

    fn accept(&mut self, socket: OwnedFd) {
        let server = &*self.engine.server;
        if let Some(session) = admit(&socket, (server, self.stats), &self.settings, self.now) {
            self.next_core = self.placement.after(self.next_core);
            self.hand_over(self.next_core, socket, session);
        }
    }

    fn hand_over(&mut self, core: usize, socket: OwnedFd, session: Box<Session>) {
        if let Some((socket, session)) = self.engine.relocate(core, socket, session) {
            self.connections.add(socket, session);
        }
    }

    fn read_mail(&mut self) {
        let mut tray = std::mem::take(&mut self.tray);
        self.engine.collect(self.core, &mut tray);
        for mail in tray.drain(..) {
            match mail {
                Mail::Finished(turn) => self.end_turn(turn),
                Mail::Sessions(sessions) => sessions.into_iter().for_each(|it| self.take_back(it)),
                Mail::Deliveries(sack) => sack.into_iter().for_each(|it| self.deliver(it)),
                Mail::Bulletin(bulletin) => self.hand_out(bulletin),
                Mail::Relief => {}
                Mail::Help => self.is_asked_to_help = true,
                Mail::Adopt(socket, session) => self.connections.add(socket, session),
                Mail::Shed { to, share } => self.connections.shed(to, share),
                Mail::Settings(settings) => {
                    self.settings = settings;
                    self.connections.tidy(&self.settings, self.now);
                }
                Mail::Stop => self.is_stopping = true,
            }
        }
        self.tray = tray;
    }

    fn can_start_turn(&self) -> bool {
        !self.spare_turns.is_empty() && !self.is_stopping && !self.engine.is_congested()
    }

    fn start_turn(&mut self) {
        if !self.connections.has_ready() || !self.can_start_turn() {
            return;
        }
        let Some(mut turn) = self.spare_turns.pop() else { return };
        let mut requests = 0;
        while requests < REQUESTS_PER_TURN
            && let Some(connection) = self.connections.next_ready()
        {
            if connection.has_work(&self.settings)
                && let Some((session, count)) =
                    connection.lend(&self.engine.server.commands, &self.settings)
            {
                turn.sessions.push(session);
                requests += count;
            }
        }
        if requests == 0 { self.spare_turns.push(turn) } else { self.submit(turn) }
    }

    fn submit(&mut self, turn: Box<Turn>) {
        let engine = self.engine;
        engine.submit(turn, &mut || self.round(false));
    }

    fn end_turn(&mut self, mut turn: Box<Turn>) {
        turn.gather(None);
        turn.sessions.drain(..).for_each(|session| self.take_back(session));
        self.alarms.chores = self.alarms.chores.min(turn.due);
        if turn.is_for_chores() {
            self.chores_turn = Some(turn)
        } else {
            self.spare_turns.push(turn)
        }
    }

    #[inline]
    fn take_back(&mut self, session: Box<Session>) {
        let connection = self.connections.change(session.client.card.descriptor);
        connection.expect("a connection stays until its session is back").take_back(session);
    }

    fn deliver(&mut self, delivery: Delivery) {
        let card = &delivery.card;
        // The client may have gone, and its descriptor become another's.
        if let Some(connection) =
            self.connections.change(card.descriptor).filter(|it| it.card.id == card.id)
        {
            connection.deliver(delivery, self.now);
        }
    }

    fn hand_out(&mut self, bulletin: Arc<Bulletin>) {
        for (card, excerpt) in bulletin.excerpts() {
            // The client may be another core's, or have gone and left its descriptor to another.
            if let Some(connection) = self.connections.change(card.descriptor)
                && Arc::ptr_eq(&connection.card, card)
            {
                connection.hear(excerpt);
            }
        }
        self.engine.retire(bulletin);
    }

    fn mind_alarms(&mut self) {
        self.load_report.update(self.now, self.core, self.placement, &self.engine.server);
        if self.now >= self.alarms.accept {
            self.alarms.accept = NEVER;
            self.resting_listeners.drain(..).for_each(|listener| self.ring.accept(listener));
        }
        if self.now >= self.alarms.tidy {
            self.alarms.tidy = NEVER;
            self.connections.tidy(&self.settings, self.now);
        }
        if self.now >= self.alarms.chores
            && let Some(mut turn) = self.chores_turn.take()
        {
            let departed = std::mem::take(&mut self.departed);
            self.alarms.chores = self.engine.claim_chores(&mut turn, self.now, departed);
            self.submit(turn);
        }
    }

    fn attend(&mut self) {
        let Self { engine, stats, connections, ring, settings, departed, alarms, now, .. } = self;
        let mut moving = Vec::new();
        connections.attend(ring, settings, *now, |exit| match exit {
            Exit::Moved { socket, session, destination } => {
                moving.push((destination, socket, session))
            }
            Exit::Closed(_socket, connection) => {
                report_fault(&connection, stats);
                engine.server.clients.remove(connection.card.id);
                let client = connection.into_session().client;
                if client.is_in_hub() {
                    departed.push(client);
                    alarms.chores = 0;
                }
            }
        });
        if connections.wants_tidying {
            alarms.tidy = alarms.tidy.min(*now + TIDY_EVERY);
        }
        moving
            .into_iter()
            .for_each(|(core, socket, session)| self.hand_over(core, socket, session));
    }

    fn owes_replies(&self) -> bool {
        self.spare_turns.len() < MAX_TURNS_PER_CORE
            || self.connections.iter().any(|it| it.unsent() > 0)
    }
}

fn report_fault(connection: &Connection, stats: &CoreStats) {
    let (counter, setting) = match connection.fault {
        Some(Fault::QueryLimit) => (Traffic::QueryLimitDisconnections, "client-query-buffer-limit"),
        Some(Fault::OutputLimit) => {
            (Traffic::OutputLimitDisconnections, "client-output-buffer-limit")
        }
        _ => return,
    };
    stats.count(counter, 1);
    let card = &connection.card;
    warn!("closed client {} at {} for passing {setting}", card.id, card.endpoints.peer());
}
