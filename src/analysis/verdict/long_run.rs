//! Simulates a system for horizon after horizon, until it is known whether it breaks less than once in one.
//!
//! The time is cut into pieces, which are independent runs from a steady start. They come in batches whose size is
//! fixed, so the number of threads changes nothing.

use super::calendar::Calendar;
use super::interval::Total;
use super::ledger::{Account, Amount, Ledger};
use super::lighter::{Version, versions};
use super::reckoning::Reckoning;
use super::sample::{Kind, Sample};
use super::{Decision, Effort, LongRun, Trial};
use crate::analysis::{Profile, Runner};
use crate::engine::{Time, days, mins, secs};
use crate::error::Result;
use crate::scenario::{At, Limit, Metric, Scenario, has_error_budget, limits_in_force};
use crate::simulation::{Pulse, RECOVERED_AFTER, Run, Watch};
use rayon::prelude::*;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// Time is looked at in rounds of a horizon each. So many with no breach show, with 95% confidence, that there is
/// less than one in a horizon.
const FIRST_ROUNDS: f64 = 3.0;
/// What is too close to call after so many fails. A system with more breaches could not pass by then.
const MOST_ROUNDS: f64 = 11.0;
const MOST_BREACHES: f64 = 5.0;
/// A few random events give an error budget a wide interval, so a budget gets more rounds while they are cheap.
const MOST_ROUNDS_FOR_A_BUDGET: f64 = 100.0;
const LONGEST_LOOK: Time = days(25 * 365);
/// A system fails before its round ends only if it has this many times the breaches, or spends this many times the
/// error budget, that it may. It is tested after every batch, so a lower bar would fail sound systems by bad luck.
const SURELY_TOO_OFTEN: f64 = 3.0;
/// A failure is followed to about so many breaches, which give its rate within a third.
const BREACHES_FOR_A_RATE: u32 = 30;
/// A system that is still in breach so long after the last event does not recover.
pub(super) const NEVER_RECOVERS: Time = mins(10);

/// The time is worked through in so many lanes at once, so that the first pieces are a fair sample of a day.
const LANES: i64 = 13;
const LARGEST_BATCH: u32 = 8;
const SHORTEST_PIECE: Time = secs(10);

// Shares of the work that a verdict may do. The first five are for the first three rounds.
const FOR_A_FULL_RUN: f64 = 0.25;
const FOR_A_LIGHTER_RUN: f64 = 0.1;
const FOR_BUSY_KEYS: f64 = 0.08;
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
    allowances: Vec<f64>,
    has_budget: bool,
    round: Time,
    most_rounds: f64,
    /// The one in use comes first. With it, the work and the time that it has had.
    versions: VecDeque<Version>,
    of_version: (f64, Time),
    /// The rounds that have been opened, the time that they span, and what is left of it.
    rounds: f64,
    opened: Range<Time>,
    lanes: VecDeque<Range<Time>>,
    long: Ledger,
    /// What `long` held when the busy keys were given up. It is a sample of the rest of the time.
    with_busy_keys: Option<Ledger>,
    sample: Option<Sample>,
    full_pace: f64,
    in_full: Time,
    pieces: u32,
    work: f64,
}

impl<'a> LongRunner<'a> {
    pub fn new(runner: &'a Runner<'a>, own: &'a Scenario, effort: Effort) -> Self {
        let classes = Profile::all(own);
        let limits = limits_in_force(own);
        // One event can spend the error budget of many horizons, so a round must be long enough to expect each.
        let has_budget = has_error_budget(own);
        let gaps = own.events.iter().filter(|_| has_budget).filter_map(|event| Some(event.every?.mean()));
        let round = gaps.fold(own.horizon, Time::max);
        let most_rounds = if has_budget { MOST_ROUNDS_FOR_A_BUDGET } else { MOST_ROUNDS }
            .min(LONGEST_LOOK.steps_of(round) as f64);
        let (calendar, versions) =
            (Calendar::new(own, &classes, round.scaled(most_rounds)), versions(own, &classes));
        let origin = calendar.cut(calendar.origin);
        LongRunner {
            runner,
            own,
            effort,
            calendar,
            allowances: limits.iter().map(Limit::allowance).collect(),
            has_budget,
            round,
            most_rounds,
            full_pace: versions[0].pace,
            versions: versions.into(),
            of_version: (0.0, Time::ZERO),
            rounds: 0.0,
            opened: origin..origin,
            lanes: VecDeque::new(),
            long: Ledger::default(),
            with_busy_keys: None,
            sample: None,
            in_full: Time::ZERO,
            pieces: 0,
            work: 0.0,
        }
    }

    /// Adds its evidence and its decision to `trial`, even if it is cancelled.
    pub fn judge(mut self, trial: &mut Trial) -> Result<()> {
        let outcome = self.go_on(trial);
        self.report(trial, *outcome.as_ref().unwrap_or(&Decision::Undecided));
        outcome.map(drop)
    }

    fn go_on(&mut self, trial: &mut Trial) -> Result<Decision> {
        self.open(FIRST_ROUNDS);
        let mut has_failed = false;
        loop {
            self.lighten();
            let batch = self.next_batch();
            let is_complete = batch.is_empty();
            let is_cut_short = self.run(batch, trial)?;
            // A search takes anything but a pass for a no, so it need not see how far the work would go.
            let is_deciding = !self.effort.is_screening && self.effort.after_failure == 0.0;
            let is_spent = self.work >= self.effort.work || (is_deciding && self.is_out_of_reach());
            let is_out_of_work = is_cut_short || (is_spent && self.long.pieces > 1);
            let reckoning = self.reckoning();
            let (rate, budgets) = (reckoning.per_horizon(), reckoning.budgets());
            let seen = self.long.breaches.max(self.sampled().map(|ledger| ledger.breaches).sum());
            let is_too_often = match self.effort.is_screening {
                true => rate.low > 1.0,
                false => rate.low > SURELY_TOO_OFTEN && seen > 1,
            };
            // Only once the lanes have all been looked at is an average known to be a fair one.
            let is_fair = is_complete || self.long.pieces >= LANES as u32;
            let is_last_word = is_complete || is_out_of_work || self.effort.is_screening;
            let most_spent = if is_last_word { 1.0 } else { SURELY_TOO_OFTEN };
            has_failed |= trial.verdict.collapses() > 0
                || is_too_often
                || f64::from(seen) > self.most_breaches()
                || (is_complete
                    && reckoning.account.total(Amount::Breaches).sum > self.most_breaches() + 0.5)
                || (is_fair && budgets.iter().any(|(_, share)| share.low > most_spent));
            if has_failed {
                let is_measured = is_complete || (seen >= BREACHES_FOR_A_RATE && is_fair);
                let is_over = trial.verdict.collapses() > 0 || is_out_of_work;
                if is_measured || is_over || self.work >= self.effort.after_failure {
                    return Ok(Decision::Fail);
                }
            } else if is_complete
                && (!self.has_budget || self.calendar.has_each_event(&self.opened))
                && rate.high <= 1.0
                && budgets.iter().all(|(_, share)| share.high <= 1.0)
            {
                return Ok(Decision::Pass);
            } else if is_out_of_work {
                let is_bad = if self.effort.is_screening { rate.estimate > 1.0 } else { rate.low > 1.0 };
                return Ok(if is_bad { Decision::Fail } else { Decision::Undecided });
            } else if is_complete && self.is_too_close_to_call(rate.high) {
                return Ok(Decision::Fail);
            } else if is_complete {
                self.open(1.0);
            }
        }
    }

    /// Whether it is plain already that a pass would cost far more than a verdict may. The less of the system has
    /// been seen, the wider the margin.
    fn is_out_of_reach(&self) -> bool {
        let margin = 4.0 * (self.effort.scale / 200.0 / self.of_version.0).max(1.0);
        self.versions.len() == 1 && self.cost_of_a_pass() > margin
    }

    /// With the version in use, as a share of a verdict's work.
    fn cost_of_a_pass(&self) -> f64 {
        self.pace() * self.round.as_secs() * FIRST_ROUNDS / self.effort.scale
    }

    /// With more than these, it could not pass in the time that it is given.
    fn most_breaches(&self) -> f64 {
        MOST_BREACHES * (self.rounds / MOST_ROUNDS).max(1.0) * self.round.as_secs()
            / self.own.horizon.as_secs()
    }

    fn is_too_close_to_call(&self, highest_rate: f64) -> bool {
        let is_worth_more = highest_rate <= 1.0 && self.work < FOR_A_FULL_RUN * self.effort.scale;
        self.rounds >= self.most_rounds || (self.rounds >= MOST_ROUNDS && !is_worth_more)
    }

    /// Adds so many rounds to the lanes.
    fn open(&mut self, rounds: f64) {
        self.rounds += rounds;
        let start = self.opened.end;
        let end = self.calendar.cut(self.opened.start + self.round.scaled(self.rounds)).max(start);
        // It takes a few pieces to tell how they differ.
        let lanes = (end - start).steps_of(self.calendar.memory * 10).clamp(2 * rounds as i64, LANES);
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
            let trial_period = if self.versions[0].has_busy_keys { FOR_BUSY_KEYS } else { FOR_A_PIECE / 2.0 };
            let is_young = (self.of_version.0 > 0.0 || self.versions[0].has_busy_keys)
                && self.of_version.0 < trial_period * self.effort.scale;
            if is_young || self.cost_of_a_pass() <= share {
                return;
            }
            if self.versions[0].has_busy_keys {
                self.with_busy_keys = Some(self.long.clone());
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
        let sampled: f64 = self.sampled().map(|ledger| ledger.work).sum();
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
        let (sample, scale) = (self.sample.as_mut()?, self.effort.scale * self.rounds / FIRST_ROUNDS);
        let may = [(false, FOR_SAMPLING_CALM), (true, FOR_SAMPLING_EVENTS)]
            .map(|(with, share)| sample.work(with) < share * scale);
        let (kind, span) = sample.next(|with_events| may[usize::from(with_events)], length)?;
        Some(Task { scenario: self.calendar.piece(self.own, &span, |_| true).into(), stratum: Some(kind) })
    }

    fn next_of_lanes(&mut self, system: &Scenario) -> Option<Task> {
        let lane = self.lanes.pop_front()?;
        // Keys with one TTL keep their distance for a long time, so many pieces see more than a few long ones.
        let longest = self.round.scaled(1.0 / LANES as f64).max(self.calendar.memory * 10);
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
        let most_breaches = if self.effort.is_screening { 0.0 } else { self.most_breaches() };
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

    fn reckoning(&self) -> Reckoning<'_> {
        let (mut account, seconds) =
            (Account::default(), self.long.time.max(self.in_full).max(Time::TICK).as_secs());
        self.long.scale_into(&mut account, seconds, 0.0);
        if let Some(ledger) = &self.with_busy_keys {
            let mut sampled = Account::default();
            ledger.scale_into(&mut sampled, seconds, 0.0);
            account = account.overruled_by(sampled);
        }
        let account = self.sample.iter().fold(account, |account, sample| {
            account.overruled_by(sample.account(seconds, self.calendar.is_random()))
        });
        Reckoning { own: self.own, account, seconds, allowances: &self.allowances }
    }

    fn sampled(&self) -> impl Iterator<Item = &Ledger> {
        self.sample.iter().flat_map(Sample::ledgers)
    }

    fn report(&self, trial: &mut Trial, decision: Decision) {
        let (reckoning, version) = (self.reckoning(), &self.versions[0]);
        let kept_keys =
            version.kept_keys.iter().zip(self.own.key_counts()).map(|(kept, all)| kept.unwrap_or(all));
        reckoning.fill_in(
            &mut trial.verdict.findings,
            decision == Decision::Fail,
            self.rounds >= MOST_ROUNDS,
        );
        let mut per_horizon = reckoning.per_horizon();
        if decision == Decision::Fail && version.has_tails() {
            // The other keys may add breaches that the short time in full was unlikely to meet.
            let unseen =
                Total::default().interval(self.own.horizon.as_secs() / self.in_full.as_secs().max(1.0));
            per_horizon.high = per_horizon.high.max(per_horizon.estimate + unseen.high);
        }
        trial.verdict.long_run = Some(LongRun {
            decision,
            horizon: self.own.horizon,
            looked: Time::from_secs(reckoning.seconds),
            in_full: self.in_full,
            keys_throughout: version.has_tails().then(|| kept_keys.sum()),
            with_busy_keys: self.with_busy_keys.as_ref().map(|ledger| ledger.time),
            events_in_full: self.sample.as_ref().map(Sample::events_seen).filter(|(_, all)| *all > 0),
            breaches: self.sampled().chain([&self.long]).map(|ledger| ledger.breaches).sum(),
            per_horizon,
            causes: reckoning.causes(),
            per_second: reckoning.per_second(),
            cost_of_a_pass: self.cost_of_a_pass(),
        });
        trial.is_out_of_reach = decision == Decision::Undecided && self.is_out_of_reach();
        (trial.work, trial.pace) = (trial.work + self.work, trial.pace.max(self.full_pace));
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
