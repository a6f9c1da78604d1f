//! The io_uring calls of one loop. It needs Linux 6.1, for deferred task work.
//!
//! The kernel reads or writes our memory in two cases only: it fills the receive buffers, and it
//! reads an `Outgoing` that is being sent. The ring owns both for as long as that can happen, and
//! leaks them if it is dropped, since closing a ring does not wait for its operations.
//!
//! A descriptor names its operations, so it must stay open until each has reported its end.
#![allow(unsafe_code)]

mod buffers;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::time::Duration;

use io_uring::types::{Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use slab::Slab;

use super::outgoing::Outgoing;
use buffers::ReceiveBuffers;

/// Small, because rings count against `RLIMIT_MEMLOCK`. A full submission queue is flushed, and
/// the kernel keeps completions that do not fit.
const SUBMISSION_ENTRIES: u32 = 256;
const COMPLETION_ENTRIES: u32 = 1024;

#[derive(Clone, Copy)]
pub enum Wait {
    No,
    /// Until something happens, or this much time has passed.
    ForAny(Option<Duration>),
    /// Until about so many things have happened, or this much time has passed.
    ForSeveral(usize, Duration),
}

pub enum Event<'a> {
    Accepted(OwnedFd),
    /// The listener no longer accepts, until it is asked to again.
    AcceptEnded(RawFd, Option<io::Error>),
    Received(RawFd, &'a [u8]),
    /// The socket no longer receives. Unless the peer has finished, it may be asked to again.
    ReceiveEnded {
        socket: RawFd,
        peer_finished: bool,
    },
    /// Hands back what was being sent, advanced by the number of bytes that went.
    Sent(RawFd, Box<Outgoing>, io::Result<usize>),
}

/// The high half of an operation's user data. The low half is a descriptor or a send's number.
mod kind {
    pub const ACCEPT: u64 = 0;
    pub const RECEIVE: u64 = 1;
    pub const SEND: u64 = 2;
    pub const BELL: u64 = 3;
    pub const CANCEL: u64 = 4;
}

fn user_data(kind: u64, name: u32) -> u64 {
    kind << 32 | u64::from(name)
}

/// Names a send until it has reported its end.
#[derive(Clone, Copy, Default)]
pub struct SendId(u32);

struct Sending {
    socket: RawFd,
    outgoing: Box<Outgoing>,
    /// What a vectored send points to.
    _message: Option<(Box<libc::msghdr>, Vec<libc::iovec>)>,
}

pub struct Ring {
    ring: IoUring,
    buffers: ManuallyDrop<ReceiveBuffers>,
    sending: ManuallyDrop<Slab<Sending>>,
    completions: Vec<cqueue::Entry>,
    /// Sockets whose receive ended for want of a buffer. Only as many ends are reported at a time as
    /// there are buffers, or a crowd would all try again in every round, and mostly fail.
    starved: VecDeque<RawFd>,
    /// Waiting for clients is idleness, but older kernels count it as waiting for a disk.
    wait_flags: EnterFlags,
}

impl Ring {
    /// Only the calling thread may use the ring.
    pub fn new() -> io::Result<Self> {
        let ring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_submit_all()
            .setup_cqsize(COMPLETION_ENTRIES)
            .build(SUBMISSION_ENTRIES)?;
        let buffers = ManuallyDrop::new(ReceiveBuffers::register(&ring)?);
        let mut wait_flags = EnterFlags::GETEVENTS | EnterFlags::EXT_ARG;
        wait_flags.set(EnterFlags::NO_IOWAIT, ring.params().is_feature_no_iowait());
        Ok(Self {
            ring,
            buffers,
            sending: ManuallyDrop::default(),
            completions: Vec::new(),
            starved: VecDeque::new(),
            wait_flags,
        })
    }

    pub fn accept(&mut self, listener: RawFd) {
        let accept = opcode::AcceptMulti::new(Fd(listener)).flags(libc::SOCK_CLOEXEC);
        self.push(accept.build(), kind::ACCEPT, listener as u32);
    }

    pub fn receive(&mut self, socket: RawFd) {
        let receive = opcode::RecvMulti::new(Fd(socket), buffers::GROUP);
        self.push(receive.build(), kind::RECEIVE, socket as u32);
    }

    /// Makes every write to an eventfd end a wait.
    pub fn listen_for(&mut self, bell: RawFd) {
        let poll = opcode::PollAdd::new(Fd(bell), libc::POLLIN as u32).multi(true);
        self.push(poll.build(), kind::BELL, bell as u32);
    }

    /// Sends as much as the socket takes at once, waiting first until it takes any.
    pub fn send(&mut self, socket: RawFd, outgoing: Box<Outgoing>) -> SendId {
        let (entry, _message) = if let Some(bytes) = outgoing.contiguous() {
            let len = bytes.len().min(i32::MAX as usize) as u32;
            let send = opcode::Send::new(Fd(socket), bytes.as_ptr(), len).flags(libc::MSG_NOSIGNAL);
            (send.build(), None)
        } else {
            let vector = |slice: io::IoSlice<'_>| libc::iovec {
                iov_base: slice.as_ptr().cast_mut().cast(),
                iov_len: slice.len(),
            };
            let mut vectors: Vec<_> = outgoing.slices().map(vector).collect();
            // SAFETY: a `msghdr` is integers and pointers, for which zero is valid.
            let mut header: Box<libc::msghdr> = Box::new(unsafe { std::mem::zeroed() });
            (header.msg_iov, header.msg_iovlen) = (vectors.as_mut_ptr(), vectors.len() as _);
            let send = opcode::SendMsg::new(Fd(socket), &raw const *header);
            (send.flags(libc::MSG_NOSIGNAL as u32).build(), Some((header, vectors)))
        };
        let number = self.sending.insert(Sending { socket, outgoing, _message });
        self.push(entry, kind::SEND, number as u32);
        SendId(number as u32)
    }

    /// The receive still reports its end.
    pub fn stop_receiving(&mut self, socket: RawFd) {
        self.cancel(kind::RECEIVE, socket as u32);
    }

    /// For a send that has not reported its end, which it still does.
    pub fn stop_sending(&mut self, SendId(number): SendId) {
        self.cancel(kind::SEND, number);
    }

    /// Submits what was asked for, waits, and reports what has happened.
    pub fn exchange(&mut self, wait: Wait, mut report: impl FnMut(Event<'_>)) {
        self.enter(wait);
        let mut completions = std::mem::take(&mut self.completions);
        completions.extend(self.ring.completion());
        completions.drain(..).for_each(|completion| self.complete(&completion, &mut report));
        self.completions = completions;
        self.buffers.publish();
        for socket in self.starved.drain(..self.starved.len().min(buffers::COUNT.into())) {
            report(Event::ReceiveEnded { socket, peer_finished: false });
        }
    }

    fn complete(&mut self, completion: &cqueue::Entry, report: &mut impl FnMut(Event<'_>)) {
        let (kind, name) = (completion.user_data() >> 32, completion.user_data() as RawFd);
        let (result, goes_on) = (completion.result(), cqueue::more(completion.flags()));
        let outcome = || usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result));
        match kind {
            kind::ACCEPT => {
                if result >= 0 {
                    // SAFETY: the kernel has just made this descriptor, and told nobody else.
                    report(Event::Accepted(unsafe { OwnedFd::from_raw_fd(result) }));
                }
                if !goes_on {
                    report(Event::AcceptEnded(name, outcome().err()));
                }
            }
            kind::RECEIVE => {
                if let Some(buffer) = cqueue::buffer_select(completion.flags()) {
                    let use_bytes = |bytes: &[u8]| report(Event::Received(name, bytes));
                    // SAFETY: this completion hands the buffer over, with `result` bytes in it.
                    unsafe { self.buffers.consume(buffer, result.max(0) as usize, use_bytes) };
                }
                if result == -libc::ENOBUFS {
                    self.starved.push_back(name);
                } else if !goes_on {
                    let peer_finished = result <= 0 && result != -libc::ECANCELED;
                    report(Event::ReceiveEnded { socket: name, peer_finished });
                }
            }
            kind::SEND => {
                let Sending { socket, mut outgoing, .. } = self.sending.remove(name as usize);
                outgoing.advance(result.max(0) as usize);
                report(Event::Sent(socket, outgoing, outcome()));
            }
            kind::BELL if !goes_on => self.listen_for(name),
            _ => {}
        }
    }

    /// To cancel by descriptor, the kernel would look through every client's operations.
    fn cancel(&mut self, kind: u64, name: u32) {
        self.push(opcode::AsyncCancel::new(user_data(kind, name)).build(), kind::CANCEL, 0);
    }

    fn push(&mut self, entry: squeue::Entry, kind: u64, name: u32) {
        let entry = entry.user_data(user_data(kind, name));
        // SAFETY: only a send points to memory: to heap blocks that `sending` owns, and leaves
        // untouched until the send's completion.
        while unsafe { self.ring.submission().push(&entry) }.is_err() {
            self.enter(Wait::No);
            self.completions.extend(self.ring.completion());
        }
    }

    /// Deferred task work runs only in a call that asks for events, so every call does.
    fn enter(&mut self, wait: Wait) {
        let pending = self.ring.submission().len() as u32;
        let (wanted, timeout) = match wait {
            _ if !self.completions.is_empty() || !self.starved.is_empty() => (0, None),
            Wait::No => (0, None),
            Wait::ForAny(timeout) => (1, timeout),
            // What is being submitted is nearly all sends, which nearly always complete at once.
            Wait::ForSeveral(count, timeout) => (pending + count as u32, Some(timeout)),
        };
        let limit = timeout.map(Timespec::from);
        let arguments = limit.iter().fold(SubmitArgs::new(), |it, limit| it.timespec(limit));
        // SAFETY: `SubmitArgs` is the kernel's extended argument, which `wait_flags` announces.
        let outcome = unsafe {
            self.ring.submitter().enter(pending, wanted, self.wait_flags.bits(), Some(&arguments))
        };
        if let Err(error) = outcome {
            let passing = [libc::ETIME, libc::EINTR, libc::EBUSY, libc::EAGAIN];
            assert!(passing.map(Some).contains(&error.raw_os_error()), "io_uring failed: {error}");
        }
    }
}
