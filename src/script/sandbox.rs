//! What a script can see, and why it can change none of it.
//!
//! Lua 5.1 has no read-only tables, so scripts are given views: empty tables whose hidden metatable
//! reads from the real one and refuses writes. The functions that pass metatables by are guarded
//! in `guards`. Nothing that a script can reach refers to a real table.

use super::lua::{Item, Key, Lua, Native, Outcome, Slot, Stack, Value};
use super::{api, guards, kept, libraries, registration, run};
use crate::commands::ScriptKind;

pub const READ_ONLY: &str = "Attempt to modify a readonly table";

/// These reach files, standard output, other functions' globals and finalisers.
const REMOVED: [&str; 6] = ["dofile", "loadfile", "print", "getfenv", "setfenv", "newproxy"];

pub fn new_machine(kind: ScriptKind) -> Lua {
    let mut lua = Lua::new();
    lua.enter(|stack| {
        kept::keep_names(stack);
        stack.push(Item::Table(0, 0));
        stack.keep_as(kept::VIEWS);
        stack.push(Native::new(run::note_error));
        stack.keep_as(kept::ERROR_HANDLER);

        let globals = stack.push(Item::Globals);
        REMOVED.iter().for_each(|&name| stack.put(globals, name, Item::Nil));
        stack.put(globals, "_G", Item::Nil);
        guards::install(stack, globals);
        libraries::install(stack, globals);
        api::push_table(stack, kind);
        stack.pop_into(globals, "redis");
        hide_tables(stack, globals);
        hide_string_metatable(stack, globals);

        refuse_missing_names(stack, globals);
        let view = push_view(stack, globals);
        stack.put(globals, "_G", Item::CopyOf(view));
        stack.set_globals();
        stack.keep_as(kept::GLOBALS);
        if kind == ScriptKind::Function {
            keep_loading_globals(stack);
        }
    });
    lua
}

/// Changes which table the globals of all the machine's code come from.
pub fn show_globals(stack: &mut Stack<'_>, globals: Key) {
    let view = stack.push(Item::Globals);
    let metatable = stack.metatable(view).expect("a view has a metatable");
    stack.put(metatable, "__index", globals);
    stack.truncate(view - 1);
}

/// Pushes the table behind the value in `slot`, if that is a view.
#[inline]
pub fn look_behind(stack: &mut Stack<'_>, slot: Slot) -> Option<Slot> {
    if stack.get(slot) != Value::Table {
        return None;
    }
    let spare = stack.metatable(slot)?;
    stack.push(kept::VIEWS);
    stack.replace(spare);
    let is_view = stack.field(spare, Item::CopyOf(slot)) == Value::Table;
    stack.replace(spare);
    if !is_view {
        stack.pop();
    }
    is_view.then_some(spare)
}

/// Pushes a read-only view of `table`.
pub fn push_view(stack: &mut Stack<'_>, table: Slot) -> Slot {
    let view = stack.push(Item::Table(0, 0));
    let views = stack.push(kept::VIEWS);
    stack.put(views, Item::CopyOf(view), Item::CopyOf(table));
    stack.pop();
    let metatable = stack.push(Item::Table(0, 3));
    stack.put(metatable, "__index", Item::CopyOf(table));
    stack.put(metatable, "__newindex", Native::new(|stack, _| Err(stack.fail(READ_ONLY))));
    // This is what `getmetatable` gives in its place.
    match stack.metatable(table) {
        Some(real) => {
            push_view(stack, real);
            stack.replace(real);
        }
        None => drop(stack.push(false)),
    }
    stack.pop_into(metatable, "__metatable");
    stack.set_metatable(view);
    view
}

/// Replaces each table in `parent` by a view of it.
fn hide_tables(stack: &mut Stack<'_>, parent: Slot) {
    let key = stack.push(Item::Nil);
    while stack.next(parent) {
        if stack.get(key + 1) == Value::Table {
            push_view(stack, key + 1);
            stack.pop_into(parent, Item::CopyOf(key));
        }
        stack.truncate(key);
    }
}

/// Methods of strings come straight from the real library; `getmetatable("")` shows a likeness.
fn hide_string_metatable(stack: &mut Stack<'_>, globals: Slot) {
    let string = stack.push("");
    let metatable = stack.metatable(string).expect("the string library is open");
    let likeness = stack.push(Item::Table(0, 1));
    stack.field(globals, "string");
    stack.pop_into(likeness, "__index");
    push_view(stack, likeness);
    stack.pop_into(metatable, "__metatable");
    stack.truncate(string - 1);
}

fn keep_loading_globals(stack: &mut Stack<'_>) {
    let globals = stack.push(Item::Table(0, 1));
    let redis = api::push_common_table(stack);
    stack.put(redis, "register_function", Native::new(registration::register_function));
    refuse_missing_names(stack, redis);
    stack.pop_into(globals, "redis");
    hide_tables(stack, globals);
    refuse_missing_names(stack, globals);
    stack.keep_as(kept::LOADING_GLOBALS);
}

fn refuse_missing_names(stack: &mut Stack<'_>, table: Slot) {
    let metatable = stack.push(Item::Table(0, 1));
    stack.put(metatable, "__index", Native::new(|stack, _| refuse_missing_name(stack)));
    stack.set_metatable(table);
}

fn refuse_missing_name(stack: &mut Stack<'_>) -> Outcome {
    let message = match stack.text(2) {
        Some(name) => {
            [b"Script attempted to access nonexistent global variable '", name, b"'"].concat()
        }
        None => b"Second argument to luaProtectedTableError must be a string or number".into(),
    };
    Err(stack.fail(message))
}
