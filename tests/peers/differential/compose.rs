//! Makes one command from its syntax, and sometimes spoils it.

use super::grammar::{Argument, Kind, Syntax};
use super::vocabulary::{Range, Vocabulary};

pub fn command(syntax: &Syntax, vocabulary: &mut Vocabulary) -> Vec<String> {
    let range = match syntax.name.as_str() {
        name if name.contains("lex") => Range::Lex,
        name if name.contains("score") || name == "zcount" => Range::Score,
        "zrange" | "zrangestore" => *vocabulary.pick(&[Range::Rank, Range::Score, Range::Lex]),
        _ => Range::Rank,
    };
    let repeats = *vocabulary.pick(&[1, 1, 2, 2, 3, 5]);
    let mut composer = Composer { syntax, vocabulary, range, repeats, words: Vec::new() };
    syntax.arguments.iter().for_each(|argument| composer.maybe_add(argument));
    while composer.vocabulary.one_in(4) {
        composer.spoil();
    }
    let mut name: Vec<_> = syntax.name.split('|').map(str::to_uppercase).collect();
    name.iter_mut().for_each(|word| *word = composer.in_any_case(word));
    [name, composer.words].concat()
}

struct Composer<'a> {
    syntax: &'a Syntax,
    vocabulary: &'a mut Vocabulary,
    range: Range,
    /// One count for all that repeats, so that keys, weights and `numkeys` agree.
    repeats: usize,
    /// The arguments so far.
    words: Vec<String>,
}

impl Composer<'_> {
    fn maybe_add(&mut self, argument: &Argument) {
        if argument.name == "sortby" {
            // This option says how ZRANGE's bounds, which are already chosen, are to be read.
            match self.range {
                Range::Rank => {}
                Range::Score => self.words.push("BYSCORE".to_owned()),
                Range::Lex => self.words.push("BYLEX".to_owned()),
            }
        } else if !argument.is_optional || self.vocabulary.rng.u8(..5) < 2 {
            self.add(argument);
        }
    }

    fn add(&mut self, argument: &Argument) {
        for round in 0..if argument.repeats { self.repeats } else { 1 } {
            if let Some(token) =
                argument.token.as_ref().filter(|_| round == 0 || argument.token_repeats)
            {
                let token = self.in_any_case(token);
                self.words.push(token);
            }
            match (argument.kind, argument.name.as_str()) {
                (Kind::Flag, _) => {}
                (Kind::Block, _) => {
                    argument.children.iter().for_each(|child| self.maybe_add(child))
                }
                (Kind::OneOf, _) => {
                    let choice = self.vocabulary.pick(&argument.children);
                    self.add(choice);
                }
                (_, "numkeys" | "numfields" | "numids") => {
                    self.words.push(self.repeats.to_string())
                }
                _ => self.words.push(self.vocabulary.word(self.syntax, argument, self.range)),
            }
        }
    }

    fn spoil(&mut self) {
        let (length, all) = (self.words.len(), self.syntax.all_arguments());
        if length == 0 || all.is_empty() {
            return self.words.push(self.vocabulary.odd());
        }
        let [here, there] = [(); 2].map(|()| self.vocabulary.rng.usize(..length));
        match self.vocabulary.rng.u8(..12) {
            0 => drop(self.words.remove(here)),
            1 => self.words.truncate(here),
            2 => self.words.swap(here, there),
            3 => self.words.insert(here + 1, self.vocabulary.odd()),
            // An option once more, or one that conflicts: at the end, or out of its place.
            kind @ 4..=6 => {
                let options: Vec<_> = all.iter().filter(|it| it.token.is_some()).collect();
                let extra = self.vocabulary.rng.choice(options).unwrap_or(&all[0]);
                let rest = self.words.split_off(if kind == 4 { here + 1 } else { length });
                self.add(extra);
                self.words.extend(rest);
            }
            _ => self.words[here.max(there)] = self.vocabulary.odd(),
        }
    }

    fn in_any_case(&mut self, token: &str) -> String {
        if !self.vocabulary.one_in(8) {
            return token.to_owned();
        }
        let rng = &mut self.vocabulary.rng;
        token.chars().map(|c| if rng.bool() { c.to_ascii_lowercase() } else { c }).collect()
    }
}
