//! BITOP over strings of any forms, done on bytes or on positions, whichever there are fewer of.

use std::borrow::Cow;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::recipe::{Recipe, refresh};
use super::sparse::{SparseBitmap, ones_of};
use super::{BitOp, Form, Str, StrRef};
use crate::types::simd::Simd;

/// The room in which sparse sources are spelled out, a window at a time, to meet dense ones.
const SCRATCH_LEN: usize = 128 * 1024;
const MIN_WINDOW_LEN: usize = 128;

impl Str {
    /// Combines one or more sources into a string as long as the longest. `recycled` is a
    /// string that is about to be dropped: writing over its memory spares a fault on every page,
    /// and if it is an earlier result of the same, most of it may still hold.
    pub fn combine(op: BitOp, sources: &[StrRef<'_>], recycled: Option<Self>) -> Self {
        let len = sources.iter().map(|source| source.len()).max().unwrap_or(0);
        let dense_lens = sources.iter().filter_map(|source| Some(source.as_dense()?.len()));
        let bound = sparse_bound(op, sources).filter(|_| len <= SparseBitmap::MAX_LEN);
        if bound.is_none() && !SparseBitmap::could_absorb(dense_lens.max().unwrap_or(0), len) {
            let mut result = dense_result(op, sources, len, recycled.unwrap_or_default());
            if let Form::Shared(shared) = &mut result.0 {
                shared.recipe = Recipe::of(op, sources);
            }
            return result;
        }
        if len == 0 {
            return Self::default();
        }
        let sets: Vec<_> = sources.iter().map(|&source| positions(source, bound)).collect();
        let sparse = SparseBitmap::new(combine_positions(op, &sets, len), len);
        if sparse.is_worth_keeping() {
            Self(Form::Sparse(Arc::new(sparse)))
        } else {
            sparse.to_vec(0..len).into()
        }
    }
}

fn dense_result(op: BitOp, sources: &[StrRef<'_>], len: usize, mut recycled: Str) -> Str {
    if let Form::Shared(earlier) = &mut recycled.0
        && earlier.len() == len
        && refresh(earlier, op, sources)
    {
        return recycled;
    }
    let mut out = buffer_of(len, recycled);
    combine_bytes(op, sources, &mut out);
    out.into()
}

/// A buffer of `len` bytes, whatever they are.
fn buffer_of(len: usize, recycled: Str) -> Vec<u8> {
    let mut buffer = match recycled.0 {
        Form::Shared(shared) if shared.is_unique() => shared.into_vec(),
        _ => Vec::new(),
    };
    if !(len..=len + len / 4).contains(&buffer.capacity()) {
        return vec![0; len];
    }
    buffer.resize(len, 0);
    buffer
}

fn combine_bytes(op: BitOp, sources: &[StrRef<'_>], out: &mut [u8]) {
    let sparse_count = sources.iter().filter(|source| source.as_dense().is_none()).count();
    let window_len = SCRATCH_LEN.checked_div(sparse_count).unwrap_or(out.len()).max(MIN_WINDOW_LEN);
    let mut scratch = vec![0; sparse_count * window_len];
    for (at, window) in (0..).step_by(window_len).zip(out.chunks_mut(window_len)) {
        scratch.fill(0);
        let mut free = scratch.as_mut_slice();
        let mut parts = Vec::with_capacity(sources.len());
        for source in sources {
            parts.push(if let StrRef::Sparse(sparse) = source {
                let part;
                (part, free) = free.split_at_mut(window_len);
                sparse.paint(at, part);
                &*part
            } else {
                source.dense_from(at)
            });
        }
        Simd::best().combine(op, parts[0], &parts[1..], window);
    }
}

/// The ones of a sparse source outside which the result has none, if they are few enough to be
/// looked up one by one in the dense sources.
fn sparse_bound<'a>(op: BitOp, sources: &[StrRef<'a>]) -> Option<&'a RoaringBitmap> {
    /// A look-up misses the cache, so it costs as much as streaming this many bytes.
    const BYTES_PER_LOOK_UP: u64 = 64;
    let candidates = match op {
        BitOp::And => sources,
        BitOp::Diff | BitOp::AndOr => &sources[..1],
        _ => return None,
    };
    let dense_len = sources.iter().filter_map(|source| Some(source.as_dense()?.len())).max()?;
    candidates.iter().find_map(|source| match source {
        StrRef::Sparse(sparse) if sparse.ones().len() * BYTES_PER_LOOK_UP <= dense_len as u64 => {
            Some(sparse.ones())
        }
        _ => None,
    })
}

type Positions<'a> = Cow<'a, RoaringBitmap>;

/// The positions of a source's ones. Those outside `bound` may be left out.
fn positions<'a>(source: StrRef<'a>, bound: Option<&RoaringBitmap>) -> Positions<'a> {
    match (source, bound) {
        (StrRef::Sparse(sparse), _) => Cow::Borrowed(sparse.ones()),
        (_, Some(bound)) => Cow::Owned(bound.iter().filter(|&at| source.bit(at.into())).collect()),
        (_, None) => Cow::Owned(ones_of(0, &source.to_bytes())),
    }
}

fn combine_positions(op: BitOp, sets: &[Positions<'_>], len: usize) -> RoaringBitmap {
    let first = &*sets[0];
    let any_other = || reduce(&sets[1..], |a, b| a | b);
    match op {
        BitOp::And => reduce(sets, |a, b| a & b).into_owned(),
        BitOp::Or => reduce(sets, |a, b| a | b).into_owned(),
        BitOp::Xor => reduce(sets, |a, b| a ^ b).into_owned(),
        BitOp::Not => {
            let mut all = RoaringBitmap::new();
            all.insert_range(0..=(len as u64 * 8 - 1) as u32);
            all - first
        }
        BitOp::Diff => first - &*any_other(),
        BitOp::Diff1 => &*any_other() - first,
        BitOp::AndOr => first & &*any_other(),
        BitOp::One => {
            let (any, many) = tally(sets);
            any.into_owned() - many
        }
    }
}

/// Merges by halves, so that a position is copied once per level and not once per set.
fn reduce<'a>(
    sets: &'a [Positions<'_>],
    merge: fn(&RoaringBitmap, &RoaringBitmap) -> RoaringBitmap,
) -> Positions<'a> {
    match sets {
        [] => Positions::default(),
        [only] => Cow::Borrowed(only),
        _ => {
            let (left, right) = sets.split_at(sets.len() / 2);
            Cow::Owned(merge(&reduce(left, merge), &reduce(right, merge)))
        }
    }
}

/// The positions that are in any of one or more sets, and those that are in several.
fn tally<'a>(sets: &'a [Positions<'_>]) -> (Positions<'a>, RoaringBitmap) {
    if let [only] = sets {
        return (Cow::Borrowed(only), RoaringBitmap::new());
    }
    let (left, right) = sets.split_at(sets.len() / 2);
    let ((left, many_left), (right, many_right)) = (tally(left), tally(right));
    (Cow::Owned(&*left | &*right), &(&many_left | &many_right) | &(&*left & &*right))
}
