//! CONFIG.

use std::fmt::Display;
use std::sync::Arc;

use super::{OPERATOR, write_map};
use crate::commands::prelude::*;
use crate::config::{Change, Setting, Settings};
use crate::net::OpenFiles;
use crate::resp::glob;

pub const COMMANDS: &[Command] =
    &[Command::container("config", SUBCOMMANDS).doc("2.0.0", "", "Reads and changes settings.")];

const SUBCOMMANDS: &[Command] = &[
    Command::new("get", AtLeast(3), OPERATOR, get).doc(
        "2.0.0",
        "parameter [parameter ...]",
        "Reads the settings that match these names or patterns.",
    ),
    Command::new("set", AtLeast(4), OPERATOR, set)
        .reach(Reach::Everything)
        .tips(&[tip::ALL_NODES, tip::ALL_SUCCEED])
        .doc(
            "2.0.0",
            "parameter value [parameter value ...]",
            "Changes all these settings, or none.",
        ),
    Command::new("resetstat", Exactly(2), OPERATOR, resetstat)
        .reach(Reach::Everything)
        .tips(&[tip::ALL_NODES, tip::ALL_SUCCEED])
        .doc("2.0.0", "", "Zeroes the counters that INFO reports."),
    Command::new("rewrite", Exactly(2), OPERATOR, rewrite)
        .tips(&[tip::ALL_NODES, tip::ALL_SUCCEED])
        .doc("2.8.0", "", "Fails: ringer does not write its configuration file."),
    Command::help("5.0.0"),
];

const IMMUTABLE: &str = "can't set immutable config";

/// `CONFIG GET parameter [parameter ...]`
fn get(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let is_pattern = |asked| memchr::memchr3(b'*', b'?', b'[', asked).is_some();
    let requests: Vec<_> = args.map(|asked| (asked, is_pattern(asked))).collect();
    write_map(cx.reply, |map| {
        for (name, setting) in Setting::by_name() {
            // A name that is asked for in full comes back in the case it was sent in.
            let label = requests.iter().find_map(|&(asked, is_pattern)| {
                if is_pattern {
                    glob::matches_ignoring_case(asked, name.as_bytes()).then_some(name.as_bytes())
                } else {
                    asked.eq_ignore_ascii_case(name.as_bytes()).then_some(asked)
                }
            });
            if let Some(label) = label {
                map.entry(label).bulk(setting.get(cx.settings));
            }
        }
    });
    Ok(())
}

/// `CONFIG SET parameter value [parameter value ...]`
fn set(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if !args.len().is_multiple_of(2) {
        return Err(Error::SYNTAX);
    }
    let mut changes: Vec<(&str, &Setting, &[u8])> = Vec::new();
    for (asked, value) in args.pairs() {
        let (name, setting) = changeable(cx, asked)?;
        if changes.iter().any(|change| change.0 == name) {
            return Err(failed(asked, "duplicate parameter"));
        }
        changes.push((name, setting, value));
    }
    let mut settings = cx.settings.clone();
    for (name, setting, value) in changes {
        let value = str::from_utf8(value).map_err(|cause| failed(name, cause))?;
        setting.set(&mut settings, value).map_err(|cause| failed(name, cause))?;
        if setting.change == Change::OnRestart && setting.get(&settings) != setting.get(cx.settings)
        {
            return Err(failed(name, IMMUTABLE));
        }
    }
    put_in_force(cx, settings)?;
    cx.reply.ok();
    Ok(())
}

fn changeable(cx: &Context<'_>, asked: &[u8]) -> Result<(&'static str, &'static Setting)> {
    let unknown = "ERR Unknown option or number of arguments for CONFIG SET - '";
    let (name, setting) =
        Setting::find(asked).ok_or_else(|| Error::quoting(unknown, asked, "'"))?;
    let is_local = cx.client().card.endpoints.is_local();
    match setting.change {
        Change::AtStartUp => Err(failed(asked, IMMUTABLE)),
        Change::Protected if !cx.settings.enable_protected_configs.allows(is_local) => {
            Err(failed(asked, "can't set protected config"))
        }
        _ => Ok((name, setting)),
    }
}

/// Most settings are read where they are needed. These are the few that take an action.
fn put_in_force(cx: &mut Context<'_>, settings: Settings) -> Result<()> {
    if settings.maxclients > cx.settings.maxclients {
        let room = OpenFiles::raise_limit(cx.server.shard_count).room_for_clients;
        if room < settings.maxclients {
            let cause =
                "The operating system is not able to handle the specified number of clients";
            return Err(failed("maxclients", format_args!("{cause}, try with {room}")));
        }
    }
    if settings.dir != cx.settings.dir {
        std::env::set_current_dir(&settings.dir).map_err(|cause| failed("dir", cause))?;
    }
    cx.server.timings.slow_log.lock().entries.truncate(settings.slowlog_max_len);
    cx.hub().settings = Arc::new(settings);
    Ok(())
}

fn failed(name: impl AsRef<[u8]>, cause: impl Display) -> Error {
    let start = "ERR CONFIG SET failed (possibly related to argument '";
    Error::quoting(start, name.as_ref(), &format!("') - {cause}"))
}

/// `CONFIG REWRITE`
fn rewrite(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    Err(Error::fixed(match cx.settings.config_file {
        Some(_) => "ERR Rewriting config file: ringer does not support this",
        None => "ERR The server is running without a config file",
    }))
}

/// `CONFIG RESETSTAT`
fn resetstat(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.server.stats.reset();
    cx.server.scripts.evicted.reset();
    cx.server.timings.slow_log.lock().reset_totals();
    cx.db.reset_counters();
    cx.hub().detach::<super::info::Readings>();
    cx.reply.ok();
    Ok(())
}
