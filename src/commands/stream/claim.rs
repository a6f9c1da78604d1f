//! Handing pending entries to another consumer.

use super::{greet, ids, no_key_or_group, now};
use super::{reply_each, reply_entry, report};
use crate::commands::prelude::*;
use crate::types::stream::{ConsumerId, Entry, Group, Id, Log, Pending, Stream};

pub const COMMANDS: &[Command] = &[
    Command::new("xclaim", AtLeast(6), &[Write, Fast], xclaim).keys(first_key::UPDATED).tips(&[tip::VARIES]).doc(
        "5.0.0",
        "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] \
         [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
        "Hands chosen pending entries to a consumer, if they have been idle long enough.",
    ),
    Command::new("xautoclaim", AtLeast(6), &[Write, Fast], xautoclaim)
        .keys(first_key::REMOVED_FROM)
        .tips(&[tip::VARIES])
        .doc(
            "6.2.0",
            "key group consumer min-idle-time start [COUNT count] [JUSTID]",
            "Scans for pending entries that have been idle long enough, and hands them to a consumer.",
        ),
];

/// XAUTOCLAIM looks at this many pending entries for each that it may return.
const LOOKS_PER_RESULT: usize = 10;
const MAX_AUTOCLAIM_COUNT: usize = i64::MAX as usize / 16;

/// The terms of a claim.
struct Claim {
    min_idle: u64,
    delivered_at: u64,
    retry_count: Option<u64>,
    force: bool,
    just_id: bool,
    now: u64,
}

enum Verdict<'a> {
    Claimed(Entry<'a>),
    /// The entry had been deleted, and is no longer pending.
    Dropped,
    Skipped,
}

impl Claim {
    fn new(args: &mut Args<'_>, command: &str, now: u64) -> Result<Self> {
        let min_idle = number(args, "min-idle-time", command)?.try_into().unwrap_or(0);
        Ok(Self {
            min_idle,
            delivered_at: now,
            retry_count: None,
            force: false,
            just_id: false,
            now,
        })
    }

    /// Takes the options of XCLAIM. Returns the id given with LASTID.
    fn take_options(&mut self, args: &mut Args<'_>) -> Result<Id> {
        let (mut last_id, mut time) = (Id::MIN, -1);
        let number = |args: &mut Args<'_>, what| number(args, what, "XCLAIM");
        while let Some(option) = args.keyword() {
            match (option.lower(), args.len()) {
                (b"force", _) => self.force = true,
                (b"justid", _) => self.just_id = true,
                (b"idle", 1..) => {
                    time = (self.now as i64).wrapping_sub(number(args, "IDLE option")?)
                }
                (b"time", 1..) => time = number(args, "TIME option")?,
                (b"retrycount", 1..) => {
                    self.retry_count = number(args, "RETRYCOUNT option")?.try_into().ok();
                }
                (b"lastid", 1..) => last_id = ids::exact(args.bytes()?)?,
                _ => {
                    return Err(Error::quoting(
                        "ERR Unrecognized XCLAIM option '",
                        option.raw,
                        "'",
                    ));
                }
            }
        }
        self.delivered_at = u64::try_from(time).map_or(self.now, |time| time.min(self.now));
        Ok(last_id)
    }

    fn apply<'a>(&self, log: &'a Log, group: &mut Group, owner: ConsumerId, id: Id) -> Verdict<'a> {
        let Some(entry) = log.get(id) else {
            return if group.acknowledge(id) { Verdict::Dropped } else { Verdict::Skipped };
        };
        let pending = group.pending(id).or(self.force.then(|| Pending::released(1)));
        let Some(old) = pending.filter(|pending| pending.is_claimable(self.min_idle, self.now))
        else {
            return Verdict::Skipped;
        };
        let new = old.redelivered(owner, self.delivered_at);
        let counted = if self.just_id { old.deliveries } else { new.deliveries };
        group.set_pending(id, Pending { deliveries: self.retry_count.unwrap_or(counted), ..new });
        group.consumer_mut(owner).active_at = Some(self.now);
        Verdict::Claimed(entry)
    }

    fn reply(&self, reply: &mut Replies, claimed: &[Entry<'_>]) {
        reply_each(reply, claimed.iter(), |reply, &entry| {
            if self.just_id { reply.bulk(entry.id.text()) } else { reply_entry(reply, entry) }
        });
    }
}

fn number(args: &mut Args<'_>, what: &str, command: &str) -> Result<i64> {
    args.int().map_err(|_| Error::new(format!("ERR Invalid {what} argument for {command}")))
}

/// What came of a claim.
#[derive(Default)]
struct Haul<'a> {
    claimed: Vec<Entry<'a>>,
    dropped: Vec<Id>,
}

impl<'a> Haul<'a> {
    fn add(&mut self, id: Id, verdict: Verdict<'a>) {
        match verdict {
            Verdict::Claimed(entry) => self.claimed.push(entry),
            Verdict::Dropped => self.dropped.push(id),
            Verdict::Skipped => {}
        }
    }

    fn len(&self) -> usize {
        self.claimed.len() + self.dropped.len()
    }
}

/// `XCLAIM key group consumer min-idle-time id [id ...] [options]`
fn xclaim(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, consumer, now) = (args.bytes()?, args.bytes()?, args.bytes()?, now(cx));
    let missing = || no_key_or_group(key, name, "'");
    let Stream { log, groups, .. } = cx.db.read(key).into_mut()?.ok_or_else(missing)?;
    let claim_all = |group: &mut Group| -> Result<_> {
        let mut claim = Claim::new(args, "XCLAIM", now)?;
        let ids: Vec<_> = args.clone().map_while(|text| ids::exact(text).ok()).collect();
        let last_id = claim.take_options(&mut args.at(args.cursor() + ids.len()))?;
        let is_behind = group.last_delivered < last_id;
        group.last_delivered = group.last_delivered.max(last_id);
        let ((owner, is_new), mut haul) = (greet(group, consumer, now), Haul::default());
        ids.into_iter().for_each(|id| haul.add(id, claim.apply(log, group, owner, id)));
        claim.reply(cx.reply, &haul.claimed);
        Ok((is_new, haul.len().max(usize::from(is_behind)), claim.delivered_at < now))
    };
    let (is_new, changes, is_backdated) = groups.update(name, claim_all).ok_or_else(missing)??;
    report(&mut cx.db, key, is_new, changes);
    if changes > 0 && is_backdated {
        // A blocked CLAIM may now be due sooner than it had worked out.
        cx.db.wake(key);
    }
    Ok(())
}

/// `XAUTOCLAIM key group consumer min-idle-time start [COUNT count] [JUSTID]`
fn xautoclaim(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, name, consumer, now) = (args.bytes()?, args.bytes()?, args.bytes()?, now(cx));
    let mut claim = Claim::new(args, "XAUTOCLAIM", now)?;
    let (start, mut count) = (ids::range_start(args.bytes()?)?, 100);
    let bad_count = || Error::fixed("ERR COUNT must be > 0");
    while let Some(option) = args.keyword() {
        match option.lower() {
            b"count" => count = args.count_or(1, bad_count())?,
            b"justid" => claim.just_id = true,
            _ => return Err(Error::SYNTAX),
        }
        if count > MAX_AUTOCLAIM_COUNT {
            return Err(bad_count());
        }
    }
    let missing = || no_key_or_group(key, name, "'");
    let Stream { log, groups, .. } = cx.db.read(key).into_mut()?.ok_or_else(missing)?;
    let scan = |group: &mut Group| {
        let ((owner, is_new), mut haul) = (greet(group, consumer, now), Haul::default());
        let first_from = |group: &Group, id| group.pending_from(id).next().map(|(id, _)| id);
        let mut cursor = first_from(group, start);
        for _ in 0..count * LOOKS_PER_RESULT {
            let Some(id) = cursor.filter(|_| haul.len() < count) else { break };
            haul.add(id, claim.apply(log, group, owner, id));
            cursor = id.next().and_then(|next| first_from(group, next));
        }
        cx.reply.array(3);
        cx.reply.bulk(cursor.unwrap_or(Id::MIN).text());
        claim.reply(cx.reply, &haul.claimed);
        cx.reply.bulks(haul.dropped.iter().map(|id| id.text()));
        (is_new, haul.len())
    };
    let (is_new, changes) = groups.update(name, scan).ok_or_else(missing)?;
    report(&mut cx.db, key, is_new, changes);
    Ok(())
}
