//! The buffers that the kernel picks from when data arrives, so that an idle socket needs none.
//!
//! A buffer is the kernel's from when it is published on the ring until a completion names it.

use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU16, Ordering::Release};

use io_uring::IoUring;
use io_uring::types::BufRingEntry;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

pub const GROUP: u16 = 0;

pub const COUNT: u16 = 128;
const SIZE: usize = 16 * 1024;
/// A small request touches only its buffer's first line. The odd stride spreads those lines over
/// the cache's sets.
const STRIDE: usize = SIZE + 64;

/// Never freed: see the parent module.
pub struct ReceiveBuffers {
    ring: NonNull<BufRingEntry>,
    bytes: NonNull<u8>,
    tail: u16,
}

impl ReceiveBuffers {
    pub fn register(io: &IoUring) -> io::Result<Self> {
        let ring = map(usize::from(COUNT) * size_of::<BufRingEntry>())?.cast();
        let mut buffers = Self { ring, bytes: map(usize::from(COUNT) * STRIDE)?, tail: 0 };
        // SAFETY: the ring has `COUNT` zeroed entries, starts on a page, and is never freed.
        unsafe {
            io.submitter().register_buf_ring_with_flags(ring.as_ptr() as u64, COUNT, GROUP, 0)?
        };
        (0..COUNT).for_each(|number| buffers.offer(number));
        buffers.publish();
        Ok(buffers)
    }

    /// Shows a buffer's bytes to `use_bytes`, and offers it to the kernel again.
    ///
    /// # Safety
    /// A completion must have named the buffer since it was last offered.
    pub unsafe fn consume(&mut self, number: u16, len: usize, use_bytes: impl FnOnce(&[u8])) {
        assert!(len <= SIZE);
        // SAFETY: the bytes are in bounds and initialised, and the kernel is done with them.
        use_bytes(unsafe { std::slice::from_raw_parts(self.start_of(number), len) });
        self.offer(number);
    }

    pub fn publish(&self) {
        // SAFETY: the tail lies in the first entry, aligned, and the kernel only reads it.
        let tail =
            unsafe { AtomicU16::from_ptr(BufRingEntry::tail(self.ring.as_ptr()).cast_mut()) };
        tail.store(self.tail, Release);
    }

    fn offer(&mut self, number: u16) {
        let address = self.start_of(number) as u64;
        // SAFETY: the entry is in bounds. It is not the kernel's, since there are as many entries
        // as buffers and this buffer is in none. The setters leave the tail's field alone.
        let entry = unsafe { self.ring.add(usize::from(self.tail % COUNT)).as_mut() };
        entry.set_addr(address);
        entry.set_len(SIZE as u32);
        entry.set_bid(number);
        self.tail = self.tail.wrapping_add(1);
    }

    fn start_of(&self, number: u16) -> *const u8 {
        assert!(number < COUNT);
        self.bytes.as_ptr().wrapping_add(usize::from(number) * STRIDE)
    }
}

/// Zeroed pages of their own, which take memory only once touched. The allocator's huge pages would
/// make them resident at once, in every loop.
fn map(size: usize) -> io::Result<NonNull<u8>> {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a new anonymous mapping overlaps nothing.
    let start = unsafe { mmap_anonymous(std::ptr::null_mut(), size, access, MapFlags::PRIVATE)? };
    NonNull::new(start.cast()).ok_or(io::ErrorKind::OutOfMemory.into())
}
