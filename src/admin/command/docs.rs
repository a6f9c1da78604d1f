//! One command's entry in COMMAND DOCS, from which redis-cli makes its help and hints.

use super::syntax::{self, Argument, Shape};
use super::{those_true, write_names};
use crate::admin::write_map;
use crate::commands::prelude::*;

pub fn write(reply: &mut Replies, command: &Command) {
    write_map(reply, |map| {
        map.entry("summary").bulk(command.summary);
        map.entry("since").bulk(command.since);
        map.entry("group").bulk(group_name(command.group));
        if !command.syntax.is_empty() {
            write_arguments(map.entry("arguments"), &syntax::parse(command.syntax));
        }
        if !command.subcommands.is_empty() {
            write_map(map.entry("subcommands"), |subcommands| {
                command.subcommands.iter().for_each(|it| write(subcommands.entry(it.name), it));
            });
        }
    });
}

fn write_arguments(reply: &mut Replies, arguments: &[Argument]) {
    reply.array(arguments.len());
    arguments.iter().for_each(|argument| write_argument(reply, argument));
}

fn write_argument(reply: &mut Replies, argument: &Argument) {
    let name = name_of(argument);
    let (kind, parts) = match &argument.shape {
        Shape::Token => ("pure-token", None),
        Shape::Value("source" | "destination") => ("key", None),
        Shape::Value(name) => (if name.ends_with("key") { "key" } else { "string" }, None),
        Shape::Block(parts) => ("block", Some(parts)),
        Shape::OneOf(parts) => ("oneof", Some(parts)),
    };
    write_map(reply, |map| {
        map.entry("name").bulk(&name);
        map.entry("type").bulk(kind);
        if parts.is_none() {
            map.entry("display_text").bulk(&name);
        }
        if let Some(token) = argument.token {
            map.entry("token").bulk(token);
        }
        if argument.is_optional || argument.repeats {
            let flags = those_true([
                ("optional", argument.is_optional),
                ("multiple", argument.repeats),
                ("multiple_token", argument.repeats_token),
            ]);
            write_names(map.entry("flags"), flags);
        }
        if let Some(parts) = parts {
            write_arguments(map.entry("arguments"), parts);
        }
    });
}

fn name_of(argument: &Argument) -> String {
    match (&argument.shape, argument.token) {
        (Shape::Value(name), _) => name.to_string(),
        (Shape::Block(parts) | Shape::OneOf(parts), None) => {
            parts.iter().map(name_of).collect::<Vec<_>>().join("-")
        }
        (_, token) => token.unwrap_or_default().to_lowercase(),
    }
}

fn group_name(group: Group) -> &'static str {
    match group {
        Group::Generic => "generic",
        Group::String => "string",
        Group::List => "list",
        Group::Set => "set",
        Group::SortedSet => "sorted-set",
        Group::Hash => "hash",
        Group::PubSub => "pubsub",
        Group::Transactions => "transactions",
        Group::Connection => "connection",
        Group::Server => "server",
        Group::Scripting => "scripting",
        Group::HyperLogLog => "hyperloglog",
        Group::Cluster => "cluster",
        Group::Geo => "geo",
        Group::Stream => "stream",
        Group::Bitmap => "bitmap",
    }
}
