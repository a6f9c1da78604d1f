//! Reading entries, and what XREAD and XREADGROUP have in common.

use super::{ids, reply_entries};
use crate::commands::blocking::deadline_in_milliseconds;
use crate::commands::prelude::*;
use crate::commands::{Begin, Find};
use crate::hub::Wait;
use crate::keyspace::{Millis, ValueType};
use crate::resp::{Open, OwnedRequest};
use crate::types::stream::{Id, Log, Stream};

pub const COMMANDS: &[Command] = &[
    Command::new("xlen", Exactly(2), &[ReadOnly, Fast], xlen).keys(first_key::MEASURED).doc(
        "5.0.0",
        "key",
        "Counts the entries of a stream.",
    ),
    Command::new("xrange", AtLeast(4), &[ReadOnly], |cx, args| xrange(cx, args, false))
        .keys(first_key::READ)
        .doc("5.0.0", "key start end [COUNT count]", "Reads the entries between two ids."),
    Command::new("xrevrange", AtLeast(4), &[ReadOnly], |cx, args| xrange(cx, args, true))
        .keys(first_key::READ)
        .doc(
            "5.0.0",
            "key end start [COUNT count]",
            "Reads the entries between two ids, newest first.",
        ),
    Command::new("xread", AtLeast(4), &[ReadOnly, Blocking], xread)
        .keys(&[keys_after_streams(1)])
        .reach(Reach::Depends(reach))
        .doc(
            "5.0.0",
            "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
            "Reads what streams have after given ids, and can wait for it.",
        ),
];

pub const fn keys_after_streams(from: usize) -> KeySpec {
    let first_half = Find::Range { last: -1, step: 1, limit: 2 };
    KeySpec::new(Begin::Keyword { word: "STREAMS", from }, first_half, &[RO, Access])
}

/// A read needs only its keys unless it may block, or a name that reads as STREAMS could hide them.
pub fn reach(args: Args<'_>) -> Reach {
    let count = |word: &[u8]| args.clone().filter(|it| it.eq_ignore_ascii_case(word)).count();
    if count(b"block") == 0 && count(b"streams") <= 1 { Reach::Keys } else { Reach::Everything }
}

/// `XLEN key`
fn xlen(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.reply.count(cx.db.get::<Stream>(args.bytes()?)?.map_or(0, |stream| stream.log.len()));
    Ok(())
}

/// `XRANGE key start end [COUNT count]` and `XREVRANGE key end start [COUNT count]`
fn xrange(cx: &mut Context<'_>, args: &mut Args<'_>, backward: bool) -> Result<()> {
    let (key, first, second) = (args.bytes()?, args.bytes()?, args.bytes()?);
    let (start, end) = if backward { (second, first) } else { (first, second) };
    let range = ids::range_start(start)?..=ids::range_end(end)?;
    let mut count = usize::MAX;
    while args.flag("count") {
        count = args.int()?.try_into().unwrap_or(0);
    }
    args.finish()?;
    match cx.db.get::<Stream>(key)?.map(|stream| &stream.log) {
        None => cx.reply.array(0),
        Some(_) if count == 0 => cx.reply.null_array(),
        Some(log) if backward => reply_entries(cx.reply, log.range_back(range).take(count)),
        Some(log) => reply_entries(cx.reply, log.range(range).take(count)),
    }
    Ok(())
}

/// `XREAD [COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]`
fn xread(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let read = Read::parse(args, cx.db.now, false)?;
    let mut answer = Answer::open(cx.reply);
    for (key, position) in read.sources() {
        let log = cx.db.get::<Stream>(key)?.map(|stream| &*stream.log);
        let first = first_wanted(position, log)?;
        if let Some((log, first)) = log.zip(first).filter(|(log, id)| log.top_id() >= Some(*id)) {
            answer.name_stream(cx.reply, key);
            reply_entries(cx.reply, log.range(first..=Id::MAX).take(read.count));
        }
    }
    if !answer.close(cx.reply) {
        let retry_as = read.block.map(|_| pin_positions(cx, args, &read)).transpose()?;
        read.wait(cx, |wait| wait.retry_as = retry_as);
    }
    Ok(())
}

/// The lowest id that a reader at `position` asks for, if any that exists so far could do.
fn first_wanted(position: &[u8], log: Option<&Log>) -> Result<Option<Id>> {
    match position {
        b"$" => Ok(None),
        b"+" => Ok(log.and_then(Log::top_id)),
        b">" => Err(Error::fixed(
            "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
             <consumer> option.",
        )),
        id => Ok(ids::exact(id)?.next()),
    }
}

/// The request with each `$` replaced by the id that it stands for now.
fn pin_positions(cx: &mut Context<'_>, args: &Args<'_>, read: &Read<'_>) -> Result<OwnedRequest> {
    let mut request: OwnedRequest = args.at(0).take(read.positions.cursor()).collect();
    for (key, position) in read.sources() {
        if position == b"$" {
            let stream = cx.db.look_up(key).into_ref::<Stream>()?;
            request.push(stream.map_or(Id::MIN, |stream| stream.log.last_id).text().as_ref());
        } else {
            request.push(position);
        }
    }
    Ok(request)
}

/// The arguments of XREAD or XREADGROUP.
pub struct Read<'a> {
    pub count: usize,
    /// Present with BLOCK, and holds its deadline.
    block: Option<Option<Millis>>,
    /// The names of the group and of the consumer.
    pub reader: Option<(&'a [u8], &'a [u8])>,
    pub claim_after: Option<u64>,
    pub no_ack: bool,
    keys: Args<'a>,
    positions: Args<'a>,
}

impl<'a> Read<'a> {
    pub fn parse(args: &mut Args<'a>, now: Millis, in_group: bool) -> Result<Self> {
        let only_in_group = |option| {
            let hint = "option is only supported by XREADGROUP. You called XREAD instead.";
            if in_group { Ok(()) } else { Err(Error::new(format!("ERR The {option} {hint}"))) }
        };
        let (mut count, mut block, mut reader) = (usize::MAX, None, None);
        let (mut claim_after, mut no_ack) = (None, false);
        loop {
            match (args.keyword().ok_or(Error::SYNTAX)?.lower(), args.len()) {
                (b"streams", 1..) => break,
                (b"count", _) => {
                    count = args.int().map(|n| if n > 0 { n as usize } else { usize::MAX })?;
                }
                (b"block", _) => block = Some(deadline_in_milliseconds(args.bytes()?, now)?),
                (b"group", 2..) => {
                    only_in_group("GROUP")?;
                    reader = args.next().zip(args.next());
                }
                (b"claim", 1..) => {
                    only_in_group("CLAIM")?;
                    claim_after = Some(min_idle_time(args)?);
                }
                (b"noack", _) => no_ack = only_in_group("NOACK").map(|()| true)?,
                _ => return Err(Error::SYNTAX),
            }
        }
        if !args.len().is_multiple_of(2) {
            return Err(unbalanced(in_group));
        }
        let (keys, positions) = (args.several(args.len() / 2)?, args.clone());
        Ok(Self { count, block, reader, claim_after, no_ack, keys, positions })
    }

    /// Each key with the position to read it from.
    pub fn sources(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        self.keys.clone().zip(self.positions.clone())
    }

    /// With nothing to give, blocks on the `terms` given if it may, or else replies with a null.
    pub fn wait(&self, cx: &mut Context<'_>, terms: impl FnOnce(&mut Wait)) {
        match self.block.and_then(|until| cx.block(self.keys.clone(), ValueType::Stream, until)) {
            Some(wait) => terms(wait),
            None => cx.reply.null_array(),
        }
    }
}

fn min_idle_time(args: &mut Args<'_>) -> Result<u64> {
    let time = args.int_or(Error::fixed("ERR min-idle-time is not an integer or out of range"))?;
    time.try_into().or(Err(Error::fixed("ERR min-idle-time must be a positive integer")))
}

fn unbalanced(in_group: bool) -> Error {
    let (command, wanted) =
        if in_group { ("xreadgroup", "ID or '>'") } else { ("xread", "ID, '+', or '$'") };
    Error::new(format!(
        "ERR Unbalanced '{command}' list of streams: for each stream key an {wanted} must be \
         specified."
    ))
}

/// A reply that has entries under their keys: a map in RESP3, and an array of pairs in RESP2.
pub struct Answer {
    start: usize,
    outer: Open,
    streams: usize,
}

impl Answer {
    pub fn open(reply: &mut Replies) -> Self {
        Self { start: reply.mark(), outer: reply.open(), streams: 0 }
    }

    /// An array of entries must follow.
    pub fn name_stream(&mut self, reply: &mut Replies, key: &[u8]) {
        if !reply.is_resp3() {
            reply.array(2);
        }
        reply.bulk(key);
        self.streams += 1;
    }

    /// Returns false, and leaves no reply, if no stream was named.
    pub fn close(self, reply: &mut Replies) -> bool {
        match self.streams {
            0 => reply.truncate(self.start),
            streams if reply.is_resp3() => reply.close_map(self.outer, streams),
            streams => reply.close_array(self.outer, streams),
        }
        self.streams > 0
    }
}
