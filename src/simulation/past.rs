//! What a run needs to know about the time before it.

use super::plan::{Home, Item};
use crate::engine::Time;
use crate::redis::Slot;
use crate::scenario::Start;
use crate::strategy::{Key, Value};

pub trait Past {
    /// The start that time zero finds.
    fn start(&self) -> Start;
    /// When the timer of `refresh_every` last began a round.
    fn last_round(&self) -> Time;
    /// A time at which the wall clock shows a multiple of this class's `expiry_step`.
    fn clock_tick(&self, class: u8) -> Time;
    /// What a key holds that nothing has touched from time zero until `now`.
    fn slot(&self, home: Home, item: Item, key: Key, now: Time) -> Option<Slot<Value>>;
    /// How long before time zero Redis last used a key that holds `value`.
    fn idle_in_redis(&self, item: Item, key: Key, value: &Value) -> Time;
}
