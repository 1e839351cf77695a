//! Where most experiments are played.

use crate::engine::{Time, ms};
use crate::error::Result;
use crate::probe::rig::Rig;
use std::rc::Rc;
use tokio::sync::Semaphore;

/// How long the probe waits for a lease, a deadline or a pause to end. The usual ones are 10 s at most.
pub const LONGEST_WAIT: Time = ms(12_500);

pub struct Stage<'a> {
    pub rig: &'a Rc<Rig>,
    /// Copies that share no cache are all alike, so then one is enough.
    pub copies: usize,
    /// The processes of each copy.
    pub workers: usize,
    /// Experiments go side by side, unless the load of one key holds up that of another.
    turns: Semaphore,
}

impl Stage<'_> {
    pub fn new(rig: &Rc<Rig>, is_shared: bool, side_by_side: bool) -> Stage<'_> {
        let turns = Semaphore::new(if side_by_side { Semaphore::MAX_PERMITS } else { 1 });
        Stage { rig, copies: if is_shared { rig.ports.len() } else { 1 }, workers: 1, turns }
    }

    pub async fn play<T>(&self, experiment: impl Future<Output = Result<T>>) -> Result<T> {
        let _turn = self.turns.acquire().await;
        experiment.await
    }

    pub async fn play_if<T>(
        &self,
        applies: bool,
        experiment: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        if applies { self.play(experiment).await.map(Some) } else { Ok(None) }
    }
}
