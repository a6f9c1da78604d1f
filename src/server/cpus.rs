//! How many shards to run, and on which CPUs.

use std::fmt;
use std::num::NonZeroUsize;

use core_affinity::CoreId;

const MAX_SHARDS: usize = 256;

pub struct Cpus {
    pub shard_count: usize,
    /// Empty if the loops are not to be pinned.
    pinned_to: Vec<CoreId>,
}

impl Cpus {
    pub fn for_shards(wanted: Option<NonZeroUsize>) -> Self {
        // The affinity mask, capped by the cgroup's quota.
        let usable = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self::choose(wanted, usable, core_affinity::get_core_ids().unwrap_or_default())
    }

    /// A server that is to use only some of its CPUs shares them with others, who would all pick
    /// the same ones. So it leaves the choice to the scheduler.
    fn choose(wanted: Option<NonZeroUsize>, usable: usize, mask: Vec<CoreId>) -> Self {
        let shard_count = wanted.map_or(usable.min(MAX_SHARDS), NonZeroUsize::get);
        let uses_all = shard_count.min(usable) >= mask.len();
        Self { shard_count, pinned_to: if uses_all { mask } else { Vec::new() } }
    }

    pub fn for_core(&self, core: usize) -> Option<CoreId> {
        self.pinned_to.get(core.checked_rem(self.pinned_to.len())?).copied()
    }
}

impl fmt::Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.shard_count == 1 { "" } else { "s" };
        let pinning = if self.pinned_to.is_empty() { "not pinned" } else { "pinned" };
        write!(f, "{} shard{plural}, {pinning}", self.shard_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placement(wanted: usize, usable: usize) -> Vec<Option<usize>> {
        let cpus = Cpus::choose(
            NonZeroUsize::new(wanted),
            usable,
            [2, 5, 7].map(|id| CoreId { id }).into(),
        );
        (0..cpus.shard_count).map(|core| cpus.for_core(core).map(|cpu| cpu.id)).collect()
    }

    #[test]
    fn loops_are_pinned_only_when_they_fill_the_mask() {
        assert_eq!(placement(0, 3), [Some(2), Some(5), Some(7)]);
        assert_eq!(placement(4, 3), [Some(2), Some(5), Some(7), Some(2)]);
        assert_eq!(placement(0, 2), [None, None], "a quota below the mask");
        assert_eq!(placement(3, 2), [None, None, None]);
        assert_eq!(placement(1, 3), [None]);
    }
}
