//! The subcommands of CLIENT that serve client-side caching.

use super::Flag;
use super::prelude::*;
use crate::client::Status;
use crate::hub::{Interest, Tracker, TrackingTerms};

pub const FAMILY: Family = Family(Group::Connection, &[&[CLIENT]]);

const FLAGS: &[Flag] = &[NoScript, Loading, Stale];

const CLIENT: Command = Command::container("client", SUBCOMMANDS).doc(
    "2.4.0",
    "",
    "Inspects and controls connections.",
);

const SUBCOMMANDS: &[Command] = &[
    Command::new("tracking", AtLeast(3), FLAGS, tracking).reach(Reach::Everything).doc(
        "6.0.0",
        "ON | OFF [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] \
         [OPTOUT] [NOLOOP]",
        "Has the server tell when keys that the client may have cached change.",
    ),
    Command::new("caching", Exactly(3), FLAGS, caching).reach(Reach::Hub).doc(
        "6.0.0",
        "YES | NO",
        "Says whether the keys that the next command reads are to be tracked.",
    ),
    Command::new("getredir", Exactly(2), FLAGS, getredir).reach(Reach::Hub).doc(
        "6.0.0",
        "",
        "Tells which client gets this one's invalidations.",
    ),
    Command::new("trackinginfo", Exactly(2), FLAGS, trackinginfo).reach(Reach::Hub).doc(
        "6.2.0",
        "",
        "Describes how the connection is tracking keys.",
    ),
];

/// Remembers the keys that a tracking client's command has read. A script's own keys do not count,
/// but those of the commands that it runs do.
pub(super) fn remember_reads(cx: &mut Context<'_>, command: &Command, args: &Args<'_>) {
    let (hub, client) = cx.hub_and_client();
    let is_exception = client.status.contains(Status::CACHING_EXCEPTION);
    if command.is(ReadOnly)
        && command.group != Group::Scripting
        && hub.tracking.follows_reads(client.id(), is_exception)
    {
        command.for_each_key(args, |key| hub.tracking.remember(key, client.id()));
    }
}

/// `CLIENT CACHING` holds for the next command or transaction, other CLIENT commands apart.
#[cold]
pub(super) fn age_exception(cx: &mut Context<'_>, command: Option<&Command>) {
    let client = cx.client_mut();
    if client.transaction.is_none() && !command.is_some_and(|it| it.name.starts_with("client|")) {
        client.status -= Status::CACHING_EXCEPTION;
    }
}

#[derive(Default)]
struct Options<'a> {
    terms: TrackingTerms,
    prefixes: Vec<&'a [u8]>,
    broadcast: bool,
    opt_in: bool,
    opt_out: bool,
}

impl<'a> Options<'a> {
    fn parse(cx: &Context<'_>, args: &mut Args<'a>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"redirect" if !args.is_done() && options.terms.redirect.is_some() => {
                    return Err(Error::fixed(
                        "ERR A client can only redirect to a single other client",
                    ));
                }
                b"redirect" if !args.is_done() => {
                    let target = cx.server.clients.get(args.int()?.cast_unsigned());
                    let missing = "ERR The client ID you want redirect to does not exist";
                    options.terms.redirect = Some(target.ok_or(Error::fixed(missing))?);
                }
                b"prefix" if !args.is_done() => options.prefixes.push(args.bytes()?),
                b"bcast" => options.broadcast = true,
                b"optin" => options.opt_in = true,
                b"optout" => options.opt_out = true,
                b"noloop" => options.terms.ignores_own_writes = true,
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    /// What the options ask for, if they agree with each other and with those in force.
    fn interest(&self, current: Option<Interest>) -> Result<Interest> {
        let cannot_switch = |mode| {
            Error::new(format!(
                "ERR You can't switch {mode} before disabling tracking for this client, and then \
                 re-enabling it with a different mode."
            ))
        };
        if !self.broadcast && !self.prefixes.is_empty() {
            return Err(Error::fixed("ERR PREFIX option requires BCAST mode to be enabled"));
        }
        if current.is_some_and(|current| (current == Interest::Broadcast) != self.broadcast) {
            return Err(cannot_switch("BCAST mode on/off"));
        }
        match (self.broadcast, self.opt_in, self.opt_out) {
            (false, false, false) => Ok(Interest::Reads),
            (true, false, false) => Ok(Interest::Broadcast),
            (true, _, _) => Err(Error::fixed("ERR OPTIN and OPTOUT are not compatible with BCAST")),
            (_, true, true) => {
                Err(Error::fixed("ERR You can't specify both OPTIN mode and OPTOUT mode"))
            }
            (_, true, _) if current != Some(Interest::OptOut) => Ok(Interest::OptIn),
            (_, _, true) if current != Some(Interest::OptIn) => Ok(Interest::OptOut),
            _ => Err(cannot_switch("OPTIN/OPTOUT mode")),
        }
    }
}

/// `CLIENT TRACKING ON | OFF [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]`
fn tracking(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (switch, options) = (args.keyword().ok_or(Error::SYNTAX)?, Options::parse(cx, args)?);
    let (hub, client) = cx.hub_and_client();
    match switch.lower() {
        b"on" => {
            let current = hub.tracking.of(client.id()).map(|tracker| tracker.terms.interest);
            let terms = TrackingTerms { interest: options.interest(current)?, ..options.terms };
            hub.tracking.start(&client.card, terms, &options.prefixes)?;
            client.status |= Status::TRACKING;
            cx.db.journal.enabled = true;
        }
        b"off" => {
            hub.tracking.stop(client.id());
            client.status -= Status::TRACKING | Status::CACHING_EXCEPTION;
        }
        _ => return Err(Error::SYNTAX),
    }
    cx.reply.ok();
    Ok(())
}

/// `CLIENT CACHING YES | NO`
fn caching(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (hub, client) = cx.hub_and_client();
    let tracker = hub.tracking.of(client.id()).ok_or(Error::fixed(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or \
         OPTOUT mode enabled",
    ))?;
    let (answer, mode, interest) = match args.keyword().ok_or(Error::SYNTAX)?.lower() {
        b"yes" => ("YES", "OPTIN", Interest::OptIn),
        b"no" => ("NO", "OPTOUT", Interest::OptOut),
        _ => return Err(Error::SYNTAX),
    };
    if tracker.terms.interest != interest {
        return Err(Error::new(format!(
            "ERR CLIENT CACHING {answer} is only valid when tracking is enabled in {mode} mode."
        )));
    }
    client.status |= Status::CACHING_EXCEPTION;
    cx.reply.ok();
    Ok(())
}

/// `CLIENT GETREDIR`
fn getredir(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let (hub, client) = cx.hub_and_client();
    let target = hub.tracking.redirect_of(client.id());
    cx.reply.int(target);
    Ok(())
}

/// `CLIENT TRACKINGINFO`
fn trackinginfo(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    let (id, status) = (cx.client().id(), cx.client().status);
    let (hub, reply) = cx.hub_and_reply();
    let tracker = hub.tracking.of(id);
    let flags = tracker.map_or(vec!["off"], |tracker| flags_of(tracker, status));
    reply.map(3);
    reply.bulk("flags");
    reply.set(flags.len());
    flags.iter().for_each(|flag| reply.bulk(flag));
    reply.bulk("redirect");
    reply.int(hub.tracking.redirect_of(id));
    reply.bulk("prefixes");
    match tracker {
        Some(tracker) => reply.bulks(tracker.prefixes()),
        None => reply.array(0),
    }
    Ok(())
}

fn flags_of(tracker: &Tracker, status: Status) -> Vec<&'static str> {
    let mut flags = match (tracker.terms.interest, status.contains(Status::CACHING_EXCEPTION)) {
        (Interest::Reads, _) => vec!["on"],
        (Interest::Broadcast, _) => vec!["on", "bcast"],
        (Interest::OptIn, false) => vec!["on", "optin"],
        (Interest::OptIn, true) => vec!["on", "optin", "caching-yes"],
        (Interest::OptOut, false) => vec!["on", "optout"],
        (Interest::OptOut, true) => vec!["on", "optout", "caching-no"],
    };
    flags.extend(tracker.terms.ignores_own_writes.then_some("noloop"));
    flags.extend(tracker.is_redirect_broken.then_some("broken_redirect"));
    flags
}
