//! Many connections on one io_uring: one system call sends on all that are ready and reaps all
//! that has arrived. Each has a standing multishot receive that draws on one pool of buffers.
//!
//! Invariant: the kernel reads a connection's request only while `sending` is set, and writes a
//! pool buffer only between `recycle` and the completion that names it.

#![allow(unsafe_code)]

use std::io;
use std::net::TcpStream;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use io_uring::types::{BufRingEntry, CancelBuilder, Fixed, SubmitArgs, Timespec};
use io_uring::{IoUring, cqueue, opcode, squeue};
use memmap2::{MmapMut, MmapRaw};

const BUFFERS: u16 = 128;
const BUFFER_SIZE: usize = 16 * 1024;
const GROUP: u16 = 0;
/// Set in the user data of a send; the rest is the connection's index.
const SEND: u64 = 1 << 32;
const LONGEST_WAIT: Duration = Duration::from_millis(100);

struct Connection {
    _stream: TcpStream,
    request: Box<[u8]>,
    sending: bool,
}

pub struct Sockets {
    ring: IoUring,
    pool: Pool,
    connections: Vec<Connection>,
    completions: Vec<cqueue::Entry>,
    unsubmitted_sends: usize,
}

impl Sockets {
    /// Gives each stream its own copy of `request`.
    pub fn new(streams: Vec<TcpStream>, request: &[u8]) -> Result<Self> {
        // A connection queues at most one send and one receive between submissions.
        let entries = u32::try_from(2 * streams.len())?.max(BUFFERS.into());
        let ring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_taskrun_flag()
            .build(entries);
        let ring: IoUring =
            ring.context("the load generator needs io_uring, Linux 6.1 or later")?;
        let descriptors: Vec<_> = streams.iter().map(AsRawFd::as_raw_fd).collect();
        ring.submitter().register_files(&descriptors)?;

        let pool = Pool::new()?;
        let address = pool.entries.as_ptr() as u64;
        // SAFETY: the mapping holds `BUFFERS` entries and outlives the ring, which is dropped first.
        unsafe { ring.submitter().register_buf_ring_with_flags(address, BUFFERS, GROUP, 0)? };

        let connection =
            |stream| Connection { _stream: stream, request: request.into(), sending: false };
        let connections = streams.into_iter().map(connection).collect();
        let mut sockets =
            Self { ring, pool, connections, completions: Vec::new(), unsubmitted_sends: 0 };
        (0..descriptors.len()).try_for_each(|index| sockets.start_receiving(index))?;
        Ok(sockets)
    }

    /// Lets `edit` change a connection's request, and queues it for the next `exchange`.
    pub fn send(&mut self, index: usize, edit: impl FnOnce(&mut [u8])) -> Result<()> {
        let connection = &mut self.connections[index];
        ensure!(!connection.sending, "the server answered a request before it was sent");
        edit(&mut connection.request);
        connection.sending = true;
        let (start, length) = (connection.request.as_ptr(), connection.request.len().try_into()?);
        let send = opcode::Send::new(Fixed(index as u32), start, length);
        let send = send.flags(libc::MSG_WAITALL | libc::MSG_NOSIGNAL).build();
        self.unsubmitted_sends += 1;
        self.push(&send.user_data(SEND | index as u64))
    }

    /// Submits what is queued and passes on what has arrived. With `wait`, it first sleeps until
    /// something has, or for a short while.
    pub fn exchange(
        &mut self,
        wait: bool,
        mut received: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.enter(wait)?;
        let mut completions = std::mem::take(&mut self.completions);
        completions.extend(self.ring.completion());
        for completion in completions.drain(..) {
            self.complete(&completion, &mut received)?;
        }
        self.completions = completions;
        Ok(())
    }

    fn enter(&mut self, wait: bool) -> io::Result<()> {
        let sends = std::mem::take(&mut self.unsubmitted_sends);
        let outcome = if wait {
            let timeout = Timespec::from(LONGEST_WAIT);
            self.ring.submitter().submit_with_args(sends + 1, &SubmitArgs::new().timespec(&timeout))
        } else {
            self.ring.submit()
        };
        match outcome {
            Err(error) if !matches!(error.raw_os_error(), Some(libc::ETIME | libc::EINTR)) => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    fn complete(
        &mut self,
        completion: &cqueue::Entry,
        received: impl FnOnce(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (index, result) = ((completion.user_data() & !SEND) as usize, completion.result());
        if result == -libc::ENOBUFS {
            return self.start_receiving(index);
        }
        ensure!(result >= 0, io::Error::from_raw_os_error(-result));
        ensure!(result > 0, "the server closed a connection");
        if completion.user_data() & SEND != 0 {
            self.connections[index].sending = false;
            return Ok(());
        }
        let id = cqueue::buffer_select(completion.flags()).context("data came in no buffer")?;
        // SAFETY: this completion hands the buffer over, with `result` bytes in it, until `recycle`.
        let bytes = unsafe { std::slice::from_raw_parts(self.pool.buffer(id), result as usize) };
        received(index, bytes)?;
        self.pool.recycle(id);
        if cqueue::more(completion.flags()) { Ok(()) } else { self.start_receiving(index) }
    }

    fn start_receiving(&mut self, index: usize) -> Result<()> {
        let receive = opcode::RecvMulti::new(Fixed(index as u32), GROUP).build();
        self.push(&receive.user_data(index as u64))
    }

    fn push(&mut self, entry: &squeue::Entry) -> Result<()> {
        // SAFETY: entries point only at requests and at the pool. Neither moves, and `drop` cancels
        // every operation before they are freed.
        Ok(unsafe { self.ring.submission().push(entry) }?)
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        // This fails only when there is nothing to cancel.
        let _ = self.ring.submitter().register_sync_cancel(None, CancelBuilder::any());
    }
}

/// Receive buffers, and the ring of entries through which they are lent to the kernel.
struct Pool {
    entries: MmapRaw,
    buffers: MmapRaw,
    tail: u16,
}

impl Pool {
    fn new() -> io::Result<Self> {
        let map = |size: usize| MmapMut::map_anon(usize::from(BUFFERS) * size).map(MmapRaw::from);
        let (entries, buffers) = (map(size_of::<BufRingEntry>())?, map(BUFFER_SIZE)?);
        let mut pool = Self { entries, buffers, tail: 0 };
        (0..BUFFERS).for_each(|id| pool.recycle(id));
        Ok(pool)
    }

    fn buffer(&self, id: u16) -> *const u8 {
        self.buffers.as_ptr().wrapping_add(usize::from(id) * BUFFER_SIZE)
    }

    fn recycle(&mut self, id: u16) {
        let entries = self.entries.as_mut_ptr().cast::<BufRingEntry>();
        // SAFETY: the index is within the mapping. There are as many entries as buffers and we hold
        // a buffer, so the kernel has finished with the entry at the tail.
        let entry = unsafe { &mut *entries.add(usize::from(self.tail % BUFFERS)) };
        entry.set_addr(self.buffer(id) as u64);
        entry.set_len(BUFFER_SIZE as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: the tail is an aligned `u16` in the first entry, which the kernel only reads.
        let tail = unsafe { AtomicU16::from_ptr(BufRingEntry::tail(entries).cast_mut()) };
        tail.store(self.tail, Ordering::Release);
    }
}
