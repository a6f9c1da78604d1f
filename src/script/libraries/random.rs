//! `math.random` on POSIX's `lrand48`, so that a seed gives the numbers that it gives in Redis.

use crate::script::host::Host;
use crate::script::lua::{Exit, Native, Outcome, Stack};

pub const NATIVES: &[(&str, Native)] =
    &[("random", Native::new(random)), ("randomseed", Native::new(randomseed))];

/// The generator's 48 bits.
pub struct Random(u64);

impl Default for Random {
    fn default() -> Self {
        Self::seeded(0x1234_abcd)
    }
}

impl Random {
    fn seeded(seed: u32) -> Self {
        Self(u64::from(seed) << 16 | 0x330e)
    }

    /// From 0 up to, but not including, 1.
    fn fraction(&mut self) -> f64 {
        const LARGEST: u64 = i32::MAX as u64;
        self.0 = self.0.wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) % (1 << 48);
        ((self.0 >> 17) % LARGEST) as f64 / LARGEST as f64
    }
}

fn random(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let fraction = host.random.fraction();
    let (low, high) = match stack.top() {
        0 => return stack.give(fraction),
        1 => (1, stack.integer_argument(1)? as i32),
        2 => (stack.integer_argument(1)? as i32, stack.integer_argument(2)? as i32),
        _ => return Err(stack.fail("wrong number of arguments")),
    };
    stack.require(low <= high, stack.top(), "interval is empty")?;
    let width = high.wrapping_sub(low).wrapping_add(1);
    stack.give((fraction * f64::from(width)).floor() + f64::from(low))
}

fn randomseed(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    *host.random = Random::seeded(stack.integer_argument(1)? as u32);
    Ok(Exit::Return(0))
}
