//! The settings of Redis that ringer does not act on. Each is checked and can be read back, so that
//! existing files and clients work, but a value that promises a missing feature is refused.

mod rows;

use std::collections::BTreeMap;
use std::fmt;

use super::kinds::{self, Integer, Invalid, Result, Size, YesNo, normalise};
use super::table::{Change, Effect, Place, Setting};

/// Something that Redis does and ringer does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Persistence,
    Eviction,
    Replication,
    Acl,
    Tls,
    Cluster,
    Modules,
    Arrays,
    Other(&'static str),
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Persistence => "persistence",
            Self::Eviction => "memory limits",
            Self::Replication => "replication",
            Self::Acl => "passwords and ACLs",
            Self::Tls => "TLS",
            Self::Cluster => "cluster mode",
            Self::Modules => "modules",
            Self::Arrays => "the array type",
            Self::Other(name) => name,
        })
    }
}

/// The values given to inert settings, by name.
#[derive(Clone, Debug, Default)]
pub struct InertValues(BTreeMap<&'static str, String>);

enum Syntax {
    Flag,
    Number(i64, i64),
    Bytes(i64),
    OneOf(&'static [&'static str]),
    Text,
    Words,
}

pub(super) struct Inert {
    name: &'static str,
    alias: Option<&'static str>,
    syntax: Syntax,
    default: &'static str,
    change: Change,
}

impl Inert {
    const fn new(name: &'static str, syntax: Syntax, default: &'static str) -> Self {
        Self { name, alias: None, syntax, default, change: Change::Anytime }
    }

    const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    const fn at_start_up(self) -> Self {
        Self { change: Change::AtStartUp, ..self }
    }

    const fn protected(self) -> Self {
        Self { change: Change::Protected, ..self }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.syntax, Syntax::Words)
    }

    pub fn get<'a>(&self, values: &'a InertValues) -> &'a str {
        values.0.get(self.name).map_or(self.default, String::as_str)
    }

    pub fn set(&self, values: &mut InertValues, text: &str, effect: Effect) -> Result {
        let value = match self.syntax {
            Syntax::Flag => normalise(&YesNo, text)?,
            Syntax::Number(min, max) => normalise::<i64>(&Integer(min, max), text)?,
            Syntax::Bytes(min) => normalise(&Size(min), text)?,
            Syntax::OneOf(names) => names[kinds::position(names.iter().copied(), text)?].into(),
            Syntax::Text | Syntax::Words => text.into(),
        };
        if let Effect::Enables(feature) = effect
            && value != self.default
        {
            return Err(Invalid::Unsupported { feature, only: self.default });
        }
        values.0.insert(self.name, value);
        Ok(())
    }
}

pub(super) fn rows() -> impl Iterator<Item = Setting> {
    rows::GROUPS.iter().flat_map(|&(effect, rows)| {
        rows.iter().map(move |row| Setting {
            name: row.name.into(),
            alias: row.alias,
            change: row.change,
            place: Place::Inert(row, effect),
        })
    })
}
