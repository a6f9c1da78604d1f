//! Checksums of data that equal Redis's, so that the contents of two servers can be compared.
//!
//! A checksum is 20 bytes, zero at first. Parts whose order matters are *chained* into it: XOR the
//! part's SHA-1, then hash the result. Parts in no order are only XORed.

use sha1::{Digest, Sha1};

use crate::commands::prelude::*;
use crate::keyspace::{Db, Value};
use crate::resp::DoubleBuffer;
use crate::types::list::End;
use crate::types::stream::{Entry, Id};

#[derive(Clone, Copy, Default)]
struct Checksum([u8; 20]);

impl Checksum {
    fn of(bytes: &[u8]) -> Self {
        Self(Sha1::digest(bytes).into())
    }

    fn xor(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] ^ other.0[at]))
    }

    fn chain(self, bytes: &[u8]) -> Self {
        Self::of(&self.xor(Self::of(bytes)).0)
    }

    /// Adds the checksum of a part that is in no order.
    fn with_part(self, part: Self) -> Self {
        self.xor(Self::of(&part.0))
    }

    fn pair(first: &[u8], second: &[u8]) -> Self {
        Self::default().chain(first).chain(second)
    }

    /// Only the presence of a deadline counts, since two servers' clocks differ.
    fn marked(self, mark: &[u8], has_deadline: bool) -> Self {
        if has_deadline { self.xor(Self::of(mark)) } else { self }
    }

    fn with_value(self, value: &Value) -> Self {
        let of_type = |number: u32| self.chain(&number.to_be_bytes());
        match value {
            Value::String(string) => of_type(0).chain(&string.view().to_bytes()),
            Value::List(list) => list
                .iter_from(End::Head)
                .fold(of_type(1), |sum, element| element.with_bytes(|bytes| sum.chain(bytes))),
            Value::Set(set) => set
                .iter()
                .map(|member| Self::of(member.bytes(&mut itoa::Buffer::new())))
                .fold(of_type(2), Self::xor),
            Value::SortedSet(set) => set
                .iter()
                .map(|entry| {
                    Self::pair(entry.member, DoubleBuffer::default().format_shortest(entry.score))
                })
                .fold(of_type(3), Self::with_part),
            Value::Hash(hash) => hash
                .iter()
                .map(|it| {
                    Self::pair(it.name, it.value).marked(b"!!hexpire!!", it.deadline.is_some())
                })
                .fold(of_type(4), Self::with_part),
            Value::Stream(stream) => {
                stream.log.range(Id::MIN..=Id::MAX).fold(of_type(6), Self::with_entry)
            }
        }
    }

    fn with_entry(self, entry: Entry<'_>) -> Self {
        let with_id = self.chain(format!("{}.{}", entry.id.ms, entry.id.seq).as_bytes());
        entry.fields().fold(with_id, |sum, (name, value)| sum.chain(name).chain(value))
    }

    /// Adds what a key holds, if anything.
    fn with_contents(self, db: &mut Db<'_>, key: &[u8]) -> Self {
        let entry = db.look_up(key);
        let expires = entry.deadline().is_some();
        entry
            .into_value()
            .map_or(self, |value| self.with_value(value).marked(b"!!expire!!", expires))
    }

    fn hex(self) -> String {
        hex::encode(self.0)
    }
}

/// `DEBUG DIGEST`
pub fn digest(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let (mut db, mut sum) = (cx.db.reborrow(), Checksum::default());
    for number in 0..cx.settings.databases {
        let mut keys = Vec::new();
        db.selected = number;
        db.for_each_key(|view| keys.push(view.key.to_vec()));
        if !keys.is_empty() {
            let each =
                keys.iter().map(|key| Checksum::default().chain(key).with_contents(&mut db, key));
            sum = each.fold(sum.chain(&(number as u32).to_be_bytes()), Checksum::with_part);
        }
    }
    cx.reply.status(sum.hex());
    Ok(())
}

/// `DEBUG DIGEST-VALUE [key ...]`
pub fn digest_value(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.array(args.len());
    args.for_each(|key| cx.reply.status(Checksum::default().with_contents(&mut cx.db, key).hex()));
    Ok(())
}
