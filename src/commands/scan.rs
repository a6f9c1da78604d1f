//! What SCAN, HSCAN, SSCAN and ZSCAN share: their arguments and the shape of their reply.

use super::prelude::*;
use crate::resp::{glob, parse_unsigned};
use crate::types::index::Cursor;

/// Redis reads a cursor before it looks the key up, and the options after.
pub fn parse_cursor(args: &mut Args<'_>) -> Result<u64> {
    parse_unsigned(args.bytes()?).ok_or(Error::fixed("ERR invalid cursor"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scanned {
    Keys,
    Hash,
    /// A set or a sorted set.
    Members,
}

pub struct ScanOptions<'a> {
    /// About how many elements to look at.
    pub count: usize,
    pattern: Option<&'a [u8]>,
    pub type_name: Option<&'a [u8]>,
    pub no_values: bool,
}

impl<'a> ScanOptions<'a> {
    pub fn parse(args: &mut Args<'a>, scanned: Scanned) -> Result<Self> {
        let mut options = Self { count: 10, pattern: None, type_name: None, no_values: false };
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"count" => {
                    let count = usize::try_from(args.int()?).ok();
                    options.count = count.filter(|&count| count > 0).ok_or(Error::SYNTAX)?;
                }
                b"match" => options.pattern = Some(args.bytes()?).filter(|&it| it != b"*"),
                b"type" if scanned == Scanned::Keys => options.type_name = Some(args.bytes()?),
                b"novalues" if scanned == Scanned::Hash => options.no_values = true,
                b"novalues" => {
                    return Err(Error::fixed("ERR NOVALUES option can only be used in HSCAN"));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    #[inline]
    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.is_none_or(|pattern| glob::matches(pattern, name))
    }

    /// Takes steps through a collection until they have met `count` elements, and returns the
    /// cursor to reply with. A step adds what it meets to its second argument.
    pub fn walk(
        &self,
        cursor: u64,
        mut step: impl FnMut(Cursor, &mut usize) -> Option<Cursor>,
    ) -> u64 {
        let (mut cursor, mut met) = (cursor as Cursor, 0);
        while met < self.count {
            let Some(next) = step(cursor, &mut met) else { return 0 };
            cursor = next;
        }
        cursor.into()
    }
}

/// The elements of one reply, which must follow a cursor that is known only after them.
#[derive(Default)]
pub struct Page {
    elements: Replies,
    len: usize,
}

impl Page {
    #[inline]
    pub fn push(&mut self, element: &[u8]) {
        self.elements.bulk(element);
        self.len += 1;
    }

    pub fn reply(mut self, reply: &mut Replies, next_cursor: u64) {
        reply.array(2);
        reply.bulk_int(next_cursor);
        reply.array(self.len);
        reply.append(&mut self.elements);
    }
}
