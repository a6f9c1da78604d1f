//! The string value.

mod shared;
mod sparse;

use std::borrow::Cow;

pub use shared::SharedBytes;
pub use sparse::SparseBitmap;

use super::Stored;

/// From this length on, a reply takes a reference to a string instead of copying it.
const SHARED_MIN_LEN: usize = 16 * 1024;

/// A string that can be written to.
#[derive(Clone, Debug)]
pub struct Str(Form);

#[derive(Clone, Debug)]
enum Form {
    Plain(Vec<u8>),
    Shared(Box<SharedBytes>),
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
        }
    }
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
            Form::Shared(shared) => shared.len(),
        }
    }

    fn is_spent(&self) -> bool {
        false
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }
}

impl<'a> StrRef<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Shared(shared) => shared.len(),
            Self::Sparse(sparse) => sparse.len,
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The whole string. Only a sparse one is copied.
    pub fn to_bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Plain(bytes) => bytes.into(),
            Self::Shared(shared) => shared[..].into(),
            Self::Sparse(sparse) => sparse.to_vec().into(),
        }
    }
}
