//! Finding keys without knowing their names.

use crate::commands::prelude::*;
use crate::commands::scan::{Page, ScanOptions, Scanned, parse_cursor};
use crate::resp::glob;

pub const COMMANDS: &[Command] = &[
    Command::new("keys", Exactly(2), &[ReadOnly], keys)
        .reach(Reach::Everything)
        .acl(&[Category::Dangerous])
        .tips(&[tip::ALL_SHARDS, tip::UNORDERED])
        .doc("1.0.0", "pattern", "Lists every key that matches a pattern."),
    Command::new("scan", AtLeast(2), &[ReadOnly], scan)
        .reach(Reach::Everything)
        .tips(&[tip::VARIES, tip::ROUTED_SPECIALLY, tip::MERGED_SPECIALLY])
        .doc(
            "2.8.0",
            "cursor [MATCH pattern] [COUNT count] [TYPE type]",
            "Lists keys a few at a time.",
        ),
    Command::new("randomkey", Exactly(1), &[ReadOnly], randomkey)
        .reach(Reach::Everything)
        .tips(&[tip::ALL_SHARDS, tip::MERGED_SPECIALLY, tip::VARIES])
        .doc("1.0.0", "", "Picks a key at random."),
];

/// `KEYS pattern`
fn keys(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let pattern = args.bytes()?;
    let (open, mut count) = (cx.reply.open(), 0);
    cx.db.for_each_key(|view| {
        if pattern == b"*" || glob::matches(pattern, view.key) {
            cx.reply.bulk(view.key);
            count += 1;
        }
    });
    cx.reply.close_array(open, count);
    Ok(())
}

/// `SCAN cursor [MATCH pattern] [COUNT count] [TYPE type]`
fn scan(cx: &mut Context<'_>, args: &mut Args<'_>) -> Result<()> {
    let (cursor, options) = (parse_cursor(args)?, ScanOptions::parse(args, Scanned::Keys)?);
    let mut page = Page::default();
    let next_cursor = cx.db.scan(cursor, options.count, |view| {
        let is_named = |name: &[u8]| name.eq_ignore_ascii_case(view.value_type.name().as_bytes());
        if options.type_name.is_none_or(is_named) && options.matches(view.key) {
            page.push(view.key);
        }
    });
    page.reply(cx.reply, next_cursor);
    Ok(())
}

/// `RANDOMKEY`
fn randomkey(cx: &mut Context<'_>, _: &mut Args<'_>) -> Result<()> {
    cx.reply.bulk_or_null(cx.db.random_key());
    Ok(())
}
