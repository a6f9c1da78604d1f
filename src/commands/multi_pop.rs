//! The arguments that LMPOP and ZMPOP share.

use super::prelude::*;

/// `numkeys key [key ...] side [COUNT count]`
pub struct MultiPop<'a, Side> {
    pub keys: Args<'a>,
    pub side: Side,
    pub count: usize,
}

impl<'a, Side> MultiPop<'a, Side> {
    pub fn parse(args: &mut Args<'a>, side: fn(&mut Args<'_>) -> Result<Side>) -> Result<Self> {
        let key_count = args.count_or(1, Error::NO_KEYS)?;
        let (keys, side) = (args.several(key_count)?, side(args)?);
        let mut count = 1;
        if args.flag("count") {
            count = args.count_or(1, Error::fixed("ERR count should be greater than 0"))?;
        }
        args.finish()?;
        Ok(Self { keys, side, count })
    }
}
