//! Sets.

mod algebra;
mod members;

pub(super) use algebra::parse_count_limit;

use super::prelude::*;
use crate::config::Settings;
use crate::types::PackLimits;
use crate::types::set::{Member, SetLimits};

pub const FAMILY: Family = Family(Group::Set, &[members::COMMANDS, algebra::COMMANDS]);

fn limits(settings: &Settings) -> SetLimits {
    SetLimits {
        max_integers: settings.set_max_intset_entries,
        packed: PackLimits {
            max_entries: settings.set_max_listpack_entries,
            max_entry_bytes: settings.set_max_listpack_value,
        },
    }
}

#[inline]
fn reply_member(reply: &mut Replies, member: Member<'_>) {
    reply.bulk(member.bytes(&mut itoa::Buffer::new()));
}
