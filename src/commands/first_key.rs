//! The key specifications of commands whose only key is their first argument, by what becomes of it.

use super::KeyFlag::*;
use super::KeySpec;

/// Only its size, type or existence is read.
pub const MEASURED: &[KeySpec] = &[KeySpec::at(1, &[RO])];
pub const READ: &[KeySpec] = &[KeySpec::at(1, &[RO, Access])];
pub const ADDED_TO: &[KeySpec] = &[KeySpec::at(1, &[RW, Insert])];
pub const UPDATED: &[KeySpec] = &[KeySpec::at(1, &[RW, Update])];
pub const READ_AND_UPDATED: &[KeySpec] = &[KeySpec::at(1, &[RW, Access, Update])];
pub const REMOVED_FROM: &[KeySpec] = &[KeySpec::at(1, &[RW, Delete])];
/// What is removed is also returned.
pub const TAKEN_FROM: &[KeySpec] = &[KeySpec::at(1, &[RW, Access, Delete])];
pub const OVERWRITTEN: &[KeySpec] = &[KeySpec::at(1, &[OW, Update])];
