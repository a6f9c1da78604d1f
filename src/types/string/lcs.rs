//! The longest common subsequence of two strings, 64 cells of the classic table at a time.
//!
//! Cell (i, j) of that table is the answer's length for the first i bytes of `a` and the first j of
//! `b`. Along a row it rises by 0 or 1, so a row is kept as a bit for each byte of `b`: zero where
//! it rises. One addition then gives the next row (Crochemore, Iliopoulos, Pinzon and Reid, 2001).

/// A stretch of the subsequence that is unbroken in both strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    pub a_start: usize,
    pub b_start: usize,
    pub len: usize,
}

/// The stretches, last first. Of equally long subsequences it picks the one that Redis does.
pub fn matches(a: &[u8], b: &[u8]) -> Vec<Match> {
    let width = b.len().div_ceil(64);
    let rows = table(a, b, width);
    let rises = |i: usize, j: usize| rows[i * width + (j - 1) / 64] >> ((j - 1) % 64) & 1 == 0;
    let mut matches = Vec::new();
    let (mut i, mut j) = (a.len(), b.len());
    while i > 0 && j > 0 {
        let pairs = a[..i].iter().rev().zip(b[..j].iter().rev());
        match pairs.take_while(|(a, b)| a == b).count() {
            0 if rises(i, j) => i -= 1,
            0 => j -= 1,
            len => {
                (i, j) = (i - len, j - len);
                matches.push(Match { a_start: i, b_start: j, len });
            }
        }
    }
    matches
}

fn table(a: &[u8], b: &[u8], width: usize) -> Vec<u64> {
    // Where each byte occurs in `b`, worked out only for those that `a` has.
    let mut occurrences = vec![Vec::new(); 256];
    a.iter().for_each(|&byte| occurrences[usize::from(byte)].resize(width, 0u64));
    for (at, &byte) in b.iter().enumerate() {
        if let Some(word) = occurrences[usize::from(byte)].get_mut(at / 64) {
            *word |= 1 << (at % 64);
        }
    }
    let mut rows = vec![u64::MAX; (a.len() + 1) * width];
    for (i, &byte) in a.iter().enumerate() {
        let (above, row) = rows[i * width..].split_at_mut(width);
        let mut carry = false;
        for ((word, &above), &equal) in row.iter_mut().zip(&*above).zip(&occurrences[byte as usize])
        {
            let sum;
            (sum, carry) = above.carrying_add(above & equal, carry);
            *word = sum | above & !equal;
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The matched positions, last first, by the classic table.
    fn by_table(a: &[u8], b: &[u8]) -> Vec<(usize, usize)> {
        let mut table = vec![vec![0; b.len() + 1]; a.len() + 1];
        for (i, j) in (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j))) {
            let skipping = table[i][j + 1].max(table[i + 1][j]);
            table[i + 1][j + 1] = if a[i] == b[j] { table[i][j] + 1 } else { skipping };
        }
        let (mut i, mut j, mut pairs) = (a.len(), b.len(), Vec::new());
        while i > 0 && j > 0 {
            if a[i - 1] == b[j - 1] {
                (i, j) = (i - 1, j - 1);
                pairs.push((i, j));
            } else if table[i - 1][j] > table[i][j - 1] {
                i -= 1;
            } else {
                j -= 1;
            }
        }
        pairs
    }

    #[test]
    fn agrees_with_the_classic_table() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            let alphabet = [2, 4, 60][round % 3];
            let [a, b] = [100, 200].map(|longest| {
                (0..rng.usize(..longest)).map(|_| rng.u8(..alphabet)).collect::<Vec<_>>()
            });
            let pairs = matches(&a, &b).into_iter().flat_map(|Match { a_start, b_start, len }| {
                (0..len).rev().map(move |step| (a_start + step, b_start + step))
            });
            assert_eq!(pairs.collect::<Vec<_>>(), by_table(&a, &b));
        }
    }
}
