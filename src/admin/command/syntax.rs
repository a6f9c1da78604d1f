//! Reads a row's syntax line into the tree of arguments that COMMAND DOCS gives.
//!
//! ```text
//! choice   = sequence ("|" sequence)*
//! sequence = (TOKEN | value | "<" choice ">" | "[" choice "]" | "...")*
//! ```
//!
//! Both `a b [a b ...]` and `[a b ...]` repeat `a b`. A token belongs to the argument after it.

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// The token alone.
    Token,
    Value(&'static str),
    Block(Vec<Argument>),
    OneOf(Vec<Argument>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub token: Option<&'static str>,
    pub shape: Shape,
    pub is_optional: bool,
    pub repeats: bool,
    /// The token is given again with each repetition.
    pub repeats_token: bool,
}

impl Argument {
    fn new(token: Option<&'static str>, shape: Shape) -> Self {
        Self { token, shape, is_optional: false, repeats: false, repeats_token: false }
    }

    fn word(word: &'static str) -> Self {
        match word.contains(|c: char| c.is_ascii_lowercase()) {
            true => Self::new(None, Shape::Value(word)),
            false => Self::new(Some(word), Shape::Token),
        }
    }

    /// The arguments as one, in a block unless there is just one.
    fn group(arguments: Vec<Self>) -> Self {
        match <[_; 1]>::try_from(attach_tokens(arguments)) {
            Ok([only]) => only,
            Err(several) => Self::new(None, Shape::Block(several)),
        }
    }

    fn repeated(arguments: Vec<Self>) -> Self {
        let once = Self::group(arguments);
        Self { repeats: true, repeats_token: once.token.is_some(), ..once }
    }
}

pub fn parse(syntax: &'static str) -> Vec<Argument> {
    attach_tokens(choice(&mut lexemes(syntax)).0)
}

fn lexemes(syntax: &'static str) -> impl Iterator<Item = &'static str> {
    const MARKS: [char; 5] = ['[', ']', '<', '>', '|'];
    let pieces = syntax.split_whitespace().flat_map(|word| word.split_inclusive(MARKS));
    let apart =
        |piece: &'static str| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(MARKS).len()));
    pieces.flat_map(apart).filter(|lexeme| !lexeme.is_empty())
}

/// Reads up to a closing bracket. Also returns whether `...` came last.
fn choice(lexemes: &mut impl Iterator<Item = &'static str>) -> (Vec<Argument>, bool) {
    let (mut alternatives, mut sequence, mut goes_on) = (Vec::new(), Vec::new(), false);
    while let Some(lexeme) = lexemes.next() {
        match lexeme {
            "]" | ">" => break,
            "|" => alternatives.push(Argument::group(std::mem::take(&mut sequence))),
            "..." => goes_on = true,
            "<" => sequence.push(Argument::group(choice(lexemes).0)),
            "[" => {
                let (inner, inner_goes_on) = choice(lexemes);
                push_optional(&mut sequence, inner, inner_goes_on);
            }
            word => sequence.push(Argument::word(word)),
        }
    }
    if alternatives.is_empty() {
        return (sequence, goes_on);
    }
    alternatives.push(Argument::group(sequence));
    (vec![Argument::new(None, Shape::OneOf(alternatives))], goes_on)
}

fn push_optional(sequence: &mut Vec<Argument>, inner: Vec<Argument>, goes_on: bool) {
    let argument = if !goes_on {
        Argument { is_optional: true, ..Argument::group(inner) }
    } else if sequence.ends_with(&inner) {
        sequence.truncate(sequence.len() - inner.len());
        Argument::repeated(inner)
    } else {
        Argument { is_optional: true, ..Argument::repeated(inner) }
    };
    sequence.push(argument);
}

fn attach_tokens(arguments: Vec<Argument>) -> Vec<Argument> {
    let mut attached: Vec<Argument> = Vec::new();
    for mut argument in arguments {
        let takes_token = argument.token.is_none() && !argument.is_optional;
        let is_bare = |it: &mut Argument| it.shape == Shape::Token && !it.is_optional;
        if takes_token && let Some(before) = attached.pop_if(is_bare) {
            argument.token = before.token;
        }
        attached.push(argument);
    }
    attached
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `?` is optional, `+` repeats, and `*` repeats with the token.
    fn outline(arguments: &[Argument], separator: &str) -> String {
        let one = |argument: &Argument| {
            let body = match &argument.shape {
                Shape::Token => String::new(),
                Shape::Value(name) => name.to_string(),
                Shape::Block(parts) => format!("({})", outline(parts, " ")),
                Shape::OneOf(parts) => format!("({})", outline(parts, "|")),
            };
            let repeat =
                ["", "+", "*"][argument.repeats as usize + argument.repeats_token as usize];
            let optional = if argument.is_optional { "?" } else { "" };
            format!("{}{body}{repeat}{optional}", argument.token.unwrap_or_default())
        };
        arguments.iter().map(one).collect::<Vec<_>>().join(separator)
    }

    #[test]
    fn reads_each_form() {
        for (syntax, expected) in [
            ("", ""),
            ("key [key ...] timeout", "key+ timeout"),
            ("key [NX|XX] score member [score member ...]", "key (NX|XX)? (score member)+"),
            ("[EX seconds | KEEPTTL] <LEFT | RIGHT>", "(EXseconds|KEEPTTL)? (LEFT|RIGHT)"),
            ("[LIMIT offset count] [arg ...]", "(LIMIToffset count)? arg+?"),
            ("[WEIGHTS w [w ...]] [GET p [GET p ...]]", "WEIGHTSw+? GETp*?"),
            ("[start end [BYTE | BIT]]", "(start end (BYTE|BIT)?)?"),
            ("[AGGREGATE <SUM | MIN>] [CH] id", "AGGREGATE(SUM|MIN)? CH? id"),
            ("<MAXLEN | MINID> [= | ~] n <* | id>", "(MAXLEN|MINID) (=|~)? n (*|id)"),
        ] {
            assert_eq!(outline(&parse(syntax), " "), expected);
        }
    }
}
