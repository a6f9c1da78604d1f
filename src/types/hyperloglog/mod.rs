//! HyperLogLog. It is an ordinary string that clients may read and write, so its bytes are Redis's.
//!
//! ```text
//! string = "HYLL" encoding 00 00 00 cache registers
//! encoding: 0 dense, 1 sparse
//! cache:    the last estimate in 8 little-endian bytes, stale when the top bit is set
//! ```
//!
//! There are 16,384 registers. Dense, they take 6 bits each, lowest bits first; `sparse` has the
//! other form.
//!
//! Invariant: a `Sketch` has a whole header, and exactly the right length if it is dense. Sparse
//! registers are checked only as they are walked.

mod estimate;
mod self_test;
mod sparse;
#[cfg(test)]
mod tests;

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use estimate::{Histogram, estimate, observe};
pub use self_test::self_test;
use sparse::Cursor;

use super::simd::Simd;

pub const REGISTERS: usize = 1 << 14;

const MAGIC: &[u8] = b"HYLL";
const ENCODING_AT: usize = 4;
const CACHE_AT: usize = 8;
pub const HEADER_LEN: usize = 16;
const DENSE_LEN: usize = HEADER_LEN + REGISTERS * 6 / 8;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const STALE: u64 = 1 << 63;

/// A sketch of nothing: a stale cache, and one run of zeros.
pub const EMPTY: &[u8] = b"HYLL\x01\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff";

static USES_VECTORS: AtomicBool = AtomicBool::new(true);

/// Lets an operator rule the vector kernels out as the cause of a fault. No result depends on it.
pub fn use_vectors(enabled: bool) {
    USES_VECTORS.store(enabled, Ordering::Relaxed);
}

fn kernels() -> Simd {
    if USES_VECTORS.load(Ordering::Relaxed) { Simd::best() } else { Simd::BASELINE }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The string is something else.
    NotASketch,
    /// Its runs do not add up to the number of registers.
    Corrupt,
}

/// A string that holds a HyperLogLog: a `&[u8]` to read it, a `&mut Vec<u8>` to write it too.
pub struct Sketch<B>(B);

impl<B: Deref<Target: AsRef<[u8]>>> Sketch<B> {
    pub fn new(string: B) -> Result<Self, Flaw> {
        let bytes = string.as_ref();
        let is_sketch = bytes.len() >= HEADER_LEN
            && bytes.starts_with(MAGIC)
            && matches!((bytes[ENCODING_AT], bytes.len()), (SPARSE, _) | (DENSE, DENSE_LEN));
        if is_sketch { Ok(Self(string)) } else { Err(Flaw::NotASketch) }
    }

    pub fn is_dense(&self) -> bool {
        self.0.as_ref()[ENCODING_AT] == DENSE
    }

    pub fn cached_count(&self) -> Option<u64> {
        Some(self.cache()).filter(|cache| cache & STALE == 0)
    }

    /// Estimates the number of distinct elements, whatever the cache says.
    pub fn count(&self) -> Result<u64, Flaw> {
        if self.is_dense() {
            let mut union = Union::default();
            union.absorb(self)?;
            return Ok(union.count());
        }
        let mut histogram: Histogram = [0; _];
        sparse::walk(self.body(), |span, value| {
            histogram[usize::from(value)] += span.len() as u32
        })?;
        Ok(estimate(&histogram))
    }

    /// The runs of a sparse sketch, in the notation of PFDEBUG DECODE.
    pub fn describe_runs(&self) -> Option<String> {
        (!self.is_dense()).then(|| sparse::describe(self.body()))
    }

    fn cache(&self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|at| self.0.as_ref()[CACHE_AT + at]))
    }

    fn body(&self) -> &[u8] {
        &self.0.as_ref()[HEADER_LEN..]
    }
}

/// A sparse sketch turns dense rather than grow past `max_sparse_len` bytes.
impl Sketch<&mut Vec<u8>> {
    /// Returns whether a register changed.
    pub fn add(&mut self, element: &[u8], max_sparse_len: usize) -> Result<bool, Flaw> {
        let (register, rank) = observe(element);
        self.raise(register, rank, max_sparse_len, &mut Cursor::default())
    }

    /// Takes on the registers of a union that has absorbed this sketch.
    pub fn assign(&mut self, union: &Union, max_sparse_len: usize) -> Result<(), Flaw> {
        self.set_cache(self.cache() | STALE);
        if !union.has_dense_source {
            let mut cursor = Cursor::default();
            for (register, &rank) in union.registers.iter().enumerate() {
                if rank > 0 && !self.is_dense() {
                    self.raise(register, rank, max_sparse_len, &mut cursor)?;
                }
            }
        }
        if union.has_dense_source || self.is_dense() {
            self.store_dense(union);
        }
        Ok(())
    }

    /// Returns whether it was sparse.
    pub fn make_dense(&mut self) -> Result<bool, Flaw> {
        if self.is_dense() {
            return Ok(false);
        }
        let mut union = Union::default();
        union.absorb(self)?;
        self.store_dense(&union);
        Ok(true)
    }

    pub fn set_cache(&mut self, count: u64) {
        self.0[CACHE_AT..HEADER_LEN].copy_from_slice(&count.to_le_bytes());
    }

    fn store_dense(&mut self, union: &Union) {
        self.0.truncate(DENSE_LEN);
        self.0.reserve_exact(DENSE_LEN - self.0.len());
        self.0.resize(DENSE_LEN, 0);
        self.0[ENCODING_AT] = DENSE;
        kernels().pack_sixbit(&union.registers, &mut self.0[HEADER_LEN..]);
    }

    fn raise(
        &mut self,
        register: usize,
        rank: u8,
        max_sparse_len: usize,
        cursor: &mut Cursor,
    ) -> Result<bool, Flaw> {
        let in_sparse_form = match self.is_dense() {
            true => None,
            false => sparse::raise(self.0, register, rank, max_sparse_len, cursor)?,
        };
        let changed = match in_sparse_form {
            Some(changed) => changed,
            None => {
                self.make_dense()?;
                raise_dense(&mut self.0[HEADER_LEN..], register, rank)
            }
        };
        if changed {
            self.set_cache(self.cache() | STALE);
        }
        Ok(changed)
    }
}

fn raise_dense(body: &mut [u8], register: usize, rank: u8) -> bool {
    let group = &mut body.as_chunks_mut::<3>().0[register / 4];
    let shift = register % 4 * 6;
    let word = u32::from_le_bytes([group[0], group[1], group[2], 0]);
    let raised = u32::from(rank) > word >> shift & 63;
    if raised {
        let word = word & !(63 << shift) | u32::from(rank) << shift;
        group.copy_from_slice(&word.to_le_bytes()[..3]);
    }
    raised
}

/// The union of some sketches, with a byte to each register so that vectors can work on them.
pub struct Union {
    registers: [u8; REGISTERS],
    has_dense_source: bool,
}

impl Default for Union {
    fn default() -> Self {
        Self { registers: [0; REGISTERS], has_dense_source: false }
    }
}

impl Union {
    pub fn absorb(&mut self, sketch: &Sketch<impl Deref<Target: AsRef<[u8]>>>) -> Result<(), Flaw> {
        if sketch.is_dense() {
            self.has_dense_source = true;
            kernels().raise_to_sixbit(&mut self.registers, sketch.body());
            return Ok(());
        }
        sparse::walk(sketch.body(), |span, value| {
            if value > 0 {
                self.registers[span].iter_mut().for_each(|rank| *rank = value.max(*rank));
            }
        })
    }

    pub fn count(&self) -> u64 {
        estimate(&kernels().histogram(&self.registers))
    }

    pub fn registers(&self) -> &[u8; REGISTERS] {
        &self.registers
    }
}
