//! Which instances take traffic, and which release of the application each runs.

use crate::engine::{Streams, Time};
use crate::simulation::agenda::{Agenda, Change, Event};
use rustc_hash::FxHashSet;

#[derive(Default)]
struct Release {
    unready_since: Option<Time>,
    /// The time from the first instance's switch to it to the last one's.
    rollout: Time,
}

pub struct Releases {
    all: Vec<Release>,
    /// For each instance that takes traffic.
    running: Vec<u16>,
    /// Those that some instance runs, and the newest, in order.
    live: Vec<u16>,
    /// Retired, but perhaps still at work on requests.
    draining: Vec<u16>,
    out_of_use: Vec<u16>,
    is_down: bool,
    /// The longest that one took to get ready, and since when.
    longest_wait: (Time, Time),
}

impl Releases {
    pub fn new(instances: u32) -> Self {
        Releases {
            all: vec![Release::default()],
            running: vec![0; instances as usize],
            live: vec![0],
            draining: Vec::new(),
            out_of_use: Vec::new(),
            is_down: false,
            longest_wait: (Time::ZERO, Time::ZERO),
        }
    }

    #[inline]
    pub fn instances(&self) -> u32 {
        self.running.len() as u32
    }

    /// The balancer: `draw`, from 0 up to 1, picks an instance.
    #[inline]
    pub fn pick(&self, draw: f64) -> u32 {
        (draw * self.running.len() as f64) as u32
    }

    /// Its choice for the request with this number, in the run that has these `streams`.
    #[inline]
    pub fn instance_for(&self, streams: Streams, request: u64) -> u32 {
        if self.running.len() == 1 { 0 } else { self.pick(streams.branch(request).fraction()) }
    }

    #[inline]
    pub fn of(&self, instance: u32) -> u16 {
        self.running.get(instance as usize).copied().unwrap_or_else(|| self.oldest())
    }

    pub fn live(&self) -> &[u16] {
        &self.live
    }

    #[inline]
    pub fn oldest(&self) -> u16 {
        self.live[0]
    }

    pub fn newest(&self) -> u16 {
        self.all.len() as u16 - 1
    }

    #[inline]
    pub fn is_down(&self) -> bool {
        self.is_down
    }

    /// Whether a read fares the same on every instance.
    #[inline]
    pub fn is_uniform(&self) -> bool {
        !self.is_down && self.live.len() == 1
    }

    /// Starts a release that takes over, instance by instance, once it is ready.
    pub fn deploy(&mut self, agenda: &mut Agenda, rollout: Time) {
        self.begin(agenda, Time::ZERO, rollout);
        self.retire_unused(agenda);
    }

    /// Takes every instance down, until a new release is ready.
    pub fn restart(&mut self, agenda: &mut Agenda, down_for: Time) {
        self.begin(agenda, down_for, Time::ZERO);
        let release = self.newest();
        self.running.fill(release);
        self.is_down = true;
        self.retire_unused(agenda);
    }

    /// New instances run the newest release that has begun to take traffic.
    pub fn scale(&mut self, agenda: &mut Agenda, instances: u32) {
        self.running.resize(instances as usize, self.running[0]);
        agenda.announce(Change::Rate);
    }

    pub fn become_ready(&mut self, agenda: &mut Agenda, release: u16) {
        if self.end_wait(agenda.now(), release) {
            // After a restart every instance runs it already.
            let first = if release > self.oldest() { 0 } else { self.instances() - 1 };
            self.switch(agenda, release, first);
        }
    }

    /// A rollout stops where it is once a later release has begun.
    pub fn switch(&mut self, agenda: &mut Agenda, release: u16, instance: u32) {
        let others = self.instances() - 1;
        if release == self.newest() {
            self.running[instance.min(others) as usize] = release;
            if instance < others {
                let gap = self.all[usize::from(release)].rollout.scaled(1.0 / f64::from(others));
                return agenda
                    .queue
                    .at(agenda.now() + gap, Event::Switch { release, instance: instance + 1 });
            }
        } else if release != self.oldest() || !self.is_down {
            return;
        }
        self.is_down = false;
        self.retire_unused(agenda);
    }

    /// The releases whose caches can be freed, since the last call.
    pub fn take_out_of_use(&mut self) -> Vec<u16> {
        std::mem::take(&mut self.out_of_use)
    }

    /// The longest wait for readiness, and its start. A release that is not ready counts with its time so far.
    pub fn longest_wait(&mut self, now: Time) -> (Time, Time) {
        self.live.clone().into_iter().for_each(|release| _ = self.end_wait(now, release));
        self.longest_wait
    }

    fn begin(&mut self, agenda: &mut Agenda, boot_time: Time, rollout: Time) {
        self.all.push(Release { unready_since: Some(agenda.now()), rollout });
        self.live.push(self.newest());
        agenda.queue.at(agenda.now() + boot_time, Event::Booted(self.newest()));
    }

    /// False if its wait had ended before.
    fn end_wait(&mut self, now: Time, release: u16) -> bool {
        let Some(since) = self.all[usize::from(release)].unready_since.take() else { return false };
        if now - since > self.longest_wait.0 {
            self.longest_wait = (now - since, since);
        }
        true
    }

    /// Retires the releases that no instance runs or is going to.
    fn retire_unused(&mut self, agenda: &mut Agenda) {
        let (oldest, newest) = (self.oldest(), self.newest());
        let running: FxHashSet<u16> = self.running.iter().copied().collect();
        self.out_of_use.append(&mut self.draining);
        (self.live, self.draining) =
            self.live.iter().partition(|release| running.contains(release) || **release == newest);
        self.draining.clone().into_iter().for_each(|release| _ = self.end_wait(agenda.now(), release));
        if self.oldest() != oldest {
            agenda.announce(Change::Keys);
        }
        agenda.announce(Change::Fleet);
    }
}
