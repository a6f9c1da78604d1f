//! The classes of keyspace notification, and the letters that name them.

use std::fmt::{self, Write};
use std::str::FromStr;

bitflags::bitflags! {
    /// Which events are published, and on which kinds of channel.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EventClasses: u32 {
        const GENERIC = 1 << 0;
        const STRING = 1 << 1;
        const LIST = 1 << 2;
        const SET = 1 << 3;
        const HASH = 1 << 4;
        const ZSET = 1 << 5;
        const EXPIRED = 1 << 6;
        const EVICTED = 1 << 7;
        const STREAM = 1 << 8;
        const MODULE = 1 << 9;
        const ARRAY = 1 << 10;
        /// What the letter `A` stands for: every class above.
        const ALL = (1 << 11) - 1;

        const NEW_KEY = 1 << 11;
        const OVERWRITTEN = 1 << 12;
        const TYPE_CHANGED = 1 << 13;
        const KEY_MISS = 1 << 14;

        /// Publish on `__keyspace@DB__:KEY`.
        const KEYSPACE = 1 << 15;
        /// Publish on `__keyevent@DB__:EVENT`.
        const KEYEVENT = 1 << 16;
        /// Publish on `__subkeyspace@DB__:KEY`.
        const SUBKEYSPACE = 1 << 17;
        /// Publish on `__subkeyevent@DB__:EVENT`.
        const SUBKEYEVENT = 1 << 18;
        /// Publish on `__subkeyspaceitem@DB__:KEY\nSUBKEY`.
        const SUBKEYSPACE_ITEM = 1 << 19;
        /// Publish on `__subkeyspaceevent@DB__:EVENT|KEY`.
        const SUBKEYSPACE_EVENT = 1 << 20;
        const SUBKEY_CHANNELS = 0b1111 << 17;
        const CHANNELS = 0b11_1111 << 15;
    }
}

impl EventClasses {
    /// That takes both a class of event and a kind of channel.
    pub fn publishes_anything(self) -> bool {
        self.intersects(Self::CHANNELS) && !Self::CHANNELS.contains(self)
    }
}

/// In the order in which Redis prints them.
const LETTERS: [(char, EventClasses); 22] = [
    ('A', EventClasses::ALL),
    ('g', EventClasses::GENERIC),
    ('$', EventClasses::STRING),
    ('l', EventClasses::LIST),
    ('s', EventClasses::SET),
    ('h', EventClasses::HASH),
    ('z', EventClasses::ZSET),
    ('x', EventClasses::EXPIRED),
    ('e', EventClasses::EVICTED),
    ('t', EventClasses::STREAM),
    ('d', EventClasses::MODULE),
    ('a', EventClasses::ARRAY),
    ('n', EventClasses::NEW_KEY),
    ('o', EventClasses::OVERWRITTEN),
    ('c', EventClasses::TYPE_CHANGED),
    ('K', EventClasses::KEYSPACE),
    ('E', EventClasses::KEYEVENT),
    ('m', EventClasses::KEY_MISS),
    ('S', EventClasses::SUBKEYSPACE),
    ('T', EventClasses::SUBKEYEVENT),
    ('I', EventClasses::SUBKEYSPACE_ITEM),
    ('V', EventClasses::SUBKEYSPACE_EVENT),
];

impl FromStr for EventClasses {
    type Err = &'static str;

    fn from_str(letters: &str) -> Result<Self, Self::Err> {
        let class = |letter| LETTERS.iter().find(|row| row.0 == letter).map(|row| row.1);
        let classes: Option<Self> = letters.chars().map(class).collect();
        classes.ok_or("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
    }
}

impl fmt::Display for EventClasses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut left = *self;
        // Redis prints none of these next to `A`, although `A` does not include them.
        if left.contains(Self::ALL) {
            left -= Self::NEW_KEY | Self::OVERWRITTEN | Self::TYPE_CHANGED;
        }
        for (letter, class) in LETTERS {
            if left.contains(class) {
                f.write_char(letter)?;
                left -= class;
            }
        }
        Ok(())
    }
}
