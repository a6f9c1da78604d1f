//! Which core has a client's connection.
//!
//! A connection moves only while nothing is on its way to it, and its arrival is posted under the
//! same lock that deliveries are addressed under. So none goes astray or overtakes another.

use parking_lot::Mutex;

#[derive(Debug, Default)]
pub struct Whereabouts(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    core: usize,
    deliveries_under_way: usize,
}

impl Whereabouts {
    pub fn core(&self) -> usize {
        self.0.lock().core
    }

    /// The core to send a delivery to. The connection stays there until `note_delivered`.
    #[inline]
    pub fn address_delivery(&self) -> usize {
        let mut state = self.0.lock();
        state.deliveries_under_way += 1;
        state.core
    }

    #[inline]
    pub fn note_delivered(&self) {
        self.0.lock().deliveries_under_way -= 1;
    }

    /// Calls `post` with `wanted`, or with the present core if the connection cannot move now.
    pub fn relocate(&self, wanted: usize, post: impl FnOnce(usize)) {
        let mut state = self.0.lock();
        if state.deliveries_under_way == 0 {
            state.core = wanted;
        }
        post(state.core);
    }
}
