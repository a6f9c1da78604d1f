//! A client with its input and its parsed requests: what a connection lends to a turn.

use crate::client::{Client, Status};
use crate::commands::{Command, CommandTable};
use crate::resp::{Args, Parser, ProtocolError, Replies, Span};
use crate::types::index::HashCode;

/// Bounds how long one pipeline keeps other clients waiting.
const MAX_REQUESTS_PER_TURN: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub command: Option<&'static Command>,
    first_span: u32,
    span_count: u32,
    /// The key of a command that has just one, hashed here, before the turn holds anything.
    sole_key: Option<(Span, HashCode)>,
}

impl Request {
    #[inline]
    pub fn sole_hash(&self) -> Option<HashCode> {
        self.sole_key.map(|(_, hash)| hash)
    }
}

/// Requests, and the bytes that they lie in.
#[derive(Default)]
pub(super) struct Pipeline {
    pub input: Vec<u8>,
    spans: Vec<Span>,
    pub requests: Vec<Request>,
}

impl Pipeline {
    #[inline]
    pub fn spans(&self, request: &Request) -> &[Span] {
        &self.spans[request.first_span as usize..][..request.span_count as usize]
    }

    #[inline]
    pub fn sole_key(&self, request: &Request) -> Option<(&[u8], HashCode)> {
        request.sole_key.map(|(span, hash)| (span.of(&self.input), hash))
    }

    #[inline]
    pub fn args(&self, request: &Request) -> Args<'_> {
        Args::new(&self.input, self.spans(request))
    }
}

pub struct Session {
    pub client: Client,
    /// Written by the turn, and taken by the connection after it.
    pub replies: Replies,
    pub(super) pipeline: Pipeline,
    /// The first request that has not run. Those from a blocked command on stay for a later turn.
    pub(super) next: usize,
    /// The first request that is left for the turn's joint step.
    pub(super) first_joint: usize,
    parser: Parser,
    /// How much of the input has become requests.
    parsed: usize,
    /// Whether the rest of the input is known to hold no whole request.
    is_starved: bool,
    failure: Option<ProtocolError>,
}

impl Session {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            replies: Replies::default(),
            pipeline: Pipeline::default(),
            next: 0,
            first_joint: 0,
            parser: Parser::default(),
            parsed: 0,
            is_starved: true,
            failure: None,
        }
    }

    /// The caller keeps `unread` within `Span::MAX_BUFFER / 2`.
    #[inline]
    pub fn receive(&mut self, bytes: &[u8]) {
        self.pipeline.input.extend_from_slice(bytes);
        self.is_starved = false;
    }

    /// The bytes received that have not become requests.
    #[inline]
    pub fn unread(&self) -> usize {
        self.pipeline.input.len() - self.parsed
    }

    /// Whether `prepare` may find something to run, or bad input to answer.
    #[inline]
    pub fn has_work(&self) -> bool {
        !self.client.status.intersects(Status::BLOCKED | Status::CLOSING)
            && (self.next < self.pipeline.requests.len() || !self.is_starved)
    }

    /// Parses the next turn's requests and returns their number. When it comes to bad input, it
    /// replies with the error and marks the client as closing.
    pub fn prepare(&mut self, commands: &CommandTable, max_bulk: usize) -> usize {
        if self.next < self.pipeline.requests.len() {
            return self.pipeline.requests.len() - self.next;
        }
        let Pipeline { input, spans, requests } = &mut self.pipeline;
        while self.failure.is_none() && requests.len() < MAX_REQUESTS_PER_TURN {
            let first = spans.len();
            match self.parser.parse(input, self.parsed, spans, max_bulk) {
                Ok(Some(end)) => self.parsed = end,
                Ok(None) => {
                    self.is_starved = true;
                    break;
                }
                Err(failure) => self.failure = Some(failure),
            }
            if spans.len() > first {
                let own = &spans[first..];
                let command = commands.find(&Args::new(input, own));
                let key = command.and_then(|command| own.get(command.sole_key_position()?));
                let sole_key = key.map(|&span| (span, HashCode::of(span.of(input))));
                let (first_span, span_count) = (first as u32, (spans.len() - first) as u32);
                requests.push(Request { command, first_span, span_count, sole_key });
            }
        }
        let count = requests.len();
        if count == 0 {
            self.discard_finished();
            if let Some(failure) = self.failure {
                self.replies.error(&failure.into());
                self.client.status |= Status::CLOSING;
            }
        }
        count
    }

    /// The size of the longest of the requests that `prepare` found.
    pub fn longest_request(&self) -> usize {
        let sizes = self.pipeline.requests.iter().map(|it| self.pipeline.args(it).extent());
        sizes.max().unwrap_or(0)
    }

    /// Forgets the requests once they have all run, and returns their number.
    #[inline]
    pub fn discard_finished(&mut self) -> usize {
        let Pipeline { input, spans, requests } = &mut self.pipeline;
        if self.next < requests.len() {
            return 0;
        }
        spans.clear();
        requests.clear();
        // Moving no more than is dropped keeps a long pipeline linear.
        if self.parsed >= input.len() - self.parsed {
            input.drain(..std::mem::take(&mut self.parsed));
        }
        std::mem::take(&mut self.next)
    }

    #[inline]
    pub fn buffer_bytes(&self) -> usize {
        let Pipeline { input, spans, requests } = &self.pipeline;
        input.capacity()
            + spans.capacity() * size_of::<Span>()
            + requests.capacity() * size_of::<Request>()
            + self.replies.capacity()
    }

    /// Gives back the room that a burst left behind.
    pub fn shrink(&mut self) {
        let Pipeline { input, spans, requests } = &mut self.pipeline;
        input.shrink_to(2 * input.len());
        spans.shrink_to_fit();
        requests.shrink_to_fit();
        self.replies = Replies::default();
    }
}
