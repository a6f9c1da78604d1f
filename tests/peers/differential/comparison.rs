//! When two replies count as the same.

use super::vocabulary::FAR_FUTURE;
use crate::support::Reply;

/// More time, in milliseconds, than passes between the two servers running one command.
const SLACK: i64 = 60_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Exact,
    /// Where Redis's digits for a double are not the shortest, the shortest will do. Redis also
    /// drops the sign of a zero in a result that it packs at first and unpacks as it grows.
    Scores,
    /// Entries of `width` elements in any order, `unless` the reply before names this encoding.
    Unordered {
        width: usize,
        unless: Option<&'static str>,
    },
    /// The content is random, so only types and lengths count.
    Shape,
    /// As `Shape`, but even the places of the nulls are left to chance.
    Length,
    /// When a shrinking list is packed again depends on where each server has cut its chunks.
    Encoding,
    /// The elements count only if both scans ran from start to end in this one call.
    Scan {
        from_start: bool,
    },
    TimeLeft,
    /// Exact, unless it was reckoned from the clock.
    Deadline,
    /// Leaves out idle times, times of delivery and the sizes of Redis's trees.
    StreamClocks,
    /// The reply describes the server.
    Ignored,
}

/// `previous` is the oracle's reply to the command before.
pub fn agree(rule: Rule, ours: &Reply, theirs: &Reply, previous: Option<&Reply>) -> bool {
    if ours == theirs {
        return true;
    }
    match rule {
        Rule::Exact => false,
        Rule::Ignored => !ours.is_error(),
        Rule::Scores => alike(ours, theirs, &same_double),
        Rule::Unordered { width, unless } => {
            let is_ordered = unless.is_some_and(|it| previous == Some(&Reply::Bulk(it.into())));
            !is_ordered && sorted(ours, width) == sorted(theirs, width)
        }
        Rule::Shape => alike(ours, theirs, &|a, b| {
            !a.is_error() && std::mem::discriminant(a) == std::mem::discriminant(b)
        }),
        Rule::Length => {
            matches!((ours, theirs), (Reply::Array(a), Reply::Array(b)) if a.len() == b.len())
        }
        Rule::Encoding => [ours, theirs]
            .iter()
            .all(|name| **name == r#""listpack""# || **name == r#""quicklist""#),
        Rule::Scan { from_start } => scans_agree(ours, theirs, from_start),
        Rule::TimeLeft => alike(ours, theirs, &|a, b| close_times(a, b, |_| true)),
        Rule::Deadline => alike(ours, theirs, &|a, b| close_times(a, b, is_near_now)),
        Rule::StreamClocks => without_clocks(ours) == without_clocks(theirs),
    }
}

/// Whether the replies have one structure, and `leaves_agree` wherever they differ within it.
fn alike(a: &Reply, b: &Reply, leaves_agree: &impl Fn(&Reply, &Reply) -> bool) -> bool {
    match (a, b) {
        (Reply::Array(a), Reply::Array(b)) | (Reply::Set(a), Reply::Set(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b, leaves_agree))
        }
        _ => a == b || leaves_agree(a, b),
    }
}

fn same_double(ours: &Reply, theirs: &Reply) -> bool {
    let (ours, theirs) = match (ours, theirs) {
        (Reply::Double(a), Reply::Double(b)) => (a.as_bytes(), b.as_bytes()),
        (Reply::Bulk(a), Reply::Bulk(b)) => (a.as_slice(), b.as_slice()),
        _ => return false,
    };
    let value = |digits| str::from_utf8(digits).ok()?.parse::<f64>().ok();
    let is_zero = |digits: &[u8]| matches!(digits, b"0" | b"-0");
    let is_shortened = (16..=theirs.len()).contains(&ours.len());
    is_zero(ours) && is_zero(theirs)
        || is_shortened && value(ours).is_some_and(|it| Some(it) == value(theirs))
}

/// Sorts the entries of a reply, which in an array take `width` elements each.
fn sorted(reply: &Reply, width: usize) -> Reply {
    let mut reply = reply.clone();
    match &mut reply {
        Reply::Map(pairs) => pairs.sort(),
        Reply::Array(items) | Reply::Set(items) => {
            let mut entries: Vec<_> = items.chunks(width).collect();
            entries.sort();
            *items = entries.concat();
        }
        _ => {}
    }
    reply
}

fn scans_agree(ours: &Reply, theirs: &Reply, from_start: bool) -> bool {
    let (Reply::Array(ours), Reply::Array(theirs)) = (ours, theirs) else { return false };
    let ([our_cursor, ours], [their_cursor, theirs]) = (&ours[..], &theirs[..]) else {
        return false;
    };
    let are_whole = from_start && our_cursor.text() == "0" && their_cursor.text() == "0";
    !are_whole || sorted(ours, 1) == sorted(theirs, 1)
}

fn close_times(ours: &Reply, theirs: &Reply, may_differ: impl Fn(i64) -> bool) -> bool {
    let (&Reply::Integer(ours), &Reply::Integer(theirs)) = (ours, theirs) else { return false };
    ours > 0 && theirs > 0 && may_differ(theirs) && (ours - theirs).abs() < SLACK
}

/// Whether a time, in seconds or milliseconds, lies between 2020 and the fixed deadlines.
fn is_near_now(time: i64) -> bool {
    [time, time / 1000].iter().any(|seconds| (1_600_000_000..FAR_FUTURE).contains(seconds))
}

fn without_clocks(reply: &Reply) -> Reply {
    let field = |name: &Reply, value: &Reply| match (name, value) {
        (Reply::Bulk(name), Reply::Integer(0..)) if is_incidental(name) => Reply::Null,
        _ => without_clocks(value),
    };
    match reply {
        Reply::Map(pairs) => Reply::Map(
            pairs.iter().map(|(name, value)| (name.clone(), field(name, value))).collect(),
        ),
        // A pending entry starts with its id, and ends with a time and a count of deliveries.
        Reply::Array(items)
            if let [
                id @ Reply::Bulk(_),
                middle @ ..,
                Reply::Integer(_),
                count @ Reply::Integer(_),
            ] = &items[..] =>
        {
            Reply::Array([std::slice::from_ref(id), middle, std::slice::from_ref(count)].concat())
        }
        Reply::Array(items) => {
            let names = [&Reply::Null].into_iter().chain(items);
            Reply::Array(names.zip(items).map(|(name, value)| field(name, value)).collect())
        }
        _ => reply.clone(),
    }
}

fn is_incidental(field: &[u8]) -> bool {
    let names =
        ["idle", "inactive", "seen-time", "active-time", "radix-tree-keys", "radix-tree-nodes"];
    names.iter().any(|name| name.as_bytes() == field)
}
