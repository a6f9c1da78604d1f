//! Channels, patterns and shard channels. Outside a cluster, shard channels are just a second set
//! of channels, which no pattern matches.

use std::sync::Arc;

use super::prelude::*;
use super::{Flag, Nesting};
use crate::client::{ReplyMode, Status};
use crate::hub::Hub;
use crate::hub::Topic::{self, *};
use crate::resp::glob;

pub const FAMILY: Family = Family(Group::PubSub, &[COMMANDS]);

const JOINS: &[Flag] = &[DenyOom, PubSub, NoScript, Loading, Stale, WhileSubscribed];
const LEAVES: &[Flag] = &[PubSub, NoScript, Loading, Stale, WhileSubscribed];
const SENDS: &[Flag] = &[PubSub, Loading, Stale, Fast, MayReplicate];
const ASKS: &[Flag] = &[PubSub, Loading, Stale];
const SHARD_CHANNELS: &[KeySpec] = &[KeySpec::rest(1, &[NotKey])];

const COMMANDS: &[Command] = &[
    Command::new("subscribe", AtLeast(2), JOINS, |cx, args| subscribe(cx, args, Channel))
        .reach(Reach::Hub)
        .doc("2.0.0", "channel [channel ...]", "Starts to listen to channels."),
    Command::new("psubscribe", AtLeast(2), JOINS, |cx, args| subscribe(cx, args, Pattern))
        .reach(Reach::Hub)
        .doc("2.0.0", "pattern [pattern ...]", "Starts to listen to the channels that match."),
    Command::new("ssubscribe", AtLeast(2), JOINS, ssubscribe)
        .keys(SHARD_CHANNELS)
        .reach(Reach::Hub)
        .doc("7.0.0", "shardchannel [shardchannel ...]", "Starts to listen to shard channels."),
    Command::new("unsubscribe", AtLeast(1), LEAVES, |cx, args| unsubscribe(cx, args, Channel))
        .reach(Reach::Hub)
        .doc("2.0.0", "[channel [channel ...]]", "Leaves some channels, or all."),
    Command::new("punsubscribe", AtLeast(1), LEAVES, |cx, args| unsubscribe(cx, args, Pattern))
        .reach(Reach::Hub)
        .doc("2.0.0", "[pattern [pattern ...]]", "Leaves some patterns, or all."),
    Command::new("sunsubscribe", AtLeast(1), LEAVES, |cx, it| unsubscribe(cx, it, ShardChannel))
        .keys(SHARD_CHANNELS)
        .reach(Reach::Hub)
        .doc("7.0.0", "[shardchannel [shardchannel ...]]", "Leaves some shard channels, or all."),
    Command::new("publish", Exactly(3), SENDS, |cx, args| publish(cx, args, Channel))
        .reach(Reach::Hub)
        .doc("2.0.0", "channel message", "Sends a message, and counts who got it."),
    Command::new("spublish", Exactly(3), SENDS, |cx, args| publish(cx, args, ShardChannel))
        .keys(&[KeySpec::at(1, &[NotKey])])
        .reach(Reach::Hub)
        .doc("7.0.0", "shardchannel message", "Sends a message on a shard channel."),
    Command::container("pubsub", QUESTIONS).doc("2.8.0", "", "Tells who is listening to what."),
];

const QUESTIONS: &[Command] = &[
    Command::new("channels", AtLeast(2), ASKS, |cx, args| list(cx, args, Channel))
        .reach(Reach::Hub)
        .doc("2.8.0", "[pattern]", "Lists the channels that have subscribers."),
    Command::new("numpat", Exactly(2), ASKS, count_patterns).reach(Reach::Hub).doc(
        "2.8.0",
        "",
        "Counts the patterns that have subscribers.",
    ),
    Command::new("numsub", AtLeast(2), ASKS, |cx, args| count(cx, args, Channel))
        .reach(Reach::Hub)
        .doc("2.8.0", "[channel [channel ...]]", "Counts each channel's subscribers."),
    Command::new("shardchannels", AtLeast(2), ASKS, |cx, args| list(cx, args, ShardChannel))
        .reach(Reach::Hub)
        .doc("7.0.0", "[pattern]", "Lists the shard channels that have subscribers."),
    Command::new("shardnumsub", AtLeast(2), ASKS, |cx, args| count(cx, args, ShardChannel))
        .reach(Reach::Hub)
        .doc("7.0.0", "[shardchannel [shardchannel ...]]", "Counts each one's subscribers."),
    Command::help("6.2.0"),
];

/// `SUBSCRIBE channel [channel ...]`, and its kin.
fn subscribe(cx: &mut Context<'_>, names: &mut Args<'_>, topic: Topic) -> Result<()> {
    let verb = ["subscribe", "psubscribe", "ssubscribe"][topic as usize];
    for name in names {
        let (hub, client) = cx.hub_and_client();
        hub.channels.subscribe(&client.card, topic, name);
        confirm(cx, topic, verb, Some(name));
    }
    Ok(())
}

/// `SSUBSCRIBE shardchannel [shardchannel ...]`
fn ssubscribe(cx: &mut Context<'_>, names: &mut Args<'_>) -> Result<()> {
    if cx.nesting != Nesting::Direct {
        return Err(Error::fixed("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client"));
    }
    subscribe(cx, names, ShardChannel)
}

/// `UNSUBSCRIBE [channel [channel ...]]`, and its kin.
fn unsubscribe(cx: &mut Context<'_>, names: &mut Args<'_>, topic: Topic) -> Result<()> {
    let verb = ["unsubscribe", "punsubscribe", "sunsubscribe"][topic as usize];
    let (hub, client) = cx.hub_and_client();
    // Once it has left, nothing would look in the bulletin on its behalf.
    hub.outbox.distribute();
    let all = names.is_done().then(|| hub.channels.names_of(client.id(), topic));
    if all.as_ref().is_some_and(Vec::is_empty) {
        confirm(cx, topic, verb, None);
    }
    for name in all.iter().flatten().map(Arc::as_ref).chain(names.clone()) {
        let (hub, client) = cx.hub_and_client();
        hub.channels.unsubscribe(&client.card, topic, name);
        confirm(cx, topic, verb, Some(name));
    }
    Ok(())
}

/// Brings the client's status up to date, and tells it how many subscriptions it now has.
fn confirm(cx: &mut Context<'_>, topic: Topic, verb: &str, name: Option<&[u8]>) {
    let (hub, client) = cx.hub_and_client();
    client.status.set(Status::SUBSCRIBED, hub.channels.has_client(client.id()));
    let counted = if topic == ShardChannel { &[ShardChannel][..] } else { &[Channel, Pattern] };
    let count = counted.iter().map(|&topic| hub.channels.count_of(client.id(), topic)).sum();
    // This is a push, which `CLIENT REPLY` does not silence.
    let replies = match client.reply_mode {
        ReplyMode::On => &mut *cx.reply,
        _ => &mut hub.outbox.to(&client.card).replies,
    };
    replies.push(3);
    replies.bulk(verb);
    replies.bulk_or_null(name);
    replies.count(count);
}

/// `PUBLISH channel message`, and `SPUBLISH`.
fn publish(cx: &mut Context<'_>, args: &mut Args<'_>, topic: Topic) -> Result<()> {
    let Hub { channels, outbox, .. } = cx.hub();
    let copies = channels.publish(outbox, topic, args.bytes()?, args.bytes()?);
    cx.reply.count(copies);
    Ok(())
}

/// `PUBSUB CHANNELS [pattern]`, and `SHARDCHANNELS`.
fn list(cx: &mut Context<'_>, args: &mut Args<'_>, topic: Topic) -> Result<()> {
    let pattern = args.next();
    if !args.is_done() {
        return Err(Error::subcommand_syntax(args));
    }
    let (hub, reply) = cx.hub_and_reply();
    let is_wanted = |name: &&[u8]| pattern.is_none_or(|pattern| glob::matches(pattern, name));
    let names: Vec<_> = hub.channels.names(topic).filter(is_wanted).collect();
    reply.bulks(names.iter());
    Ok(())
}

/// `PUBSUB NUMSUB [channel [channel ...]]`, and `SHARDNUMSUB`.
fn count(cx: &mut Context<'_>, names: &mut Args<'_>, topic: Topic) -> Result<()> {
    let (hub, reply) = cx.hub_and_reply();
    reply.array(2 * names.len());
    for name in names {
        reply.bulk(name);
        reply.count(hub.channels.count_subscribers(topic, name));
    }
    Ok(())
}

/// `PUBSUB NUMPAT`
fn count_patterns(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let (hub, reply) = cx.hub_and_reply();
    reply.count(hub.channels.names(Pattern).len());
    Ok(())
}
