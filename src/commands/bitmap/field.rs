//! BITFIELD: a string as an array of small integers.

use super::{SETBIT, bit_offset};
use crate::commands::prelude::*;
use crate::config::Settings;
use crate::resp::parse_int;
use crate::types::string::{Str, StrRef};

pub const COMMANDS: &[Command] = &[
    Command::new("bitfield", AtLeast(2), &[Write, DenyOom, Brief], bitfield)
        .keys(&[KeySpec::at(1, &[RW, Access, Update, VariableFlags])])
        .doc(
            "3.2.0",
            "key [GET encoding offset | [OVERFLOW <WRAP | SAT | FAIL>] \
             <SET encoding offset value | INCRBY encoding offset increment> ...]",
            "Reads and writes integers of any width within a string.",
        ),
    Command::new("bitfield_ro", AtLeast(2), &[ReadOnly, Fast], bitfield_ro)
        .keys(first_key::READ)
        .doc(
            "6.0.0",
            "key [GET encoding offset ...]",
            "Reads integers of any width within a string.",
        ),
];

const BAD_TYPE: Error = Error::fixed(
    "ERR Invalid bitfield type. Use something like i16 u8. \
     Note that u64 is not supported but i64 is.",
);
const BAD_OVERFLOW: Error = Error::fixed("ERR Invalid OVERFLOW type specified");
const READ_ONLY: Error = Error::fixed("ERR BITFIELD_RO only supports the GET subcommand");

#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    width: u32,
    signed: bool,
}

#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Get,
    Set(i64),
    Add(i64),
}

struct Step {
    field: Field,
    action: Action,
    overflow: Overflow,
}

impl Field {
    /// Reads a type such as `u8`, and an offset in bits or, after a `#`, in fields.
    fn parse(args: &mut Args<'_>, settings: &Settings) -> Result<Self> {
        let (kind, width) = args.bytes()?.split_first().ok_or(BAD_TYPE)?;
        let (signed, width) = match (kind, parse_int(width)) {
            (b'i', Some(width @ 1..=64)) => (true, width),
            (b'u', Some(width @ 1..=63)) => (false, width),
            _ => return Err(BAD_TYPE),
        };
        let offset = match args.bytes()? {
            // Redis lets this product wrap.
            [b'#', index @ ..] => parse_int(index).map(|index| index.wrapping_mul(width)),
            bits => parse_int(bits),
        };
        Ok(Self { offset: bit_offset(offset, settings)?, width: width as u32, signed })
    }

    fn read(self, string: StrRef<'_>) -> i64 {
        self.wrap(string.field(self.offset, self.width))
    }

    /// The number that the lowest bits stand for.
    fn wrap(self, bits: u64) -> i64 {
        let unused = 64 - self.width;
        let top = bits << unused;
        if self.signed { top as i64 >> unused } else { (top >> unused) as i64 }
    }

    fn max(self) -> i64 {
        i64::MAX >> (63 + u32::from(self.signed) - self.width)
    }

    /// What the field is to hold in place of `wanted`, if anything.
    fn fit(self, wanted: i128, overflow: Overflow) -> Option<i64> {
        let min = if self.signed { -self.max() - 1 } else { 0 };
        let nearest = wanted.clamp(min.into(), self.max().into());
        match overflow {
            Overflow::Wrap => Some(self.wrap(wanted as u64)),
            Overflow::Saturate => Some(nearest as i64),
            Overflow::Fail => (nearest == wanted).then_some(nearest as i64),
        }
    }

    /// Redis reads a negative operand of SET as a huge one if the field is unsigned, and also if
    /// it lies over 2^63 below the maximum of a narrow signed one.
    fn operand(self, value: i64) -> i128 {
        let wraps = !self.signed || (self.width < 64 && self.max().checked_sub(value).is_none());
        if wraps { (value as u64).into() } else { value.into() }
    }
}

fn parse_steps(args: &mut Args<'_>, settings: &Settings) -> Result<Vec<Step>> {
    let (mut steps, mut overflow) = (Vec::new(), Overflow::Wrap);
    while let Some(word) = args.keyword() {
        let with_operand: Option<fn(i64) -> Action> = match (word.lower(), args.len()) {
            (b"get", 2..) => None,
            (b"set", 3..) => Some(Action::Set),
            (b"incrby", 3..) => Some(Action::Add),
            (b"overflow", _) => {
                overflow = match args.keyword().ok_or(Error::SYNTAX)?.lower() {
                    b"wrap" => Overflow::Wrap,
                    b"sat" => Overflow::Saturate,
                    b"fail" => Overflow::Fail,
                    _ => return Err(BAD_OVERFLOW),
                };
                continue;
            }
            _ => return Err(Error::SYNTAX),
        };
        let field = Field::parse(args, settings)?;
        let action = with_operand.map_or(Ok(Action::Get), |action| args.int().map(action))?;
        steps.push(Step { field, action, overflow });
    }
    Ok(steps)
}

/// The length of string that the steps write into, if any of them writes.
fn written_len(steps: &[Step]) -> Option<usize> {
    let fields = steps.iter().filter(|step| step.action != Action::Get).map(|step| step.field);
    fields.map(|field| (field.offset + u64::from(field.width)).div_ceil(8) as usize).max()
}

/// `BITFIELD key [GET type offset | OVERFLOW mode | SET type offset value | INCRBY ...] ...`
fn bitfield(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, steps) = (args.bytes()?, parse_steps(args, cx.settings)?);
    let Some(len) = written_len(&steps) else { return read_fields(cx, key, &steps) };
    let string = cx.db.get_or_create::<Str>(key)?;
    // The string grows even for a write that then fails.
    let (has_grown, mut changes) = (len > string.view().len(), 0);
    if has_grown {
        string.write(len, &[]);
    }
    cx.reply.array(steps.len());
    for Step { field, action, overflow } in steps {
        let old = field.read(string.view());
        let new = match action {
            Action::Get => Some(old),
            Action::Set(value) => field.fit(field.operand(value), overflow),
            Action::Add(step) => field.fit(i128::from(old) + i128::from(step), overflow),
        };
        let Some(new) = new else {
            cx.reply.null();
            continue;
        };
        if new != old {
            string.set_field(field.offset, field.width, new as u64);
        }
        changes += usize::from(new != old || has_grown && !matches!(action, Action::Get));
        cx.reply.int(if let Action::Set(_) = action { old } else { new });
    }
    if has_grown || changes > 0 {
        cx.db.changed_many(key, SETBIT, changes.max(1));
    }
    Ok(())
}

/// `BITFIELD_RO key [GET type offset ...]`
fn bitfield_ro(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (key, steps) = (args.bytes()?, parse_steps(args, cx.settings)?);
    if written_len(&steps).is_some() { Err(READ_ONLY) } else { read_fields(cx, key, &steps) }
}

fn read_fields(cx: &mut Context<'_>, key: &[u8], steps: &[Step]) -> Result<()> {
    let string = cx.db.string(key)?.unwrap_or_default();
    cx.reply.array(steps.len());
    steps.iter().for_each(|step| cx.reply.int(step.field.read(string)));
    Ok(())
}
