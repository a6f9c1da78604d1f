//! Replies on their way out. The writer picks the RESP2 or RESP3 form, so that handlers need not.

use std::ops::Range;

use bytes::Bytes;

use super::{DoubleBuffer, Error};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Resp2,
    Resp3,
}

/// A place between two replies.
pub type Mark = usize;

/// An aggregate whose length is not known yet. See [`Replies::open`].
#[must_use]
pub struct Open(usize);

/// Encoded replies. Big strings are referred to, not copied.
#[derive(Debug, Default)]
pub struct Replies {
    bytes: Vec<u8>,
    /// Each goes out before `bytes[offset..]`. Offsets rise, and lie inside a bulk reply.
    shared: Vec<(usize, Bytes)>,
    shared_len: usize,
    pub protocol: Protocol,
}

/// The size of a header whose length has one digit.
const SHORT_HEADER: usize = 4;

impl Replies {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, ..Self::default() }
    }

    #[inline]
    pub fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    #[inline]
    pub fn ok(&mut self) {
        self.bytes.extend_from_slice(b"+OK\r\n");
    }

    pub fn status(&mut self, text: impl AsRef<[u8]>) {
        self.text_line(b'+', text.as_ref());
    }

    pub fn error(&mut self, error: &Error) {
        self.text_line(b'-', error.text());
    }

    #[inline]
    pub fn int(&mut self, value: i64) {
        match usize::try_from(value) {
            Ok(count) => self.count(count),
            Err(_) => self.line(b':', itoa::Buffer::new().format(value).as_bytes()),
        }
    }

    /// An integer reply that counts something.
    #[inline]
    pub fn count(&mut self, count: usize) {
        self.header(b':', count);
    }

    /// The integer 1 or 0, in both protocols.
    #[inline]
    pub fn bit(&mut self, set: bool) {
        self.count(set.into());
    }

    pub fn boolean(&mut self, value: bool) {
        match self.protocol {
            Protocol::Resp2 => self.bit(value),
            Protocol::Resp3 => self.line(b'#', if value { b"t" } else { b"f" }),
        }
    }

    #[inline]
    pub fn bulk(&mut self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        self.bytes.reserve(value.len() + 16);
        self.header(b'$', value.len());
        self.bytes.extend_from_slice(value);
        self.bytes.extend_from_slice(b"\r\n");
    }

    #[inline]
    pub fn bulk_or_null(&mut self, value: Option<impl AsRef<[u8]>>) {
        match value {
            Some(value) => self.bulk(value),
            None => self.null(),
        }
    }

    /// A bulk string that is sent from where it lies.
    pub fn bulk_shared(&mut self, value: Bytes) {
        self.header(b'$', value.len());
        self.share(self.bytes.len(), value);
        self.bytes.extend_from_slice(b"\r\n");
    }

    #[inline]
    pub fn bulk_int(&mut self, value: impl itoa::Integer) {
        self.bulk(itoa::Buffer::new().format(value));
    }

    /// An array of bulk strings.
    pub fn bulks<T: AsRef<[u8]>>(&mut self, values: impl ExactSizeIterator<Item = T>) {
        self.array(values.len());
        values.for_each(|value| self.bulk(value));
    }

    #[inline]
    pub fn double(&mut self, value: f64) {
        self.typed_or_bulk(b',', DoubleBuffer::default().format(value));
    }

    /// A double that the caller has already printed.
    pub fn double_text(&mut self, text: &[u8]) {
        self.typed_or_bulk(b',', text);
    }

    pub fn big_number(&mut self, digits: &[u8]) {
        self.typed_or_bulk(b'(', digits);
    }

    /// Text for people to read. `format` is three letters, usually `txt`.
    pub fn verbatim(&mut self, format: &[u8; 3], text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        if !self.is_resp3() {
            return self.bulk(text);
        }
        self.header(b'=', text.len() + 4);
        for piece in [format, &b":"[..], text, b"\r\n"] {
            self.bytes.extend_from_slice(piece);
        }
    }

    /// A missing string.
    #[inline]
    pub fn null(&mut self) {
        self.encoded(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    /// A missing array.
    pub fn null_array(&mut self) {
        self.encoded(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        self.header(b'*', len);
    }

    pub fn map(&mut self, pairs: usize) {
        let (kind, len) = self.map_header(pairs);
        self.header(kind, len);
    }

    pub fn set(&mut self, len: usize) {
        self.header(self.set_kind(), len);
    }

    pub fn push(&mut self, len: usize) {
        self.header(if self.is_resp3() { b'>' } else { b'*' }, len);
    }

    /// Starts an aggregate. Write its elements, then give their number to a `close_` method.
    pub fn open(&mut self) -> Open {
        self.bytes.extend_from_slice(&[0; SHORT_HEADER]);
        Open(self.bytes.len() - SHORT_HEADER)
    }

    pub fn close_array(&mut self, open: Open, len: usize) {
        self.close(open, b'*', len);
    }

    pub fn close_set(&mut self, open: Open, len: usize) {
        self.close(open, self.set_kind(), len);
    }

    pub fn close_map(&mut self, open: Open, pairs: usize) {
        let (kind, len) = self.map_header(pairs);
        self.close(open, kind, len);
    }

    /// Appends bytes that are valid RESP already.
    #[inline]
    pub fn encoded(&mut self, resp: &[u8]) {
        self.bytes.extend_from_slice(resp);
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        self.bytes.len()
    }

    /// Takes back everything written since `mark`.
    pub fn truncate(&mut self, mark: Mark) {
        self.bytes.truncate(mark);
        while let Some((_, value)) = self.shared.pop_if(|(offset, _)| *offset > mark) {
            self.shared_len -= value.len();
        }
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Appends the replies that `other` holds between two of its marks.
    #[inline]
    pub fn extend_from(&mut self, other: &Self, marks: Range<Mark>) {
        if !other.shared.is_empty() {
            let first = other.shared.partition_point(|(offset, _)| *offset <= marks.start);
            let within = other.shared[first..].iter().take_while(|(offset, _)| *offset < marks.end);
            for (offset, value) in within {
                self.share(self.bytes.len() + (offset - marks.start), value.clone());
            }
        }
        self.bytes.extend_from_slice(&other.bytes[marks]);
    }

    /// Moves all of `other`'s replies here.
    pub fn append(&mut self, other: &mut Self) {
        if self.is_empty() {
            std::mem::swap(&mut self.bytes, &mut other.bytes);
            std::mem::swap(&mut self.shared, &mut other.shared);
            self.shared_len = std::mem::take(&mut other.shared_len);
        } else {
            self.extend_from(other, 0..other.mark());
            other.clear();
        }
    }

    /// The bytes between two marks, shared strings apart.
    #[inline]
    pub fn between(&self, marks: Range<Mark>) -> &[u8] {
        &self.bytes[marks]
    }

    /// The number of bytes to send.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + self.shared_len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The memory held, shared strings apart.
    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// The bytes to send, if they are in one piece.
    #[inline]
    pub fn contiguous(&self) -> Option<&[u8]> {
        self.shared.is_empty().then_some(&self.bytes)
    }

    /// The bytes to send, in order, from piece number `first` on.
    pub fn pieces(&self, first: usize) -> impl Iterator<Item = &[u8]> {
        (first..=2 * self.shared.len()).map(|piece| {
            let next = self.shared.get(piece / 2);
            if let (1, Some((_, value))) = (piece % 2, next) {
                return &value[..];
            }
            let start = (piece / 2).checked_sub(1).map_or(0, |before| self.shared[before].0);
            &self.bytes[start..next.map_or(self.bytes.len(), |(offset, _)| *offset)]
        })
    }

    fn share(&mut self, offset: usize, value: Bytes) {
        self.shared_len += value.len();
        self.shared.push((offset, value));
    }

    fn map_header(&self, pairs: usize) -> (u8, usize) {
        if self.is_resp3() { (b'%', pairs) } else { (b'*', 2 * pairs) }
    }

    fn set_kind(&self) -> u8 {
        if self.is_resp3() { b'~' } else { b'*' }
    }

    fn close(&mut self, Open(start): Open, kind: u8, len: usize) {
        let end = self.bytes.len();
        self.header(kind, len);
        let mut room = [0; 24];
        let header = &mut room[..self.bytes.len() - end];
        header.copy_from_slice(&self.bytes[end..]);
        let growth = header.len() - SHORT_HEADER;
        if growth > 0 {
            self.bytes.copy_within(start..end, start + growth);
            let moved = self.shared.iter_mut().rev().take_while(|(offset, _)| *offset > start);
            moved.for_each(|(offset, _)| *offset += growth);
        }
        self.bytes.truncate(end + growth);
        self.bytes[start..start + header.len()].copy_from_slice(header);
    }

    #[inline]
    fn typed_or_bulk(&mut self, kind: u8, text: &[u8]) {
        if self.is_resp3() { self.text_line(kind, text) } else { self.bulk(text) }
    }

    #[inline]
    fn header(&mut self, kind: u8, len: usize) {
        let digit = |value: usize| b'0' + value as u8;
        match len {
            0..10 => self.encoded(&[kind, digit(len), b'\r', b'\n']),
            10..100 => self.encoded(&[kind, digit(len / 10), digit(len % 10), b'\r', b'\n']),
            _ => self.long_header(kind, len),
        }
    }

    fn long_header(&mut self, kind: u8, len: usize) {
        self.line(kind, itoa::Buffer::new().format(len).as_bytes());
    }

    fn line(&mut self, kind: u8, text: &[u8]) {
        self.bytes.push(kind);
        self.bytes.extend_from_slice(text);
        self.bytes.extend_from_slice(b"\r\n");
    }

    /// A line that may hold a client's bytes, which must not be able to end it.
    fn text_line(&mut self, kind: u8, text: &[u8]) {
        let start = self.bytes.len() + 1;
        self.line(kind, text);
        for byte in &mut self.bytes[start..start + text.len()] {
            if matches!(byte, b'\r' | b'\n') {
                *byte = b' ';
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wire(replies: &Replies) -> String {
        let bytes = replies.pieces(0).collect::<Vec<_>>().concat();
        assert_eq!(bytes.len(), replies.len());
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn shared_strings_keep_their_place() {
        let mut replies = Replies::default();
        replies.bulk_shared(Bytes::from("before"));
        let start = replies.mark();
        let open = replies.open();
        replies.bulk_shared(Bytes::from("inside"));
        replies.close_array(open, 100);
        let end = replies.mark();
        replies.bulk_shared(Bytes::from("after"));

        let mut copy = Replies::default();
        copy.ok();
        copy.extend_from(&replies, start..end);
        assert_eq!(wire(&copy), "+OK\r\n*100\r\n$6\r\ninside\r\n");
        replies.truncate(start);
        assert_eq!(wire(&replies), "$6\r\nbefore\r\n");
    }

    #[test]
    fn a_clients_bytes_cannot_end_an_error() {
        let mut replies = Replies::default();
        replies.error(&Error::quoting("ERR no '", b"a\r\n+OK", "'"));
        assert_eq!(wire(&replies), "-ERR no 'a  +OK'\r\n");
    }
}
