//! The tree's nodes, and how they split, share and merge.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::keys::{CAPACITY, Key, Keys, Place};
use crate::types::ARC_HEADER;

/// A full node shares with a neighbour that has this many free slots, rather than split. That
/// leaves nodes about 85% full under random inserts, and 95% under sorted ones.
const ROOM_TO_SHARE: usize = 4;
/// The most that a merge may yield, so that the next insert does not undo it.
const MERGED_WIDTH: usize = CAPACITY - ROOM_TO_SHARE;

#[derive(Clone, Debug)]
pub enum Node {
    Leaf(Arc<Keys>),
    Branch(Arc<Branch>),
}

#[derive(Clone, Debug, Default)]
pub struct Branch {
    /// The lowest key under each child.
    firsts: Keys,
    /// How many keys are under each child and those before it.
    ends: ArrayVec<u32, CAPACITY>,
    children: ArrayVec<Node, CAPACITY>,
    /// The memory of all nodes below.
    bytes_below: usize,
}

impl Node {
    pub fn branch(children: impl IntoIterator<Item = Node>) -> Self {
        let mut branch = Branch::default();
        for child in children {
            branch.firsts.push(child.first());
            branch.children.push(child);
        }
        branch.recount();
        Self::Branch(Arc::new(branch))
    }

    /// How many keys are in and under this node.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Leaf(keys) => keys.len(),
            Self::Branch(branch) => branch.start(branch.ends.len()),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Leaf(_) => ARC_HEADER + size_of::<Keys>(),
            Self::Branch(branch) => ARC_HEADER + size_of::<Branch>() + branch.bytes_below,
        }
    }

    pub fn is_full(&self) -> bool {
        self.width() == CAPACITY
    }

    pub fn only_child(&self) -> Option<&Node> {
        match self {
            Self::Branch(branch) if branch.children.len() == 1 => branch.children.first(),
            _ => None,
        }
    }

    /// Adds a key under a node that is not full.
    pub fn insert(&mut self, place: &Place<impl Fn(u32) -> bool>, key: Key) {
        match self {
            Self::Leaf(keys) => {
                let keys = Arc::make_mut(keys);
                keys.insert(keys.count_before(place), key);
            }
            Self::Branch(branch) => Arc::make_mut(branch).insert(place, key),
        }
    }

    /// Removes some keys, but not all.
    pub fn remove(&mut self, ranks: Range<usize>) {
        match self {
            Self::Leaf(keys) => Arc::make_mut(keys).remove(ranks),
            Self::Branch(branch) => Arc::make_mut(branch).remove(ranks),
        }
    }

    /// Replaces `old`, the handle of the key just before `place`.
    pub fn relabel(&mut self, place: &Place<impl Fn(u32) -> bool>, old: u32, new: u32) {
        match self {
            Self::Leaf(keys) => {
                let slot = keys.slot_of(old).expect("the key is in the tree");
                let key = Key { handle: new, ..keys.get(slot) };
                Arc::make_mut(keys).set(slot, key);
            }
            Self::Branch(branch) => {
                let branch = Arc::make_mut(branch);
                let slot = branch.slot_for(place);
                branch.edit(slot, |child| child.relabel(place, old, new));
            }
        }
    }

    #[inline]
    fn keys(&self) -> &Keys {
        match self {
            Self::Leaf(keys) => keys,
            Self::Branch(branch) => &branch.firsts,
        }
    }

    fn first(&self) -> Key {
        self.keys().get(0)
    }

    /// How many of this node's own slots are taken.
    fn width(&self) -> usize {
        self.keys().len()
    }

    fn empty_sibling(&self) -> Self {
        match self {
            Self::Leaf(_) => Self::Leaf(Arc::default()),
            Self::Branch(_) => Self::Branch(Arc::default()),
        }
    }

    /// Moves slots across the border with the `right` sibling until `width` are on this side.
    fn share(&mut self, right: &mut Self, width: usize) {
        match (self, right) {
            (Self::Leaf(left), Self::Leaf(right)) => {
                Arc::make_mut(left).share(Arc::make_mut(right), width);
            }
            (Self::Branch(left), Self::Branch(right)) => {
                Arc::make_mut(left).share(Arc::make_mut(right), width);
            }
            _ => unreachable!("all leaves are at one depth"),
        }
    }
}

impl Branch {
    #[inline]
    pub fn child(&self, slot: usize) -> &Node {
        &self.children[slot]
    }

    /// How many keys are under the children before `slot`.
    #[inline]
    pub fn start(&self, slot: usize) -> usize {
        slot.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)
    }

    /// The child that holds the key of this rank.
    #[inline]
    pub fn slot_at(&self, rank: usize) -> usize {
        self.ends.partition_point(|&end| end as usize <= rank)
    }

    /// The child that holds the key just before `place`, or else the first.
    #[inline]
    pub fn slot_for(&self, place: &Place<impl Fn(u32) -> bool>) -> usize {
        self.firsts.count_before(place).saturating_sub(1)
    }

    fn insert(&mut self, place: &Place<impl Fn(u32) -> bool>, key: Key) {
        let mut slot = self.slot_for(place);
        if self.children[slot].is_full() {
            self.make_room(slot);
            slot = self.slot_for(place);
        }
        self.edit(slot, |child| child.insert(place, key));
        self.ends[slot..].iter_mut().for_each(|end| *end += 1);
    }

    fn remove(&mut self, ranks: Range<usize>) {
        let (first, last) = (self.slot_at(ranks.start), self.slot_at(ranks.end - 1));
        // Only the two outermost children can be left with keys. The others go whole.
        let mut dropped = first..last + 1;
        if self.trim(first, &ranks) {
            dropped.start += 1;
        }
        if last > first && self.trim(last, &ranks) {
            dropped.end -= 1;
        }
        for end in &mut self.ends[first..] {
            *end -= (*end).min(ranks.end as u32) - ranks.start as u32;
        }
        if !dropped.is_empty() {
            self.drop_children(dropped);
        }
        if last > first {
            self.merge_if_sparse(first + 1);
        }
        self.merge_if_sparse(first);
    }

    /// Removes from one child its part of `ranks`, unless that is all it has.
    fn trim(&mut self, slot: usize, ranks: &Range<usize>) -> bool {
        let (start, end) = (self.start(slot), self.start(slot + 1));
        let part = ranks.start.saturating_sub(start)..ranks.end.min(end) - start;
        let survives = part.len() < end - start;
        if survives {
            self.edit(slot, |child| child.remove(part));
        }
        survives
    }

    /// Changes a child. The caller sees to `ends`.
    #[inline]
    fn edit(&mut self, slot: usize, change: impl FnOnce(&mut Node)) {
        let child = &mut self.children[slot];
        self.bytes_below -= child.heap_bytes();
        change(child);
        self.bytes_below += child.heap_bytes();
        self.firsts.set(slot, child.first());
    }

    /// Relieves a full child, leaving room on both sides of the border that moves.
    #[cold]
    fn make_room(&mut self, slot: usize) {
        let left = self.pair_within(slot, 2 * CAPACITY - ROOM_TO_SHARE).unwrap_or_else(|| {
            let sibling = self.children[slot].empty_sibling();
            self.bytes_below += sibling.heap_bytes();
            self.firsts.insert(slot + 1, self.firsts.get(slot));
            self.ends.insert(slot + 1, self.ends[slot]);
            self.children.insert(slot + 1, sibling);
            slot
        });
        self.move_border(left, self.pair_width(left) / 2);
    }

    fn merge_if_sparse(&mut self, slot: usize) {
        if self.children.get(slot).is_some_and(|child| child.width() < CAPACITY / 2)
            && let Some(left) = self.pair_within(slot, MERGED_WIDTH)
        {
            self.move_border(left, self.pair_width(left));
            self.drop_children(left + 1..left + 2);
        }
    }

    /// Pairs a child with a neighbour, if together they take at most `width` slots, and returns
    /// the left of the two.
    fn pair_within(&self, slot: usize, width: usize) -> Option<usize> {
        let mut lefts = slot.saturating_sub(1)..(slot + 1).min(self.children.len() - 1);
        lefts.find(|&left| self.pair_width(left) <= width)
    }

    fn pair_width(&self, left: usize) -> usize {
        self.children[left].width() + self.children[left + 1].width()
    }

    fn move_border(&mut self, slot: usize, left_width: usize) {
        let start = self.start(slot);
        let [left, right, ..] = &mut self.children[slot..] else { unreachable!("a pair is two") };
        left.share(right, left_width);
        self.ends[slot] = (start + left.len()) as u32;
        self.firsts.set(slot + 1, right.first());
    }

    /// Drops children whose keys `ends` no longer counts.
    fn drop_children(&mut self, slots: Range<usize>) {
        self.firsts.remove(slots.clone());
        self.ends.drain(slots.clone());
        self.bytes_below -= self.children.drain(slots).map(|node| node.heap_bytes()).sum::<usize>();
    }

    fn share(&mut self, right: &mut Self, width: usize) {
        self.firsts.share(&mut right.firsts, width);
        if width < self.children.len() {
            right.children = self.children.drain(width..).chain(right.children.take()).collect();
        } else {
            self.children.extend(right.children.drain(..width - self.children.len()));
        }
        self.recount();
        right.recount();
    }

    fn recount(&mut self) {
        let ends = self.children.iter().scan(0, |end, child| {
            *end += child.len() as u32;
            Some(*end)
        });
        self.ends = ends.collect();
        self.bytes_below = self.children.iter().map(Node::heap_bytes).sum();
    }
}

#[cfg(test)]
impl Node {
    /// Checks every summary against what it summarises, and returns the height.
    pub fn assert_invariants(&self) -> usize {
        let Self::Branch(branch) = self else { return 0 };
        let fresh = Self::branch(branch.children.iter().cloned());
        let Self::Branch(fresh) = fresh else { unreachable!() };
        assert_eq!((&branch.ends, branch.bytes_below), (&fresh.ends, fresh.bytes_below));
        assert_eq!(branch.firsts.scores(), fresh.firsts.scores());
        assert_eq!(branch.firsts.handles(), fresh.firsts.handles());
        let height = branch.children[0].assert_invariants();
        assert!(branch.children.iter().all(|child| child.len() > 0));
        assert!(branch.children[1..].iter().all(|child| child.assert_invariants() == height));
        height + 1
    }
}
