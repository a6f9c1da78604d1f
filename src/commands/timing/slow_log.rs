//! The latest calls that took too long.

use std::collections::VecDeque;
use std::time::Duration;

use crate::commands::{Command, Context, redacted};
use crate::config::Settings;
use crate::keyspace::Millis;
use crate::resp::Args;

pub struct SlowCall {
    pub started: Millis,
    pub duration: Duration,
    /// Cut short where the settings say so.
    pub arguments: Vec<Vec<u8>>,
    pub client_address: String,
    pub client_name: String,
}

impl SlowCall {
    #[cold]
    pub(super) fn new(
        cx: &Context<'_>,
        settings: &Settings,
        command: &Command,
        args: &Args<'_>,
        duration: Duration,
    ) -> Self {
        let (total, room) = (args.total(), settings.slowlog_entry_max_argc);
        let kept = if total > room { room - 1 } else { total };
        let clip = |argument| clip(argument, settings.slowlog_entry_max_string_len);
        let rest = (kept < total).then(|| format!("... ({} more arguments)", total - kept).into());
        let card = &cx.client().card;
        Self {
            started: cx.db.now,
            duration,
            arguments: redacted(command, args).take(kept).map(clip).chain(rest).collect(),
            client_address: card.endpoints.peer(),
            client_name: card.labels.lock().name.clone(),
        }
    }
}

fn clip(argument: &[u8], room: usize) -> Vec<u8> {
    match argument.split_at_checked(room) {
        Some((kept, rest @ [_, ..])) => {
            [kept, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
        }
        _ => argument.to_vec(),
    }
}

#[derive(Default)]
pub struct SlowLog {
    /// With their ids, newest first.
    pub entries: VecDeque<(usize, SlowCall)>,
    next_id: usize,
    /// These three cover every slow call since CONFIG RESETSTAT, kept or not.
    pub count: u64,
    pub longest: Duration,
    pub total: Duration,
}

impl SlowLog {
    pub(super) fn push(&mut self, call: SlowCall, max_len: usize) {
        self.count += 1;
        self.longest = self.longest.max(call.duration);
        self.total += call.duration;
        self.entries.push_front((self.next_id, call));
        self.entries.truncate(max_len);
        self.next_id += 1;
    }

    pub fn reset_totals(&mut self) {
        (self.count, self.longest, self.total) = Default::default();
    }
}
