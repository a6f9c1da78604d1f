//! Numbered places for what does not fit in a record. It grows a chunk at a time and never moves
//! what it holds, where a slab in one `Vec` would pause to copy it all.

use std::ops::{Index, IndexMut};

const CHUNK: usize = 64;

enum Place<T> {
    Used(T),
    Free { next: Option<u32> },
}

pub struct Pool<T> {
    chunks: Vec<Box<[Place<T>; CHUNK]>>,
    first_free: Option<u32>,
    len: usize,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), first_free: None, len: 0 }
    }
}

impl<T> Pool<T> {
    /// The size of the places in use, without what their contents own.
    pub fn used_bytes(&self) -> usize {
        self.len * size_of::<Place<T>>()
    }

    pub fn insert(&mut self, item: T) -> u32 {
        let number = self.first_free.unwrap_or_else(|| self.add_chunk());
        match std::mem::replace(self.place(number), Place::Used(item)) {
            Place::Free { next } => self.first_free = next,
            Place::Used(_) => unreachable!("the free list holds free places"),
        }
        self.len += 1;
        number
    }

    pub fn remove(&mut self, number: u32) -> T {
        let next = self.first_free.replace(number);
        self.len -= 1;
        match std::mem::replace(self.place(number), Place::Free { next }) {
            Place::Used(item) => item,
            Place::Free { .. } => unreachable!("a number is removed once"),
        }
    }

    fn place(&mut self, number: u32) -> &mut Place<T> {
        &mut self.chunks[number as usize / CHUNK][number as usize % CHUNK]
    }

    fn add_chunk(&mut self) -> u32 {
        let first = self.chunks.len() * CHUNK;
        let next = |place: usize| (place + 1 < CHUNK).then_some((first + place + 1) as u32);
        self.chunks.push(Box::new(std::array::from_fn(|place| Place::Free { next: next(place) })));
        first as u32
    }
}

impl<T> Index<u32> for Pool<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        match &self.chunks[number as usize / CHUNK][number as usize % CHUNK] {
            Place::Used(item) => item,
            Place::Free { .. } => unreachable!("a record refers only to places in use"),
        }
    }
}

impl<T> IndexMut<u32> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut T {
        match self.place(number) {
            Place::Used(item) => item,
            Place::Free { .. } => unreachable!("a record refers only to places in use"),
        }
    }
}
