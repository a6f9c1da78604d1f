//! How a big string was made by BITOP. When that BITOP is run again, as when a week's union follows
//! today's bitmap, only the blocks that were written meanwhile are redone.
//!
//! Invariant: a string that has a recipe equals that operation on those versions of its sources.
//! Any write to the string drops its recipe.

use super::history::Version;
use super::shared::{BLOCK_LEN, SharedBytes};
use super::{BitOp, StrRef};
use crate::types::simd::Simd;

#[derive(Clone, Debug)]
pub struct Recipe {
    op: BitOp,
    sources: Box<[Version]>,
}

impl Recipe {
    /// There is none unless every source is empty or keeps a history.
    pub fn of(op: BitOp, sources: &[StrRef<'_>]) -> Option<Self> {
        let versions = sources.iter().map(|source| match source {
            StrRef::Shared(shared) => Some(shared.history().version()),
            _ => source.is_empty().then(Version::default),
        });
        Some(Self { op, sources: versions.collect::<Option<_>>()? })
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.sources)
    }

    /// The blocks in which `op` on `sources` may differ from what this recipe made, unless those
    /// are another operation or other strings.
    fn stale_blocks(&self, op: BitOp, sources: &[StrRef<'_>]) -> Option<Vec<usize>> {
        if self.op != op || self.sources.len() != sources.len() {
            return None;
        }
        let mut blocks = Vec::new();
        for (&then, source) in self.sources.iter().zip(sources) {
            match source {
                StrRef::Shared(shared) => blocks.extend(shared.history().written_since(then)?),
                _ if source.is_empty() && then == Version::default() => {}
                _ => return None,
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        Some(blocks)
    }
}

/// Turns `result` into `op` on `sources`, the longest of which is as long as it, by redoing only
/// its stale blocks. Returns false, having done nothing, if it is better made afresh.
pub fn refresh(result: &mut SharedBytes, op: BitOp, sources: &[StrRef<'_>]) -> bool {
    let stale = result.recipe.as_ref().and_then(|recipe| recipe.stale_blocks(op, sources));
    let Some(stale) = stale.filter(|stale| stale.len() * BLOCK_LEN <= result.len() / 2) else {
        return false;
    };
    let (mut block, mut parts) = ([0; BLOCK_LEN], Vec::with_capacity(sources.len()));
    for at in stale.into_iter().map(|number| number * BLOCK_LEN) {
        let block = &mut block[..BLOCK_LEN.min(result.len() - at)];
        parts.clear();
        parts.extend(sources.iter().map(|source| source.dense_from(at)));
        Simd::best().combine(op, parts[0], &parts[1..], block);
        result.write(at, block);
    }
    true
}
