//! A big string, which replies send without copying.

use std::ops::Deref;

use bytes::Bytes;

#[derive(Clone, Debug)]
pub struct SharedBytes {
    bytes: Bytes,
}

impl From<Vec<u8>> for SharedBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into() }
    }
}

impl Deref for SharedBytes {
    type Target = Bytes;

    fn deref(&self) -> &Bytes {
        &self.bytes
    }
}
