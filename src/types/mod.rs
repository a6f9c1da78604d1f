//! The value types and their encodings. Nothing here knows of keys, clients or shards.

pub mod index;

pub mod arena;
mod dict;
pub mod geo;
pub mod hash;
pub mod hyperloglog;
pub mod list;
mod listpack_size;
pub mod set;
mod simd;
pub mod sorted_set;
pub mod stream;
pub mod string;
pub mod varint;

pub use dict::BATCH;

/// The reference counts that share an allocation with what an `Arc` holds.
const ARC_HEADER: usize = 2 * size_of::<usize>();

/// What the keyspace needs from a value of any type.
///
/// A small value is stored inside its key's record as the bytes that `packed` returns. To use it,
/// the keyspace loads those bytes into a spare value, and stores `packed` again after a write.
pub trait Stored: Default + Clone + Send + 'static {
    /// The whole value as one self-contained buffer, if it is in such a form.
    fn packed(&self) -> Option<&[u8]>;

    /// Becomes the value whose `packed` form is `bytes`, reusing its own buffer if it has one.
    fn load_packed(&mut self, bytes: &[u8]);

    /// The heap memory that the value owns, found in constant time.
    fn heap_bytes(&self) -> usize;

    /// Whether the key should now vanish, as it does with the last element of a list.
    fn is_spent(&self) -> bool;

    /// The answer to `OBJECT ENCODING`.
    fn encoding(&self) -> &'static str;
}

/// When a hash, set or sorted set outgrows its packed form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackLimits {
    pub max_entries: usize,
    pub max_entry_bytes: usize,
}
