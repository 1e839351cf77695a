//! A verdict in sentences, which a failed assertion and a report share.

use super::{Decision, Finding, Interval, LongRun, Verdict};
use crate::analysis::to_digits;
use crate::engine::{Time, days, hours, mins, secs};
use crate::scenario::numbers::{count, figure, number};
use crate::scenario::{Holds, Metric, Scenario, has_error_budget, limits_in_force};

/// `90 days`, `2.5 hours`.
pub(crate) fn length(time: Time) -> String {
    let units = [(days(1), "day"), (hours(1), "hour"), (mins(1), "minute")];
    let (unit, name) =
        units.into_iter().find(|(unit, _)| time >= *unit * 2 || time == *unit).unwrap_or((secs(1), "second"));
    count(roughly(time.as_secs() / unit.as_secs()), name)
}

/// Chance leaves no more than two digits of a rate true.
fn roughly(value: f64) -> f64 {
    if (100.0..1000.0).contains(&value) { value.round() } else { to_digits(value, 2) }
}

/// The shortest usual span in which something comes at least once, as a multiple of `horizon` and in words.
fn unit_for(per_horizon: f64, horizon: Time) -> (f64, &'static str) {
    let units = [
        (mins(1), "a minute"),
        (hours(1), "an hour"),
        (days(1), "a day"),
        (days(30), "in 30 days"),
        (days(365), "a year"),
    ];
    let in_horizons = units.map(|(unit, name)| (unit.as_secs() / horizon.as_secs(), name));
    in_horizons.into_iter().find(|(horizons, _)| per_horizon * horizons >= 0.95).unwrap_or(in_horizons[4])
}

/// `twice a day`, `14 times an hour`.
pub(crate) fn frequency(per_horizon: f64, horizon: Time) -> String {
    let (horizons, unit) = unit_for(per_horizon, horizon);
    match roughly(per_horizon * horizons).max(f64::from(per_horizon * horizons >= 0.95)) {
        1.0 => format!("once {unit}"),
        2.0 => format!("twice {unit}"),
        times => format!("{} times {unit}", number(times)),
    }
}

fn bounds(interval: Interval, factor: f64) -> String {
    let [low, high] = [interval.low, interval.high].map(|end| number(roughly(end * factor)));
    format!("{low} to {high}")
}

/// A breach that hardly ever ends is counted once in each piece of the long run, so its rate would mean nothing.
pub(crate) fn in_place_of_a_rate(share_of_time: f64) -> Option<&'static str> {
    (share_of_time > 0.5).then_some("most of the time")
}

impl LongRun {
    /// `none in 90 days`, or `about twice a day (1.4 to 2.9)`.
    pub(crate) fn how_often(&self) -> String {
        if self.breaches == 0 {
            return format!("none in {}", length(self.looked));
        }
        if let Some(words) = in_place_of_a_rate(self.causes.iter().map(|it| it.share_of_time).sum()) {
            return words.into();
        }
        let (rate, horizons) = (self.per_horizon, unit_for(self.per_horizon.estimate, self.horizon).0);
        format!("about {} ({})", frequency(rate.estimate, self.horizon), bounds(rate, horizons))
    }

    /// `90 simulated days`.
    fn simulated(&self) -> String {
        length(self.looked).replacen(' ', " simulated ", 1)
    }

    /// How long it looked and what it saw, as a sentence.
    pub(crate) fn evidence(&self) -> String {
        let simulated = self.simulated();
        match self.breaches {
            0 if self.per_second[Metric::DbQueries] == 0.0 => {
                format!("No breach in {simulated}, but nothing expired in that time either.")
            }
            0 => format!("No breach in {simulated}."),
            _ if self.in_full < self.looked => format!("Breaks {}, going by {simulated}.", self.how_often()),
            1 => format!("Breaks {}, going by 1 breach in {simulated}.", self.how_often()),
            seen => format!(
                "Breaks {}, going by {} breaches in {simulated}.",
                self.how_often(),
                number(seen.into())
            ),
        }
    }

    /// How much of it was simulated in full, unless all was.
    fn coverage(&self) -> Option<String> {
        let whole = format!("The whole system was simulated for {} of that", length(self.in_full));
        let events = self.events_in_full.map_or(String::new(), |(seen, all)| {
            format!(", in {} of the {} with events", number(seen.into()), count(all, "period"))
        });
        let keys = match self.keys_throughout {
            None | Some(0) => String::new(),
            Some(1) => " For the rest, its hottest key ran beside a steady load from the others.".into(),
            Some(keys) => format!(
                " For the rest, its {} hottest keys ran beside a steady load from the others.",
                number(keys.into())
            ),
        };
        let busy = self.with_busy_keys.map_or(String::new(), |time| {
            format!(" Keys that reload several times a second ran for only {}.", length(time))
        });
        (self.in_full < self.looked).then(|| format!("{whole}{events}.{keys}{busy}"))
    }
}

impl Finding {
    /// The worst value, with more digits if rounding would make it look like the limit that it breaks.
    pub(crate) fn worst_in_words(&self) -> String {
        let rounded = figure(self.metric, self.worst);
        match () {
            _ if self.worst > self.limit && rounded == figure(self.metric, self.limit) => {
                format!("just over {rounded}")
            }
            _ if self.is_cut_short && self.broken_runs > 0 => format!("{rounded} or more"),
            _ => rounded,
        }
    }

    /// Its figure, its class and its limit, as a clause.
    pub(crate) fn in_words(&self, verdict: &Verdict) -> String {
        let (metric, worst, limit) = (self.metric, self.worst_in_words(), figure(self.metric, self.limit));
        let whose = self.class.as_ref().map_or(String::new(), |class| match self.is_total() {
            true => format!(", most of it in `{class}`,"),
            false => format!(" of `{class}`"),
        });
        let in_runs = format!("{} of {}", number(self.broken_runs.into()), count(verdict.runs, "run"));
        let moment = |at: Time| match at < hours(2) {
            true => format!("at {} s", at.as_ms().round() / 1000.0),
            false => format!("after {}", length(at)),
        };
        match self.budget_share {
            _ if metric == Metric::Collapsed && self.broken_runs > 0 => {
                format!("the system collapsed in {in_runs}")
            }
            _ if metric == Metric::Collapsed => {
                "the system collapsed, or was still in breach after ten minutes".into()
            }
            _ if self.broken_runs > 0 => {
                let when = self.moment.map_or("over the whole run".into(), moment);
                format!("{metric}{whose} reached {worst} {when}; the limit of {limit} is broken in {in_runs}")
            }
            Some(share) if self.limit > 0.0 => format!(
                "{metric}{whose} is {worst} against a limit of {limit}, and spends {}% of its error budget ({})",
                number(roughly(share.estimate * 100.0)),
                bounds(share, 100.0)
            ),
            Some(_) => format!("{metric}{whose} is {worst} against a limit of {limit}"),
            None => format!(
                "{metric}{whose} reached {worst}; the limit of {limit} was broken {}",
                times(self.broken)
            ),
        }
    }
}

pub(crate) fn times(how_many: u32) -> String {
    if how_many == 1 { "once".into() } else { count(how_many, "time") }
}

impl Verdict {
    /// How long it looked and what it saw, and for an undecided one how to go on.
    pub(crate) fn evidence(&self, own: &Scenario) -> String {
        let mut sentences = Vec::new();
        let story = match self.runs - self.kept {
            0 => format!("As written, it kept the limits in {}.", count(self.runs, "run")),
            broken => format!(
                "As written, it broke a limit in {} of {}.",
                number(broken.into()),
                count(self.runs, "run")
            ),
        };
        sentences.extend((self.runs > 0).then_some(story));
        if let Some(long_run) = &self.long_run {
            let evidence = match long_run.breaches {
                0 if self.is_overspent() => format!("Over its error budget in {}.", long_run.simulated()),
                _ => long_run.evidence(),
            };
            let aside = || format!("Left running: {}{}", evidence[..1].to_lowercase(), &evidence[1..]);
            sentences.push(if self.runs > 0 { aside() } else { evidence.clone() });
            sentences.extend(long_run.coverage());
            let is_plain = long_run.per_horizon.estimate > 1.0
                || self.is_overspent()
                || self.breaches().any(|it| it.metric == Metric::Collapsed);
            if long_run.decision == Decision::Fail && !is_plain {
                sentences
                    .push("It fails because it stays too close to a limit to be shown to keep it.".into());
            }
        }
        if self.decision() == Decision::Undecided {
            let shown = self
                .long_run
                .as_ref()
                .filter(|it| it.decision == Decision::Undecided && it.per_horizon.high > 1.0);
            sentences.extend(shown.map(|it| {
                format!("That shows a horizon of {}, short of {}.", length(it.shown()), length(own.horizon))
            }));
            let effort = own.effort * shown.map_or(0.0, |it| 1.5 * it.cost_of_a_pass).max(4.0);
            sentences.push(format!("To go on, set `effort = {}`, or a shorter `horizon`.", roughly(effort)));
        }
        sentences.join(" ")
    }

    /// What set off the failure, as a sentence.
    pub(crate) fn cause(&self) -> Option<String> {
        let Finding { incident, scenario, .. } = self.told()?;
        let of_long_run = self.long_run.iter().flat_map(|it| &it.causes).filter(|it| it.count > 0.0);
        let lead = if of_long_run.count().max(self.story_causes.len()) > 1 {
            "The cause of the worst"
        } else {
            "The cause"
        };
        Some(format!("{lead}: {}.", incident.as_ref()?.origin.in_words(scenario.as_ref()?)))
    }

    /// The evidence, and then each limit that was broken or that has an error budget.
    pub(crate) fn sentences(&self, name: &str, own: &Scenario) -> Vec<String> {
        let told =
            self.findings.iter().filter(|finding| finding.broken > 0 || finding.budget_share.is_some());
        let findings = told.map(|finding| format!("{name}: {}.", finding.in_words(self)));
        [format!("{name}: {}", self.evidence(own))].into_iter().chain(findings).collect()
    }
}

/// The limits in force, as a list.
pub(crate) fn limits(scenario: &Scenario) -> String {
    let names: Vec<&str> = scenario.request_names().collect();
    let limits = limits_in_force(scenario).into_iter().filter(|limit| limit.metric != Metric::Collapsed);
    let limits = limits.map(|limit| {
        let over = match limit.metric.holds() {
            Holds::InEachStretch if limit.most > 0.0 => format!(" in any {}", length(scenario.duration)),
            Holds::OnAverage => " overall".into(),
            _ => String::new(),
        };
        let whose = match limit.owner {
            Some(class) => format!(" for `{}`", names[class]),
            None if scenario.limits.contains_key(&limit.metric) => String::new(),
            None => " (the default)".into(),
        };
        format!("{} ≤ {}{over}{whose}", limit.metric, limit.most)
    });
    limits.chain(["no collapse".into()]).collect::<Vec<_>>().join(", ")
}

/// What it takes to pass.
pub(crate) fn rule(scenario: &Scenario) -> String {
    let budget = if has_error_budget(scenario) { " and no error budget overspent" } else { "" };
    format!(
        "A pass is less than one breach in {}{budget}, with 95% confidence. The limits: {}.",
        length(scenario.horizon),
        limits(scenario)
    )
}
