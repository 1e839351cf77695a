//! The ways in which attempts end early: timeouts, restarts and the end of the run.

use super::in_flight::{Attempts, awaited_since};
use crate::engine::{Id, Time};
use crate::scenario::OnTimeout;
use crate::simulation::clients::Client;
use crate::simulation::measure::{Ending, PageRead};
use crate::simulation::reads::Reads;
use crate::simulation::system::System;

impl Attempts<'_> {
    /// Fails the attempts that are out of time. `app.on_timeout` says what becomes of their work.
    pub fn time_out(&mut self, system: &mut System<'_>, reads: &mut Reads) {
        let how = system.plan.scenario.app.on_timeout;
        while let Some(id) = self
            .deadlines
            .as_mut()
            .and_then(|deadlines| deadlines.next_late(&mut system.agenda, awaited_since(&self.all)))
        {
            self.fail(system, id);
            let open_reads: Vec<Id> = match self.page(system, id) {
                Some(page) => page.reading().collect(),
                None => self.all[id].read.into_iter().collect(),
            };
            if how != OnTimeout::Finish {
                self.stop(system, id);
            }
            for read_id in open_reads {
                match reads.get(read_id).copied() {
                    Some(read) if read.is_detached() => {
                        reads.disown(read_id);
                        self.deliver(system, reads, &read, None);
                    }
                    _ if how == OnTimeout::Finish => {}
                    _ => reads.cancel(system, read_id, how),
                }
            }
        }
    }

    /// Fails every attempt on the fleet. Their reads are ended apart from this.
    pub fn abort_all(&mut self, system: &mut System<'_>) {
        let on_fleet =
            self.all.iter().filter(|(_, attempt)| !system.plan.has_own_processes(attempt.client.kind));
        for id in on_fleet.map(|(id, _)| id).collect::<Vec<_>>() {
            self.fail(system, id);
            self.stop(system, id);
        }
    }

    /// An attempt sends no more reads, and leaves the line if it waits for a worker.
    fn stop(&mut self, system: &mut System<'_>, id: Id) {
        if self.page(system, id).is_some() {
            self.pages[id.slot()].stop();
        }
        let attempt = self.all[id];
        if !attempt.has_worker {
            self.all.remove(id);
            system.workers.note_departure(attempt.site.instance, |id| self.all.get(id).is_some());
            system.recorder.note_worker_waiters(system.agenda.now(), system.workers.waiting());
        }
    }

    /// Counts the clients that still wait when the run ends.
    pub fn give_up(&self, system: &mut System<'_>) {
        let now = system.now();
        let unanswered = self.all.iter().filter(|(_, attempt)| !attempt.is_answered);
        let clients: Vec<&Client> = unanswered.map(|(_, attempt)| &attempt.client).collect();
        for client in clients.into_iter().chain(self.answers.retries.clients()) {
            if system.plan.request(client.kind).is_page {
                system.recorder.note_page_end(
                    client,
                    std::iter::repeat(PageRead::Unanswered),
                    Ending::Unfinished,
                    now,
                );
            } else {
                system.recorder.note_end(client, Ending::Unfinished, now);
            }
        }
    }

    /// When the client of an attempt gives up, unless it has had its answer.
    pub fn deadline(&self, system: &System<'_>, id: Id) -> Option<Time> {
        Some(awaited_since(&self.all)(id)? + system.plan.scenario.app.timeout.unwrap_or(Time::NEVER))
    }

    /// Panics unless the workers agree with the attempts.
    pub fn audit(&self, system: &System<'_>) {
        let working =
            || self.all.iter().filter(|(_, attempt)| attempt.has_worker).map(|(_, it)| it.site.instance);
        system.workers.audit(working(), self.all.len() - working().count());
    }
}
