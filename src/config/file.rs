//! Reading redis.conf: one directive to a line, its words quoted as in redis-cli.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Feature, Invalid, Setting, Settings};
use crate::resp::words;

/// Directives that Redis still accepts in a file, and ignores.
const RETIRED: [&str; 3] =
    ["list-max-ziplist-entries", "list-max-ziplist-value", "lua-replicate-commands"];

/// Directives that are not settings, and need something that ringer lacks.
const UNSUPPORTED: [(&str, Feature); 4] = [
    ("loadmodule", Feature::Modules),
    ("user", Feature::Acl),
    ("rename-command", Feature::Other("renaming commands")),
    ("sentinel", Feature::Other("Sentinel mode")),
];

/// What is wrong with the configuration, and where. It never repeats a value: one may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct LoadError {
    place: String,
    cause: String,
}

impl LoadError {
    pub(super) fn new(place: impl Display, cause: impl Display) -> Self {
        Self { place: place.to_string(), cause: cause.to_string() }
    }
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("unknown setting")]
    Unknown,
    #[error("ringer does not support {0}")]
    Unsupported(Feature),
    #[error("a value is missing")]
    NoValue,
    #[error("takes one value, but has {0}")]
    ManyValues(usize),
    #[error("a comment needs a line of its own")]
    TrailingComment,
    #[error("the value is not UTF-8")]
    NotUtf8,
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0} includes itself")]
    Cycle(PathBuf),
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error(transparent)]
    Pattern(#[from] glob::PatternError),
    #[error(transparent)]
    Included(#[from] LoadError),
}

/// Applies directives in order, so that the last to name a setting wins.
#[derive(Default)]
pub(super) struct Loader {
    pub settings: Settings,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    /// Requests for missing features, by setting. A later line may still take one back, as in
    /// `ringer redis.conf --save ""`.
    refused: Vec<(&'static str, LoadError)>,
}

impl Loader {
    pub fn finish(self) -> Result<Settings, LoadError> {
        self.refused.into_iter().next().map_or(Ok(self.settings), |(_, error)| Err(error))
    }

    pub fn read_file(&mut self, path: &Path) -> Result<(), LoadError> {
        self.include_file(path).map_err(|fault| locate(fault, "configuration file"))
    }

    pub fn read_bytes(&mut self, source: impl Display, bytes: &[u8]) -> Result<(), LoadError> {
        let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            if !line.trim_start().starts_with('#') {
                let place = format!("{source}:{number}");
                self.apply(&place, &Self::split(&place, line.trim())?)?;
            }
        }
        Ok(())
    }

    pub fn split(place: &str, line: &str) -> Result<Vec<String>, LoadError> {
        let words = words::split(line.as_bytes())
            .ok_or_else(|| LoadError::new(place, "a quote is left open or runs into other text"))?;
        Ok(words.iter().map(|word| String::from_utf8_lossy(word).into()).collect())
    }

    /// Applies one directive: its name, then its values.
    pub fn apply(&mut self, place: &str, words: &[String]) -> Result<(), LoadError> {
        let Some((name, values)) = words.split_first() else { return Ok(()) };
        let place = format!("{place}: {name}");
        self.directive(&place, &name.to_ascii_lowercase(), values)
            .map_err(|fault| locate(fault, place))
    }

    fn directive(&mut self, place: &str, name: &str, values: &[String]) -> Result<(), Fault> {
        if let Some((_, setting)) = Setting::find(name.as_bytes()) {
            self.refused.retain(|(name, _)| *name != setting.name);
            match setting.set(&mut self.settings, &join(values, setting.is_list())?) {
                Err(cause @ Invalid::Unsupported { .. }) => {
                    self.refused.push((&setting.name, LoadError::new(place, cause)));
                    Ok(())
                }
                outcome => Ok(outcome?),
            }
        } else if name == "include" {
            self.include(&join(values, false)?)
        } else if RETIRED.contains(&name) {
            join(values, false).map(drop)
        } else {
            let unsupported = UNSUPPORTED.iter().find(|row| row.0 == name);
            Err(unsupported.map_or(Fault::Unknown, |row| Fault::Unsupported(row.1)))
        }
    }

    /// A relative path starts from `dir`. A pattern may match any number of files, read by name.
    fn include(&mut self, pattern: &str) -> Result<(), Fault> {
        if !pattern.contains(['*', '?', '[']) {
            return self.include_file(&self.settings.dir.join(pattern));
        }
        let dir = glob::Pattern::escape(&self.settings.dir.to_string_lossy());
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        for found in glob::glob_with(&Path::new(&dir).join(pattern).to_string_lossy(), options)? {
            let path =
                found.map_err(|error| Fault::Unreadable(error.path().into(), error.into()))?;
            self.include_file(&path)?;
        }
        Ok(())
    }

    fn include_file(&mut self, path: &Path) -> Result<(), Fault> {
        let bytes = fs::read(path).map_err(|error| Fault::Unreadable(path.into(), error))?;
        // A pipe, as in `ringer <(...)`, has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&identity) {
            return Err(Fault::Cycle(identity));
        }
        self.open.push(identity);
        self.read_bytes(path.display(), &bytes)?;
        self.open.pop();
        Ok(())
    }
}

/// A fault inside an included file already knows its place.
fn locate(fault: Fault, place: impl Display) -> LoadError {
    match fault {
        Fault::Included(error) => error,
        fault => LoadError::new(place, fault),
    }
}

fn join(values: &[String], is_list: bool) -> Result<String, Fault> {
    match values {
        [] => Err(Fault::NoValue),
        [_, rest @ ..] if rest.iter().any(|word| word.starts_with('#')) => {
            Err(Fault::TrailingComment)
        }
        [_, _, ..] if !is_list => Err(Fault::ManyValues(values.len())),
        _ if values.iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER)) => {
            Err(Fault::NotUtf8)
        }
        _ => Ok(values.join(" ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(bytes: impl AsRef<[u8]>) -> Result<Settings, String> {
        let mut loader = Loader::default();
        let read = loader.read_bytes("redis.conf", bytes.as_ref());
        read.and(loader.finish()).map_err(|error| error.to_string())
    }

    #[test]
    fn reads_files_as_people_save_them() {
        let plain = "port 7000\n\n# It's a comment.\nbind 127.0.0.1 -::1\nlogfile \"a b.log\"\n";
        let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let files: [Vec<u8>; _] = [
            plain.into(),
            plain.replace('\n', "\r\n").into(),
            plain.replace('\n', "\r").into(),
            format!("\u{feff}{}", plain.trim_end()).into(),
            utf16,
            b"# caf\xe9\n  PORT\t'7000' \nBind \"127.0.0.1 -::1\"\nlogfile 'a b.log'".into(),
        ];
        for file in files {
            let settings = load(file).unwrap();
            assert_eq!(settings.port, 7000);
            assert_eq!(settings.bind, ["127.0.0.1", "-::1"]);
            assert_eq!(settings.logfile, Some("a b.log".into()));
        }
    }

    #[test]
    fn a_fault_names_the_file_the_line_and_the_cause() {
        for (line, message) in [
            (&b"prot 1"[..], "prot: unknown setting"),
            (b"port", "port: a value is missing"),
            (b"port 1 2", "port: takes one value, but has 2"),
            (b"bind ::1 # local", "bind: a comment needs a line of its own"),
            (b"port 70000", "port: argument must be between 0 and 65535 inclusive"),
            (b"logfile caf\xe9", "logfile: the value is not UTF-8"),
            (b"logfile \"a", "a quote is left open or runs into other text"),
            (b"loadmodule a.so", "loadmodule: ringer does not support modules"),
        ] {
            let error = load([b"hz 5\r\n\r\n", line].concat()).unwrap_err();
            assert_eq!(error, format!("redis.conf:3: {message}"));
        }
    }

    #[test]
    fn a_later_line_takes_back_a_request_for_a_missing_feature() {
        assert!(load("save 900 1\nsave 60 5\nsave ''").is_ok());
        let error = load("save 900 1\nappendonly yes\nsave ''").unwrap_err();
        assert!(error.starts_with("redis.conf:2: appendonly: ringer does not support"), "{error}");
    }

    #[test]
    fn includes_are_read_in_place_and_in_order() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(dir.path().join(name), text).unwrap();
        let load_in_dir = |text| load(format!("dir '{}'\n{text}", dir.path().display()));
        write("1.conf", "port 1\nhz 1\ntimeout 1");
        write("2.conf", "hz 2");
        write("loop", "\ninclude loop");

        let settings = load_in_dir("port 9\ninclude *.conf\ninclude *.none\ntimeout 3").unwrap();
        assert_eq!((settings.port, settings.hz, settings.timeout), (1, 2, 3));
        let cycle = load_in_dir("include loop").unwrap_err();
        assert!(
            cycle.contains("loop:2: include:") && cycle.ends_with("includes itself"),
            "{cycle}"
        );
        let missing = load_in_dir("include none").unwrap_err();
        assert!(missing.starts_with("redis.conf:2: include: cannot read"), "{missing}");
    }
}
