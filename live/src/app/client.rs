//! The clients: each attempt goes to a random instance, and has its own timeout.

use super::{Instance, Request, until};
use crate::duration;
use crate::log::Outcome;
use rand::RngExt;
use stampede_sim::harness::Alarm;
use stampede_sim::scenario::{App, OnTimeout};
use std::rc::Rc;
use tokio::task::spawn_local;
use tokio::time::Instant;

pub struct Clients {
    pub instances: Vec<Rc<Instance>>,
    pub settings: App,
}

impl Clients {
    /// Sends a request that was due at `due`.
    pub fn send(self: &Rc<Self>, key: u32, mut due: Instant) {
        let (clients, log) = (self.clone(), self.instances[0].log.clone());
        let in_flight = log.tasks.enter();
        spawn_local(async move {
            let (_in_flight, ticket) = (in_flight, log.arrive(due));
            let mut outcome = clients.attempt(key, due).await;
            for retry in 0..clients.settings.retries {
                if outcome.is_some() {
                    break;
                }
                let App { retry_backoff, retry_jitter, .. } = clients.settings;
                let share = 1.0 - retry_jitter * clients.instances[0].dice.borrow_mut().random::<f64>();
                due = Instant::now() + duration(retry_backoff * (1 << retry)).mul_f64(share);
                let paused = async { Alarm::new()?.sleep_until(due).await };
                if let Err(error) = paused.await {
                    log.unless_broken(Err(error.into()));
                }
                outcome = clients.attempt(key, due).await;
            }
            log.answer(ticket, outcome);
        });
    }

    async fn attempt(&self, key: u32, began: Instant) -> Option<Outcome> {
        let place = self.instances[0].dice.borrow_mut().random_range(0..self.instances.len());
        let (app, log) = (self.instances[place].clone(), self.instances[0].log.clone());
        log.count_attempt();
        let patience = self.settings.timeout.map(|timeout| began + duration(timeout));
        let deadline = patience.filter(|_| app.on_timeout != OnTimeout::Finish);
        let mut work = Box::pin(async move { Request { app, key, deadline }.handle().await });
        match until(patience, &mut work).await {
            Ok(answer) => log.unless_broken(answer),
            Err(_) => {
                let in_flight = log.tasks.enter();
                spawn_local(async move {
                    let _in_flight = in_flight;
                    log.unless_broken(work.await);
                });
                None
            }
        }
    }
}
