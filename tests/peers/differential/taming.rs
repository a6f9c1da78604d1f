//! Keeps chance and the clock out of what a command does, however its arguments were spoiled, and
//! says which parts of its reply they may still touch.

use super::comparison::Rule;
use super::episode::Command;
use super::grammar::{Argument, Syntax};
use super::vocabulary::FIRST_ID;

/// Arguments that count from now.
const DURATIONS: [&str; 5] = ["seconds", "milliseconds", "ms", "ttl", "min-idle-time"];
/// Timeouts that are refused, and so cannot block for long.
const BAD_TIMEOUTS: [&str; 6] = ["", "abc", "-1", "nan", "inf", "1e400"];

#[derive(Default)]
pub struct Tamer {
    durations_given: u64,
}

impl Tamer {
    /// Returns the command, with any that must go directly before or after it.
    pub fn tame(&mut self, syntax: &Syntax, mut words: Vec<String>) -> Vec<Command> {
        for argument in syntax.all_arguments() {
            let is_timeout =
                argument.name == "timeout" || argument.token.as_deref() == Some("BLOCK");
            for index in positions(syntax, argument, &words) {
                if is_timeout && syntax.may_block {
                    shorten_timeout(&mut words[index], argument);
                } else if DURATIONS.contains(&argument.name.as_str()) {
                    self.lengthen_duration(&mut words[index], argument);
                }
            }
        }
        match syntax.name.as_str() {
            // A negative count asks for that many replies, whatever the size of the value.
            "srandmember" | "hrandfield" | "zrandmember" => clamp(&mut words, -1000, i64::MAX),
            // Redis cuts this index to 32 bits in a small list, and so sets the wrong element.
            "lset" => clamp(&mut words, i32::MIN.into(), i32::MAX.into()),
            // Redis answers twice when SET has both GET and a digest of the wrong length.
            "set" if has(&words, "GET") => pad_digests(&mut words),
            _ => {}
        }
        let command = Command { rule: rule(syntax, &words), name: syntax.name.clone(), words };
        let (before, after) = (preparation(syntax, &command), aftermath(&command));
        before.into_iter().chain([command]).chain(after).collect()
    }

    /// Makes a duration outlast the test, and differ from every other by more than the test takes.
    fn lengthen_duration(&mut self, word: &mut String, argument: &Argument) {
        // With no minimum, CLAIM orders entries by the millisecond in which they were delivered.
        let shortest = i64::from(argument.token.as_deref() != Some("CLAIM"));
        if word.parse().is_ok_and(|duration| (shortest..i64::MAX).contains(&duration)) {
            self.durations_given += 1;
            let seconds = (self.durations_given * 389 % 1009 + 1) * 1000;
            *word = (seconds * if argument.name == "seconds" { 1 } else { 1000 }).to_string();
        }
    }
}

/// Where the server could take a word for `argument`.
fn positions(syntax: &Syntax, argument: &Argument, words: &[String]) -> Vec<usize> {
    let is_at = |index: &usize| match &argument.token {
        Some(token) => words[index - 1].eq_ignore_ascii_case(token),
        None => match syntax.arguments.iter().position(|it| std::ptr::eq(it, argument)) {
            Some(place) if syntax.arguments[..place].iter().any(|it| it.repeats) => {
                *index == words.len() - 1
            }
            place => place == Some(index - 1),
        },
    };
    (1..words.len()).filter(is_at).collect()
}

fn shorten_timeout(word: &mut String, argument: &Argument) {
    if !BAD_TIMEOUTS.contains(&word.as_str()) {
        *word = if argument.name == "timeout" { "0.001" } else { "1" }.to_owned();
    }
}

/// Bounds the number that follows the key.
fn clamp(words: &mut [String], lowest: i64, highest: i64) {
    if let Some(word) = words.get_mut(2)
        && let Ok(number) = word.parse::<i64>()
        && !(lowest..=highest).contains(&number)
    {
        *word = number.clamp(lowest, highest).to_string();
    }
}

fn pad_digests(words: &mut [String]) {
    for index in 1..words.len() {
        if ["IFDEQ", "IFDNE"].iter().any(|token| words[index - 1].eq_ignore_ascii_case(token)) {
            words[index] = format!("{:0>16.16}", words[index].escape_default().to_string());
        }
    }
}

fn has(words: &[String], token: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(token))
}

fn rule(syntax: &Syntax, words: &[String]) -> Rule {
    let has = |token| has(words, token);
    let is_zero = |index| words.get(index).is_some_and(|word| word == "0");
    match syntax.name.as_str() {
        "spop" | "srandmember" | "hrandfield" | "zrandmember" | "randomkey" | "dump" => Rule::Shape,
        "object|encoding" => Rule::Encoding,
        "object|freq" | "object|idletime" | "object|refcount" => Rule::Shape,
        // Elements with equal weights, or with none, come in no specified order.
        "sort" | "sort_ro" if has("BY") && (has("ALPHA") || !is_sorted_by_weights(words)) => {
            Rule::Length
        }
        "scan" => Rule::Scan { from_start: is_zero(1) },
        "hscan" | "sscan" | "zscan" => Rule::Scan { from_start: is_zero(2) },
        "ttl" | "pttl" | "httl" | "hpttl" => Rule::TimeLeft,
        name if name.ends_with("expiretime") => Rule::Deadline,
        "xpending" | "xreadgroup" | "xinfo|stream" | "xinfo|consumers" => Rule::StreamClocks,
        "hgetall" => Rule::Unordered { width: 2, unless: Some("listpack") },
        "hkeys" | "hvals" => Rule::Unordered { width: 1, unless: Some("listpack") },
        // Any other packed set may have been filled from a table, in that table's order.
        "smembers" => Rule::Unordered { width: 1, unless: Some("intset") },
        _ if syntax.is_unordered => Rule::Unordered { width: 1, unless: None },
        _ if matches!(syntax.group.as_str(), "sorted-set" | "geo") => Rule::Scores,
        _ => Rule::Exact,
    }
}

fn is_sorted_by_weights(words: &[String]) -> bool {
    words.windows(2).all(|pair| !pair[0].eq_ignore_ascii_case("BY") || pair[1].contains('*'))
}

fn preparation(syntax: &Syntax, command: &Command) -> Option<Command> {
    let words = &command.words;
    let key = words.get(if syntax.name == "zrangestore" { 2 } else { 1 })?;
    if syntax.name.contains("lex") && syntax.group == "sorted-set" || has(words, "BYLEX") {
        // A range of members is defined only where all the scores are equal.
        Some(Command::exact(["ZUNIONSTORE", key, "1", key, "WEIGHTS", "0"]))
    } else if syntax.name == "xadd" && words.iter().any(|word| word == "*") {
        Some(Command::exact(["XADD", key, &format!("{FIRST_ID}-0"), "ahead", "1"]))
    } else if matches!(command.rule, Rule::Unordered { unless: Some(_), .. }) {
        Some(Command { rule: Rule::Encoding, ..Command::exact(["OBJECT", "ENCODING", key]) })
    } else {
        None
    }
}

/// Undoes what chance, or the way that Redis works inside, has had a hand in.
fn aftermath(command: &Command) -> Vec<Command> {
    let measure_and_delete =
        |size, key| [Command::exact([size, key]), Command::exact(["DEL", key])];
    let Some(key) = command.words.get(1).map(String::as_str) else { return Vec::new() };
    let mut after = Vec::new();
    match command.name.as_str() {
        "spop" => after.extend(measure_and_delete("SCARD", key)),
        // Redis leaves a whole sum as text, which OBJECT ENCODING shows. This makes it raw on both.
        "incrbyfloat" | "increx" => after.push(Command::exact(["APPEND", key, ""])),
        "sort" | "sort_ro" => {
            // Redis unpacks a sorted set in order to sort it. This packs it again.
            after.push(Command::exact(["ZRANGESTORE", key, key, "0", "-1"]));
            for pair in command.words.windows(2).filter(|_| command.rule == Rule::Length) {
                if pair[0].eq_ignore_ascii_case("STORE") {
                    after.extend(measure_and_delete("LLEN", &pair[1]));
                }
            }
        }
        _ => {}
    }
    after
}
