//! Room for records, in size classes much finer than a general allocator's.
//!
//! ```text
//! handle = page number (20 bits) | slot (12 bits)
//! ```
//!
//! A page holds slots of one size. A free slot begins with the number of the page's next free one.

use crate::types::index::Handle;

pub const MAX_SLOT: usize = 1024;

const MIN_SLOT: usize = 16;
const SLOT_BITS: u32 = 12;
const MAX_PAGES: usize = 1 << (Handle::BITS - SLOT_BITS);
/// mimalloc fits nine of these in 512 KiB, and beside its header only seven of 64 KiB.
const MAX_PAGE_BYTES: usize = (MIN_SLOT << SLOT_BITS) / 8 * 7;
const NO_SLOT: u16 = u16::MAX;

/// The size of slot that holds `len` bytes: steps of 4 up to 128, then 16 steps to a doubling.
#[inline]
pub fn slot_size(len: usize) -> usize {
    let step = (len.max(MIN_SLOT).next_power_of_two() / 32).max(4);
    (len.max(MIN_SLOT) + step - 1) & !(step - 1)
}

#[derive(Default)]
struct Page {
    bytes: Box<[u8]>,
    slot_size: u16,
    used: u16,
    first_free: u16,
    /// Slots from here on have never been used, and are in no free list.
    first_fresh: u16,
    /// Its place in `Class::with_room`, while it is there.
    rank: u32,
}

impl Page {
    #[inline]
    fn has_room(&self) -> bool {
        usize::from(self.used + 1) * usize::from(self.slot_size) <= self.bytes.len()
    }
}

#[derive(Clone, Default)]
struct Class {
    with_room: Vec<u32>,
    pages: u32,
}

#[derive(Default)]
pub struct Slabs {
    pages: Vec<Page>,
    free_page_numbers: Vec<u32>,
    /// By slot size divided by four.
    classes: Vec<Class>,
    used_bytes: usize,
}

impl Slabs {
    /// The bytes in slots that are in use.
    pub fn used_bytes(&self) -> usize {
        self.used_bytes
    }

    /// Whether handles are about to run out, at 52 GB of records. The margin is for the writes
    /// that were admitted already.
    pub fn is_nearly_full(&self) -> bool {
        self.pages.len() - self.free_page_numbers.len() > MAX_PAGES / 16 * 15
    }

    #[inline]
    pub fn slot(&self, handle: Handle) -> &[u8] {
        let (page, slot) = split(handle);
        let Page { bytes, slot_size, .. } = &self.pages[page];
        &bytes[slot * usize::from(*slot_size)..][..usize::from(*slot_size)]
    }

    #[inline]
    pub fn slot_mut(&mut self, handle: Handle) -> &mut [u8] {
        let (page, slot) = split(handle);
        let Page { bytes, slot_size, .. } = &mut self.pages[page];
        &mut bytes[slot * usize::from(*slot_size)..][..usize::from(*slot_size)]
    }

    /// `size` comes from `slot_size`.
    #[inline]
    pub fn allocate(&mut self, size: usize) -> Handle {
        let number = match self.classes.get(size / 4).and_then(|class| class.with_room.last()) {
            Some(&number) => number,
            None => self.add_page(size),
        };
        let page = &mut self.pages[number as usize];
        let mut slot = page.first_free;
        if slot == NO_SLOT {
            slot = page.first_fresh;
            page.first_fresh += 1;
        } else {
            let link = &page.bytes[usize::from(slot) * size..];
            page.first_free = u16::from_le_bytes([link[0], link[1]]);
        }
        page.used += 1;
        if !page.has_room() {
            self.classes[size / 4].with_room.pop();
        }
        self.used_bytes += size;
        number << SLOT_BITS | u32::from(slot)
    }

    #[inline]
    pub fn free(&mut self, handle: Handle) {
        let (number, slot) = split(handle);
        let page = &mut self.pages[number];
        let size = usize::from(page.slot_size);
        let class = &mut self.classes[size / 4];
        if !page.has_room() {
            page.rank = class.with_room.len() as u32;
            class.with_room.push(number as u32);
        }
        page.bytes[slot * size..][..2].copy_from_slice(&page.first_free.to_le_bytes());
        page.first_free = slot as u16;
        page.used -= 1;
        self.used_bytes -= size;
        // The last page with room stays, or one key set and deleted in turn would churn pages.
        if page.used == 0 && class.with_room.len() > 1 {
            self.remove_page(number);
        }
    }

    #[cold]
    fn add_page(&mut self, size: usize) -> u32 {
        if self.classes.len() <= size / 4 {
            self.classes.resize(size / 4 + 1, Class::default());
        }
        let class = &mut self.classes[size / 4];
        // A class starts with small pages, so that a nearly empty database is small too.
        let bytes = (MAX_SLOT << class.pages.min(8)).min(MAX_PAGE_BYTES);
        let number = self.free_page_numbers.pop().unwrap_or_else(|| {
            assert!(self.pages.len() < MAX_PAGES, "writes are refused before handles run out");
            self.pages.push(Page::default());
            self.pages.len() as u32 - 1
        });
        self.pages[number as usize] = Page {
            bytes: vec![0; bytes].into(),
            slot_size: size as u16,
            first_free: NO_SLOT,
            ..Page::default()
        };
        class.pages += 1;
        class.with_room.push(number);
        number
    }

    #[cold]
    fn remove_page(&mut self, number: usize) {
        let page = std::mem::take(&mut self.pages[number]);
        let class = &mut self.classes[usize::from(page.slot_size) / 4];
        class.pages -= 1;
        class.with_room.swap_remove(page.rank as usize);
        if let Some(&moved) = class.with_room.get(page.rank as usize) {
            self.pages[moved as usize].rank = page.rank;
        }
        self.free_page_numbers.push(number as u32);
    }
}

#[inline]
fn split(handle: Handle) -> (usize, usize) {
    ((handle >> SLOT_BITS) as usize, (handle % (1 << SLOT_BITS)) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_waste_little() {
        for len in MIN_SLOT..=MAX_SLOT {
            let size = slot_size(len);
            assert!(size >= len && size - len < (len / 16).max(4) && slot_size(size) == size);
        }
    }

    #[test]
    fn slots_never_overlap_and_pages_are_given_back() {
        let (mut slabs, mut live) = (Slabs::default(), Vec::new());
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0.. {
            if step < 40_000 && (random.u8(..3) > 0 || live.is_empty()) {
                let (size, mark) = ([16, 52, 1024][random.usize(..3)], random.u8(..));
                let handle = slabs.allocate(size);
                slabs.slot_mut(handle).fill(mark);
                live.push((handle, size, mark));
            } else if live.is_empty() {
                break;
            } else {
                let (handle, size, mark) = live.swap_remove(random.usize(..live.len()));
                assert_eq!(slabs.slot(handle), vec![mark; size]);
                slabs.free(handle);
            }
        }
        assert_eq!(slabs.used_bytes(), 0);
        assert_eq!(slabs.pages.len() - slabs.free_page_numbers.len(), 3);
    }
}
