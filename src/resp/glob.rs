//! Redis's patterns: `*`, `?`, `[a-c]`, `[^a]` and `\` to escape. They match bytes, and a
//! malformed one has a meaning too, which is why no general glob library serves.

pub fn matches(pattern: &[u8], text: &[u8]) -> bool {
    matches_folded(pattern, text, |byte| byte)
}

pub fn matches_ignoring_case(pattern: &[u8], text: &[u8]) -> bool {
    matches_folded(pattern, text, |byte| byte.to_ascii_lowercase())
}

/// Only the latest `*` is ever retried, so the cost is at most the product of the lengths.
fn matches_folded(mut pattern: &[u8], mut text: &[u8], fold: impl Fn(u8) -> u8) -> bool {
    // In Redis not even `*` matches an empty text; KEYS and SCAN treat that pattern apart.
    if text.is_empty() {
        return pattern.is_empty();
    }
    let mut retry: Option<(&[u8], &[u8])> = None;
    while let [byte, after_byte @ ..] = text {
        if let [b'*', after_star @ ..] = pattern {
            if after_star.is_empty() {
                return true;
            }
            (pattern, retry) = (after_star, Some((after_star, after_byte)));
        } else if let Some(rest) = match_one(pattern, fold(*byte), &fold) {
            (pattern, text) = (rest, after_byte);
        } else if let Some((after_star, later)) = retry {
            (pattern, text) = (after_star, later);
            retry = later.get(1..).map(|even_later| (after_star, even_later));
        } else {
            return false;
        }
    }
    pattern.iter().all(|&byte| byte == b'*')
}

/// Returns the rest of `pattern` if its first element matches `byte`.
fn match_one<'a>(pattern: &'a [u8], byte: u8, fold: &impl Fn(u8) -> u8) -> Option<&'a [u8]> {
    let (found, rest) = match pattern {
        [] => return None,
        [b'?', rest @ ..] => (true, rest),
        [b'[', b'^', class @ ..] => {
            let (found, rest) = match_class(class, byte, fold);
            (!found, rest)
        }
        [b'[', class @ ..] => match_class(class, byte, fold),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (fold(*literal) == byte, rest),
    };
    found.then_some(rest)
}

fn match_class<'a>(mut class: &'a [u8], byte: u8, fold: &impl Fn(u8) -> u8) -> (bool, &'a [u8]) {
    let mut found = false;
    loop {
        let (from, to, rest) = match class {
            [] => return (found, class),
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [b']', rest @ ..] => return (found, rest),
            [from, b'-', to, rest @ ..] => (from, to, rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        // Ranges compare signed bytes, as Redis does on x86-64.
        let [from, to, byte] = [fold(*from), fold(*to), byte].map(u8::cast_signed);
        found |= (from.min(to)..=from.max(to)).contains(&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches_by_recursion(pattern: &[u8], text: &[u8]) -> bool {
        match (pattern, text) {
            ([b'*', rest @ ..], _) => {
                (0..=text.len()).any(|skip| matches_by_recursion(rest, &text[skip..]))
            }
            (_, []) => pattern.is_empty(),
            (_, [byte, text @ ..]) => match_one(pattern, *byte, &|byte| byte)
                .is_some_and(|rest| matches_by_recursion(rest, text)),
        }
    }

    #[test]
    fn agrees_with_plain_recursion() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = |from: &[u8], len| -> Vec<u8> {
            (0..random.usize(len)).map(|_| from[random.usize(..from.len())]).collect()
        };
        for _ in 0..50_000 {
            let (pattern, text) = (draw(b"aab**?[]^-\\", 0..7), draw(b"aab-", 1..7));
            assert_eq!(matches(&pattern, &text), matches_by_recursion(&pattern, &text));
        }
    }

    #[test]
    fn classes_escapes_and_case() {
        assert!(matches(b"h[a-c]ll[^x]\\*", b"hbllo*"));
        assert!(!matches(b"h[a-c]llo", b"hdllo"));
        assert!(matches_ignoring_case(b"MAX*", b"maxclients"));
        assert!(!matches(
            &b"a*".repeat(50).into_iter().chain(*b"b").collect::<Vec<_>>(),
            &[b'a'; 99]
        ));
    }
}
