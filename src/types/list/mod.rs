//! Lists: one packed chunk while small, and a chain of such chunks when large.

mod chain;
mod chunk;
mod element;
#[cfg(test)]
mod tests;

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use self::chain::Chain;
use self::chunk::Chunk;
pub use self::element::Element;
use super::{Stored, listpack_size};

/// The packed form has no header, so loading it counts its elements. This bounds that work.
const MAX_PACKED_ELEMENTS: usize = 32;

/// An end of a list, or the side of an element that faces that end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Head,
    Tail,
}

/// How large one chunk may grow, and so when a list outgrows its small form.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    bytes: usize,
    elements: usize,
}

impl Limit {
    /// Reads `list-max-listpack-size`: an element count, or -1 to -5 for 4 KB to 64 KB.
    #[inline]
    pub fn from_setting(setting: i64) -> Self {
        match usize::try_from(setting) {
            Ok(elements) => Self { bytes: 8192, elements: elements.max(1) },
            Err(_) => Self { bytes: 2048 << setting.unsigned_abs().min(5), elements: usize::MAX },
        }
    }

    /// Whether `chunk` is far enough below the limit that a list will not flip between forms.
    #[inline]
    fn is_twice(self, chunk: &Chunk) -> bool {
        match self.elements {
            usize::MAX => listpack_size::EMPTY + chunk.listpack_bytes() <= self.bytes / 2,
            elements => chunk.len() <= elements / 2,
        }
    }
}

#[derive(Clone, Debug)]
pub struct List(Form);

#[derive(Clone, Debug)]
enum Form {
    Small(Chunk),
    Large(Chain),
}

impl Default for List {
    fn default() -> Self {
        Self(Form::Small(Chunk::default()))
    }
}

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Small(chunk) => chunk.len(),
            Form::Large(chain) => chain.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<Element<'_>> {
        self.range(index..index.saturating_add(1)).next()
    }

    /// The element at `end`.
    #[inline]
    pub fn peek(&self, end: End) -> Option<Element<'_>> {
        let last = self.chunk_count().checked_sub(1)?;
        let chunk = self.chunk(if end == End::Head { 0 } else { last });
        chunk.walk(chunk.edge(end), end).next()
    }

    /// The elements with an index in `range`, in order. Fastest when driven by `for_each`.
    #[inline]
    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = Element<'_>> {
        let (first, mut skipped) = match &self.0 {
            _ if range.start >= self.len() => (self.chunk_count(), 0),
            Form::Small(_) => (0, range.start),
            Form::Large(chain) => chain.locate(range.start),
        };
        (first..self.chunk_count())
            .map(|at| self.chunk(at))
            .flat_map(move |chunk| chunk.walk(chunk.gap(mem::take(&mut skipped)), End::Head))
            .take(range.len())
    }

    /// Every element, starting at `end`.
    #[inline]
    pub fn iter_from(&self, end: End) -> impl Iterator<Item = Element<'_>> {
        let count = self.chunk_count();
        (0..count)
            .map(move |nth| self.chunk(if end == End::Head { nth } else { count - 1 - nth }))
            .flat_map(move |chunk| chunk.walk(chunk.edge(end), end))
    }

    /// Pushes each of `values` at `end`, in turn.
    #[inline]
    pub fn push<'a, I>(&mut self, end: End, values: I, limit: Limit)
    where
        I: IntoIterator<Item = &'a [u8], IntoIter: Clone>,
    {
        let values = values.into_iter();
        self.expect(values.clone(), limit);
        for element in values.map(Element::new) {
            match &mut self.0 {
                Form::Small(chunk) => chunk.insert(chunk.edge(end), element),
                Form::Large(chain) => chain.push(end, element, limit),
            }
        }
    }

    /// Removes up to `count` elements at `end`.
    #[inline]
    pub fn discard(&mut self, end: End, count: usize, limit: Limit) {
        match &mut self.0 {
            Form::Small(chunk) => _ = chunk.remove(chunk.edge(end), end, count),
            Form::Large(chain) => chain.discard(end, count),
        }
        self.settle(limit);
    }

    /// Replaces the element at `index`, which must be below `len`.
    pub fn set(&mut self, index: usize, value: &[u8], limit: Limit) {
        self.expect([value], limit);
        let element = Element::new(value);
        match &mut self.0 {
            Form::Small(chunk) => {
                let gap = chunk.gap(index);
                if !chunk.overwrite(gap, element) {
                    chunk.remove(gap, End::Head, 1);
                    chunk.insert(gap, element);
                }
            }
            Form::Large(chain) => chain.set(index, element, limit),
        }
        self.settle(limit);
    }

    /// Inserts `value` on the `side` of the first `pivot`. Returns whether there is one.
    pub fn insert(&mut self, pivot: &[u8], side: End, value: &[u8], limit: Limit) -> bool {
        self.expect([value], limit);
        let (pivot, element) = (Element::new(pivot), Element::new(value));
        match &mut self.0 {
            Form::Small(chunk) => {
                chunk.find(pivot, side).map(|gap| chunk.insert(gap, element)).is_some()
            }
            Form::Large(chain) => chain.insert(pivot, side, element, limit),
        }
    }

    /// Removes the `most` elements equal to `value` that are nearest `end`. Returns how many.
    pub fn remove_equal(&mut self, value: &[u8], end: End, most: usize, limit: Limit) -> usize {
        let target = Element::new(value);
        let removed = match &mut self.0 {
            Form::Small(chunk) => chunk.remove_equal(target, end, most),
            Form::Large(chain) => chain.remove_equal(target, end, most, limit),
        };
        if removed > 0 {
            self.settle(limit);
        }
        removed
    }

    /// Takes the large form if `values` would not fit, by Redis's estimate: their bare lengths.
    #[inline]
    fn expect<'a>(&mut self, values: impl IntoIterator<Item = &'a [u8]>, limit: Limit) {
        let Form::Small(chunk) = &mut self.0 else { return };
        let now = (listpack_size::EMPTY + chunk.listpack_bytes(), chunk.len());
        let (bytes, elements) =
            values.into_iter().fold(now, |(bytes, count), value| (bytes + value.len(), count + 1));
        if bytes > limit.bytes || elements > limit.elements {
            self.0 = Form::Large(Chain::new(mem::take(chunk), limit));
        }
    }

    /// Returns to the small form, and gives back memory, if the list has shrunk enough.
    #[inline]
    fn settle(&mut self, limit: Limit) {
        if let Form::Large(chain) = &mut self.0
            && chain.chunk_count() == 1
            && limit.is_twice(chain.chunk(0))
            && let Some(chunk) = chain.detach(End::Head)
        {
            self.0 = Form::Small(Arc::unwrap_or_clone(chunk));
        }
        if let Form::Small(chunk) = &mut self.0 {
            chunk.shrink_if_sparse();
        }
    }

    #[inline]
    fn chunk_count(&self) -> usize {
        match &self.0 {
            Form::Small(_) => 1,
            Form::Large(chain) => chain.chunk_count(),
        }
    }

    #[inline]
    fn chunk(&self, at: usize) -> &Chunk {
        match &self.0 {
            Form::Small(chunk) => chunk,
            Form::Large(chain) => chain.chunk(at),
        }
    }
}

impl Stored for List {
    #[inline]
    fn packed(&self) -> Option<&[u8]> {
        match &self.0 {
            Form::Small(chunk) if chunk.len() <= MAX_PACKED_ELEMENTS => Some(chunk.bytes()),
            _ => None,
        }
    }

    fn load_packed(&mut self, bytes: &[u8]) {
        if let Form::Large(_) = self.0 {
            *self = Self::default();
        }
        if let Form::Small(chunk) = &mut self.0 {
            chunk.load(bytes);
        }
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Small(chunk) => chunk.capacity(),
            Form::Large(chain) => chain.heap_bytes(),
        }
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.is_empty()
    }

    fn encoding(&self) -> &'static str {
        match self.0 {
            Form::Small(_) => "listpack",
            Form::Large(_) => "quicklist",
        }
    }
}
