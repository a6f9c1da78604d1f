//! One seeded run of random commands, from an empty server to a reading of all its contents.

use super::comparison::Rule;
use super::compose;
use super::grammar::Syntax;
use super::taming::Tamer;
use super::vocabulary::{FAMILIES, KEY_SUFFIXES, Vocabulary};

const STEPS: usize = 150;

/// Each limit on an encoding, with Redis's default and with a value that a few commands can cross.
const LIMITS: [(&str, [&str; 2]); 10] = [
    ("hash-max-listpack-entries", ["512", "4"]),
    ("hash-max-listpack-value", ["64", "8"]),
    ("set-max-listpack-entries", ["128", "4"]),
    ("set-max-listpack-value", ["64", "8"]),
    ("set-max-intset-entries", ["512", "3"]),
    ("zset-max-listpack-entries", ["128", "4"]),
    ("zset-max-listpack-value", ["64", "8"]),
    ("list-max-listpack-size", ["-2", "4"]),
    ("hll-sparse-max-bytes", ["3000", "30"]),
    ("stream-node-max-entries", ["100", "3"]),
];
const LARGE_SIZES: [usize; 8] = [100, 127, 128, 129, 511, 512, 513, 1800];

/// Together these show all that a key holds. Those for other types fail, alike on both servers.
const READINGS: [&str; 11] = [
    "type KEY",
    "object|encoding KEY",
    "pexpiretime KEY",
    "get KEY",
    "lrange KEY 0 -1",
    "hgetall KEY",
    "hpexpiretime KEY FIELDS 8 a b c d e 0 1 2",
    "smembers KEY",
    "zrange KEY 0 -1 WITHSCORES",
    "xrange KEY - +",
    "xinfo|stream KEY FULL",
];

#[derive(Clone)]
pub struct Command {
    pub name: String,
    pub words: Vec<String>,
    pub rule: Rule,
}

impl Command {
    pub fn exact(words: impl IntoIterator<Item: Into<String>>) -> Self {
        let words: Vec<String> = words.into_iter().map(Into::into).collect();
        Self { name: words[0].to_lowercase(), words, rule: Rule::Exact }
    }
}

/// Commands that are kept or dropped together when a failing episode is cut down.
#[derive(Clone)]
pub struct Step {
    pub commands: Vec<Command>,
    /// Neighbours that have this set share one transaction.
    pub in_multi: bool,
}

#[derive(Clone)]
pub struct Episode {
    pub steps: Vec<Step>,
    /// How many commands go out before their replies are read.
    pub depth: usize,
}

impl Episode {
    /// `groups` are those of COMMAND DOCS. Most commands come from one of them.
    pub fn generate(grammar: &[Syntax], groups: &[&str], seed: u64) -> Self {
        let vocabulary = Vocabulary::new(seed);
        let mut author = Author { grammar, vocabulary, tamer: Tamer::default(), steps: Vec::new() };
        let depth = *author.vocabulary.pick(&[1, 7, 40, 1000]);
        let group = *author.vocabulary.pick(groups);
        author.begin();
        author.improvise(group);
        author.read_everything();
        Self { steps: author.steps, depth }
    }

    /// What brings a server back to the state in which every episode starts.
    pub fn reset() -> [String; 2] {
        let defaults = LIMITS.map(|(name, [default, _])| format!("{name} {default}"));
        ["FLUSHALL".to_owned(), format!("CONFIG SET {}", defaults.join(" "))]
    }

    pub fn commands(&self) -> Vec<Command> {
        let mut all = Vec::new();
        for run in self.steps.chunk_by(|a, b| a.in_multi == b.in_multi) {
            all.extend(run[0].in_multi.then(|| Command::exact(["MULTI"])));
            all.extend(run.iter().flat_map(|step| step.commands.iter().cloned()));
            all.extend(run[0].in_multi.then(|| Command::exact(["EXEC"])));
        }
        all
    }
}

struct Author<'a> {
    grammar: &'a [Syntax],
    vocabulary: Vocabulary,
    tamer: Tamer,
    steps: Vec<Step>,
}

impl Author<'_> {
    fn push_exact(&mut self, words: impl IntoIterator<Item: Into<String>>) {
        self.steps.push(Step { commands: vec![Command::exact(words)], in_multi: false });
    }

    /// Adds a command if ringer has it. `name` is written as in `Syntax`.
    fn push(&mut self, name: &str, arguments: impl IntoIterator<Item: Into<String>>) {
        let Some(syntax) = self.grammar.iter().find(|syntax| syntax.name == name) else { return };
        let words =
            name.split('|').map(str::to_uppercase).chain(arguments.into_iter().map(Into::into));
        let commands = self.tamer.tame(syntax, words.collect());
        self.steps.push(Step { commands, in_multi: false });
    }

    fn begin(&mut self) {
        if self.vocabulary.one_in(2) {
            let hello = Command { rule: Rule::Ignored, ..Command::exact(["HELLO", "3"]) };
            self.steps.push(Step { commands: vec![hello], in_multi: false });
        }
        if self.vocabulary.one_in(2) {
            LIMITS
                .iter()
                .for_each(|(name, [_, low])| self.push_exact(["CONFIG", "SET", name, low]));
        }
        FAMILIES.repeat(2).into_iter().for_each(|family| self.fill(family, false));
    }

    fn improvise(&mut self, group: &str) {
        let all: Vec<_> = self.grammar.iter().collect();
        let chosen: Vec<_> = self.grammar.iter().filter(|syntax| syntax.group == group).collect();
        let mut in_multi = false;
        for step in 0..STEPS {
            if step < 2 || self.vocabulary.one_in(12) {
                let any = *self.vocabulary.pick(&FAMILIES);
                let may_be_large = self.vocabulary.one_in(3);
                self.fill(if FAMILIES.contains(&group) { group } else { any }, may_be_large);
            }
            in_multi ^= self.vocabulary.one_in(if in_multi { 3 } else { 15 });
            let pool = if self.vocabulary.one_in(6) { &all } else { &chosen };
            let syntax = self.vocabulary.pick(pool);
            let words = compose::command(syntax, &mut self.vocabulary);
            self.steps.push(Step { commands: self.tamer.tame(syntax, words), in_multi });
        }
    }

    /// Adds many elements to one of a family's keys.
    fn fill(&mut self, family: &str, large: bool) {
        let words = &mut self.vocabulary;
        let key = words.key(family);
        let size = if large { *words.pick(&LARGE_SIZES) } else { words.rng.usize(1..8) };
        if family == "stream" {
            return self.fill_stream(&key, size.min(130));
        }
        let (name, style) = (filling_command(family), words.rng.u8(..3));
        let mut arguments = vec![key];
        for index in 0..if family == "string" { 1 } else { size } {
            let member = match (style, large) {
                (0, _) => (index * 7 % size).to_string(),
                (_, true) => format!("m{index}"),
                (_, false) => words.member(),
            };
            arguments.extend(match family {
                "string" => vec![words.value()],
                // One long value among hundreds would always decide the encoding.
                "hash" if large => vec![member, index.to_string()],
                "hash" => vec![member, words.value()],
                "sorted-set" => vec![words.score(), member],
                "geo" => vec![words.geo_word("longitude"), words.geo_word("latitude"), member],
                _ => vec![member],
            });
        }
        self.push(name, arguments);
    }

    fn fill_stream(&mut self, key: &str, size: usize) {
        for _ in 0..size {
            let (id, field) = (self.vocabulary.next_id(), self.vocabulary.pick(&["f", "f", "g"]));
            let value = self.vocabulary.value();
            self.push("xadd", [key, &id, field, &value]);
        }
        self.push("xgroup|create", [key, "g", "0"]);
        self.push("xreadgroup", ["GROUP", "g", "x", "COUNT", "3", "STREAMS", key, ">"]);
    }

    fn read_everything(&mut self) {
        for database in ["0", "1"] {
            self.push_exact(["SELECT", database]);
            self.push("keys", ["*"]);
            for key in
                FAMILIES.iter().flat_map(|family| KEY_SUFFIXES.map(|it| format!("{family}:{it}")))
            {
                for (name, arguments) in READINGS.iter().filter_map(|text| text.split_once(' ')) {
                    self.push(name, arguments.replace("KEY", &key).split(' '));
                }
            }
        }
    }
}

fn filling_command(family: &str) -> &'static str {
    match family {
        "string" => "set",
        "list" => "rpush",
        "hash" => "hset",
        "set" => "sadd",
        "sorted-set" => "zadd",
        "geo" => "geoadd",
        _ => "pfadd",
    }
}
