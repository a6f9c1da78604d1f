//! The table: every setting by name, read and written as text.

use std::iter;
use std::sync::LazyLock;

use super::inert::{self, Feature, Inert};
use super::kinds::Result;
use super::{Settings, settings};

static TABLE: LazyLock<Vec<Setting>> =
    LazyLock::new(|| settings::rows().into_iter().chain(inert::rows()).collect());

/// When a setting may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Anytime,
    /// At run time only where `enable-protected-configs` allows.
    Protected,
    AtStartUp,
    /// As `AtStartUp`, but CONFIG SET takes the value that it has, since tools that write back all
    /// that they have read do not know to leave it out.
    OnRestart,
}

/// What a setting does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// What its summary says.
    Acts(&'static str),
    /// Nothing: it tunes an internal of Redis that ringer does not have.
    Internal,
    /// Nothing: it tunes a feature that is off.
    Tunes(Feature),
    /// It would turn on a feature that ringer lacks, so it takes only the value that means "off".
    Enables(Feature),
}

pub struct Setting {
    pub name: String,
    pub alias: Option<&'static str>,
    pub change: Change,
    pub(super) place: Place,
}

/// Where a setting's value is kept.
pub(super) enum Place {
    Field(Field),
    Inert(&'static Inert, Effect),
}

/// Access to one typed field of [`Settings`].
pub(super) struct Field {
    pub summary: &'static str,
    pub is_list: bool,
    pub get: fn(&Settings) -> String,
    pub set: fn(&mut Settings, &str) -> Result,
}

impl Setting {
    pub(super) fn field(
        name: String,
        alias: Option<&'static str>,
        change: Change,
        field: Field,
    ) -> Self {
        Self { name, alias, change, place: Place::Field(field) }
    }

    pub fn all() -> &'static [Self] {
        &TABLE
    }

    /// Finds a setting by its name or alias, in any case, and returns the one of the two it was.
    pub fn find(name: &[u8]) -> Option<(&'static str, &'static Self)> {
        Self::by_name().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name))
    }

    /// Every name and alias, with its setting.
    pub fn by_name() -> impl Iterator<Item = (&'static str, &'static Self)> {
        Self::all().iter().flat_map(|setting| {
            iter::once(setting.name.as_str()).chain(setting.alias).map(move |name| (name, setting))
        })
    }

    pub fn effect(&self) -> Effect {
        match &self.place {
            Place::Field(field) => Effect::Acts(field.summary),
            Place::Inert(_, effect) => *effect,
        }
    }

    /// Whether a line of redis.conf may give it several words.
    pub(super) fn is_list(&self) -> bool {
        match &self.place {
            Place::Field(field) => field.is_list,
            Place::Inert(row, _) => row.is_list(),
        }
    }

    pub fn get(&self, settings: &Settings) -> String {
        match &self.place {
            Place::Field(field) => (field.get)(settings),
            Place::Inert(row, _) => row.get(&settings.inert).into(),
        }
    }

    /// After an error `settings` may be partly changed, so work on a copy.
    pub fn set(&self, settings: &mut Settings, text: &str) -> Result {
        match &self.place {
            Place::Field(field) => (field.set)(settings, text),
            Place::Inert(row, effect) => row.set(&mut settings.inert, text, *effect),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn read_back(name: &str, text: &str) -> std::result::Result<String, String> {
        let (setting, mut settings) =
            (Setting::find(name.as_bytes()).unwrap().1, Settings::default());
        setting.set(&mut settings, text).map_err(|error| error.to_string())?;
        Ok(setting.get(&settings))
    }

    #[test]
    fn names_are_unique() {
        let mut seen = HashSet::new();
        for (name, _) in Setting::by_name() {
            assert!(seen.insert(name), "{name}");
        }
    }

    #[test]
    fn every_default_reads_back() {
        // `dir` becomes absolute when it is set.
        for setting in Setting::all().iter().filter(|setting| setting.name != "dir") {
            let default = setting.get(&Settings::default());
            assert_eq!(read_back(&setting.name, &default), Ok(default), "{}", setting.name);
        }
    }

    #[test]
    fn values_are_shown_in_their_plain_form() {
        for (name, text, shown) in [
            ("proto-max-bulk-len", "2MB", "2097152"),
            ("proto-max-bulk-len", "2m", "2000000"),
            ("hz", "1000", "500"),
            ("unixsocketperm", "0770", "770"),
            ("shards", "AUTO", "auto"),
            ("LUA-time-limit", "7", "7"),
            ("maxmemory", "0gb", "0"),
            ("appendonly", "NO", "no"),
            ("appendfsync", "Always", "always"),
            ("notify-keyspace-events", "EKg$lshzxetdam", "AKEm"),
            ("latency-tracking-info-percentiles", "1.2345678  100.0", "1.234568 100"),
        ] {
            assert_eq!(read_back(name, text).as_deref(), Ok(shown), "{name} {text}");
        }
    }

    #[test]
    fn a_refusal_gives_the_cause() {
        for (name, text, cause) in [
            ("shards", "0", "between 1 and 256"),
            ("proto-max-bulk-len", "99999999999999999999gb", "between 1048576 and"),
            ("hll-sparse-max-bytes", "1.5k", "a memory value"),
            ("dir", "/dev/null", "Not a directory"),
            ("save", "900 1", "does not support persistence"),
            ("requirepass", "secret", "does not support passwords and ACLs"),
            ("maxmemory", "1gb", "the only value it takes is '0'"),
            ("appendonly", "perhaps", "'yes' or 'no'"),
        ] {
            let error = read_back(name, text).unwrap_err();
            assert!(error.contains(cause), "{name} {text}: {error}");
        }
    }
}
