//! A set of station numbers. As an iterator it gives them up, lowest first.

/// Room for 256 shards and the hub.
const WORDS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StationSet([u64; WORDS]);

impl StationSet {
    pub fn below(end: usize) -> Self {
        let bits = |word: usize| end.saturating_sub(word * 64).min(64) as u32;
        Self(std::array::from_fn(|word| u64::MAX.unbounded_shr(64 - bits(word))))
    }

    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.0[number / 64] & 1 << (number % 64) != 0
    }

    #[inline]
    pub fn insert(&mut self, number: usize) {
        self.0[number / 64] |= 1 << (number % 64);
    }

    pub fn extend(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }

    /// Removes the lowest number that is at least `start`, or failing that the lowest.
    pub fn take_from(&mut self, start: usize) -> Option<usize> {
        let earlier = Self::below(start);
        let later = Self(std::array::from_fn(|word| self.0[word] & !earlier.0[word]));
        let number = later.lowest().or_else(|| self.lowest())?;
        self.0[number / 64] &= !(1 << (number % 64));
        Some(number)
    }

    fn lowest(&self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(word * 64 + self.0[word].trailing_zeros() as usize)
    }
}

impl Iterator for StationSet {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        self.take_from(0)
    }
}
