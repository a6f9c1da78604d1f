//! A script's result as a reply.

use super::api::trim_line_ends;
use super::kept;
use super::lua::{Item, Slot, Stack, Value};
use super::values::{MAX_OUTPUT_BYTES, truncate};
use crate::commands::stats::CoreStats;
use crate::resp::{Error, Protocol, Replies, Result, until_nul};

pub struct Writer<'a> {
    reply: &'a mut Replies,
    stats: &'a CoreStats,
    /// The protocol that the script has chosen, which decides what a boolean is.
    script_protocol: Protocol,
    longest: usize,
    /// Once Lua's stack has run out no table is entered again, or a cycle that forks would not end.
    is_too_deep: bool,
    pub has_written_error: bool,
}

impl<'a> Writer<'a> {
    #[inline]
    pub fn new(reply: &'a mut Replies, stats: &'a CoreStats, script_protocol: Protocol) -> Self {
        let longest = reply.len() + MAX_OUTPUT_BYTES;
        Self {
            reply,
            stats,
            script_protocol,
            longest,
            is_too_deep: false,
            has_written_error: false,
        }
    }

    /// May leave values above `slot`.
    #[inline]
    pub fn value(&mut self, stack: &mut Stack<'_>, slot: Slot) -> Result<()> {
        if self.reply.len() > self.longest {
            return Err(Error::fixed("ERR the script's reply is too long"));
        }
        match stack.get(slot) {
            Value::String(text) => self.reply.bulk(text),
            Value::Number(number) => self.reply.int(truncate(number)),
            Value::Boolean(value) if self.script_protocol == Protocol::Resp3 => {
                self.reply.boolean(value);
            }
            Value::Boolean(true) => self.reply.count(1),
            Value::Table => return self.table(stack, slot),
            _ => self.reply.null(),
        }
        Ok(())
    }

    /// An error that came from a command has been counted there.
    pub fn error(&mut self, text: &[u8], is_counted: bool) {
        let error = Error::new(text);
        if !is_counted {
            self.stats.count_error(&error);
        }
        self.reply.error(&error);
        self.has_written_error = true;
    }

    fn table(&mut self, stack: &mut Stack<'_>, table: Slot) -> Result<()> {
        self.is_too_deep = self.is_too_deep || !stack.reserve(12);
        if self.is_too_deep {
            self.error(b"ERR reached lua stack limit", false);
            return Ok(());
        }
        let top = stack.top();
        if self.scalar(stack, table) {
            return Ok(());
        }
        for (field, is_map) in [(kept::MAP, true), (kept::SET, false)] {
            if stack.field(table, field) == Value::Table {
                return self.entries(stack, stack.top(), is_map);
            }
        }
        stack.truncate(top);
        let (open, mut length) = (self.reply.open(), 0);
        loop {
            let element = stack.element(table, length + 1);
            if stack.get(element).is_nil() {
                self.reply.close_array(open, length as usize);
                return Ok(());
            }
            self.value(stack, element)?;
            stack.truncate(top);
            length += 1;
        }
    }

    /// Writes a table that stands for a single value, if it is one.
    fn scalar(&mut self, stack: &mut Stack<'_>, table: Slot) -> bool {
        if let Value::String(text) = stack.field(table, kept::ERR) {
            let text = until_nul(text).to_vec();
            let is_counted = stack.field(table, kept::IS_COUNTED) == Value::Boolean(true);
            // Only the end is trimmed: in Redis the text follows a dash.
            self.error(&trim_line_ends(&[b"-", &text[..]].concat())[1..], is_counted);
        } else if let Value::String(text) = stack.field(table, kept::OK) {
            self.reply.status(until_nul(text));
        } else if let Value::Number(number) = stack.field(table, kept::DOUBLE) {
            self.reply.double(number);
        } else if let Value::String(digits) = stack.field(table, kept::BIG_NUMBER) {
            let blank = |&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte };
            self.reply.big_number(&digits.iter().map(blank).collect::<Vec<_>>());
        } else {
            return stack.field(table, kept::VERBATIM_STRING) == Value::Table
                && self.verbatim(stack, stack.top());
        }
        true
    }

    fn verbatim(&mut self, stack: &mut Stack<'_>, parts: Slot) -> bool {
        let Value::String(name) = stack.field(parts, "format") else { return false };
        let mut format = [b' '; 3];
        format.iter_mut().zip(until_nul(name)).for_each(|(to, from)| *to = *from);
        let Value::String(text) = stack.field(parts, "string") else { return false };
        self.reply.verbatim(&format, text);
        true
    }

    fn entries(&mut self, stack: &mut Stack<'_>, table: Slot, is_map: bool) -> Result<()> {
        let (open, mut count) = (self.reply.open(), 0);
        let key = stack.push(Item::Nil);
        while stack.next(table) {
            self.value(stack, key)?;
            if is_map {
                stack.truncate(key + 1);
                self.value(stack, key + 1)?;
            }
            stack.truncate(key);
            count += 1;
        }
        if is_map {
            self.reply.close_map(open, count)
        } else {
            self.reply.close_set(open, count)
        }
        Ok(())
    }
}
