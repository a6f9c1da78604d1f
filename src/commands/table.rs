//! Finds a request's row by name.

use super::{Command, Family, Group, unsupported};
use crate::resp::{Args, Error, until_nul};

/// Roomy enough that nearly every name is found at the first try.
const SLOTS: usize = 2048;

/// Most names fit in one word, and are compared as one.
const PREFIX_LEN: usize = size_of::<u64>();

pub struct CommandTable {
    /// By number. Subcommands are here too.
    all: Vec<&'static Command>,
    /// Each command beside the `prefix` of its name.
    slots: Box<[Option<(u64, &'static Command)>]>,
}

impl CommandTable {
    /// Builds the table once for the life of the process. Containers of one name are merged, so
    /// that each subcommand can stand beside the code that it belongs to.
    pub fn new<'a>(families: impl IntoIterator<Item = &'a Family>) -> Self {
        let mut rows: Vec<(Command, Vec<Command>)> = Vec::new();
        for &Family(group, files) in families {
            for row in files.iter().copied().flatten() {
                match rows.iter_mut().find(|(known, _)| known.name == row.name) {
                    Some((_, subcommands)) => {
                        assert!(!row.subcommands.is_empty(), "two rows are named {}", row.name);
                        subcommands.extend(row.subcommands);
                    }
                    None => rows.push((row.in_group(group), row.subcommands.to_vec())),
                }
            }
        }
        let mut table = Self { all: Vec::new(), slots: vec![None; SLOTS].into() };
        rows.into_iter().for_each(|(row, subcommands)| table.add(row, subcommands));
        table
    }

    fn add(&mut self, mut row: Command, mut subcommands: Vec<Command>) {
        for (offset, subcommand) in subcommands.iter_mut().enumerate() {
            subcommand.name = format!("{}|{}", row.name, subcommand.name).leak();
            (subcommand.group, subcommand.name_words) = (row.group, 2);
            subcommand.number = self.all.len() + offset;
        }
        row.subcommands = subcommands.leak();
        self.all.extend(row.subcommands);
        row.number = self.all.len();
        let row = Box::leak(Box::new(row));
        self.all.push(row);
        let prefix = prefix(row.name.as_bytes());
        let free = probe(prefix).find(|&slot| self.slots[slot].is_none());
        self.slots[free.expect("there are more slots than commands")] = Some((prefix, row));
    }

    /// Every command and subcommand, by number.
    pub fn all(&self) -> &[&'static Command] {
        &self.all
    }

    /// A command, not a subcommand, by its name in any case.
    #[inline]
    pub fn named(&self, name: &[u8]) -> Option<&'static Command> {
        let wanted = prefix(name);
        let is_wanted = |&(prefix, row): &(u64, &Command)| {
            prefix == wanted
                && row.name.len() == name.len()
                && (name.len() <= PREFIX_LEN || is_named(row.name, name))
        };
        probe(wanted).map_while(|slot| self.slots[slot]).find(is_wanted).map(|(_, row)| row)
    }

    /// The row for a request, whatever its arity.
    #[inline(always)]
    pub fn find(&self, args: &Args<'_>) -> Option<&'static Command> {
        let command = self.named(args.get(0)?)?;
        if command.subcommands.is_empty() || args.total() == 1 {
            return Some(command);
        }
        let name = args.get(1)?;
        command.subcommands.iter().find(|row| is_named(&row.name[command.name.len() + 1..], name))
    }

    /// The error for a request that `find` has no row for.
    pub fn unknown(&self, args: &Args<'_>) -> Error {
        const QUOTED: usize = 128;
        fn clip(text: &[u8], room: usize) -> &[u8] {
            until_nul(&text[..text.len().min(room)])
        }
        if let Some(refusal) = unsupported::refusal(args) {
            return refusal;
        }
        let name = args.get(0).unwrap_or_default();
        if let Some((container, subcommand)) = self.named(name).zip(args.get(1)) {
            let advice = format!("'. Try {} HELP.", container.name.to_uppercase());
            return Error::quoting("ERR unknown subcommand '", clip(subcommand, QUOTED), &advice);
        }
        let mut quoted = Vec::new();
        for argument in args.at(1) {
            let Some(room @ 1..) = QUOTED.checked_sub(quoted.len()) else { break };
            quoted.extend([b"'", clip(argument, room), b"' "].concat());
        }
        let with: &[u8] = if quoted.is_empty() { b"" } else { b", with args beginning with: " };
        Error::new([b"ERR unknown command '", clip(name, QUOTED), b"'", with, &quoted].concat())
    }
}

impl Command {
    fn in_group(mut self, group: Group) -> Self {
        self.group = group;
        self
    }
}

#[inline]
fn prefix(name: &[u8]) -> u64 {
    let lower = name.iter().take(PREFIX_LEN).map(u8::to_ascii_lowercase);
    lower.fold(0, |prefix, byte| prefix << 8 | u64::from(byte))
}

#[inline]
fn probe(prefix: u64) -> impl Iterator<Item = usize> {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let first = (prefix.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - SLOTS.ilog2())) as usize;
    (first..first + SLOTS).map(|slot| slot % SLOTS)
}

#[inline]
fn is_named(lower: &str, name: &[u8]) -> bool {
    lower.len() == name.len() && lower.bytes().zip(name).all(|(a, b)| a == b.to_ascii_lowercase())
}
