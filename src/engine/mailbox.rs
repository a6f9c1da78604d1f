//! How a core is handed things, and woken only if it is asleep.
//!
//! `tests/model.rs` compiles this file against loom, so it depends on nothing but `sync`.

use super::sync::{Mutex, lock};

pub struct Mailbox<M>(Mutex<Contents<M>>);

struct Contents<M> {
    mail: Vec<M>,
    is_asleep: bool,
}

impl<M> Default for Mailbox<M> {
    fn default() -> Self {
        Self(Mutex::new(Contents { mail: Vec::new(), is_asleep: false }))
    }
}

impl<M> Mailbox<M> {
    /// Returns whether the sender must wake the owner.
    #[must_use]
    pub fn post(&self, mail: M) -> bool {
        let mut contents = lock(&self.0);
        contents.mail.push(mail);
        std::mem::take(&mut contents.is_asleep)
    }

    pub fn holds(&self, wanted: impl Fn(&M) -> bool) -> bool {
        lock(&self.0).mail.iter().any(wanted)
    }

    /// Returns whether the owner may sleep. If so, the next sender will wake it.
    #[must_use]
    pub fn try_to_sleep(&self) -> bool {
        let mut contents = lock(&self.0);
        contents.is_asleep = contents.mail.is_empty();
        contents.is_asleep
    }

    /// Exchanges the empty `tray` for the mail, oldest first. The owner is awake from here on.
    pub fn collect(&self, tray: &mut Vec<M>) {
        let mut contents = lock(&self.0);
        contents.is_asleep = false;
        std::mem::swap(&mut contents.mail, tray);
    }
}
