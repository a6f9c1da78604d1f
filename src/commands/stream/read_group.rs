//! Reading on behalf of a consumer group.

use super::read::{Answer, Read, keys_after_streams, reach};
use super::{greet, ids, no_key_or_group, now, reply_each, reply_entry, report, write_entry_in};
use crate::commands::prelude::*;
use crate::keyspace::Millis;
use crate::types::stream::{ConsumerId, Group, Id, Log, Pending, Stream};

pub const COMMANDS: &[Command] =
    &[Command::new("xreadgroup", AtLeast(7), &[Write, Blocking], xreadgroup)
        .keys(&[keys_after_streams(4)])
        .reach(Reach::Depends(reach))
        .doc(
            "5.0.0",
            "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] \
             [NOACK] STREAMS key [key ...] id [id ...]",
            "Gives a consumer entries new to its group, or its own pending ones, and can wait.",
        )];

/// A blocked CLAIM that has no pending entry to wait for looks again no sooner than this.
const MIN_RECHECK: u64 = 100;

/// `XREADGROUP GROUP group consumer [options] STREAMS key [key ...] id [id ...]`
fn xreadgroup(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (mut read, now) = (Read::parse(args, cx.db.now, true)?, now(cx));
    let (group_name, consumer_name) =
        read.reader.ok_or(Error::fixed("ERR Missing GROUP option for XREADGROUP"))?;
    for (key, position) in read.sources() {
        let missing = || no_key_or_group(key, group_name, "' in XREADGROUP with GROUP option");
        cx.db.get::<Stream>(key)?.and_then(|it| it.groups.get(group_name)).ok_or_else(missing)?;
        history_start(position)?;
    }
    let (mut answer, mut claimable_at) = (Answer::open(cx.reply), u64::MAX);
    for (key, position) in read.sources() {
        let history_start = history_start(position)?;
        // As in Redis, reading one stream's history turns CLAIM off for those that follow too.
        read.claim_after.take_if(|_| history_start.is_some());
        let Some(Stream { log, groups, .. }) = cx.db.look_up(key).into_mut()? else { continue };
        let outcome = groups.update(group_name, |group| {
            let (consumer, is_new) = greet(group, consumer_name, now);
            let mut reader = Reader { log, group, consumer, read: &read, now };
            let claims = reader.find_claims();
            let has_new = log.top_id() > Some(reader.group.last_delivered);
            if history_start.is_none() && claims.is_empty() && !has_new {
                claimable_at = claimable_at.min(reader.claimable_at());
                return (is_new, false);
            }
            answer.name_stream(cx.reply, key);
            match history_start {
                Some(first) => reader.reply_history(cx.reply, first),
                None => reader.reply_new(cx.reply, &claims),
            }
            // As in Redis, reading the history is too slight a change to count.
            (is_new, history_start.is_none())
        });
        let (is_new, delivered) = outcome.unwrap_or_default();
        report(&mut cx.db, key, is_new, usize::from(delivered));
    }
    if !answer.close(cx.reply) {
        read.wait(cx, |wait| {
            wait.wakes_on_delete = true;
            wait.retry_at = Millis::try_from(claimable_at).ok();
        });
    }
    Ok(())
}

/// Where to start among the consumer's pending entries, or `None` if it asks for new ones.
fn history_start(position: &[u8]) -> Result<Option<Id>> {
    let symbol = match position {
        b">" => return Ok(None),
        b"$" => '$',
        b"+" => '+',
        id => return Ok(ids::exact(id)?.next()),
    };
    Err(Error::new(format!(
        "ERR The {symbol} ID is meaningless in the context of XREADGROUP: you want to read the \
         history of this consumer by specifying a proper ID, or use the > ID to get new messages. \
         The {symbol} ID would just return an empty result set."
    )))
}

/// One consumer at one stream.
struct Reader<'a> {
    log: &'a Log,
    group: &'a mut Group,
    consumer: ConsumerId,
    read: &'a Read<'a>,
    now: u64,
}

impl Reader<'_> {
    /// The pending entries that CLAIM takes over, longest idle first.
    fn find_claims(&self) -> Vec<(Id, Pending)> {
        let Some(min_idle) = self.read.claim_after else { return Vec::new() };
        let idle = self.group.pending_by_age().take_while(|(_, it)| it.idle(self.now) >= min_idle);
        idle.filter(|(id, _)| self.log.get(*id).is_some()).take(self.read.count).collect()
    }

    /// The earliest time at which CLAIM could find something.
    fn claimable_at(&self) -> u64 {
        let Some(min_idle) = self.read.claim_after else { return u64::MAX };
        match self.group.pending_by_age().find(|(id, _)| self.log.get(*id).is_some()) {
            Some((_, oldest)) => oldest.delivered_at + min_idle,
            None => self.now + min_idle.max(MIN_RECHECK),
        }
    }

    /// Delivers `claims`, and then entries that the group has not seen.
    fn reply_new(&mut self, reply: &mut Replies, claims: &[(Id, Pending)]) {
        let Self { log, consumer, read, now, .. } = *self;
        let (array, mut len) = (reply.open(), 0);
        let mut burst = reply.burst();
        // With CLAIM, every entry comes with its idle time and its earlier deliveries.
        let mut write = |entry, idle, deliveries| {
            write_entry_in(&mut burst, if read.claim_after.is_some() { 4 } else { 2 }, entry);
            if read.claim_after.is_some() {
                [idle, deliveries].into_iter().for_each(|n: u64| burst.flush().count(n as usize));
            }
            len += 1;
        };
        for &(id, pending) in claims {
            log.get(id).inspect(|&entry| write(entry, pending.idle(now), pending.deliveries));
            self.group.set_pending(id, pending.redelivered(consumer, now));
        }
        let unseen = self.group.last_delivered.next().into_iter();
        let first_delivery = Pending { owner: Some(consumer), delivered_at: now, deliveries: 1 };
        let entries = unseen.flat_map(|first| log.range(first..=Id::MAX));
        entries.take(read.count - claims.len()).for_each(|entry| {
            write(entry, 0, 0);
            self.group.advance(log, entry.id);
            if !read.no_ack {
                self.group.set_pending(entry.id, first_delivery);
            }
        });
        drop(burst);
        reply.close_array(array, len);
        if !read.no_ack || !claims.is_empty() {
            self.group.consumer_mut(consumer).active_at = Some(now);
        }
    }

    /// Delivers the consumer's own pending entries again.
    fn reply_history(&mut self, reply: &mut Replies, first: Id) {
        let Self { log, consumer, read, now, .. } = *self;
        let owned: Vec<_> = self.group.owned_from(consumer, first).take(read.count).collect();
        reply_each(reply, owned.into_iter(), |reply, (id, pending)| match log.get(id) {
            Some(entry) => {
                reply_entry(reply, entry);
                self.group.set_pending(id, pending.redelivered(consumer, now));
            }
            None => {
                reply.array(2);
                reply.bulk(id.text());
                reply.null_array();
            }
        });
    }
}
