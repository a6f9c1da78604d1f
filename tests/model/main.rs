//! Model-checks the engine's rings, tickets and wake-ups with loom: the real source files, compiled
//! against loom's mutex, under every interleaving with a few preemptions.
//!
//! A lost wake-up or a station that nobody runs shows as a deadlock, which loom reports.

#[expect(dead_code, reason = "the model has no connections to move")]
#[path = "../../src/engine/mailbox.rs"]
mod mailbox;
#[path = "../../src/engine/order.rs"]
mod order;
#[path = "../../src/engine/station_set.rs"]
mod station_set;

mod sync {
    pub use loom::sync::Mutex;

    pub fn lock<T>(mutex: &Mutex<T>) -> loom::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }
}

use std::sync::{Arc, Mutex};

use loom::sync::mpsc::{Receiver, Sender, channel};

use mailbox::Mailbox;
use order::{Job, Order, Route, Runner, Station};
use station_set::StationSet;

const STATIONS: usize = 2;
const BOTH: &[usize] = &[0, 1];

#[derive(Clone, Copy)]
enum Kind {
    Scatter(&'static [usize]),
    /// Visits both stations, and joins these.
    Joint(&'static [usize]),
    Exclusive,
    /// Exclusive, and refuses the jobs that are left in line meanwhile, as a long script does.
    Busy,
}

struct Task {
    owner: usize,
    kind: Kind,
    ticket: u32,
}

impl Task {
    fn route(&self) -> Route {
        let set = |numbers: &[usize]| {
            let mut set = StationSet::default();
            numbers.iter().for_each(|&number| set.insert(number));
            set
        };
        let (visits, joins, is_exclusive) = match self.kind {
            Kind::Scatter(visits) => (visits, &[][..], false),
            Kind::Joint(joins) => (BOTH, joins, false),
            Kind::Exclusive | Kind::Busy => (BOTH, BOTH, true),
        };
        Route { visits: set(visits), joins: set(joins), is_exclusive }
    }
}

impl Job for Task {
    /// The latest ticket that the station has seen.
    type Resident = u32;
    /// The latest ticket issued.
    type Rules = u32;

    fn owner(&self) -> usize {
        self.owner
    }

    fn admit(&mut self, latest: &mut u32) -> Route {
        *latest += 1;
        self.ticket = *latest;
        self.route()
    }
}

enum Mail {
    Finished,
    Help,
    Stop,
}

struct World {
    order: Order<Task>,
    mailboxes: Vec<Mailbox<Mail>>,
    /// The test's own bookkeeping, which loom need not interleave.
    unfinished: Mutex<usize>,
}

struct Core {
    world: Arc<World>,
    bells: Vec<Sender<()>>,
}

impl Core {
    fn post(&self, core: usize, mail: Mail) {
        if self.world.mailboxes[core].post(mail) {
            self.bells[core].send(()).unwrap();
        }
    }

    fn run(mut self, number: usize, kinds: &[Kind], bell: &Receiver<()>) {
        let world = Arc::clone(&self.world);
        for &kind in kinds {
            world.order.submit(Task { owner: number, kind, ticket: 0 }, &mut self);
        }
        let mut tray = Vec::new();
        loop {
            if world.mailboxes[number].try_to_sleep() {
                bell.recv().unwrap();
            }
            world.mailboxes[number].collect(&mut tray);
            for mail in tray.drain(..) {
                match mail {
                    Mail::Help => world.order.help(&mut self),
                    Mail::Finished => self.count_finished(),
                    Mail::Stop => return,
                }
            }
        }
    }

    fn count_finished(&self) {
        let left = {
            let mut unfinished = self.world.unfinished.lock().unwrap();
            *unfinished -= 1;
            *unfinished
        };
        if left == 0 {
            (0..self.bells.len()).for_each(|core| self.post(core, Mail::Stop));
        }
    }
}

impl Runner<Task> for Core {
    fn visit(&mut self, task: &Task, _: usize, latest: &mut u32) {
        assert!(task.ticket > *latest, "a station sees each ticket once, in order");
        *latest = task.ticket;
    }

    fn finish(&mut self, task: Task, held: &mut [Box<Station<Task>>]) -> Option<u32> {
        let mut numbers: Vec<_> = held.iter().map(|station| station.number).collect();
        numbers.sort_unstable();
        assert!(task.route().joins.eq(numbers), "a joint step holds just what it joins");
        assert!(held.iter().all(|it| it.resident == task.ticket), "and nothing overtakes it");
        if let Kind::Busy = task.kind {
            let refused = self.world.order.take_from_line(|_| true);
            refused.iter().for_each(|refused| self.post(refused.owner, Mail::Finished));
        }
        self.post(task.owner, Mail::Finished);
        // Had a ticket been issued meanwhile, its number would now be issued again.
        task.route().is_exclusive.then_some(task.ticket)
    }

    fn ask_for_help(&mut self, core: usize) {
        self.post(core, Mail::Help);
    }
}

fn check(patience: usize, preemptions: usize, cores: &'static [&'static [Kind]]) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        let jobs = cores.iter().map(|kinds| kinds.len()).sum();
        let world = Arc::new(World {
            order: Order::new(vec![0; STATIONS], 0, jobs, patience),
            mailboxes: cores.iter().map(|_| Mailbox::default()).collect(),
            unfinished: Mutex::new(jobs),
        });
        let (bells, ears): (Vec<_>, Vec<_>) = cores.iter().map(|_| channel()).unzip();
        let core = |(number, bell)| {
            let core = Core { world: Arc::clone(&world), bells: bells.clone() };
            move || core.run(number, cores[number], &bell)
        };
        let mut cores = ears.into_iter().enumerate().map(core);
        let first = cores.next().unwrap();
        let threads: Vec<_> = cores.map(loom::thread::spawn).collect();
        first();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn scatter_steps_keep_one_order() {
    use Kind::Scatter;
    check(12, 4, &[&[Scatter(BOTH), Scatter(&[1])], &[Scatter(BOTH), Scatter(&[])]]);
}

#[test]
fn joint_steps_hold_their_stations_and_let_them_go() {
    use Kind::{Joint, Scatter};
    check(12, 4, &[&[Joint(BOTH), Scatter(&[0])], &[Joint(&[1]), Joint(BOTH)]]);
}

#[test]
fn no_ticket_is_issued_during_an_exclusive_step() {
    use Kind::{Busy, Exclusive, Scatter};
    check(12, 4, &[&[Exclusive, Scatter(&[0])], &[Scatter(BOTH), Busy]]);
}

#[test]
fn work_that_a_core_gives_up_is_taken_over() {
    use Kind::{Exclusive, Joint, Scatter};
    check(1, 3, &[&[Joint(BOTH), Scatter(&[1])], &[Exclusive, Scatter(BOTH)]]);
}

#[test]
fn three_cores_agree() {
    use Kind::{Exclusive, Joint, Scatter};
    check(2, 2, &[&[Scatter(BOTH)], &[Joint(BOTH)], &[Exclusive]]);
}
