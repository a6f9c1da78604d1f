//! LOLWUT: a picture, and the version.

use crate::commands::REDIS_VERSION;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::new("lolwut", AtLeast(1), &[ReadOnly, Fast], lolwut)
    .doc("5.0.0", "[VERSION version] [bells]", "Rings some changes, and tells the version.")];

/// As ringers write them.
const BELLS: [char; 12] = ['1', '2', '3', '4', '5', '6', '7', '8', '9', '0', 'E', 'T'];

/// `LOLWUT [VERSION version] [bells]`
fn lolwut(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    if args.len() >= 2 && args.flag("version") {
        args.int()?;
    }
    let bells = if args.is_done() { 6 } else { args.int()?.clamp(3, BELLS.len() as i64) as usize };
    let (picture, ours) = (plain_hunt(bells), env!("CARGO_PKG_VERSION"));
    let caption =
        format!("Plain Hunt on {bells} bells. ringer {ours}, as Redis ver. {REDIS_VERSION}");
    cx.reply.verbatim(b"txt", format!("{picture}\n{caption}\n"));
    Ok(())
}

/// Neighbours swap, by turns from the first and from the second place, until the bells come round.
fn plain_hunt(bells: usize) -> String {
    let (mut row, mut picture) = (BELLS[..bells].to_vec(), String::new());
    for change in 0..=2 * bells {
        picture.extend(row.iter().chain(&['\n']));
        row[change % 2..].chunks_exact_mut(2).for_each(<[_]>::reverse);
    }
    picture
}

#[cfg(test)]
mod tests {
    #[test]
    fn three_bells_ring_every_order_and_come_round() {
        assert_eq!(super::plain_hunt(3), "123\n213\n231\n321\n312\n132\n123\n");
    }
}
