//! Counts RESP2 replies in a stream of bytes, looking at headers only.

use anyhow::{Result, bail};

#[derive(Default)]
pub struct Scanner {
    /// The type byte of the header being read, or zero between headers.
    kind: u8,
    /// The header's number so far, or `None` once it has shown a minus sign.
    length: Option<usize>,
    /// Bytes left of a bulk string and its line end.
    skip: usize,
    /// Values still to come inside the arrays that are open.
    nested: usize,
}

impl Scanner {
    /// Returns how many replies end in `bytes`. An error or a null is a failure, as a server that
    /// refuses or misses is not doing the work that a row claims to measure.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<usize> {
        let mut replies = 0;
        while !bytes.is_empty() {
            if self.skip > 0 {
                let skipped = self.skip.min(bytes.len());
                self.skip -= skipped;
                bytes = &bytes[skipped..];
            } else if self.read_header(&mut bytes)? {
                self.nested = self.nested.saturating_sub(1);
                match (std::mem::take(&mut self.kind), self.length) {
                    (b'$', Some(length)) => self.skip = length + 2,
                    (b'*', Some(length)) => self.nested += length,
                    (b'$' | b'*', None) => bail!("a reply was null"),
                    _ => {}
                }
            } else {
                break;
            }
            replies += usize::from(self.skip == 0 && self.nested == 0);
        }
        Ok(replies)
    }

    /// Consumes a header, or as much of one as there is. Returns whether it has ended.
    fn read_header(&mut self, bytes: &mut &[u8]) -> Result<bool> {
        if self.kind == 0 {
            if !matches!(bytes[0], b'$' | b'*' | b':' | b'+') {
                let line = bytes.split(|&byte| byte == b'\r').next().unwrap_or_default();
                bail!("the server replied {}", line.escape_ascii());
            }
            (self.kind, self.length) = (bytes[0], Some(0));
        }
        while let Some((&byte, rest)) = bytes.split_first() {
            *bytes = rest;
            match byte {
                b'0'..=b'9' => {
                    let digit = usize::from(byte - b'0');
                    self.length = self.length.map(|n| n.wrapping_mul(10).wrapping_add(digit));
                }
                b'\n' => return Ok(true),
                b'-' => self.length = None,
                _ => {}
            }
        }
        Ok(false)
    }
}
