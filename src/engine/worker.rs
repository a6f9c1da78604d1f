//! A thread at work for the engine: it runs the steps of whichever turns it comes upon.

use std::cell::RefCell;
use std::sync::Arc;

use super::joint::{JointStep, Sessions};
use super::order::{Runner, Station};
use super::resident::Resident;
use super::turn::{Rules, Turn};
use super::{Engine, Mail};
use crate::commands::Notice;
use crate::commands::stats::CoreStats;
use crate::hub::Hub;
use crate::resp::Error;

type Held = [Box<Station<Box<Turn>>>];

pub struct Worker<'a> {
    pub engine: &'a Engine,
    pub core: usize,
    /// One round of this core's loop, without sleeping.
    pub pump: RefCell<&'a mut dyn FnMut()>,
}

impl Runner<Box<Turn>> for Worker<'_> {
    fn visit(&mut self, turn: &Box<Turn>, station: usize, resident: &mut Resident) {
        let Resident::Shard(resident) = resident else { return };
        let sweeps = turn.chores.as_ref().is_some_and(|chores| chores.sweep.contains(station));
        if !sweeps && !turn.plan.scatters.contains(station) {
            return;
        }
        let batch = &mut *turn.batches[station].lock();
        batch.journal.enabled = turn.terms.is_observed;
        batch.run(turn, (station, resident), &self.engine.server, self.stats());
        if sweeps {
            resident.sweep(&turn.terms, &mut batch.journal);
        }
        let due = resident.review(&turn.terms, &self.engine.server);
        batch.due = Some(self.engine.publish_due(station, due));
    }

    fn finish(&mut self, mut turn: Box<Turn>, held: &mut Held) -> Option<Rules> {
        let has_joint_requests =
            turn.sessions.iter().any(|it| it.first_joint < it.pipeline.requests.len());
        if has_joint_requests || !held.is_empty() {
            self.run_joint_step(&mut turn, held);
        }
        let Some(hub) = hub_among(held) else {
            self.engine.post(turn.owner, Mail::Finished(turn));
            return None;
        };
        hub.finish_step();
        turn.due = turn.due.min(self.engine.publish_due(turn.hub_station(), hub.due()));
        let Engine { server, marks, .. } = self.engine;
        let rules =
            turn.plan.holds_everything.then(|| Rules::of(server, hub, marks, turn.terms.now));
        if !Arc::ptr_eq(&hub.settings, &turn.terms.settings) {
            server.notify(Notice::NewSettings(Arc::clone(&hub.settings)));
            self.engine.broadcast(|| Mail::Settings(Arc::clone(&hub.settings)));
        }
        // All this is posted before the hub is let go, so mailboxes keep the order of tickets.
        self.engine.post(turn.owner, Mail::Finished(turn));
        self.engine.dispatch(&mut hub.outbox);
        rules
    }

    fn ask_for_help(&mut self, core: usize) {
        self.engine.post(core, Mail::Help);
    }
}

impl Worker<'_> {
    fn stats(&self) -> &CoreStats {
        &self.engine.server.stats.cores[self.core]
    }

    fn run_joint_step(&self, turn: &mut Turn, held: &mut Held) {
        exchange_shards(turn, held);
        let (mut hub, owner) = (hub_among(held), turn.owner);
        turn.gather(hub.as_deref_mut());
        let stay_responsive = &|busy: &Error, others| self.stay_responsive(busy, owner, others);
        let (server, stats) = (&*self.engine.server, self.stats());
        let mut step = JointStep { server, stats, hub, busy: None, stay_responsive };
        step.run(turn);
        if turn.plan.holds_everything {
            step.run_chores(turn);
        }
        exchange_shards(turn, held);
        for station in held {
            if let Resident::Shard(resident) = &mut station.resident {
                let due = resident.review(&turn.terms, server);
                turn.due = turn.due.min(self.engine.publish_due(station.number, due));
            }
        }
    }

    /// Refuses the turns that have gathered at the closed desk, and serves this core's sockets.
    fn stay_responsive(&self, busy: &Error, owner: usize, others: Sessions) {
        let refuse = |turn: &mut Turn| {
            let (server, stats, stay_responsive) =
                (&*self.engine.server, self.stats(), &|_: &_, _| {});
            JointStep { server, stats, hub: None, busy: Some(busy), stay_responsive }.run(turn);
        };
        if !others.is_empty() {
            let mut turn = self.engine.new_turn(owner);
            turn.sessions = others;
            // Those that have had their turn keep what they have left for the next.
            let has_run = |it: &super::Session| it.next > it.first_joint || !it.has_work();
            let mut done: Sessions = turn.sessions.extract_if(.., |it| has_run(it)).collect();
            refuse(&mut turn);
            done.append(&mut turn.sessions);
            self.engine.post(owner, Mail::Sessions(done));
        }
        for mut turn in self.engine.order.take_from_line(|turn| !turn.is_for_chores()) {
            turn.unplan();
            refuse(&mut turn);
            self.engine.post(turn.owner, Mail::Finished(turn));
        }
        self.pump.borrow_mut()();
    }
}

/// Moves the held shards into the turn's scratch, or back.
fn exchange_shards(turn: &mut Turn, held: &mut Held) {
    for station in held {
        if let Resident::Shard(resident) = &mut station.resident {
            std::mem::swap(&mut resident.shard, &mut turn.scratch.get_mut().shards[station.number]);
        }
    }
}

fn hub_among(held: &mut Held) -> Option<&mut Hub> {
    held.iter_mut().find_map(|station| match &mut station.resident {
        Resident::Hub(hub) => Some(&mut **hub),
        Resident::Shard(_) => None,
    })
}
