//! The values that every machine keeps in its registry, under the same keys.

use super::lua::{Key, Stack};

/// The table behind the globals that running scripts see.
pub const GLOBALS: Key = Key::fixed(1);
/// The table behind the globals that a library sees while it loads.
pub const LOADING_GLOBALS: Key = Key::fixed(2);
/// For each read-only view, the table behind it.
pub const VIEWS: Key = Key::fixed(3);
pub const ERROR_HANDLER: Key = Key::fixed(4);
pub const STANDARD_NEXT: Key = Key::fixed(5);
pub const GUARDED_NEXT: Key = Key::fixed(6);
pub const TOSTRING: Key = Key::fixed(7);
pub const JSON_ARRAY_METATABLE: Key = Key::fixed(8);

/// Field names on hot paths, so that they need not be hashed for each use.
macro_rules! names {
    ($($constant:ident = $number:literal $text:literal,)+) => {
        $(pub const $constant: Key = Key::fixed($number);)+

        pub fn keep_names(stack: &mut Stack<'_>) {
            for (key, text) in [$(($constant, $text)),+] {
                stack.push(text);
                stack.keep_as(key);
            }
        }
    };
}

names! {
    KEYS = 9 "KEYS",
    ARGV = 10 "ARGV",
    OK = 11 "ok",
    ERR = 12 "err",
    DOUBLE = 13 "double",
    BIG_NUMBER = 14 "big_number",
    VERBATIM_STRING = 15 "verbatim_string",
    MAP = 16 "map",
    SET = 17 "set",
    IS_COUNTED = 18 "ignore_error_stats_update",
    IS_JSON_ARRAY = 19 "__is_cjson_array",
}
