//! Commands with numbers left open, rendered once and then patched in place.
//!
//! Arguments are separated by spaces and commands by `;`. These stand for something else:
//!
//! | | |
//! |---|---|
//! | `<00499>` | A number from 0 to 499, padded to five digits. Data has every one; a request draws one. |
//! | `<~00499>` | The same, but always drawn at random. |
//! | `<=>` | The first number again. |
//! | `<value>` | 32 bytes: the first number again, then `v` as often as it takes. |

use std::io::Write;

use anyhow::{Context, Result};
use fastrand::Rng;

const VALUE_LENGTH: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Range,
    Random,
    First,
}

#[derive(Clone, Copy)]
struct Slot {
    source: Source,
    /// How many numbers there are to choose from.
    count: u64,
    /// Digits that can differ from zero.
    digits: usize,
    width: usize,
    /// Where the number ends in the rendered bytes.
    end: usize,
}

/// One or more commands in RESP. Every choice of numbers gives the same length.
#[derive(Default)]
pub struct Template {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
    commands: usize,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self> {
        let mut template = Self::default();
        for command in text.split(';') {
            write!(template.bytes, "*{}\r\n", command.split_whitespace().count())?;
            for word in command.split_whitespace() {
                template.push_argument(word).with_context(|| format!("in the template {word}"))?;
            }
            template.commands += 1;
        }
        Ok(template)
    }

    fn push_argument(&mut self, mut word: &str) -> Result<()> {
        let first_slot = self.slots.len();
        let mut argument = String::new();
        while let Some((literal, rest)) = word.split_once('<') {
            let (name, rest) = rest.split_once('>').context("a < is not closed")?;
            let slot = self.slot_named(name)?;
            argument += literal;
            argument += &"0".repeat(slot.width);
            self.slots.push(Slot { end: argument.len(), ..slot });
            if name == "value" {
                argument += &"v".repeat(VALUE_LENGTH - slot.width);
            }
            word = rest;
        }
        argument += word;
        write!(self.bytes, "${}\r\n", argument.len())?;
        self.slots[first_slot..].iter_mut().for_each(|slot| slot.end += self.bytes.len());
        Ok(write!(self.bytes, "{argument}\r\n")?)
    }

    fn slot_named(&self, name: &str) -> Result<Slot> {
        if matches!(name, "=" | "value") {
            let first = self.slots.first().context("there is no number to repeat")?;
            return Ok(Slot { source: Source::First, ..*first });
        }
        let (source, highest) =
            name.strip_prefix('~').map_or((Source::Range, name), |rest| (Source::Random, rest));
        let count = highest.parse::<u64>()? + 1;
        let digits = highest.trim_start_matches('0').len();
        Ok(Slot { source, count, digits, width: highest.len(), end: 0 })
    }

    /// The commands with every number zero, to be copied and patched.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn commands(&self) -> usize {
        self.commands
    }

    /// How many ways there are to choose the numbers that are not always random.
    pub fn combinations(&self) -> u64 {
        let ranges = self.slots.iter().filter(|slot| slot.source == Source::Range);
        ranges.map(|slot| slot.count).product()
    }

    /// Draws new numbers into a copy of `bytes`.
    pub fn draw(&self, copy: &mut [u8], rng: &mut Rng) {
        self.patch(copy, |slot| rng.u64(..slot.count));
    }

    /// Writes the `index`th of the `combinations` into a copy of `bytes`.
    pub fn enumerate(&self, copy: &mut [u8], mut index: u64, rng: &mut Rng) {
        self.patch(copy, |slot| {
            if slot.source == Source::Random {
                return rng.u64(..slot.count);
            }
            let number = index % slot.count;
            index /= slot.count;
            number
        });
    }

    /// What `<=>` stands for in a patched copy.
    pub fn first_number<'a>(&self, copy: &'a [u8]) -> &'a [u8] {
        self.slots.first().map_or(&[], |slot| &copy[slot.end - slot.width..slot.end])
    }

    fn patch(&self, copy: &mut [u8], mut choose: impl FnMut(&Slot) -> u64) {
        let mut first = None;
        for slot in &self.slots {
            let mut number = match first {
                Some(first) if slot.source == Source::First => first,
                _ => choose(slot),
            };
            first.get_or_insert(number);
            for digit in copy[slot.end - slot.digits..slot.end].iter_mut().rev() {
                *digit = b'0' + (number % 10) as u8;
                number /= 10;
            }
        }
    }
}
