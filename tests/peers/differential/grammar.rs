//! The syntax of the data commands, as the oracle's own `COMMAND DOCS` gives it.

use std::collections::HashSet;

use crate::support::{Client, Reply};

const DATA_GROUPS: [&str; 10] = [
    "string",
    "bitmap",
    "list",
    "hash",
    "set",
    "sorted-set",
    "hyperloglog",
    "stream",
    "geo",
    "generic",
];
/// Data commands that Redis files under other groups.
const ALSO: [&str; 5] = ["select", "swapdb", "dbsize", "flushdb", "flushall"];
/// These open connections, wait for replicas, or take seconds and no arguments.
const NEVER: [&str; 4] = ["migrate", "wait", "waitaof", "pfselftest"];

pub struct Syntax {
    /// In lower case, with a subcommand as in `object|encoding`.
    pub name: String,
    pub group: String,
    pub arguments: Vec<Argument>,
    pub may_block: bool,
    /// Redis marks the order of the reply as unspecified.
    pub is_unordered: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Key,
    Text,
    Integer,
    Double,
    UnixTime,
    Pattern,
    /// Nothing but the token.
    Flag,
    OneOf,
    Block,
}

pub struct Argument {
    pub name: String,
    pub kind: Kind,
    pub token: Option<String>,
    pub is_optional: bool,
    pub repeats: bool,
    pub token_repeats: bool,
    pub children: Vec<Argument>,
}

/// Every data command that both servers have. The oracle's connection must speak RESP3.
pub fn load(oracle: &mut Client, ringer: &mut Client) -> Vec<Syntax> {
    let list = ringer.call("COMMAND LIST");
    let known: HashSet<_> = list.items().iter().map(Reply::text).collect();
    let docs = oracle.call("COMMAND DOCS");
    let mut commands = Vec::new();
    for (name, doc) in pairs(&docs) {
        let group = field(doc, "group").unwrap_or_default();
        let is_data = DATA_GROUPS.contains(&group.as_str()) || ALSO.contains(&name);
        if is_data && known.contains(name) && !NEVER.contains(&name) {
            let forms = doc.get("subcommands").map_or(vec![(name, doc)], pairs);
            let forms = forms.into_iter().filter(|(name, _)| !name.ends_with("|help"));
            commands.extend(forms.map(|(name, doc)| Syntax::new(name, doc, oracle)));
        }
    }
    // Redis lists them in the order of a randomly seeded table.
    commands.sort_by(|a, b| a.name.cmp(&b.name));
    commands
}

impl Syntax {
    fn new(name: &str, doc: &Reply, oracle: &mut Client) -> Self {
        let info = oracle.call(&format!("COMMAND INFO {name}"));
        let info = info.items()[0].items();
        Self {
            name: name.to_owned(),
            group: field(doc, "group").unwrap(),
            arguments: arguments(doc),
            may_block: contains(&info[2], "blocking"),
            is_unordered: contains(&info[7], "nondeterministic_output_order"),
        }
    }

    /// Every argument, at any depth.
    pub fn all_arguments(&self) -> Vec<&Argument> {
        let mut all: Vec<_> = self.arguments.iter().collect();
        let mut next = 0;
        while let Some(&argument) = all.get(next) {
            all.extend(&argument.children);
            next += 1;
        }
        all
    }
}

fn arguments(doc: &Reply) -> Vec<Argument> {
    doc.get("arguments").map_or(&[][..], Reply::items).iter().map(argument).collect()
}

fn argument(doc: &Reply) -> Argument {
    let has = |flag| doc.get("flags").is_some_and(|flags| contains(flags, flag));
    let kind = match field(doc, "type").unwrap().as_str() {
        "key" => Kind::Key,
        "string" => Kind::Text,
        "integer" => Kind::Integer,
        "double" => Kind::Double,
        "unix-time" => Kind::UnixTime,
        "pattern" => Kind::Pattern,
        "pure-token" => Kind::Flag,
        "oneof" => Kind::OneOf,
        "block" => Kind::Block,
        other => panic!("COMMAND DOCS has an argument of type {other}"),
    };
    Argument {
        name: field(doc, "name").unwrap(),
        kind,
        token: field(doc, "token"),
        is_optional: has("optional"),
        repeats: has("multiple"),
        token_repeats: has("multiple_token"),
        children: arguments(doc),
    }
}

fn pairs(map: &Reply) -> Vec<(&str, &Reply)> {
    let Reply::Map(pairs) = map else { panic!("expected a map, got {map}") };
    pairs.iter().map(|(name, value)| (name.text(), value)).collect()
}

fn field(map: &Reply, name: &str) -> Option<String> {
    map.get(name).map(|value| value.text().to_owned())
}

fn contains(list: &Reply, word: &str) -> bool {
    list.items().iter().any(|item| item.text() == word)
}
