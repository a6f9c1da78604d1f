//! Lua 5.1: scripts, functions, the `redis` table and the libraries that Redis adds.
//!
//! A script's step holds every shard and the hub, which makes it atomic and lets it touch any key.
//! The two machines, one for scripts and one for functions, live in the hub between commands.

mod api;
mod cache;
mod eval;
mod flags;
mod from_resp;
mod function;
mod guards;
mod host;
mod kept;
mod libraries;
mod lua;
mod registration;
mod registry;
mod run;
mod sandbox;
mod to_resp;
mod values;

use sha1::{Digest as _, Sha1};

use crate::commands::{Context, Family, Group};
use crate::resp::{Args, Error, Result};

pub const FAMILY: Family = Family(Group::Scripting, &[eval::COMMANDS, function::COMMANDS]);

/// The stack that a thread needs to run scripts. Lua nests 200 native calls, and below the last a
/// pattern, a reply or a codec may recurse thousands of levels. Only what is used takes memory.
pub const STACK_BYTES: usize = 32 << 20;

/// A SHA-1 in lower-case hexadecimal.
type Digest = [u8; 40];

fn digest(text: &[u8]) -> Digest {
    let mut digits = [0; 40];
    hex::encode_to_slice(Sha1::digest(text), &mut digits).expect("a SHA-1 has 40 digits");
    digits
}

/// Each machine is made when it is first needed, and a flush drops it.
#[derive(Default)]
struct Scripting {
    cache: Option<cache::Cache>,
    registry: Option<registry::Registry>,
    workspace: host::Workspace,
}

impl Scripting {
    /// Takes the state out of the hub for `work`, since the commands that it calls need the hub.
    #[inline]
    fn with<T>(cx: &mut Context<'_>, work: impl FnOnce(&mut Context<'_>, &mut Self) -> T) -> T {
        let mut state = cx.hub().detach::<Self>().unwrap_or_default();
        let result = work(cx, &mut state);
        let gauges = &cx.server.scripts;
        gauges.eval.set(state.cache.as_ref().map(cache::Cache::usage).unwrap_or_default());
        gauges
            .functions
            .set(state.registry.as_ref().map(registry::Registry::usage).unwrap_or_default());
        cx.hub().attach(state);
        result
    }

    fn peek<'a>(cx: &'a Context<'_>) -> Option<&'a Self> {
        cx.hub.as_ref()?.attached()
    }
}

/// Reads a flush's `[ASYNC | SYNC]`. Either way, a large machine is freed in the background.
fn parse_flush_mode(args: &mut Args<'_>, otherwise: &'static str) -> Result<()> {
    let _ = args.flag("async") || args.flag("sync");
    args.finish().map_err(|_| Error::fixed(otherwise))
}
