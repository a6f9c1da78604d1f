//! One run of a script or function: its arguments in, and its result or error out.

use super::flags::Flags;
use super::host::{Host, Invocation, Job, Workspace};
use super::kept;
use super::lua::{Exit, Item, Key, Lua, Outcome, Raised, Slot, Stack, Value};
use super::to_resp::Writer;
use crate::commands::{Context, OUT_OF_ROOM, ScriptKind};
use crate::resp::{Args, Error, Result, until_nul};

pub struct Script<'a> {
    pub kind: ScriptKind,
    pub name: &'a [u8],
    pub function: Key,
    /// None for a script without a `#!` line, which is judged command by command.
    pub flags: Option<Flags>,
}

/// A request's keys and other arguments, and whether it is one of the `_RO` commands.
pub struct Inputs<'a> {
    keys: Args<'a>,
    rest: Args<'a>,
    is_read_only: bool,
}

impl<'a> Inputs<'a> {
    /// Reads `numkeys [key ...] [arg ...]`.
    #[inline]
    pub fn parse(args: &mut Args<'a>, not_a_count: Error, is_read_only: bool) -> Result<Self> {
        let count = usize::try_from(args.int_or(not_a_count)?)
            .map_err(|_| Error::fixed("ERR Number of keys can't be negative"))?;
        let too_many = |_| Error::fixed("ERR Number of keys can't be greater than number of args");
        Ok(Self { keys: args.several(count).map_err(too_many)?, rest: args.clone(), is_read_only })
    }
}

impl Script<'_> {
    #[inline]
    pub fn run(
        &self,
        cx: &mut Context<'_>,
        (lua, workspace): (&mut Lua, &mut Workspace),
        inputs: Inputs<'_>,
    ) -> Result<()> {
        let flags = self.flags_in_force(cx, inputs.is_read_only)?;
        let request = inputs.rest.at(0);
        let invocation =
            Invocation { kind: self.kind, name: self.name, request: request.clone(), flags };
        lua.enter(|stack| {
            let handler = stack.push(kept::ERROR_HANDLER);
            let result = stack.push(self.function);
            self.push_inputs(stack, inputs);
            let (outcome, protocol, site) = workspace.host(cx, Job::Run(invocation), |host| {
                let outcome = stack.call(host, result, Some(handler));
                (outcome, host.cx.reply.protocol, host.error_site.take())
            });
            stack.truncate(result);
            let mut writer = Writer::new(cx.reply, cx.stats, protocol);
            match outcome {
                Ok(()) => writer.value(stack, result)?,
                Err(Raised) => self.write_error(&mut writer, stack, result, site),
            }
            if writer.has_written_error
                && let Some(command) = cx.server.commands.find(&request)
            {
                cx.stats.commands[command.number].failed.add(1);
            }
            Ok(())
        })
    }

    #[inline]
    fn flags_in_force(&self, cx: &Context<'_>, is_read_only: bool) -> Result<Flags> {
        let Some(flags) = self.flags else {
            return Ok(if is_read_only { Flags::NO_WRITES } else { Flags::empty() });
        };
        if flags.contains(Flags::NO_WRITES) {
            return Ok(flags);
        }
        if !flags.contains(Flags::ALLOW_OOM) && cx.server.is_out_of_room() {
            return Err(OUT_OF_ROOM);
        }
        if is_read_only {
            let text = "ERR Can not execute a script with write flag using *_ro command.";
            return Err(Error::fixed(text));
        }
        Ok(flags | Flags::ALLOW_OOM)
    }

    /// A function takes them as parameters; a script finds them among the globals.
    #[inline]
    fn push_inputs(&self, stack: &mut Stack<'_>, Inputs { keys, rest, .. }: Inputs<'_>) {
        if self.kind == ScriptKind::Function {
            push_strings(stack, keys);
            return push_strings(stack, rest);
        }
        let globals = stack.push(kept::GLOBALS);
        for (name, strings) in [(kept::KEYS, keys), (kept::ARGV, rest)] {
            stack.push(name);
            push_strings(stack, strings);
            stack.set(globals);
        }
        stack.pop();
    }

    #[cold]
    fn write_error(
        &self,
        writer: &mut Writer<'_>,
        stack: &mut Stack<'_>,
        error: Slot,
        site: Option<Vec<u8>>,
    ) {
        // Lua skips the handler when it has run out of memory, or the handler has failed.
        if stack.get(error) != Value::Table {
            let cause = stack.text(error).unwrap_or(b"execution failure");
            let text = [b"ERR Error running script ", self.name, b", ", cause].concat();
            return writer.error(&text, false);
        }
        let mut text = error_text(stack, error);
        if let Some(site) = site {
            text.extend([b" script: ", self.name, b", on ", &site, b"."].concat());
        }
        writer.error(&text, stack.field(error, kept::IS_COUNTED) == Value::Boolean(true));
    }
}

#[inline]
fn push_strings(stack: &mut Stack<'_>, strings: Args<'_>) {
    let table = stack.push(Item::Table(strings.len(), 0));
    for (before, string) in strings.enumerate() {
        stack.push(string);
        stack.set_element(table, before + 1);
    }
}

/// What a raised value says, with its error code.
pub fn error_text(stack: &mut Stack<'_>, error: Slot) -> Vec<u8> {
    if stack.get(error) == Value::Table {
        stack.field(error, kept::ERR);
        return stack.text(stack.top()).map_or(&b"ERR unknown error"[..], until_nul).into();
    }
    [&b"ERR "[..], stack.text(error).map_or(b"unknown error", until_nul)].concat()
}

/// The handler for errors that end a script. It notes where one was raised, while that is still
/// known, and makes it a table.
pub fn note_error(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let is_from_native = stack.inspect(1, |raiser| raiser.is_native) == Some(true);
    host.error_site = stack.inspect(if is_from_native { 2 } else { 1 }, |function| {
        [function.source, format!(":{}", function.line).as_bytes()].concat()
    });
    if stack.get(1) != Value::Table {
        stack.push(kept::TOSTRING);
        stack.insert(1);
        stack.call(host, 1, None)?;
        let text = error_text(stack, 1);
        stack.push_record(kept::ERR, &text[..]);
    }
    Ok(Exit::Return(1))
}
