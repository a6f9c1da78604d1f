//! The server as a running script meets it: the commands that it may call, and its time limit.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::api::raise_error;
use super::flags::Flags;
use super::libraries::Random;
use super::lua::{Exit, Outcome, Stack};
use super::registration::Function;
use crate::commands::{self, BusyScript, Command, Context, Flag, Nesting, OUT_OF_ROOM, ScriptKind};
use crate::resp::{Args, Error, OwnedRequest, Protocol, Replies, Result};

/// How long a library's top-level code may run.
const LOAD_TIME_LIMIT: Duration = Duration::from_millis(500);

/// How often a script that is over the threshold lets other clients be answered.
const RESPONSE_INTERVAL: Duration = Duration::from_millis(1);

/// A buffer that has grown past this is not kept for the next script.
const KEPT_BUFFER_BYTES: usize = 1 << 20;

/// What scripts use one after another.
#[derive(Default)]
pub struct Workspace {
    request: OwnedRequest,
    replies: Replies,
    text: Vec<u8>,
    random: Random,
}

pub enum Job<'a> {
    Run(Invocation<'a>),
    /// A library's top-level code, and the functions that it has registered so far.
    Load(&'a mut Vec<Function>),
}

pub struct Invocation<'a> {
    pub kind: ScriptKind,
    /// The script's digest, or the function's name.
    pub name: &'a [u8],
    pub request: Args<'a>,
    pub flags: Flags,
}

pub struct Host<'a> {
    /// Its replies are the script's own, in the protocol that the script has asked for.
    pub cx: Context<'a>,
    /// The command that the script is calling.
    pub request: &'a mut OwnedRequest,
    /// For any native to build a string in.
    pub text: &'a mut Vec<u8>,
    pub random: &'a mut Random,
    pub job: Job<'a>,
    /// Where the error that ends the script was raised, as in `@user_script:1`.
    pub error_site: Option<Vec<u8>>,
    has_written: bool,
    /// Why the script must stop.
    stop: Option<&'static str>,
    /// Set at the first tick, so that a short script never reads the clock.
    started: Option<Instant>,
    busy: Option<(BusyScript, Instant)>,
}

impl Workspace {
    /// Lends `work` a host, whose choice of database and protocol the client does not see.
    #[inline]
    pub fn host<T>(
        &mut self,
        cx: &mut Context<'_>,
        job: Job<'_>,
        work: impl FnOnce(&mut Host<'_>) -> T,
    ) -> T {
        let Self { request, replies, text, random } = self;
        replies.protocol = Protocol::Resp2;
        let clients_database = cx.client().db;
        let result = work(&mut Host {
            cx: Context { reply: replies, nesting: Nesting::Script, ..cx.reborrow() },
            request,
            text,
            random,
            job,
            error_site: None,
            has_written: false,
            stop: None,
            started: None,
            busy: None,
        });
        cx.client_mut().db = clients_database;
        replies.clear();
        if request.capacity() + replies.capacity() + text.capacity() > KEPT_BUFFER_BYTES {
            (*request, *replies, *text) = Default::default();
        }
        result
    }
}

impl Host<'_> {
    pub fn is_stopped(&self) -> bool {
        self.stop.is_some()
    }

    /// Runs `self.request`, and leaves its reply alone in `self.cx.reply`.
    #[inline]
    pub fn call(&mut self) {
        let args = self.request.args();
        let command = self.cx.server.commands.find(&args);
        self.cx.reply.clear();
        match self.admit(command, &args) {
            Ok(command) => {
                self.has_written |= command.is(Flag::Write);
                commands::call(&mut self.cx, command, &args);
            }
            Err(error) => {
                command.inspect(|command| self.cx.stats.commands[command.number].rejected.add(1));
                self.cx.stats.count_error(&error);
                self.cx.reply.error(&error);
            }
        }
    }

    #[inline]
    fn admit(
        &self,
        command: Option<&'static Command>,
        args: &Args<'_>,
    ) -> Result<&'static Command> {
        let refuse = |text| Err(Error::fixed(text));
        let Some(command) = command else {
            let unknown = Error::fixed("ERR Unknown Redis command called from script");
            return Err(commands::unsupported::refusal(args).unwrap_or(unknown));
        };
        if !command.arity.allows(args.total()) {
            return refuse("ERR Wrong number of args calling Redis command from script");
        }
        let is_allowed = !command.is(Flag::NoScript)
            || command.name == "debug" && self.cx.server.scripts.may_call_debug.load(Relaxed);
        let flags = match &self.job {
            Job::Run(invocation) if is_allowed => invocation.flags,
            _ => return refuse("ERR This Redis command is not allowed from script"),
        };
        if flags.contains(Flags::NO_WRITES) && command.may_write() {
            return refuse("ERR Write commands are not allowed from read-only scripts.");
        }
        // A script that has begun to write is let finish, or it would not be atomic.
        let needs_room =
            command.is(Flag::DenyOom) && !self.has_written && !flags.contains(Flags::ALLOW_OOM);
        if needs_room && self.cx.server.is_out_of_room() {
            return Err(OUT_OF_ROOM);
        }
        Ok(command)
    }

    fn watch_clock(&mut self) {
        let now = Instant::now();
        let elapsed = now - *self.started.get_or_insert(now);
        let Job::Run(invocation) = &self.job else {
            self.stop = (elapsed > LOAD_TIME_LIMIT).then_some("FUNCTION LOAD timeout");
            return;
        };
        let threshold = Duration::from_millis(self.cx.settings.busy_reply_threshold);
        let script = match self.busy.take_if(|(_, due)| now >= *due) {
            Some((script, _)) => script,
            None if self.busy.is_some() || threshold.is_zero() || elapsed < threshold => return,
            None => invocation.report_slow(now - elapsed),
        };
        let busy_error = script.kind.busy_error();
        let script = self
            .cx
            .server
            .scripts
            .expose(BusyScript { has_written: self.has_written, ..script }, || {
                (self.cx.stay_responsive)(&busy_error)
            });
        if script.is_killed {
            info!("Lua script killed by user with {}.", script.kind.kill_command());
            self.stop = Some("Script killed by user with SCRIPT KILL...");
        }
        self.busy = Some((script, Instant::now() + RESPONSE_INTERVAL));
    }
}

impl Invocation<'_> {
    fn report_slow(&self, started: Instant) -> BusyScript {
        warn!(
            "Slow script detected: {} is still running after {} ms. {} may stop it.",
            self.name.escape_ascii(),
            started.elapsed().as_millis(),
            self.kind.kill_command(),
        );
        BusyScript {
            kind: self.kind,
            name: self.name.into(),
            request: self.request.at(0).collect(),
            started,
            has_written: false,
            is_killed: false,
        }
    }
}

/// Looks at the clock, answers other clients if that is due, and raises if the script must stop.
pub fn tick(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    if !host.is_stopped() {
        host.watch_clock();
    }
    go_on(stack, host).map(|()| Exit::Original)
}

#[inline]
pub fn go_on(stack: &mut Stack<'_>, host: &Host<'_>) -> Outcome<()> {
    host.stop.map_or(Ok(()), |reason| Err(raise_error(stack, reason)))
}
