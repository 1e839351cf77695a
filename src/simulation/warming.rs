//! Loads the hottest keys ahead of their readers: when a release starts, and on a timer.

use super::agenda::Event;
use super::reads::{Owner, Read, Reads, Site, Work};
use super::system::System;
use crate::engine::Time;
use crate::scenario::Start;
use rustc_hash::FxHashMap;

/// How far one release is with its round.
#[derive(Clone, Copy, Default)]
struct Progress {
    began: Time,
    next: u64,
    loading: u64,
    is_on_timer: bool,
}

#[derive(Default)]
pub struct Warmer {
    /// During a deploy, the old release keeps up its timer while the new one warms.
    by_release: FxHashMap<u16, Progress>,
    /// The run is only there to learn how long warming takes.
    is_rehearsal: bool,
}

impl Warmer {
    pub fn rehearsal() -> Warmer {
        Warmer { is_rehearsal: true, ..Warmer::default() }
    }

    /// Puts the first release where the scenario's `start` would find it.
    pub fn start(&mut self, system: &mut System<'_>, reads: &mut Reads) {
        let (round, began) = (&system.plan.round, system.past.last_round());
        let next = match system.past.start() {
            Start::Cold => return self.begin_round(system, reads, 0, false),
            _ if round.period.is_none() => return,
            Start::Warm => round.loads(),
            Start::Steady => {
                ((Time::ZERO - began).steps_of(round.pace) as u64).saturating_mul(round.concurrency)
            }
        };
        self.go_on(system, reads, 0, Progress { began, next, loading: 0, is_on_timer: true });
    }

    pub fn begin_round(
        &mut self,
        system: &mut System<'_>,
        reads: &mut Reads,
        release: u16,
        is_on_timer: bool,
    ) {
        self.go_on(
            system,
            reads,
            release,
            Progress { began: system.now(), is_on_timer, ..Progress::default() },
        );
    }

    /// A warming load has ended. One that failed is not tried again.
    pub fn note_end(&mut self, system: &mut System<'_>, reads: &mut Reads, release: u16) {
        if let Some(progress) = self.by_release.remove(&release) {
            self.go_on(system, reads, release, Progress { loading: progress.loading - 1, ..progress });
        }
    }

    fn go_on(&mut self, system: &mut System<'_>, reads: &mut Reads, release: u16, mut progress: Progress) {
        let (now, plan) = (system.now(), system.plan);
        if !system.releases.live().contains(&release) || (now >= plan.scenario.duration && !self.is_rehearsal)
        {
            return;
        }
        while progress.loading < plan.round.concurrency
            && let Some((item, instance)) = plan.round.load(progress.next)
        {
            progress.next += 1;
            if !progress.is_on_timer || plan.class(item).rules.parts.refresh_every.is_some() {
                let read = Read::new(item, Site { instance, release }, Owner::Warming, Work::Load, now);
                let reason = system.recorder.record.losses(item.class).reason_for_warming(now);
                reads.add(system, read.because_of(reason), None, now);
                progress.loading += 1;
            }
        }
        if progress.loading > 0 {
            self.by_release.insert(release, progress);
        } else if self.is_rehearsal {
            system.agenda.stop();
        } else {
            system.releases.become_ready(&mut system.agenda, release);
            if let Some(period) = plan.round.period {
                system.agenda.queue.at(now.max(progress.began + period), Event::WarmingDue(release));
            }
        }
    }
}
