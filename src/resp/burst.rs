//! Writes many short replies in a row.
//!
//! Appending to a vector costs a capacity check for each piece and a call to `memcpy` for each
//! string. Here the pieces are laid into a window of known size with a few fixed-width stores, and
//! reach the replies a kilobyte at a time.

use super::Replies;

const STAGE: usize = 1024;
/// Lengths below this have at most two digits.
const SHORT: usize = 100;
/// Room for a short string and its framing.
const WINDOW: usize = SHORT + 8;

/// Whatever is written has reached the replies once this is dropped.
pub struct Burst<'a> {
    replies: &'a mut Replies,
    stage: [u8; STAGE + WINDOW],
    used: usize,
}

impl Replies {
    #[inline]
    pub fn burst(&mut self) -> Burst<'_> {
        Burst { replies: self, stage: [0; STAGE + WINDOW], used: 0 }
    }
}

impl Burst<'_> {
    #[inline(always)]
    pub fn bulk(&mut self, value: &[u8]) {
        if value.len() >= SHORT {
            return self.flush().bulk(value);
        }
        let window = self.window();
        let start = header(window, b'$', value.len());
        let end = start + value.len();
        copy_short(&mut window[start..end], value);
        window[end..end + 2].copy_from_slice(b"\r\n");
        self.used += end + 2;
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        if len >= SHORT {
            return self.flush().array(len);
        }
        self.used += header(self.window(), b'*', len);
    }

    /// Hands over what is staged, so that the replies can be written to directly.
    #[inline]
    pub fn flush(&mut self) -> &mut Replies {
        self.replies.encoded(&self.stage[..self.used]);
        self.used = 0;
        self.replies
    }

    #[inline(always)]
    fn window(&mut self) -> &mut [u8] {
        if self.used > STAGE {
            self.flush();
        }
        &mut self.stage[self.used..][..WINDOW]
    }
}

impl Drop for Burst<'_> {
    #[inline]
    fn drop(&mut self) {
        self.flush();
    }
}

/// Returns the size of the header.
#[inline(always)]
fn header(window: &mut [u8], kind: u8, len: usize) -> usize {
    let len = len as u8;
    if len < 10 {
        window[..4].copy_from_slice(&[kind, b'0' + len, b'\r', b'\n']);
        4
    } else {
        window[..5].copy_from_slice(&[kind, b'0' + len / 10, b'0' + len % 10, b'\r', b'\n']);
        5
    }
}

#[inline(always)]
fn copy_short(to: &mut [u8], from: &[u8]) {
    match from.len() {
        0 => {}
        1 => to[0] = from[0],
        2..4 => copy_ends::<2>(to, from),
        4..8 => copy_ends::<4>(to, from),
        8..16 => copy_ends::<8>(to, from),
        16..32 => copy_ends::<16>(to, from),
        32..=64 => copy_ends::<32>(to, from),
        _ => to.copy_from_slice(from),
    }
}

/// Copies `N` to `2 * N` bytes as two pieces that may overlap.
#[inline(always)]
fn copy_ends<const N: usize>(to: &mut [u8], from: &[u8]) {
    let tail = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[tail..][..N].copy_from_slice(&from[tail..][..N]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_writes_what_the_replies_would() {
        let bytes: Vec<u8> = (0..=255).collect();
        let (mut direct, mut staged) = (Replies::default(), Replies::default());
        let mut burst = staged.burst();
        for len in (0..120).chain((0..120).rev()) {
            direct.array(len);
            direct.bulk(&bytes[len..][..len]);
            burst.array(len);
            burst.bulk(&bytes[len..][..len]);
        }
        drop(burst);
        assert_eq!(staged.contiguous(), direct.contiguous());
    }
}
