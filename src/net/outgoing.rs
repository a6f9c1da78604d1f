//! Replies that are being sent, and how far that has got.

use std::io::IoSlice;

use crate::resp::Replies;

/// Enough pieces to fill a socket's buffer in one call.
const MAX_SLICES: usize = 256;

#[derive(Default)]
pub struct Outgoing {
    pub replies: Replies,
    /// The first piece that has not been sent whole, and how much of it has.
    piece: usize,
    offset: usize,
    sent: usize,
}

impl Outgoing {
    #[inline]
    pub fn unsent(&self) -> usize {
        self.replies.len() - self.sent
    }

    /// What is left, if it is in one piece.
    #[inline]
    pub fn contiguous(&self) -> Option<&[u8]> {
        self.replies.contiguous().map(|bytes| &bytes[self.sent..])
    }

    /// The next of what is left.
    pub fn slices(&self) -> impl Iterator<Item = IoSlice<'_>> {
        let skips = std::iter::once(self.offset).chain(std::iter::repeat(0));
        let pieces = self.replies.pieces(self.piece).zip(skips);
        pieces.map(|(piece, skip)| IoSlice::new(&piece[skip..])).take(MAX_SLICES)
    }

    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.sent += count;
        if self.unsent() == 0 {
            self.replies.clear();
            (self.piece, self.offset, self.sent) = (0, 0, 0);
            return;
        }
        self.offset += count;
        for piece in self.replies.pieces(self.piece) {
            let Some(beyond) = self.offset.checked_sub(piece.len()) else { break };
            (self.piece, self.offset) = (self.piece + 1, beyond);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_sends_lose_nothing() {
        for step in 1..40 {
            let (mut outgoing, mut wire) = (Outgoing::default(), Vec::new());
            outgoing.replies.bulk_shared("first".into());
            outgoing.replies.ok();
            outgoing.replies.bulk_shared("second".into());
            while outgoing.unsent() > 0 {
                let before = wire.len();
                wire.extend(outgoing.slices().flat_map(|slice| slice.to_vec()).take(step));
                outgoing.advance(wire.len() - before);
            }
            assert_eq!(wire, b"$5\r\nfirst\r\n+OK\r\n$6\r\nsecond\r\n");
        }
    }
}
