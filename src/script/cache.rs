//! The compiled scripts, by digest, and the machine that they live in.

use std::num::NonZeroUsize;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use lru::LruCache;

use super::flags::{Flags, read_script_header};
use super::lua::{Key, Lua, Raised};
use super::{Digest, sandbox};
use crate::commands::{ScriptKind, ScriptUsage, Server};
use crate::resp::{Error, Result};

/// Clients that put values into a script's text would otherwise fill the memory.
const MAX_FROM_EVAL: NonZeroUsize = NonZeroUsize::new(500).unwrap();

#[derive(Clone, Copy)]
pub struct Compiled {
    pub function: Key,
    pub flags: Option<Flags>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Eval,
    /// `SCRIPT LOAD`, whose scripts are never evicted.
    Load,
}

pub struct Cache {
    pub lua: Lua,
    loaded: HashMap<Digest, Compiled>,
    from_eval: LruCache<Digest, Compiled, RandomState>,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            lua: sandbox::new_machine(ScriptKind::Eval),
            loaded: HashMap::default(),
            from_eval: LruCache::with_hasher(MAX_FROM_EVAL, RandomState::default()),
        }
    }
}

impl Cache {
    /// Finds a script that is about to run.
    #[inline]
    pub fn get(&mut self, digest: &Digest) -> Option<Compiled> {
        self.loaded.get(digest).or_else(|| self.from_eval.get(digest)).copied()
    }

    pub fn peek(&self, digest: &Digest) -> Option<Compiled> {
        self.loaded.get(digest).or_else(|| self.from_eval.peek(digest)).copied()
    }

    /// Compiles a script that is not here yet.
    pub fn add(
        &mut self,
        server: &Server,
        (digest, source): (Digest, &[u8]),
        origin: Origin,
    ) -> Result<Compiled> {
        let (flags, code) = read_script_header(source)?;
        let function = self.lua.enter(|stack| match stack.compile(code, b"@user_script") {
            Ok(()) => Ok(stack.keep()),
            Err(Raised) => {
                let cause = stack.text(stack.top()).unwrap_or_default();
                Err(Error::quoting("ERR Error compiling script (new function): ", cause, ""))
            }
        })?;
        let script = Compiled { function, flags };
        if origin == Origin::Load {
            self.loaded.insert(digest, script);
        } else if let Some((_, evicted)) = self.from_eval.push(digest, script) {
            self.lua.enter(|stack| stack.release(evicted.function));
            server.scripts.evicted.add(1);
        }
        Ok(script)
    }

    #[inline]
    pub fn usage(&self) -> ScriptUsage {
        let count = self.loaded.len() + self.from_eval.len();
        ScriptUsage {
            sources: count,
            callables: count,
            heap_bytes: self.lua.heap_bytes(),
            index_bytes: count * size_of::<(Digest, Compiled)>(),
        }
    }
}
