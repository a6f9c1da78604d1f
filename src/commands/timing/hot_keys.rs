//! HOTKEYS: which keys take the most time and traffic during a session.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Sample;
use crate::commands::stats::Usage;
use crate::commands::{Command, Context, Nesting, Server};
use crate::keyspace::Millis;
use crate::resp::Args;

/// The heaviest keys of a stream, in bounded memory (a weighted Misra-Gries summary).
///
/// Weights are exact up to `CAPACITY` distinct keys. Beyond that each falls short by at most
/// `2 / CAPACITY` of the total.
#[derive(Default)]
pub struct Tally(HashMap<Box<[u8]>, u64>);

impl Tally {
    const CAPACITY: usize = 4096;

    fn add(&mut self, key: &[u8], weight: u64) {
        if let Some(known) = self.0.get_mut(key) {
            return *known += weight;
        }
        if self.0.len() == Self::CAPACITY {
            let mut weights: Vec<_> = self.0.values().copied().collect();
            let median = *weights.select_nth_unstable(Self::CAPACITY / 2).1;
            self.0.retain(|_, weight| {
                *weight = weight.saturating_sub(median);
                *weight > 0
            });
        }
        self.0.insert(key.into(), weight);
    }

    pub fn heaviest(&self, count: usize) -> Vec<(&[u8], u64)> {
        let mut keys: Vec<_> = self.0.iter().map(|(key, &weight)| (&**key, weight)).collect();
        keys.sort_unstable_by_key(|&(key, weight)| (Reverse(weight), key));
        keys.truncate(count);
        keys
    }
}

#[derive(Default)]
pub struct Session {
    /// Each is present if that metric was asked for.
    pub by_nanoseconds: Option<Tally>,
    pub by_bytes: Option<Tally>,
    /// How many keys to report.
    pub count: usize,
    /// One command in this many is tallied.
    pub sample_ratio: u32,
    pub deadline: Option<Millis>,
    /// Over all commands with keys, tallied or not.
    pub nanoseconds: u64,
    pub bytes: u64,
    pub start: Usage,
    pub end: Option<Usage>,
}

impl Session {
    fn add(&mut self, command: &Command, args: &Args<'_>, sample: Sample) {
        let mut sharers = 0;
        command.for_each_key(args, |_| sharers += 1);
        if sharers == 0 {
            return;
        }
        let nanoseconds = sample.duration.as_nanos() as u64;
        let bytes = (wire_size(args) + sample.reply_bytes) as u64;
        self.nanoseconds += nanoseconds;
        self.bytes += bytes;
        if fastrand::u32(..self.sample_ratio) != 0 {
            return;
        }
        for (tally, total) in [(&mut self.by_nanoseconds, nanoseconds), (&mut self.by_bytes, bytes)]
        {
            let Some(tally) = tally else { continue };
            command.for_each_key(args, |key| tally.add(key, total / sharers));
        }
    }
}

/// The size of a request as an array of bulk strings.
fn wire_size(args: &Args<'_>) -> usize {
    let header = |len: usize| 4 + len.checked_ilog10().unwrap_or(0) as usize;
    header(args.total()) + args.at(0).map(|it| header(it.len()) + it.len() + 2).sum::<usize>()
}

#[derive(Default)]
pub struct HotKeys {
    /// Whether the session has yet to end, for commands to ask without the lock.
    is_tracking: AtomicBool,
    session: Mutex<Option<Session>>,
}

impl HotKeys {
    #[inline]
    pub fn is_tracking(&self) -> bool {
        self.is_tracking.load(Relaxed)
    }

    /// Lends out the latest session, having ended it if its time is up.
    pub fn with_session<R>(
        &self,
        server: &Server,
        now: Millis,
        act: impl FnOnce(&mut Option<Session>) -> R,
    ) -> R {
        let mut session = self.session.lock();
        if let Some(Session { deadline: Some(deadline), end: end @ None, .. }) = &mut *session
            && *deadline <= now
        {
            *end = Some(server.stats.usage(*deadline));
        }
        let result = act(&mut session);
        self.is_tracking.store(session.as_ref().is_some_and(|it| it.end.is_none()), Relaxed);
        result
    }

    #[cold]
    pub(super) fn record(
        &self,
        cx: &Context<'_>,
        command: &Command,
        args: &Args<'_>,
        sample: Sample,
    ) {
        // A script is charged whole, to the keys that it declares.
        if cx.nesting == Nesting::Script {
            return;
        }
        self.with_session(cx.server, cx.db.now, |session| {
            if let Some(session @ Session { end: None, .. }) = session {
                session.add(command, args, sample);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heavy_keys_stand_out_from_many_light_ones() {
        let (mut tally, mut total) = (Tally::default(), 0);
        for round in 0..50_000_u32 {
            tally.add(&round.to_le_bytes(), 10);
            total += 10;
            if round % 50 == 0 {
                tally.add(b"warm", 10);
                tally.add(b"hot", 20);
                total += 30;
            }
        }
        assert!(tally.0.len() <= Tally::CAPACITY);
        let [(b"hot", hot), (b"warm", _)] = tally.heaviest(2)[..] else { panic!("wrong keys") };
        assert!((20_000 - 2 * total / Tally::CAPACITY as u64..=20_000).contains(&hot), "{hot}");
    }
}
