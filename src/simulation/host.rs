//! The run, as strategies reach it.

use super::reads::Owner;
use super::run::Running;
use crate::engine::{Id, Time, uniform};
use crate::strategy::{Command, Facts, Failure, Host, Key, Sent, Value, Wait, Woken};
use std::cell::RefCell;
use std::task::Poll;

impl Host for RefCell<Running<'_>> {
    fn now(&self) -> Time {
        self.borrow().model.system.now()
    }

    fn random(&self) -> f64 {
        uniform(&mut self.borrow_mut().model.system.draws.strategy)
    }

    fn facts(&self, id: Id) -> Facts {
        let model = &self.borrow().model;
        let read = model.reads.get(id).expect("only a read in flight runs its strategy");
        let is_awaited = matches!(read.owner, Owner::Attempt(id, _) if model.attempts.deadline(&model.system, id).is_some());
        Facts {
            answered: !is_awaited,
            loads_on_instance: model.reads.operations().loads_on(read.site.instance),
        }
    }

    fn first_value(&self) -> Value {
        self.borrow().model.reads.first_value()
    }

    fn send(&self, read: Id, key: Key, command: &Command<'_>, has_lagged: bool) -> Sent {
        let model = &mut self.borrow_mut().model;
        model.reads.send(&mut model.system, read, key, command, has_lagged)
    }

    fn resume_at(&self, read: Id, at: Time) {
        let model = &mut self.borrow_mut().model;
        model.reads.resume_at(&mut model.system, read, at);
    }

    fn begin(&self, read: Id, wait: Wait) -> Id {
        let Running { model, shortcuts, .. } = &mut *self.borrow_mut();
        model.reads.note_wait(&mut model.system, read, matches!(wait, Wait::Query));
        if let Wait::Poll { sleep, gives_up_at } = wait
            && let Some(operation) = shortcuts.skip_polls(model, read, sleep, gives_up_at)
        {
            return operation;
        }
        model.begin(read, wait)
    }

    fn take_result(&self, operation: Id) -> Poll<Result<Woken, Failure>> {
        self.borrow_mut().model.reads.take_result(operation)
    }

    fn abandon(&self, operation: Id) {
        // A panic in the simulation drops the futures while the run is still borrowed.
        if let Ok(mut running) = self.try_borrow_mut() {
            let model = &mut running.model;
            model.reads.abandon(&mut model.system, operation);
        }
    }

    fn lead_flight(&self, read: Id) -> bool {
        let model = &mut self.borrow_mut().model;
        model.reads.lead_flight(&mut model.system, read)
    }

    fn reply(&self, read: Id, value: &Value, after: Time) {
        let model = &mut self.borrow_mut().model;
        if after <= Time::ZERO {
            return model.reply(read, value);
        }
        model.reads.set_fallback(&mut model.system, read, value, after);
    }

    fn detach(&self, read: Id) {
        self.borrow_mut().model.reads.detach(read);
    }

    fn finish(&self, read: Id, result: &Result<Value, Failure>) {
        self.borrow_mut().model.finish(read, result);
    }
}
