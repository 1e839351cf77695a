//! Reads that find an old value while another read reloads the key, and serve it because they lose the lock.
//!
//! Until that load can end, they all fare alike and change nothing. So the strategy's own code is run once, against
//! a copy of what it would find, and the reads that follow are counted as hits of the old value.

use crate::engine::{Id, Slab, Time};
use crate::redis::Slot;
use crate::scenario::{Eviction, OnTimeout};
use crate::simulation::model::Model;
use crate::simulation::plan::{ClassPlan, Item, Plan};
use crate::simulation::reads::Owner;
use crate::strategy::{
    Command, Facts, Failure, Found, Host, Job, Key, Lock, ReadKind, Reply, Sent, Tiers, Value,
};
use crate::strategy::{Wait, Woken};
use bumpalo::Bump;
use std::cell::Cell;
use std::task::Poll;

/// If the losers' requests have fewer reads in all, it costs less to generate them.
const READS_WORTH_COUNTING: f64 = 16.0;
/// A loser that sends more, its first `GET` included, is generated.
pub const MOST_COMMANDS: i64 = 4;

/// How the reads of a key fare for a while.
#[derive(Clone, Copy)]
pub struct Loser {
    pub value: Value,
    /// The round trips that its client waits, and the commands that it sends, beyond those of a plain hit.
    pub trips: u8,
    pub commands: u8,
    /// A read that is sent from then on may fare otherwise.
    pub until: Time,
}

/// How many of a class's hottest keys can have so many losers in a reload that they are worth counting.
pub fn keys_with_losers(plan: &Plan<'_>, number: u8) -> u32 {
    let class = &plan.classes[usize::from(number)];
    let (rules, parts) = (&class.rules, &class.rules.parts);
    let copies = if class.is_local() { plan.scenario.app.instance_count() } else { 1 };
    // Those that come at either end of a reload are generated anyway.
    let known_for = (class.load_time - class.round_trip * MOST_COMMANDS).max(Time::ZERO);
    let reads_saved = plan.requests.iter().map(|request| request.cost_of_reading(number)).sum::<f64>()
        * known_for.as_secs()
        / f64::from(copies);
    let may_have_any = rules.stale_for > Time::ZERO
        && (parts.lock != Lock::None || parts.extend_for.is_some())
        // In each of these, the reads of one key can differ from each other.
        && !class.strategy.is_custom()
        && rules.tiers != Tiers::Both
        && parts.lock_stripes.is_none()
        && class.read_time == class.round_trip
        && (plan.max_keys.is_none() || plan.scenario.cache.eviction != Eviction::Refuse);
    if may_have_any { class.popularity.keys_with(READS_WORTH_COUNTING / reads_saved) } else { 0 }
}

/// How reads of `item` fare from now on, if they all lose. An `instance` is given if each has a cache of its own.
pub fn foresee(model: &mut Model<'_>, item: Item, instance: Option<u32>) -> Option<Loser> {
    let (earliest_end, leaders) = loads_of(model, item, instance)?;
    let system = &mut model.system;
    let (now, class) = (system.now(), system.plan.class(item));
    let home = class.home(system.releases.oldest(), instance.unwrap_or(0));
    let slots =
        KEYS.map(|key| system.keys(home, item.class).peek(now, (item, key)).filter(|it| now < it.gone_at));
    let first = match Found::at(now, slots[0].map(|slot| slot.value)) {
        Found::Early(_) => return None,
        Found::Stale(_) => ReadKind::Stale,
        Found::Missing => ReadKind::Missing,
    };
    let are_flights_led = leaders == instance.map_or(system.releases.instances(), |_| 1);
    let rehearsal = Rehearsal { now, slots, are_flights_led, progress: Cell::default() };
    let Progress { commands, answer, .. } = rehearsal.run(class, first)?;
    let (value, trips) = answer?;

    let lapses = slots.iter().flatten().map(|slot| slot.gone_at).fold(earliest_end, Time::min);
    let extended_to = value.expires_at + Time::from_secs(value.extension_s.into());
    let ends = if value.is_extended(now) { lapses.min(extended_to) } else { lapses };
    let is_old = value.expires_at.min(value.outdated_at) <= now;
    let is_on_time = commands == 0 || system.plan.scenario.app.lag == Time::ZERO;
    let until = ends - class.round_trip * (i64::from(commands) + 1);
    // An instance's own cache answers at once, and its commands load nothing.
    let (trips, commands) = if class.is_local() { (0, 0) } else { (trips, commands) };
    (is_old && is_on_time).then_some(Loser { value, trips, commands, until })
}

/// If `item` is being loaded: the earliest that a load can end, and how many reads hold a process lock for it.
fn loads_of(model: &Model<'_>, item: Item, instance: Option<u32>) -> Option<(Time, u32)> {
    let (system, mut earliest, mut leaders) = (&model.system, Time::NEVER, 0);
    let is_there = |at: u32| instance.is_none_or(|instance| instance == at);
    for (_, read) in model.reads.iter().filter(|(_, read)| read.item == item && is_there(read.site.instance))
    {
        let Some(load_end) = model.reads.operations().earliest_load_end(system, read) else {
            if read.holds_a_lock() {
                return None;
            }
            continue;
        };
        let cancelled_at = match read.owner {
            Owner::Attempt(attempt, _) if system.plan.scenario.app.on_timeout != OnTimeout::Finish => {
                model.attempts.deadline(system, attempt)
            }
            _ => None,
        };
        earliest = earliest.min(load_end).min(cancelled_at.unwrap_or(Time::NEVER));
        leaders += u32::from(read.leads_a_flight() && read.site.instance < system.releases.instances());
    }
    (earliest != Time::NEVER).then_some((earliest, leaders))
}

const KEYS: [Key; 4] = [Key::Value, Key::Copy, Key::Lock, Key::Backoff];

#[derive(Clone, Copy, Default)]
struct Progress {
    /// After the first `GET`.
    commands: u8,
    /// What the client got, and after how many of those commands.
    answer: Option<(Value, u8)>,
    is_over: bool,
    /// It has tried to change something or to wait, or its result is left to chance.
    is_no_loser: bool,
}

/// A world in which time stands still, and one read can do nothing but look.
struct Rehearsal {
    now: Time,
    /// Those of [`KEYS`].
    slots: [Option<Slot<Value>>; KEYS.len()],
    are_flights_led: bool,
    progress: Cell<Progress>,
}

fn any_id() -> Id {
    Slab::<()>::new().next_id()
}

impl Rehearsal {
    fn run(&self, class: &ClassPlan<'_>, first: ReadKind) -> Option<Progress> {
        let arena = Bump::new();
        let mut tasks = class.strategy.code().tasks(self, &arena);
        let mut job = Some(Job { read: any_id(), rules: &class.rules, first: Some(first) });
        // Each command pauses the strategy once.
        for _ in 0..MOST_COMMANDS {
            _ = tasks.run(0, job.take().as_ref());
            match self.progress.get() {
                Progress { is_no_loser: true, .. } => return None,
                progress if progress.is_over => return Some(progress),
                _ => {}
            }
        }
        None
    }

    fn require(&self, holds: bool) {
        self.progress.update(|progress| Progress { is_no_loser: progress.is_no_loser || !holds, ..progress });
    }

    fn answer(&self, value: &Value) {
        self.progress.update(|it| Progress { answer: it.answer.or(Some((*value, it.commands))), ..it });
    }

    fn value(&self, key: Key) -> Option<Value> {
        Some(self.slots[KEYS.iter().position(|known| *known == key)?]?.value)
    }
}

impl Host for Rehearsal {
    fn now(&self) -> Time {
        self.now
    }

    fn random(&self) -> f64 {
        self.require(false);
        0.0
    }

    fn facts(&self, _: Id) -> Facts {
        // A read that asks how many loads there are is about to load, and so is no loser.
        Facts { answered: self.progress.get().answer.is_some(), loads_on_instance: 0 }
    }

    fn first_value(&self) -> Value {
        self.value(Key::Value).expect("only a read that has found a value asks for it")
    }

    fn send(&self, _: Id, key: Key, command: &Command<'_>, _: bool) -> Sent {
        self.progress.update(|progress| Progress { commands: progress.commands + 1, ..progress });
        let reply = if let Command::Get = command {
            Reply::Found(Found::at(self.now, self.value(key)))
        } else {
            self.require(matches!(command, Command::SetNx(_)) && self.value(key).is_some());
            Reply::Done(false)
        };
        Sent { reply: Some(Ok(reply)), due: self.now }
    }

    fn resume_at(&self, _: Id, _: Time) {
        self.require(false);
    }

    fn begin(&self, _: Id, _: Wait) -> Id {
        self.require(false);
        any_id()
    }

    fn take_result(&self, _: Id) -> Poll<Result<Woken, Failure>> {
        Poll::Pending
    }

    fn abandon(&self, _: Id) {}

    fn lead_flight(&self, _: Id) -> bool {
        self.require(self.are_flights_led);
        false
    }

    fn reply(&self, _: Id, value: &Value, after: Time) {
        self.require(after <= Time::ZERO);
        self.answer(value);
    }

    fn detach(&self, _: Id) {}

    fn finish(&self, _: Id, result: &Result<Value, Failure>) {
        self.require(result.is_ok());
        result.iter().for_each(|value| self.answer(value));
        self.progress.update(|progress| Progress { is_over: true, ..progress });
    }
}
