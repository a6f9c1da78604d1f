//! Keeps connections on as few loops as the load needs.
//!
//! A loop with more to do per round makes fewer system calls per request, and a loop without
//! connections sleeps and leaves its CPU to others, such as a client on the same host. So all
//! connections start on one loop. A loop that runs out of CPU sheds some to one whose CPU has room,
//! and two loops that would fit on one CPU are joined again.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_utils::CachePadded;

/// Shares of a CPU. A loop sheds when its CPU has less to spare than `CRAMPED`, to one that has
/// more than `ROOMY`. Joining must leave `MARGIN`, so that it is not undone at once.
const CRAMPED: f64 = 0.25;
const ROOMY: f64 = 0.5;
const MARGIN: f64 = 0.4;

/// A loop and its CPU over the last period.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// The share of the CPU that the loop used.
    pub busy: f64,
    /// The share that it could have had besides.
    pub spare: f64,
}

/// An order to move a share of a loop's connections: 1 for all of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub from: usize,
    pub to: usize,
    pub share: f64,
}

#[derive(Default)]
struct Loop {
    is_open: AtomicBool,
    cpu_microseconds: AtomicU64,
}

pub struct Placement {
    loops: Box<[CachePadded<Loop>]>,
}

impl Placement {
    /// Only the first loop is open to connections at the start.
    pub fn new(count: usize) -> Self {
        let open = |core| Loop { is_open: AtomicBool::new(core == 0), ..Loop::default() };
        Self { loops: (0..count).map(open).map(CachePadded::new).collect() }
    }

    pub fn open_all(&self) {
        self.loops.iter().for_each(|it| it.is_open.store(true, Relaxed));
    }

    pub fn is_at_rest(&self) -> bool {
        self.open_loops().count() == 1
    }

    /// The loop for a new connection, given the one that got the last.
    pub fn after(&self, previous: usize) -> usize {
        self.open_loops().find(|&core| core > previous).or(self.open_loops().next()).unwrap_or(0)
    }

    pub fn report_cpu_time(&self, core: usize, time: Duration) {
        self.loops[core].cpu_microseconds.store(time.as_micros() as u64, Relaxed);
    }

    pub fn cpu_time(&self, core: usize) -> Duration {
        Duration::from_micros(self.loops[core].cpu_microseconds.load(Relaxed))
    }

    /// Decides on moves, in which each loop has at most one part, and opens and closes loops to suit.
    pub fn rebalance(&self, loads: &[Load]) -> Vec<Move> {
        let (mut moves, mut free): (_, Vec<_>) = (Vec::new(), (0..loads.len()).collect());
        free.sort_by(|&a, &b| loads[b].spare.total_cmp(&loads[a].spare));
        for from in self.open_loops().rev().collect::<Vec<_>>() {
            let Load { busy, spare } = loads[from];
            let others = || free.iter().copied().filter(|&to| to != from && free.contains(&from));
            let chosen = if spare < CRAMPED && busy > CRAMPED {
                let share = |to: usize| ((loads[to].spare - spare) / (2.0 * busy)).min(0.5);
                others().find(|&to| loads[to].spare > ROOMY).map(|to| (to, share(to)))
            } else {
                let can_take_all =
                    |&to: &usize| self.is_open(to) && loads[to].spare > busy + MARGIN;
                others().find(can_take_all).map(|to| (to, 1.0))
            };
            if let Some((to, share)) = chosen {
                self.loops[to].is_open.store(true, Relaxed);
                self.loops[from].is_open.store(share < 1.0, Relaxed);
                free.retain(|&core| core != from && core != to);
                moves.push(Move { from, to, share });
            }
        }
        moves
    }

    fn is_open(&self, core: usize) -> bool {
        self.loops[core].is_open.load(Relaxed)
    }

    fn open_loops(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.loops.len()).filter(|&core| self.is_open(core))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs periods of a steady demand, in CPUs, beside other programs' use of each CPU. Returns
    /// each loop's part of the demand, once that has stopped changing.
    fn settle(placement: &Placement, mut parts: Vec<f64>, demand: f64, others: &[f64]) -> Vec<f64> {
        for _ in 0..20 {
            let load = |(part, others): (&f64, &f64)| {
                let busy = (part * demand).min(1.0 - others / 2.0);
                Load { busy, spare: (1.0 - busy - others).max(0.0) }
            };
            let moves =
                placement.rebalance(&parts.iter().zip(others).map(load).collect::<Vec<_>>());
            if moves.is_empty() {
                return parts;
            }
            for Move { from, to, share } in moves {
                (parts[from], parts[to]) =
                    (parts[from] * (1.0 - share), parts[to] + parts[from] * share);
            }
        }
        panic!("it never settles: {parts:?}");
    }

    #[test]
    fn load_spreads_as_it_grows_and_gathers_as_it_falls() {
        let placement = Placement::new(8);
        let mut parts = vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        for (demand, loops) in [(0.7, 1), (0.8, 2), (2.0, 4), (7.0, 8), (0.1, 1)] {
            parts = settle(&placement, parts, demand, &[0.0; 8]);
            assert_eq!(parts.iter().filter(|&&part| part > 0.0).count(), loops, "at {demand}");
            assert_eq!(placement.open_loops().count(), loops);
        }
    }

    #[test]
    fn a_cpu_that_another_program_needs_is_left_to_it() {
        assert_eq!(settle(&Placement::new(2), vec![1.0, 0.0], 1.0, &[0.0, 0.9]), [1.0, 0.0]);
        assert!(settle(&Placement::new(2), vec![1.0, 0.0], 0.5, &[1.0, 0.0])[1] >= 0.5);
    }
}
