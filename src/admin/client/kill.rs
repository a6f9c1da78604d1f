//! CLIENT KILL.

use std::sync::Arc;

use super::either;
use super::list::Class;
use crate::client::{Card, ClientId, Status};
use crate::commands::prelude::*;
use crate::keyspace::Millis;

/// Each term that is present must hold.
#[derive(Default)]
struct Filter<'a> {
    id: Option<ClientId>,
    class: Option<Class>,
    peer: Option<&'a [u8]>,
    local: Option<&'a [u8]>,
    min_age_seconds: Option<i64>,
    spares_caller: bool,
}

impl<'a> Filter<'a> {
    fn parse(args: &mut Args<'a>) -> Result<Self> {
        let mut filter = Self { spares_caller: true, ..Self::default() };
        while let Some(word) = args.keyword() {
            match word.lower() {
                b"id" => {
                    let invalid = Error::fixed("ERR client-id should be greater than 0");
                    filter.id = Some(args.count_or(1, invalid)? as ClientId);
                }
                b"type" => filter.class = Some(Class::parse(args.bytes()?)?),
                b"addr" => filter.peer = Some(args.bytes()?),
                b"laddr" => filter.local = Some(args.bytes()?),
                b"maxage" => filter.min_age_seconds = Some(parse_age(args)?),
                b"skipme" => {
                    filter.spares_caller = either(args, "yes", "no").ok_or(Error::SYNTAX)?
                }
                b"user" => match args.bytes()? {
                    b"default" => {}
                    user => return Err(Error::quoting("ERR No such user '", user, "'")),
                },
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(filter)
    }

    fn passes(&self, card: &Card, caller: ClientId, now: Millis) -> bool {
        self.id.is_none_or(|id| id == card.id)
            && self.class.is_none_or(|class| class == Class::of(card))
            && self.peer.is_none_or(|peer| peer == card.endpoints.peer().as_bytes())
            && self.local.is_none_or(|local| local == card.endpoints.local().as_bytes())
            && self.min_age_seconds.is_none_or(|age| (now - card.created) / 1000 >= age)
            && !(self.spares_caller && card.id == caller)
    }
}

fn parse_age(args: &mut Args<'_>) -> Result<i64> {
    let age = args.int_or(Error::fixed("ERR maxage is not an integer or out of range"))?;
    if age > 0 { Ok(age) } else { Err(Error::fixed("ERR maxage should be greater than 0")) }
}

/// `CLIENT KILL ip:port`, or `CLIENT KILL filter value [filter value ...]`
pub fn kill(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let by_address_alone = args.len() == 1;
    let filter = match by_address_alone {
        true => Filter { peer: args.next(), ..Filter::default() },
        false => Filter::parse(args)?,
    };
    cx.client().publish();
    let mut cards = cx.server.clients.all();
    cards.retain(|card| filter.passes(card, cx.client().id(), cx.db.now));
    cards.iter().for_each(|card| close(cx, card));
    match cards.len() {
        0 if by_address_alone => return Err(Error::fixed("ERR No such client")),
        _ if by_address_alone => cx.reply.ok(),
        count => cx.reply.count(count),
    }
    Ok(())
}

fn close(cx: &mut Context<'_>, card: &Arc<Card>) {
    if card.id == cx.client().id() {
        return cx.client_mut().status |= Status::CLOSING;
    }
    // Its own core closes it a moment later. Until then it must not be listed, nor pop an element.
    cx.server.clients.remove(card.id);
    let hub = cx.hub();
    hub.waiters.remove(card.id);
    hub.postponed.retain(|postponed| postponed.id != card.id);
    hub.outbox.to(card).kills = true;
}
