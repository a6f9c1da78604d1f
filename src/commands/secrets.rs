//! Keeps passwords out of whatever shows one client's commands to another.

use super::Command;
use crate::resp::Args;

const SECRET_SETTINGS: [&str; 5] =
    ["requirepass", "masterauth", "masteruser", "tls-key-file-pass", "tls-client-key-file-pass"];

/// A whole request, with `(redacted)` in place of each credential.
pub fn redacted<'a>(command: &Command, args: &Args<'a>) -> impl Iterator<Item = &'a [u8]> {
    let follows = |position: usize, distance: usize, word: &str| {
        position.checked_sub(distance).is_some_and(|before| args.at(before).flag(word))
    };
    args.at(0).enumerate().map(move |(at, argument)| {
        let is_secret = match command.name {
            "auth" => at > 0,
            "hello" => follows(at, 1, "auth") || follows(at, 2, "auth"),
            "config|set" => SECRET_SETTINGS.iter().any(|name| follows(at, 1, name)),
            _ => false,
        };
        if is_secret { b"(redacted)" } else { argument }
    })
}
