//! Tickets, rings and helping: how turns from many cores come to run in one order.
//!
//! A *station* is a shard or the hub. A job takes its ticket at the desk, in one short critical
//! section that pushes it onto the ring of each station that it visits. So any two stations see
//! any two jobs in the same order, and the history equals running the jobs one after another.
//!
//! Each ring has one producer, the holder of the desk, and one consumer, the holder of the station.
//! Stations have no thread of their own. Whoever posts a job runs the stations that are free, and
//! leaves the others to their holders, who look again as they let go.
//!
//! A station that a job *joins* is parked in its ticket. Whoever finishes the job's last visit thus
//! owns them all, runs the joint step, and lets them go. No thread ever waits for a station.
//!
//! An *exclusive* job closes the desk until it ends, and may change the rules by which later jobs
//! are routed. Jobs that come meanwhile are left in line, and issued by whoever opens it again.
//!
//! `tests/model.rs` compiles this file against loom, so it depends on nothing but `sync`.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use rtrb::{Consumer, Producer, RingBuffer};

use super::station_set::StationSet;
use super::sync::{Mutex, lock};

pub struct Route {
    /// Includes `joins`.
    pub visits: StationSet,
    pub joins: StationSet,
    pub is_exclusive: bool,
}

pub trait Job {
    /// What lives at a station.
    type Resident;
    type Rules;

    /// The core that is waiting for the job.
    fn owner(&self) -> usize;

    /// Decides the job's way as it takes its ticket.
    fn admit(&mut self, rules: &mut Self::Rules) -> Route;
}

/// One thread's means of running jobs.
pub trait Runner<J: Job> {
    /// The scatter step at one station.
    fn visit(&mut self, job: &J, station: usize, resident: &mut J::Resident);

    /// The joint step. An exclusive job returns the rules for those after it.
    fn finish(&mut self, job: J, held: &mut [Box<Station<J>>]) -> Option<J::Rules>;

    /// Must see to it that `core` soon calls `help`.
    fn ask_for_help(&mut self, core: usize);
}

pub struct Station<J: Job> {
    pub number: usize,
    pub resident: J::Resident,
    ring: Consumer<Arc<Ticket<J>>>,
}

/// The last ring or thread to let go of a ticket gets the job back whole.
struct Ticket<J: Job> {
    job: J,
    joins: StationSet,
    parked: Mutex<Vec<Box<Station<J>>>>,
}

struct Desk<J: Job> {
    rings: Vec<Producer<Arc<Ticket<J>>>>,
    rules: J::Rules,
    is_closed: bool,
    line: VecDeque<J>,
}

/// Empty while the station is being run or is parked. Locked only to take it or put it back.
type Rest<J> = Mutex<Option<Box<Station<J>>>>;

pub struct Order<J: Job> {
    desk: CachePadded<Mutex<Desk<J>>>,
    at_rest: Box<[CachePadded<Rest<J>>]>,
    /// How many visits a thread makes before it goes back to its own clients.
    patience: usize,
}

/// What is left for a thread to do after a visit to the desk.
struct Errands<J> {
    stations: StationSet,
    /// Jobs that visit no station.
    jobs: Vec<J>,
}

impl<J: Job> Order<J> {
    /// The caller keeps at most `max_jobs` unfinished, so that no ring is ever full.
    pub fn new(
        residents: Vec<J::Resident>,
        rules: J::Rules,
        max_jobs: usize,
        patience: usize,
    ) -> Self {
        let (mut rings, mut at_rest) = (Vec::new(), Vec::new());
        for (number, resident) in residents.into_iter().enumerate() {
            let (producer, ring) = RingBuffer::new(max_jobs);
            rings.push(producer);
            at_rest.push(Mutex::new(Some(Box::new(Station { number, resident, ring }))).into());
        }
        let desk = Desk { rings, rules, is_closed: false, line: VecDeque::new() };
        Self { desk: Mutex::new(desk).into(), at_rest: at_rest.into(), patience }
    }

    /// Posts a job, and runs as much of it as can be run without waiting.
    pub fn submit(&self, job: J, runner: &mut impl Runner<J>) {
        let mut errands = Errands { stations: StationSet::default(), jobs: Vec::new() };
        let first = job.owner();
        {
            let mut desk = lock(&self.desk);
            desk.line.push_back(job);
            desk.issue(&mut errands);
        }
        self.run(errands, first, runner);
    }

    /// Runs whatever is waiting at any free station.
    pub fn help(&self, runner: &mut impl Runner<J>) {
        let stations = StationSet::below(self.at_rest.len());
        self.run(Errands { stations, jobs: Vec::new() }, 0, runner);
    }

    /// Takes jobs out of the line at a closed desk, so that they can be refused.
    pub fn take_from_line(&self, wanted: impl Fn(&J) -> bool) -> VecDeque<J> {
        let mut desk = lock(&self.desk);
        let (taken, left) = desk.line.drain(..).partition(wanted);
        desk.line = left;
        taken
    }

    fn run(&self, mut errands: Errands<J>, mut next: usize, runner: &mut impl Runner<J>) {
        let mut patience = self.patience;
        loop {
            errands.jobs.drain(..).for_each(|job| drop(runner.finish(job, &mut [])));
            // Taking turns among the stations gets this thread's own job through them all first.
            let Some(number) = errands.stations.take_from(next) else { return };
            next = number + 1;
            let mut rest = lock(&self.at_rest[number]);
            let Some(ticket) = rest.as_ref().and_then(|station| station.ring.peek().ok()) else {
                continue;
            };
            if patience == 0 {
                let owner = ticket.job.owner();
                drop(rest);
                return runner.ask_for_help(owner);
            }
            patience -= 1;
            let station = rest.take().expect("it was just looked at");
            drop(rest);
            self.visit(station, &mut errands, runner);
        }
    }

    fn visit(
        &self,
        mut station: Box<Station<J>>,
        errands: &mut Errands<J>,
        runner: &mut impl Runner<J>,
    ) {
        let Ok(ticket) = station.ring.pop() else { unreachable!("only the holder pops") };
        runner.visit(&ticket.job, station.number, &mut station.resident);
        if ticket.joins.contains(station.number) {
            lock(&ticket.parked).push(station);
        } else {
            self.let_go(station, errands);
        }
        let Some(Ticket { job, parked, .. }) = Arc::into_inner(ticket) else { return };
        let mut held = std::mem::take(&mut *lock(&parked));
        let new_rules = runner.finish(job, &mut held);
        held.into_iter().for_each(|station| self.let_go(station, errands));
        if let Some(rules) = new_rules {
            let mut desk = lock(&self.desk);
            (desk.rules, desk.is_closed) = (rules, false);
            desk.issue(errands);
        }
    }

    /// A poster pushes and then looks for the station under the same lock. So either it finds the
    /// station, or this look at the ring finds its job.
    fn let_go(&self, station: Box<Station<J>>, errands: &mut Errands<J>) {
        let mut rest = lock(&self.at_rest[station.number]);
        if !station.ring.is_empty() {
            errands.stations.insert(station.number);
        }
        *rest = Some(station);
    }
}

impl<J: Job> Desk<J> {
    fn issue(&mut self, errands: &mut Errands<J>) {
        while !self.is_closed
            && let Some(mut job) = self.line.pop_front()
        {
            let Route { mut visits, joins, is_exclusive } = job.admit(&mut self.rules);
            self.is_closed = is_exclusive;
            errands.stations.extend(visits);
            let Some(last) = visits.take_from(0) else {
                errands.jobs.push(job);
                continue;
            };
            // No reference stays behind, or this thread could be the last to hold one.
            let ticket = Arc::new(Ticket { job, joins, parked: Mutex::new(Vec::new()) });
            visits.for_each(|number| self.post(number, Arc::clone(&ticket)));
            self.post(last, ticket);
        }
    }

    fn post(&mut self, station: usize, ticket: Arc<Ticket<J>>) {
        assert!(self.rings[station].push(ticket).is_ok(), "a ring holds every unfinished job");
    }
}
