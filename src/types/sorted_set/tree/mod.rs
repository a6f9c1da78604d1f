//! The order of a large sorted set: a B+tree that counts, with copy-on-write nodes.
//!
//! ```text
//! branch   firsts  (1.5, h7)     (4, h2)           the lowest key under each child
//!          ends    3             5                 running count of keys
//!                  │             │
//! leaves   scores  1.5  2   4    4   9             in a column of their own, for searching
//!          handles h7   h1  h5   h2  h3            followed only to break ties
//! ```
//!
//! Invariant: all leaves are at one depth, and no node but the root is empty. Leaves are not
//! linked, since a link would make a write copy its neighbours too.

mod keys;
mod node;

use std::ops::Range;
use std::sync::Arc;

use keys::{CAPACITY, Keys};
pub use keys::{Key, Place};
use node::Node;

#[derive(Clone, Debug)]
pub struct Tree {
    root: Node,
}

/// Neighbouring keys in one leaf.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run<'a> {
    pub scores: &'a [f64],
    pub handles: &'a [u32],
}

impl Tree {
    /// Builds from the leaves up, filling every node.
    pub fn from_sorted(keys: impl Iterator<Item = Key>) -> Self {
        let mut level = fill_nodes(keys, |keys| {
            let mut leaf = Keys::default();
            keys.for_each(|key| leaf.push(key));
            Node::Leaf(Arc::new(leaf))
        });
        while level.len() > 1 {
            level = fill_nodes(level.into_iter(), |children| Node::branch(children));
        }
        Self { root: level.pop().unwrap_or_else(|| Node::Leaf(Arc::default())) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.root.len()
    }

    pub fn heap_bytes(&self) -> usize {
        self.root.heap_bytes()
    }

    /// How many keys are before `place`.
    pub fn count_before(&self, place: &Place<impl Fn(u32) -> bool>) -> usize {
        let (leaf, start) = self.descend(|branch, _| branch.slot_for(place));
        start + leaf.count_before(place)
    }

    /// The rank of the key just before `place`. Knowing its handle spares breaking ties in the leaf.
    pub fn rank(&self, place: &Place<impl Fn(u32) -> bool>, handle: u32) -> usize {
        let (leaf, start) = self.descend(|branch, _| branch.slot_for(place));
        start + leaf.slot_of(handle).expect("the key is in the tree")
    }

    #[inline]
    pub fn get(&self, rank: usize) -> Key {
        let (leaf, start) = self.leaf_at(rank);
        leaf.get(rank - start)
    }

    pub fn runs(&self, ranks: Range<usize>) -> Runs<'_> {
        Runs { tree: self, ranks }
    }

    pub fn insert(&mut self, place: &Place<impl Fn(u32) -> bool>, handle: u32) {
        if self.root.is_full() {
            self.root = Node::branch([self.root.clone()]);
        }
        self.root.insert(place, Key { score: place.score, handle });
    }

    /// Replaces `old`, the handle of the key just before `place`.
    pub fn relabel(&mut self, place: &Place<impl Fn(u32) -> bool>, old: u32, new: u32) {
        self.root.relabel(place, old, new);
    }

    /// Visits only the nodes at the two edges of the range.
    pub fn remove(&mut self, ranks: Range<usize>) {
        if ranks.len() == self.len() {
            self.root = Node::Leaf(Arc::default());
        } else if !ranks.is_empty() {
            self.root.remove(ranks);
            while let Some(child) = self.root.only_child() {
                self.root = child.clone();
            }
        }
    }

    #[inline]
    fn leaf_at(&self, rank: usize) -> (&Keys, usize) {
        self.descend(|branch, start| branch.slot_at(rank - start))
    }

    /// Follows `choose` to a leaf, and returns it with the rank of its first key.
    #[inline]
    fn descend(&self, choose: impl Fn(&node::Branch, usize) -> usize) -> (&Keys, usize) {
        let (mut node, mut start) = (&self.root, 0);
        loop {
            match node {
                Node::Leaf(keys) => return (keys, start),
                Node::Branch(branch) => {
                    let slot = choose(branch, start);
                    (node, start) = (branch.child(slot), start + branch.start(slot));
                }
            }
        }
    }

    #[cfg(test)]
    pub fn assert_invariants(&self) {
        self.root.assert_invariants();
    }
}

fn fill_nodes<I: Iterator>(
    items: I,
    build: impl Fn(std::iter::Take<&mut std::iter::Peekable<I>>) -> Node,
) -> Vec<Node> {
    let (mut items, mut nodes) = (items.peekable(), Vec::new());
    while items.peek().is_some() {
        nodes.push(build(items.by_ref().take(CAPACITY)));
    }
    nodes
}

/// A range of keys, leaf by leaf from either end.
#[derive(Clone, Debug)]
pub struct Runs<'a> {
    tree: &'a Tree,
    ranks: Range<usize>,
}

impl<'a> Runs<'a> {
    pub fn keys_left(&self) -> usize {
        self.ranks.len()
    }

    /// What is left of the range in the leaf that holds `rank`.
    fn run_around(&self, rank: usize) -> Run<'a> {
        let (leaf, start) = self.tree.leaf_at(rank);
        let slots = self.ranks.start.saturating_sub(start)..leaf.len().min(self.ranks.end - start);
        Run { scores: &leaf.scores()[slots.clone()], handles: &leaf.handles()[slots] }
    }
}

impl<'a> Iterator for Runs<'a> {
    type Item = Run<'a>;

    fn next(&mut self) -> Option<Run<'a>> {
        let run = self.run_around(self.ranks.clone().next()?);
        self.ranks.start += run.handles.len();
        Some(run)
    }
}

impl<'a> DoubleEndedIterator for Runs<'a> {
    fn next_back(&mut self) -> Option<Run<'a>> {
        let run = self.run_around(self.ranks.clone().next_back()?);
        self.ranks.end -= run.handles.len();
        Some(run)
    }
}

impl Iterator for Run<'_> {
    type Item = Key;

    #[inline]
    fn next(&mut self) -> Option<Key> {
        Some(Key {
            score: *self.scores.split_off_first()?,
            handle: *self.handles.split_off_first()?,
        })
    }
}

impl DoubleEndedIterator for Run<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Key> {
        Some(Key { score: *self.scores.split_off_last()?, handle: *self.handles.split_off_last()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Here a handle is its own member.
    fn after(key: Key) -> Place<impl Fn(u32) -> bool> {
        Place { score: key.score, passes: move |handle| handle <= key.handle }
    }

    fn assert_agrees(tree: &Tree, model: &[Key]) {
        tree.assert_invariants();
        assert!(tree.runs(0..tree.len()).flatten().eq(model.iter().copied()));
        assert!(tree.runs(0..tree.len()).flatten().rev().eq(model.iter().rev().copied()));
    }

    #[test]
    fn agrees_with_a_sorted_vector_and_leaves_clones_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut model: Vec<_> = (0..5000).map(|n| Key { score: f64::from(n), handle: n }).collect();
        let mut tree = Tree::from_sorted(model.iter().copied());
        for round in 0..60 {
            let snapshot = (tree.clone(), model.clone());
            let scores = [1, 20, 5000][round % 3];
            for _ in 0..rng.usize(..800) {
                let key = Key { score: rng.u32(..scores).into(), handle: rng.u32(..) };
                let rank = model.partition_point(|k| (k.score, k.handle) < (key.score, key.handle));
                assert_eq!(tree.count_before(&after(key)), rank);
                tree.insert(&after(key), key.handle);
                model.insert(rank, key);
                assert_eq!((tree.rank(&after(key), key.handle), tree.get(rank)), (rank, key));
            }
            let longest = [1, 1, 4, 40, 3000][rng.usize(..5)];
            for _ in 0..=600 / longest {
                let start = rng.usize(..=model.len());
                let ranks = start..model.len().min(start + rng.usize(..=longest));
                assert!(tree.runs(ranks.clone()).flatten().eq(model.drain(ranks.clone())));
                tree.remove(ranks);
            }
            assert_agrees(&tree, &model);
            assert_agrees(&snapshot.0, &snapshot.1);
        }
    }

    #[test]
    fn nodes_stay_well_filled() {
        let key = |score: u32| Key { score: score.into(), handle: 0 };
        let fill = |tree: &Tree| {
            let leaves = tree.runs(0..tree.len()).count();
            tree.len() * 100 / (leaves * CAPACITY)
        };
        let orders: [fn(u32) -> u32; 3] = [|n| n, |n| !n, |n| n.wrapping_mul(0x9e37_79b9)];
        for order in orders {
            let mut tree = Tree::from_sorted([].into_iter());
            (0..5000).for_each(|n| tree.insert(&after(key(order(n))), 0));
            assert!(fill(&tree) >= 75);
            let mut rng = fastrand::Rng::with_seed(1);
            while tree.len() > 500 {
                let rank = rng.usize(..tree.len());
                tree.remove(rank..rank + 1);
            }
            assert!(fill(&tree) >= 45);
        }
    }
}
