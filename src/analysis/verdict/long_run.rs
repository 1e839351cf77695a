//! Simulates a system for horizon after horizon, until it is known whether it breaks less than once in one.
//!
//! The time is cut into pieces, which are independent runs from a steady start. They come in batches whose size is
//! fixed, so the number of threads changes nothing.

use super::calendar::Calendar;
use super::ledger::{Account, Amount, Budget, Ledger};
use super::lighter::{Version, versions};
use super::sample::{Kind, Sample};
use super::{Cause, Decision, Effort, Interval, LongRun, Trial};
use crate::analysis::{Profile, Runner};
use crate::engine::{Time, mins, secs};
use crate::error::Result;
use crate::scenario::{At, Holds, Metric, Scenario};
use crate::simulation::{Pulse, RECOVERED_AFTER, Run, Watch};
use rayon::prelude::*;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// So many horizons with no breach show, with 95% confidence, that there is less than one in a horizon.
const FIRST_HORIZONS: f64 = 3.0;
/// What is too close to call after so many fails. A system with more breaches could not pass by then.
const MOST_HORIZONS: f64 = 11.0;
const MOST_BREACHES: f64 = 5.0;
/// This is asked after every batch, so the rate must be well over one before a few breaches settle it.
const SURELY_TOO_OFTEN: f64 = 3.0;
/// A failure is followed to about so many breaches, which give its rate within a third.
const BREACHES_FOR_A_RATE: u32 = 30;
/// A system that is still in breach so long after the last event does not recover.
pub(super) const NEVER_RECOVERS: Time = mins(10);

/// The time is worked through in so many lanes at once, so that the first pieces are a fair sample of a day.
const LANES: i64 = 13;
const LARGEST_BATCH: u32 = 8;
const SHORTEST_PIECE: Time = secs(10);

// Shares of the work that a verdict may do. The first four are for the first three horizons.
const FOR_A_FULL_RUN: f64 = 0.25;
const FOR_A_LIGHTER_RUN: f64 = 0.1;
const FOR_SAMPLING_CALM: f64 = 0.06;
const FOR_SAMPLING_EVENTS: f64 = 0.1;
const FOR_THE_FIRST_PIECE: f64 = 1e-4;
const FOR_A_PIECE: f64 = 0.008;

/// One piece, before it is run. One of the sample has its stratum.
struct Task {
    scenario: Arc<Scenario>,
    stratum: Option<Kind>,
}

pub(super) struct LongRunner<'a> {
    runner: &'a Runner<'a>,
    own: &'a Scenario,
    effort: Effort,
    calendar: Calendar<'a>,
    /// The one in use comes first. With it, the work and the time that it has had.
    versions: VecDeque<Version>,
    of_version: (f64, Time),
    /// The horizons that have been opened, the time that they span, and what is left of it.
    horizons: f64,
    opened: Range<Time>,
    lanes: VecDeque<Range<Time>>,
    long: Ledger,
    sample: Option<Sample>,
    full_pace: f64,
    in_full: Time,
    pieces: u32,
    work: f64,
}

impl<'a> LongRunner<'a> {
    pub fn new(runner: &'a Runner<'a>, own: &'a Scenario, effort: Effort) -> Self {
        let classes = Profile::all(own);
        let (calendar, versions) = (Calendar::new(own, &classes, MOST_HORIZONS), versions(own, &classes));
        let origin = calendar.cut(calendar.origin);
        LongRunner {
            runner,
            own,
            effort,
            calendar,
            full_pace: versions[0].pace,
            versions: versions.into(),
            of_version: (0.0, Time::ZERO),
            horizons: 0.0,
            opened: origin..origin,
            lanes: VecDeque::new(),
            long: Ledger::default(),
            sample: None,
            in_full: Time::ZERO,
            pieces: 0,
            work: 0.0,
        }
    }

    /// Adds its evidence and its decision to `trial`, even if it is cancelled.
    pub fn judge(mut self, trial: &mut Trial) -> Result<()> {
        let outcome = self.go_on(trial);
        trial.pace = trial.pace.max(self.full_pace);
        self.report(trial, *outcome.as_ref().unwrap_or(&Decision::Undecided));
        outcome.map(drop)
    }

    fn go_on(&mut self, trial: &mut Trial) -> Result<Decision> {
        self.open(FIRST_HORIZONS);
        let mut has_failed = false;
        loop {
            self.lighten();
            let batch = self.next_batch();
            let is_complete = batch.is_empty();
            let is_cut_short = self.run(batch, trial)?;
            let is_out_of_work = is_cut_short || (self.work >= self.effort.work && self.long.pieces > 1);
            let account = self.account();
            let rate = self.per_horizon(&account);
            let budgets: Vec<Interval> =
                account.requests.keys().map(|it| self.share(&account, *it, trial)).collect();

            let sampled: u32 = self.sample.iter().flat_map(Sample::ledgers).map(|it| it.breaches).sum();
            let seen = self.long.breaches.max(sampled);
            // Only once the lanes have all been looked at is an average known to be a fair one.
            let is_fair = is_complete || self.long.pieces >= LANES as u32;
            has_failed |= trial.verdict.collapses() > 0
                || f64::from(seen) > MOST_BREACHES
                || (is_complete && account.total(Amount::Breaches).sum > MOST_BREACHES + 0.5)
                || rate.low > if self.effort.is_screening { 1.0 } else { SURELY_TOO_OFTEN }
                    && (seen > 1 || self.effort.is_screening)
                || (is_fair && budgets.iter().any(|share| share.low > 1.0));
            if has_failed {
                let is_measured = is_complete || (seen >= BREACHES_FOR_A_RATE && is_fair);
                let is_over = trial.verdict.collapses() > 0 || is_out_of_work;
                if is_measured || is_over || self.work >= self.effort.after_failure {
                    return Ok(Decision::Fail);
                }
            } else if is_complete && rate.high <= 1.0 && budgets.iter().all(|share| share.high <= 1.0) {
                return Ok(Decision::Pass);
            } else if is_out_of_work {
                let is_bad = if self.effort.is_screening { rate.estimate > 1.0 } else { rate.low > 1.0 };
                return Ok(if is_bad { Decision::Fail } else { Decision::Undecided });
            } else if is_complete && self.horizons >= MOST_HORIZONS {
                return Ok(Decision::Fail);
            } else if is_complete {
                self.open(1.0);
            }
        }
    }

    /// Adds so many horizons to the lanes.
    fn open(&mut self, horizons: f64) {
        self.horizons += horizons;
        let start = self.opened.end;
        let end = self.calendar.cut(self.opened.start + self.own.horizon.scaled(self.horizons)).max(start);
        let lanes = (end - start).steps_of(self.calendar.memory * 10).clamp(1, LANES);
        let edge = |lane: i64| match lane {
            0 => start,
            _ => self
                .calendar
                .cut(start + (end - start).scaled(lane as f64 / lanes as f64).floor_to(secs(1)))
                .min(end),
        };
        let edges: Vec<Time> = (0..lanes).map(edge).chain([end]).collect();
        // Every fifth, so that the first few lanes lie far apart.
        let order = (0..LANES).map(|nth| (nth * 5 % LANES) as usize).filter(|lane| *lane < lanes as usize);
        self.lanes.extend(order.map(|lane| edges[lane]..edges[lane + 1]).filter(|lane| !lane.is_empty()));
        self.opened.end = end;
        let affordable = self.length_for(FOR_A_PIECE * self.effort.scale, self.full_pace);
        self.sample.iter_mut().for_each(|sample| sample.cover(&self.calendar, &(start..end), affordable));
    }

    /// The work of one simulated second of the version in use. The guess counts as one piece, so that a few
    /// minutes that happen to have an event in them do not decide it.
    fn pace(&self) -> f64 {
        let ((work, time), guess) = (self.of_version, self.versions[0].pace.max(1e-6));
        let prior = (FOR_THE_FIRST_PIECE * self.effort.scale).min(guess * self.calendar.memory.as_secs());
        (work + prior) / (time.as_secs() + prior / guess)
    }

    /// Goes over to a lighter version while the one in use is too slow.
    fn lighten(&mut self) {
        while self.versions.len() > 1 {
            let share = if self.versions[0].is_full { FOR_A_FULL_RUN } else { FOR_A_LIGHTER_RUN };
            let is_young =
                self.of_version.0 > 0.0 && self.of_version.0 < FOR_A_PIECE * self.effort.scale / 2.0;
            if is_young
                || self.pace() * self.own.horizon.as_secs() * FIRST_HORIZONS <= share * self.effort.scale
            {
                return;
            }
            if self.versions.pop_front().is_some_and(|version| version.is_full) {
                let (mut sample, work) = (Sample::default(), FOR_A_PIECE * self.effort.scale);
                sample.cover(&self.calendar, &self.opened, self.length_for(work, self.full_pace));
                self.sample = Some(sample);
            }
            self.of_version = (0.0, Time::ZERO);
        }
    }

    fn length_for(&self, work: f64, pace: f64) -> Time {
        Time::from_secs(work / pace).floor_to(secs(1)).max(SHORTEST_PIECE).min(self.calendar.longest_piece)
    }

    /// Pieces start small, so that a plain failure costs little, and grow.
    fn work_of_a_piece(&self) -> f64 {
        (self.work / 4.0).clamp(FOR_THE_FIRST_PIECE * self.effort.scale, FOR_A_PIECE * self.effort.scale)
    }

    /// The sample and the lanes take turns, since either may find a failure. It is empty when both are done.
    fn next_batch(&mut self) -> Vec<Task> {
        let size = (self.pieces / 4).clamp(1, LARGEST_BATCH);
        let sampled: f64 = self.sample.iter().flat_map(Sample::ledgers).map(|ledger| ledger.work).sum();
        let mut batch = Vec::new();
        if sampled <= self.long.work || self.lanes.is_empty() {
            batch.extend((0..size.min(2)).map_while(|_| self.next_of_sample()));
        }
        if batch.is_empty() {
            let system =
                self.versions[0].system(self.own, self.sample.as_ref().unwrap_or(&Sample::default()));
            batch.extend((0..size).map_while(|_| self.next_of_lanes(&system)));
        }
        batch
    }

    fn next_of_sample(&mut self) -> Option<Task> {
        let length = self.length_for(self.work_of_a_piece(), self.full_pace);
        let (sample, scale) = (self.sample.as_mut()?, self.effort.scale * self.horizons / FIRST_HORIZONS);
        let may = [(false, FOR_SAMPLING_CALM), (true, FOR_SAMPLING_EVENTS)]
            .map(|(with, share)| sample.work(with) < share * scale);
        let (kind, span) = sample.next(|with_events| may[usize::from(with_events)], length)?;
        Some(Task { scenario: self.calendar.piece(self.own, &span, |_| true).into(), stratum: Some(kind) })
    }

    fn next_of_lanes(&mut self, system: &Scenario) -> Option<Task> {
        let lane = self.lanes.pop_front()?;
        // Keys with one TTL keep their distance for a long time, so many pieces see more than a few long ones.
        let longest = self.own.horizon.scaled(1.0 / LANES as f64).max(self.calendar.memory * 10);
        let length = self.length_for(self.work_of_a_piece(), self.pace()).min(longest.floor_to(secs(1)));
        let end = self.calendar.cut(lane.start + length);
        let end = if end + length.scaled(0.25) < lane.end { end } else { lane.end };
        self.lanes.extend(Some(end..lane.end).filter(|rest| !rest.is_empty()));
        let scenario =
            self.calendar.piece(system, &(lane.start..end), |kind| self.versions[0].keeps(self.own, kind));
        Some(Task { scenario: scenario.into(), stratum: None })
    }

    /// Says whether a piece used up all the work that was left.
    fn run(&mut self, batch: Vec<Task>, trial: &mut Trial) -> Result<bool> {
        let (patience, left) = (
            self.work_of_a_piece() * 4.0,
            (self.effort.work - self.work).max(self.effort.work / 2.0).max(FOR_A_PIECE * self.effort.scale),
        );
        let most_breaches = if self.effort.is_screening { 0.0 } else { MOST_BREACHES };
        let one = |(nth, Task { scenario, .. }): (usize, &Task)| {
            let has_failed = |pulse: &Pulse<'_>| {
                let breaches = pulse.incidents.iter().filter(|incident| incident.is_breach());
                breaches.count() as f64 > most_breaches || is_stuck(scenario, pulse)
            };
            let is_wanted =
                |pulse: &Pulse<'_>| pulse.work < patience || (pulse.work < left && !has_failed(pulse));
            self.runner.run_while(
                scenario,
                &scenario.strategies[0],
                self.pieces + 1 + nth as u32,
                Watch::Nothing,
                &is_wanted,
            )
        };
        let runs: Vec<Run> = batch.par_iter().enumerate().map(one).collect::<Result<_>>()?;
        let mut is_cut_short = false;
        for (Task { scenario, stratum }, mut run) in batch.into_iter().zip(runs) {
            let length = run.stopped_at.unwrap_or(Time::NEVER).min(scenario.duration);
            let has_collapsed = match run.stopped_at {
                Some(now) => is_stuck(&scenario, &Pulse { now, work: run.work, incidents: &run.incidents }),
                None => {
                    run[Metric::Unfinished] > 0.0
                        || run.queued_since.is_some_and(|since| is_lasting(&scenario, since..length))
                }
            };
            run.figures[Metric::Collapsed] = u8::from(has_collapsed).into();
            is_cut_short |= run.stopped_at.is_some() && run.work >= left;
            match stratum.as_ref().zip(self.sample.as_mut()) {
                Some((kind, sample)) => sample.add(kind, &run, length),
                None => {
                    self.long.add(&run, length);
                    self.of_version = (self.of_version.0 + run.work, self.of_version.1 + length);
                }
            }
            if stratum.is_some() || self.versions[0].is_full {
                self.in_full = self.in_full + length;
                self.full_pace = (self.full_pace + run.work / length.as_secs().max(1.0)) / 2.0;
            }
            (self.pieces, self.work) = (self.pieces + 1, self.work + run.work);
            trial.add_piece(&scenario, &run);
        }
        self.runner.note_simulated(self.long.time);
        Ok(is_cut_short)
    }

    /// The time that the account is of.
    fn seconds(&self) -> f64 {
        self.long.time.max(self.in_full).max(Time::TICK).as_secs()
    }

    fn account(&self) -> Account {
        let mut account = Account::default();
        self.long.scale_into(&mut account, self.seconds());
        self.sample
            .iter()
            .fold(account, |account, sample| account.overruled_by(sample.account(self.seconds())))
    }

    fn per_horizon(&self, account: &Account) -> Interval {
        let factor = self.own.horizon.as_secs() / self.seconds();
        account.total(Amount::Breaches).times(factor).interval(factor)
    }

    /// What a whole budget is, in bad requests. A budget of none is spent many times over by one.
    fn size(account: &Account, budget: Budget, trial: &Trial) -> f64 {
        (account.requests[&budget] * trial.verdict.findings[budget.0].bound.allowance()).max(1e-9)
    }

    fn share(&self, account: &Account, budget: Budget, trial: &Trial) -> Interval {
        account
            .total(Amount::Spent(budget))
            .times(1.0 / LongRunner::size(account, budget, trial))
            .interval(0.0)
    }

    fn report(&self, trial: &mut Trial, decision: Decision) {
        let (own, account) = (self.own, self.account());
        let name =
            |class: Option<usize>| class.and_then(|class| own.request_names().nth(class)).map(String::from);
        // Of each limit, the class that has spent most of its budget counts.
        let mut tightest: Vec<(Budget, Interval)> = Vec::new();
        for budget in account.requests.keys() {
            let share = self.share(&account, *budget, trial);
            tightest.retain(|(other, its)| other.0 != budget.0 || its.high >= share.high);
            tightest
                .extend(tightest.iter().all(|(other, _)| other.0 != budget.0).then_some((*budget, share)));
        }
        let spent_by = |origin, budget: Budget| {
            let total = account.totals.get(&(origin, Amount::Spent(budget)));
            total.map_or(0.0, |total| total.sum / LongRunner::size(&account, budget, trial))
        };
        let mut origins: Vec<_> = account.totals.keys().map(|(origin, _)| origin).collect();
        origins.dedup();
        let cause = |origin: &(String, Option<usize>)| {
            let factor = own.horizon.as_secs() / self.seconds();
            let sum = |amount| account.totals.get(&(origin.clone(), amount)).map_or(0.0, |total| total.sum);
            Cause {
                cause: origin.0.clone(),
                class: name(origin.1),
                count: sum(Amount::Incidents),
                longest: account.longest.get(origin).copied().unwrap_or_default(),
                failed: sum(Amount::Failed),
                per_horizon: sum(Amount::Incidents) * factor,
                breaches_per_horizon: sum(Amount::Breaches) * factor,
                budget_share: tightest
                    .iter()
                    .map(|(budget, _)| spent_by(origin.clone(), *budget))
                    .reduce(f64::max),
            }
        };
        let mut causes: Vec<Cause> = origins.into_iter().map(cause).collect();
        let weight = |it: &Cause| it.breaches_per_horizon + it.budget_share.unwrap_or(0.0);
        causes.sort_by(|a, b| weight(b).total_cmp(&weight(a)));

        let mut per_second = account.counts.clone();
        Metric::ALL.iter().for_each(|metric| per_second[*metric] /= self.seconds());
        let sampled: u32 = self.sample.iter().flat_map(Sample::ledgers).map(|it| it.breaches).sum();
        let kept_keys = self.versions[0].kept_keys.iter().zip(own.key_counts());
        trial.verdict.long_run = Some(LongRun {
            decision,
            horizon: own.horizon,
            looked: Time::from_secs(self.seconds()),
            in_full: self.in_full,
            keys_throughout: self.versions[0]
                .has_tails()
                .then(|| kept_keys.map(|(kept, all)| kept.unwrap_or(all)).sum()),
            events_in_full: self.sample.as_ref().map(Sample::events_seen).filter(|(_, all)| *all > 0),
            breaches: self.long.breaches + sampled,
            per_horizon: self.per_horizon(&account),
            causes,
            per_second,
        });
        for (budget, share) in tightest {
            let finding = &mut trial.verdict.findings[budget.0];
            debug_assert_eq!(finding.metric.holds(), Holds::OnAverage);
            finding.budget_share = Some(share);
            if finding.broken_runs == 0 {
                let mean = account.total(Amount::Spent(budget)).sum / account.requests[&budget].max(1.0);
                finding.worst =
                    finding.metric.quantile().map_or(mean, |share| account.quantile(budget, share));
                finding.class = name(budget.1);
                finding.broken = u32::from(decision == Decision::Fail && share.estimate > 1.0);
            }
        }
        trial.work += self.work;
    }
}

/// Whether a breach is going on that has outlasted every event by far.
fn is_stuck(piece: &Scenario, pulse: &Pulse<'_>) -> bool {
    // The latency of a request is known only once it has ended, which may take a while.
    let is_going_on = |span: &Range<Time>| span.end + RECOVERED_AFTER + mins(1) >= pulse.now;
    let last = pulse.incidents.last().filter(|last| last.is_breach() && is_going_on(&last.span));
    last.is_some_and(|last| is_lasting(piece, last.span.clone()))
}

fn is_lasting(piece: &Scenario, trouble: Range<Time>) -> bool {
    let is_excused = || {
        piece.events.iter().any(|event| match event.at {
            At::Time(at) => {
                event.every.is_none()
                    && at < trouble.end
                    && at + event.kind.lasts() + NEVER_RECOVERS > trouble.end
            }
            _ => false,
        })
    };
    trouble.end - trouble.start >= NEVER_RECOVERS && !is_excused()
}
