//! The work of each browser tab. A tab's new question cancels its old one, and no other tab's.

use crate::analysis::Control;
use crate::error::{Error, Result};
use serde::Deserialize;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Who asks, and when.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Asker {
    tab: String,
    /// Counts the tab's questions. Requests may overtake each other, and the latest must win.
    turn: u64,
}

/// Each tab's latest turn, and its work.
#[derive(Default)]
pub(super) struct Tabs(Mutex<HashMap<String, (u64, Control)>>);

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tabs {
    /// Cancels the tab's work so far, unless that is for a later turn.
    pub fn take_over(&self, asker: &Asker) -> Result<Control> {
        let mut tabs = locked(&self.0);
        let latest = tabs.entry(asker.tab.clone()).or_default();
        if asker.turn < latest.0 {
            return Err(Error::cancelled());
        }
        std::mem::replace(latest, (asker.turn, Control::new())).1.cancel();
        Ok(latest.1.clone())
    }

    pub fn progress(&self, asker: &Asker) -> String {
        locked(&self.0).get(&asker.tab).map(|(_, control)| control.progress().to_string()).unwrap_or_default()
    }
}
