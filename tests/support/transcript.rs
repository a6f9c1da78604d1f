//! Replays and records the conversations in `tests/transcripts`, whose README has the format.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail};
use fancy_regex::Regex;

use super::{Client, Server, Stream, encode, split_words};

const RESET: [&str; 4] =
    ["FLUSHALL", "SCRIPT FLUSH", "FUNCTION FLUSH", r#"CONFIG SET notify-keyspace-events """#];
const NOTHING: &str = "(nothing)";
const CLOSED: &str = "(closed)";
const QUIET: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long to look for a reply that a case left unread.
const LAST_LOOK: Duration = Duration::from_millis(1);
/// Files spend most of their time waiting, but too many at once would upset those that sleep.
const FILES_AT_ONCE: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Check,
    /// Rewrites the expected replies.
    Record,
}

/// Runs every file, or those whose name holds `$TRANSCRIPT`, each on a server of its own.
pub fn run_all(mode: Mode, start_server: impl Fn() -> Server + Sync) {
    let (files, failures) = (Mutex::new(chosen_files()), Mutex::new(Vec::new()));
    let next_file = || files.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..FILES_AT_ONCE {
            scope.spawn(|| {
                while let Some(path) = next_file() {
                    let server = start_server();
                    let report = run_file(&path, server.address(), mode);
                    report.iter().for_each(|failure| println!("{failure}"));
                    failures.lock().unwrap().extend(report);
                }
            });
        }
    });
    assert_eq!(failures.into_inner().unwrap().len(), 0, "cases failed");
}

fn chosen_files() -> Vec<PathBuf> {
    let filter = env::var("TRANSCRIPT").unwrap_or_default();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_chosen = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.ends_with(".txt") && name.contains(&filter)
    };
    let files: Vec<_> = paths.filter(is_chosen).collect();
    assert!(!files.is_empty(), "no transcript is named like {filter:?}");
    files
}

/// Returns a report for each case that fails.
fn run_file(path: &Path, address: SocketAddr, mode: Mode) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let mut lines: Vec<_> = (1..).zip(text.split('\n').map(String::from)).collect();
    let mut failures = Vec::new();
    for case in lines.chunk_by_mut(|_, (_, next)| !next.starts_with("## ")) {
        let (first, title) = case[0].clone();
        let faults = if title.starts_with("## ") {
            Case::new(address, mode).run(case)
        } else {
            let steps = case.iter().filter(|(_, line)| is_step(line));
            steps
                .map(|(number, _)| format!("line {number}: a step before the first title"))
                .collect()
        };
        if !faults.is_empty() {
            let faults = faults.join("\n  ");
            failures.push(format!("FAIL {}:{first} {title}\n  {faults}", path.display()));
        }
    }
    if mode == Mode::Record {
        let lines: Vec<_> = lines.into_iter().map(|(_, line)| line).collect();
        fs::write(path, lines.join("\n")).unwrap();
    }
    failures
}

fn is_step(line: &str) -> bool {
    !line.trim().is_empty() && !line.starts_with('#')
}

struct Case {
    address: SocketAddr,
    mode: Mode,
    clients: BTreeMap<u32, Client>,
    last_sent: BTreeMap<u32, String>,
    faults: Vec<String>,
}

impl Case {
    fn new(address: SocketAddr, mode: Mode) -> Self {
        Self { address, mode, clients: [].into(), last_sent: [].into(), faults: Vec::new() }
    }

    fn run(mut self, lines: &mut [(usize, String)]) -> Vec<String> {
        if let Err(error) = self.run_steps(lines) {
            self.faults.push(format!("{error:#}"));
        }
        self.faults
    }

    fn run_steps(&mut self, lines: &mut [(usize, String)]) -> Result<()> {
        reset(self.address).context("while resetting the server")?;
        for (number, line) in lines.iter_mut().filter(|(_, line)| is_step(line)) {
            self.step(*number, line).with_context(|| format!("line {number}: {line:.200}"))?;
        }
        for (id, client) in &mut self.clients {
            if client.poll(LAST_LOOK)? == Stream::Readable {
                bail!("unread reply on connection {id}: {}", client.try_read()?);
            }
        }
        Ok(())
    }

    fn step(&mut self, number: usize, line: &mut String) -> Result<()> {
        let (head, text) = line.trim_end().split_once(' ').unwrap_or((line.trim_end(), ""));
        let operator = head.trim_start_matches(|c: char| c.is_ascii_digit());
        let id = head[..head.len() - operator.len()].parse().unwrap_or(1);
        // Only neighbouring sends on one connection stay queued, to go out as one pipeline.
        for (&other, client) in &mut self.clients {
            if other != id || !operator.starts_with('>') {
                client.try_flush()?;
            }
        }
        match operator {
            "sleep" => thread::sleep(Duration::from_millis(text.parse()?)),
            "close" => drop(self.clients.remove(&id)),
            ">" | ">raw" => {
                let words = split_words(text).context("unbalanced quotes")?;
                let bytes = if operator == ">" { encode(&words) } else { words.concat() };
                self.client(id)?.queue_raw(&bytes);
                self.last_sent.insert(id, text.to_owned());
            }
            "<" | "<~" | "<?" => {
                let got = receive(self.client(id)?, text == NOTHING)?;
                if matches(operator, text, &got)? {
                    return Ok(());
                }
                let is_by_hand = operator == "<?" || text == NOTHING || got == CLOSED;
                if self.mode == Mode::Record && !is_by_hand {
                    *line = format!("{head} {got}");
                } else {
                    let sent = self.last_sent.get(&id).map_or("", String::as_str);
                    self.faults.push(format!(
                        "line {number}, after: {sent:.200}\n    expected {text}\n    got      {got}"
                    ));
                }
            }
            _ => bail!("not a transcript line"),
        }
        Ok(())
    }

    fn client(&mut self, id: u32) -> Result<&mut Client> {
        Ok(match self.clients.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Client::connect(self.address)?),
        })
    }
}

fn reset(address: SocketAddr) -> Result<()> {
    let mut client = Client::connect(address)?;
    RESET.iter().try_for_each(|command| receive(client.queue(command), false).map(drop))
}

fn receive(client: &mut Client, expects_nothing: bool) -> Result<String> {
    Ok(match client.poll(if expects_nothing { QUIET } else { TIMEOUT })? {
        Stream::Readable => client.try_read()?.to_string(),
        Stream::Closed => CLOSED.to_owned(),
        Stream::Silent if expects_nothing => NOTHING.to_owned(),
        Stream::Silent => bail!("timed out"),
    })
}

fn matches(operator: &str, expected: &str, got: &str) -> Result<bool> {
    Ok(match operator {
        "<?" => Regex::new(&format!("^(?:{expected})$"))?.is_match(got)?,
        "<~" => expected == got || unordered(expected) == unordered(got),
        _ => expected == got,
    })
}

/// The tokens of a printed reply, with each innermost aggregate sorted.
fn unordered(reply: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?:"(?:\\.|[^"\\])*"|[^\s\[\]{}"])+|[\[\]{}]"#).unwrap());
    let (mut tokens, mut innermost) = (Vec::new(), None);
    for token in TOKEN.find_iter(reply).map(|token| token.unwrap().as_str()) {
        match token {
            "[" | "{" => innermost = Some(tokens.len() + 1),
            "]" | "}" if let Some(start) = innermost.take() => tokens[start..].sort_unstable(),
            _ => {}
        }
        tokens.push(token);
    }
    tokens
}
