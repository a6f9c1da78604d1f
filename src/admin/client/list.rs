//! CLIENT LIST and CLIENT INFO.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::client::{Card, ClientId, Endpoints, Status};
use crate::commands::prelude::*;
use crate::hub::{Interest, Topic, Tracker};
use crate::resp::{Keyword, parse_int};

/// What `TYPE` picks clients by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Normal,
    PubSub,
    /// A link to a primary or a replica.
    Replication,
}

impl Class {
    pub fn parse(name: &[u8]) -> Result<Self> {
        match Keyword::new(name).lower() {
            b"normal" => Ok(Self::Normal),
            b"pubsub" => Ok(Self::PubSub),
            b"master" | b"replica" | b"slave" => Ok(Self::Replication),
            _ => Err(Error::quoting("ERR Unknown client type '", name, "'")),
        }
    }

    pub fn of(card: &Card) -> Self {
        if card.status().contains(Status::SUBSCRIBED) { Self::PubSub } else { Self::Normal }
    }
}

/// `CLIENT INFO`
pub fn info(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.client().publish();
    describe_all(cx, &[Arc::clone(&cx.client().card)]);
    Ok(())
}

/// `CLIENT LIST [TYPE class | ID client-id [client-id ...]]`
pub fn list(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    cx.client().publish();
    let clients = &cx.server.clients;
    let cards = if args.is_done() {
        clients.all()
    } else if args.len() == 2 && args.flag("type") {
        let class = Class::parse(args.bytes()?)?;
        clients.all().into_iter().filter(|card| Class::of(card) == class).collect()
    } else if args.len() >= 2 && args.flag("id") {
        let ids: Option<Vec<_>> = args.map(parse_int).collect();
        let ids = ids.ok_or(Error::fixed("ERR Invalid client ID"))?;
        ids.into_iter().filter_map(|id| clients.get(id as ClientId)).collect()
    } else {
        return Err(Error::SYNTAX);
    };
    describe_all(cx, &cards);
    Ok(())
}

fn describe_all(cx: &mut Context<'_>, cards: &[Arc<Card>]) {
    let mut text = String::new();
    cards.iter().try_for_each(|card| describe(cx, card, &mut text)).expect("a string has room");
    cx.reply.verbatim(b"txt", text);
}

/// Tools read these lines by position too, so the fields for buffers that ringer does not keep
/// apart are there, as zeros.
fn describe(cx: &mut Context<'_>, card: &Card, line: &mut String) -> std::fmt::Result {
    let Card { id, descriptor, endpoints, .. } = card;
    let (status, labels) = (card.status(), card.labels.lock());
    let [age, idle] =
        [card.created, card.last_active.load(Relaxed)].map(|then| (cx.db.now - then).max(0) / 1000);
    write!(line, "id={id} addr={} laddr={} fd={descriptor}", endpoints.peer(), endpoints.local())?;
    write!(
        line,
        " name={} age={age} idle={idle} flags={}",
        labels.name,
        flags(card, cx.hub().tracking.of(*id))
    )?;
    let [sub, psub, ssub] = Topic::ALL.map(|topic| cx.hub().channels.count_of(*id, topic));
    write!(line, " db={} sub={sub} psub={psub} ssub={ssub}", card.db.load(Relaxed))?;

    let queued = card.queued_commands.load(Relaxed) as i64;
    let multi = if status.contains(Status::IN_MULTI) { queued } else { -1 };
    let [watched, queued_bytes, input, output] =
        [&card.watched_keys, &card.queued_bytes, &card.input_bytes, &card.output_bytes]
            .map(|count| count.load(Relaxed));
    write!(line, " multi={multi} watch={watched} qbuf={input} qbuf-free=0 argv-mem=0")?;
    write!(line, " multi-mem={queued_bytes} rbs=0 rbp=0 obl=0 oll=0 omem={output}")?;
    write!(line, " omem-shared=0 omem-unshared={output} tot-mem={}", card.memory())?;

    let events = if output > 0 { "rw" } else { "r" };
    let command = cx.server.commands.all().get(card.last_command.load(Relaxed));
    let resp = if status.contains(Status::RESP3) { 3 } else { 2 };
    write!(line, " events={events} cmd={}", command.map_or("NULL", |command| command.name))?;
    let redirect = cx.hub().tracking.redirect_of(*id);
    write!(line, " user=default redir={redirect} resp={resp} lib-name={}", labels.library)?;
    write!(line, " lib-ver={} io-thread={}", labels.library_version, card.core.load(Relaxed))?;

    let [bytes_in, bytes_out, commands] =
        [&card.total_bytes_in, &card.total_bytes_out, &card.total_commands]
            .map(|count| count.load(Relaxed));
    writeln!(line, " tot-net-in={bytes_in} tot-net-out={bytes_out} tot-cmds={commands}")
}

fn flags(card: &Card, tracker: Option<&Tracker>) -> String {
    let has = |flag| card.status().contains(flag);
    let letters = [
        ('O', has(Status::MONITORING)),
        ('P', has(Status::SUBSCRIBED)),
        ('x', has(Status::IN_MULTI)),
        ('b', has(Status::BLOCKED)),
        ('t', has(Status::TRACKING)),
        ('R', tracker.is_some_and(|tracker| tracker.is_redirect_broken)),
        ('B', tracker.is_some_and(|tracker| tracker.terms.interest == Interest::Broadcast)),
        ('c', has(Status::CLOSING)),
        ('U', matches!(card.endpoints, Endpoints::Unix(_))),
        ('e', has(Status::NO_EVICT)),
        ('T', has(Status::NO_TOUCH)),
    ];
    let flags: String = letters.iter().filter(|letter| letter.1).map(|letter| letter.0).collect();
    if flags.is_empty() { "N".into() } else { flags }
}
