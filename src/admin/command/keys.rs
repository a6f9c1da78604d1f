//! COMMAND GETKEYS and COMMAND GETKEYSANDFLAGS.

use super::describe::write_key_flags;
use crate::commands::KeyFlags;
use crate::commands::prelude::*;
use crate::resp::OwnedRequest;

type Keys<'a> = Vec<(&'a [u8], KeyFlags)>;

/// `COMMAND GETKEYS command [arg ...]`
pub fn getkeys(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let request: OwnedRequest = args.collect();
    let keys = keys_of(cx, &request.args())?;
    cx.reply.bulks(keys.iter().map(|(key, _)| key));
    Ok(())
}

/// `COMMAND GETKEYSANDFLAGS command [arg ...]`
pub fn getkeysandflags(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let request: OwnedRequest = args.collect();
    let keys = keys_of(cx, &request.args())?;
    cx.reply.array(keys.len());
    for (key, flags) in keys {
        cx.reply.array(2);
        cx.reply.bulk(key);
        write_key_flags(cx.reply, flags);
    }
    Ok(())
}

fn keys_of<'a>(cx: &Context<'_>, request: &Args<'a>) -> Result<Keys<'a>> {
    let command = cx.server.commands.find(request);
    let command = command.ok_or(Error::fixed("ERR Invalid command specified"))?;
    if command.key_specs.iter().all(|spec| spec.flags.has(NotKey)) {
        return Err(Error::fixed("ERR The command has no key arguments"));
    }
    if !command.arity.allows(request.total()) {
        return Err(Error::fixed("ERR Invalid number of arguments specified for command"));
    }
    let keys = by_specification(command, request).unwrap_or_default();
    if keys.is_empty() && !command.is(NoMandatoryKeys) {
        return Err(Error::fixed("ERR Invalid arguments specified for command"));
    }
    Ok(keys)
}

fn by_specification<'a>(command: &Command, request: &Args<'a>) -> Option<Keys<'a>> {
    let mut keys = Keys::new();
    for spec in command.key_specs {
        let flags = flags_by_options(command, request).unwrap_or(spec.flags);
        keys.extend(spec.positions(request)?.filter_map(|at| Some((request.get(at)?, flags))));
    }
    if command.name == "sort" {
        keys.extend(sort_destination(request.at(2)).map(|key| (key, KeyFlags::of(&[OW, Update]))));
    }
    Some(keys)
}

/// For the commands whose rows say `VariableFlags`.
fn flags_by_options(command: &Command, request: &Args<'_>) -> Option<KeyFlags> {
    let has =
        |from, word: &str| request.at(from).any(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    Some(KeyFlags::of(match command.name {
        "set" if has(3, "get") => &[RW, Access, Update],
        "set" if ["ifeq", "ifne", "ifdeq", "ifdne"].iter().any(|word| has(3, word)) => {
            &[RW, Update]
        }
        "set" => &[OW, Update],
        "bitfield" if has(2, "set") || has(2, "incrby") => &[RW, Access, Update],
        "bitfield" => &[RO, Access],
        "delex" if request.total() > 2 => &[RW, Delete],
        "delex" => &[RM, Delete],
        _ => return None,
    }))
}

/// The key after the last STORE that is not itself an option's value.
fn sort_destination(mut options: Args<'_>) -> Option<&[u8]> {
    let mut destination = None;
    while let Some(word) = options.keyword() {
        match word.lower() {
            b"store" => destination = options.next().or(destination),
            b"by" | b"get" => _ = options.next(),
            b"limit" => _ = options.nth(1),
            _ => {}
        }
    }
    destination
}
