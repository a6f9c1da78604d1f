//! The string value, which is also the bitmap.
//!
//! | Form | When | Held as |
//! |---|---|---|
//! | plain | shorter than 16 KB | its bytes |
//! | shared | 16 KB and up | its bytes, reference-counted, and for each block its ones and last write |
//! | sparse | 16 KB and up, and mostly zeros | the positions of its ones |
//!
//! Bit 0 is the highest bit of byte 0. Every form answers every question alike.

mod bitop;
mod bits;
mod history;
pub mod lcs;
mod recipe;
mod shared;
mod sparse;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

pub use shared::SharedBytes;
pub use sparse::SparseBitmap;

use super::Stored;
pub use super::simd::BitOp;

/// From this length on, a reply takes a reference to a string instead of copying it.
pub const SHARED_MIN_LEN: usize = 16 * 1024;

/// A string that can be written to.
#[derive(Clone, Debug)]
pub struct Str(Form);

#[derive(Clone, Debug)]
enum Form {
    Plain(Vec<u8>),
    Shared(Box<SharedBytes>),
    Sparse(Arc<SparseBitmap>),
}

/// A string that can be read, wherever it is stored.
#[derive(Clone, Copy, Debug)]
pub enum StrRef<'a> {
    Plain(&'a [u8]),
    Shared(&'a SharedBytes),
    Sparse(&'a SparseBitmap),
}

impl Str {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }

    pub fn view(&self) -> StrRef<'_> {
        match &self.0 {
            Form::Plain(bytes) => StrRef::Plain(bytes),
            Form::Shared(shared) => StrRef::Shared(shared),
            Form::Sparse(sparse) => StrRef::Sparse(sparse),
        }
    }

    /// Overwrites the bytes from `offset` on, first padding with zeros up to there if need be.
    pub fn write(&mut self, offset: usize, data: &[u8]) {
        self.choose_form(offset..offset + data.len());
        match &mut self.0 {
            Form::Plain(bytes) => write_padded(bytes, offset, data),
            Form::Shared(shared) => shared.write(offset, data),
            Form::Sparse(sparse) => {
                Arc::make_mut(sparse).write(offset, data);
                if !sparse.is_worth_keeping() {
                    self.inflate();
                }
            }
        }
    }

    /// Lends the bytes out for any change at all. A sparse string is inflated for it.
    pub fn edit<R>(&mut self, change: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let mut bytes = mem::take(self).into_vec();
        let result = change(&mut bytes);
        *self = bytes.into();
        result
    }

    fn into_vec(self) -> Vec<u8> {
        match self.0 {
            Form::Plain(bytes) => bytes,
            Form::Shared(shared) => shared.into_vec(),
            Form::Sparse(sparse) => sparse.to_vec(0..sparse.len()),
        }
    }

    fn inflate(&mut self) {
        self.edit(|_| ());
    }

    /// Takes the form that suits what the string will be once `written` is written.
    fn choose_form(&mut self, written: Range<usize>) {
        let (len, new_len) = (self.view().len(), self.view().len().max(written.end));
        if new_len < SHARED_MIN_LEN {
            return;
        }
        let Some(bytes) = self.view().as_dense() else {
            if !SparseBitmap::could_absorb(written.len(), new_len) {
                self.inflate();
            }
            return;
        };
        // Judging takes a pass over the string, which a doubling of its length pays for.
        let leaps = written.start > len && new_len.leading_zeros() < len.leading_zeros();
        if leaps && SparseBitmap::is_worth_making(bytes, written.len(), new_len) {
            self.0 = Form::Sparse(Arc::new(SparseBitmap::from_bytes(bytes)));
        } else if let Form::Plain(bytes) = &mut self.0 {
            self.0 = Form::Shared(Box::new(mem::take(bytes).into()));
        }
    }
}

fn write_padded(bytes: &mut Vec<u8>, offset: usize, data: &[u8]) {
    let end = offset + data.len();
    if let Some(target) = bytes.get_mut(offset..end) {
        return target.copy_from_slice(data);
    }
    if end > bytes.capacity() {
        // Growing by a quarter keeps appends amortised, with less slack than doubling leaves.
        bytes.reserve_exact(end.max(bytes.capacity() / 4 * 5) - bytes.len());
    }
    bytes.resize(offset, 0);
    bytes.extend_from_slice(data);
}

impl Default for Str {
    fn default() -> Self {
        Self(Form::Plain(Vec::new()))
    }
}

impl From<Vec<u8>> for Str {
    fn from(bytes: Vec<u8>) -> Self {
        if bytes.len() < SHARED_MIN_LEN {
            Self(Form::Plain(bytes))
        } else {
            Self(Form::Shared(Box::new(bytes.into())))
        }
    }
}

impl Stored for Str {
    fn packed(&self) -> Option<&[u8]> {
        match &self.0 {
            Form::Plain(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn load_packed(&mut self, bytes: &[u8]) {
        match &mut self.0 {
            Form::Plain(buffer) => bytes.clone_into(buffer),
            _ => *self = Self::from_bytes(bytes),
        }
    }

    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Form::Plain(bytes) => bytes.capacity(),
            Form::Shared(shared) => shared.heap_bytes(),
            Form::Sparse(sparse) => sparse.heap_bytes(),
        }
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }
}

/// The empty string, which is what most commands take a missing key for.
impl Default for StrRef<'_> {
    fn default() -> Self {
        Self::Plain(&[])
    }
}

impl<'a> StrRef<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Shared(shared) => shared.len(),
            Self::Sparse(sparse) => sparse.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The bytes, unless the string is sparse, and so far too long to be a number.
    pub fn as_dense(self) -> Option<&'a [u8]> {
        match self {
            Self::Plain(bytes) => Some(bytes),
            Self::Shared(shared) => Some(shared),
            Self::Sparse(_) => None,
        }
    }

    /// The bytes from `offset` on, of a string that is not sparse.
    fn dense_from(self, offset: usize) -> &'a [u8] {
        self.as_dense().and_then(|bytes| bytes.get(offset..)).unwrap_or_default()
    }

    /// The whole string. Only a sparse one is copied.
    pub fn to_bytes(self) -> Cow<'a, [u8]> {
        self.slice(0..self.len())
    }

    /// A part that lies within the string. Only that of a sparse one is copied.
    pub fn slice(self, range: Range<usize>) -> Cow<'a, [u8]> {
        match self {
            Self::Plain(bytes) => bytes[range].into(),
            Self::Shared(shared) => shared[range].into(),
            Self::Sparse(sparse) => sparse.to_vec(range).into(),
        }
    }

    /// The `N` bytes from `offset` on, with zeros for those past the end.
    pub fn read<const N: usize>(self, offset: usize) -> [u8; N] {
        let mut out = [0; N];
        if let Self::Sparse(sparse) = self {
            sparse.paint(offset, &mut out);
        } else {
            out.iter_mut().zip(self.dense_from(offset)).for_each(|(out, byte)| *out = *byte);
        }
        out
    }
}
