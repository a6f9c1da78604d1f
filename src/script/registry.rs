//! The loaded libraries, their functions by name, and the machine that they live in.
//!
//! A library is wholly described by its source. Loading one is in two parts: `compile` runs its
//! code and changes nothing here, and `install` cannot fail once `check` has passed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::flags::read_library_header;
use super::host::{Job, Workspace};
use super::lua::{Lua, Raised};
use super::registration::Function;
use super::run::error_text;
use super::{kept, sandbox};
use crate::commands::{Context, ScriptKind, ScriptUsage};
use crate::resp::{Error, Result};

pub struct Library {
    pub name: Vec<u8>,
    pub source: Vec<u8>,
    /// In the order of their names.
    pub functions: Vec<Function>,
}

pub struct Registry {
    pub lua: Lua,
    pub index: Index,
}

#[derive(Default)]
pub struct Index {
    libraries: BTreeMap<Vec<u8>, Arc<Library>>,
    /// By name in lower case: the library, and the place in it.
    functions: HashMap<Vec<u8>, (Arc<Library>, usize)>,
    function_count: usize,
    source_bytes: usize,
}

impl Default for Registry {
    fn default() -> Self {
        Self { lua: sandbox::new_machine(ScriptKind::Function), index: Index::default() }
    }
}

impl Registry {
    /// Loads a library whole or not at all, and returns its name.
    pub fn load(
        &mut self,
        (cx, workspace): (&mut Context<'_>, &mut Workspace),
        source: &[u8],
        may_replace: bool,
    ) -> Result<Vec<u8>> {
        let (name, code) = read_library_header(source)?;
        if !may_replace && self.index.libraries.contains_key(&name) {
            return Err(Error::quoting("ERR Library '", &name, "' already exists"));
        }
        let mut library =
            Library { name: name.clone(), source: source.into(), functions: Vec::new() };
        let compiled = self.compile((cx, workspace), code, &mut library.functions);
        if let Err(error) = compiled.and_then(|()| self.index.check(&library)) {
            self.release(&library);
            return Err(error);
        }
        self.delete(&name);
        self.index.install(library);
        Ok(name)
    }

    /// Returns whether there was such a library.
    pub fn delete(&mut self, name: &[u8]) -> bool {
        self.index.remove(name).inspect(|library| self.release(library)).is_some()
    }

    #[inline]
    pub fn usage(&self) -> ScriptUsage {
        let Index { libraries, function_count, source_bytes, .. } = &self.index;
        ScriptUsage {
            sources: libraries.len(),
            callables: *function_count,
            heap_bytes: self.lua.heap_bytes(),
            index_bytes: source_bytes + function_count * size_of::<Function>(),
        }
    }

    fn compile(
        &mut self,
        (cx, workspace): (&mut Context<'_>, &mut Workspace),
        code: &[u8],
        functions: &mut Vec<Function>,
    ) -> Result<()> {
        self.lua.enter(|stack| {
            if let Err(Raised) = stack.compile(code, b"@user_function") {
                let cause = stack.text(1).unwrap_or_default();
                return Err(Error::quoting("ERR Error compiling function: ", cause, ""));
            }
            sandbox::show_globals(stack, kept::LOADING_GLOBALS);
            let outcome =
                workspace.host(cx, Job::Load(functions), |host| stack.call(host, 1, None));
            stack.truncate(1);
            sandbox::show_globals(stack, kept::GLOBALS);
            outcome.map_err(|Raised| {
                Error::quoting("ERR Error registering functions: ", &error_text(stack, 1), "")
            })
        })
    }

    fn release(&mut self, library: &Library) {
        self.lua.enter(|stack| library.functions.iter().for_each(|it| stack.release(it.callback)));
    }
}

impl Index {
    pub fn libraries(&self) -> impl Iterator<Item = &Library> {
        self.libraries.values().map(Arc::as_ref)
    }

    /// By its name in any case.
    #[inline]
    pub fn function(&self, name: &[u8]) -> Option<&Function> {
        let (library, place) = self.functions.get(&*lower_case(name))?;
        Some(&library.functions[*place])
    }

    /// Whether `library` could take the place of any that has its name.
    fn check(&self, library: &Library) -> Result<()> {
        if library.functions.is_empty() {
            return Err(Error::fixed("ERR No functions registered"));
        }
        for Function { name, .. } in &library.functions {
            let owner = self.functions.get(&*lower_case(name));
            if owner.is_some_and(|(owner, _)| owner.name != library.name) {
                return Err(Error::quoting("ERR Function ", name, " already exists"));
            }
        }
        Ok(())
    }

    fn install(&mut self, library: Library) {
        let library = Arc::new(library);
        for (place, function) in library.functions.iter().enumerate() {
            self.functions
                .insert(function.name.to_ascii_lowercase(), (Arc::clone(&library), place));
        }
        self.function_count += library.functions.len();
        self.source_bytes += library.source.len();
        self.libraries.insert(library.name.clone(), library);
    }

    fn remove(&mut self, name: &[u8]) -> Option<Arc<Library>> {
        let library = self.libraries.remove(name)?;
        for function in &library.functions {
            self.functions.remove(&*lower_case(&function.name));
        }
        self.function_count -= library.functions.len();
        self.source_bytes -= library.source.len();
        Some(library)
    }
}

#[inline]
fn lower_case(name: &[u8]) -> Cow<'_, [u8]> {
    if name.iter().any(u8::is_ascii_uppercase) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}
