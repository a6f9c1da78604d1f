//! `redis.register_function`, by which a library names its functions while it loads.

use super::api::raise_error;
use super::flags::{Flags, check_name};
use super::host::{Host, Job};
use super::lua::{Exit, Item, Key, Outcome, Slot, Stack, Value};

pub struct Function {
    pub name: Vec<u8>,
    pub description: Option<Vec<u8>>,
    pub flags: Flags,
    pub callback: Key,
}

/// A declaration as far as it has been read. Its callback is on the stack.
#[derive(Default)]
struct Declaration {
    name: Option<Vec<u8>>,
    description: Option<Vec<u8>>,
    flags: Flags,
    callback: Option<Slot>,
}

type Checked<T> = Result<T, &'static str>;

pub fn register_function(stack: &mut Stack<'_>, host: &mut Host<'_>) -> Outcome {
    let registered = match &mut host.job {
        Job::Load(functions) => register(stack, functions),
        Job::Run(_) => Err("redis.register_function can only be called on FUNCTION LOAD command"),
    };
    registered.map(|()| Exit::Return(0)).map_err(|problem| raise_error(stack, problem))
}

fn register(stack: &mut Stack<'_>, functions: &mut Vec<Function>) -> Checked<()> {
    let Declaration { name, description, flags, callback } = match stack.top() {
        1 => read_named(stack)?,
        2 => read_positional(stack)?,
        _ => return Err("wrong number of arguments to redis.register_function"),
    };
    let name = name.ok_or("redis.register_function must get a function name argument")?;
    let callback = callback.ok_or("redis.register_function must get a callback argument")?;
    check_name(&name)?;
    let Err(place) = functions.binary_search_by(|function| function.name.cmp(&name)) else {
        return Err("Function already exists in the library");
    };
    stack.push(Item::CopyOf(callback));
    functions.insert(place, Function { name, description, flags, callback: stack.keep() });
    Ok(())
}

fn read_positional(stack: &mut Stack<'_>) -> Checked<Declaration> {
    let name = stack.text(1).ok_or("first argument to redis.register_function must be a string")?;
    let name = Some(name.into());
    if stack.get(2) != Value::Function {
        return Err("second argument to redis.register_function must be a function");
    }
    Ok(Declaration { name, callback: Some(2), ..Declaration::default() })
}

fn read_named(stack: &mut Stack<'_>) -> Checked<Declaration> {
    if stack.get(1) != Value::Table {
        return Err(
            "calling redis.register_function with a single argument is only applicable to \
                    Lua table (representing named arguments).",
        );
    }
    let mut declaration = Declaration::default();
    let (callback, key) = (stack.push(Item::Nil), stack.push(Item::Nil));
    while stack.next(1) {
        let (name, value) = (stack.text(key).map(<[u8]>::to_ascii_lowercase), key + 1);
        let mut text = |problem| stack.text(value).map(|text| Some(text.into())).ok_or(problem);
        match name.as_deref() {
            Some(b"function_name") => {
                declaration.name = text(
                    "function_name argument given to redis.register_function must be a string",
                )?;
            }
            Some(b"description") => {
                declaration.description =
                    text("description argument given to redis.register_function must be a string")?;
            }
            Some(b"callback") if stack.get(value) == Value::Function => {
                stack.replace(callback);
                declaration.callback = Some(callback);
            }
            Some(b"callback") => {
                return Err(
                    "callback argument given to redis.register_function must be a function",
                );
            }
            Some(b"flags") => declaration.flags = read_flags(stack, value)?,
            Some(_) => return Err("unknown argument given to redis.register_function"),
            None => {
                return Err("named argument key given to redis.register_function is not a string");
            }
        }
        stack.truncate(key);
    }
    Ok(declaration)
}

fn read_flags(stack: &mut Stack<'_>, list: Slot) -> Checked<Flags> {
    if stack.get(list) != Value::Table {
        return Err(
            "flags argument to redis.register_function must be a table representing function flags",
        );
    }
    let mut flags = Flags::empty();
    for index in 1.. {
        let name = stack.element(list, index);
        if stack.get(name).is_nil() {
            break;
        }
        let flag = stack.text(name).and_then(|name| Flags::named(&name.to_ascii_lowercase()));
        flags |= flag.ok_or("unknown flag given")?;
        stack.pop();
    }
    Ok(flags)
}
