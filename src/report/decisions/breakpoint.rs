//! The report of `breakpoint`.

use super::replays::Replays;
use super::verdict::{self, deciders};
use crate::analysis::sweep::{Unit, Vary};
use crate::analysis::{Breakpoint, Breakpoints, Probe, Trial, words};
use crate::error::Result;
use crate::report::chart::{Axis, Chart, Palette, Panel, Scale, Series, Style};
use crate::report::{Cell, Folder, Report, Row, Summary, Table, Tone, incidents, number};
use crate::scenario::{Metric, Scenario, limits_in_force};
use serde_json::{Value, json};

impl Breakpoints {
    fn key(&self) -> &str {
        self.vary.as_ref().map_or("RPS", Vary::path)
    }

    fn value(&self, probe: &Probe) -> String {
        if self.vary.is_some() { probe.change.value.clone() } else { number(probe.value) }
    }

    /// `12,000 RPS`, `db.query = 200ms`.
    fn named(&self, probe: &Probe) -> String {
        let value = self.value(probe);
        if self.vary.is_some() { format!("{} = {value}", self.key()) } else { format!("{value} RPS") }
    }

    fn goes_down(&self) -> bool {
        self.vary.as_ref().is_some_and(|vary| !vary.settings().is_sorted_by_key(|setting| setting.number))
    }

    /// Where a strategy begins to hold, if that takes more traffic than the scenario has.
    fn late_start<'a>(&self, each: &'a Breakpoint) -> Option<&'a Probe> {
        let first = each.probes.iter().find(|probe| probe.passed());
        first.filter(|probe| self.vary.is_none() && probe.value > self.scenario.mean_rps())
    }

    /// From the strategy that goes furthest. One that needs more traffic comes after those that do not.
    fn ranked(&self) -> Vec<&Breakpoint> {
        let sign = if self.goes_down() { -1.0 } else { 1.0 };
        let reach = |each: &Breakpoint| each.holds.as_ref().map_or(f64::MIN, |probe| sign * probe.value);
        let mut ranked: Vec<&Breakpoint> = self.strategies.iter().collect();
        let tier = |each: &Breakpoint| (each.holds.is_none(), self.late_start(each).is_some());
        ranked.sort_by(|a, b| tier(a).cmp(&tier(b)).then(reach(b).total_cmp(&reach(a))));
        ranked
    }

    /// How far a strategy holds.
    fn reach(&self, each: &Breakpoint) -> String {
        let Some(holds) = &each.holds else {
            return format!("Within the limits at no {} that was tried", self.key());
        };
        if let Some(first) = self.late_start(each) {
            let (own, first, last) = (number(self.scenario.mean_rps()), self.value(first), self.named(holds));
            return format!(
                "Outside the limits at the scenario's {own} RPS, though within them from {first} to {last}"
            );
        }
        let way = if self.goes_down() { "down" } else { "up" };
        let mut reach = format!("Within the limits {way} to {}", self.named(holds));
        if each.breaks.is_none() {
            reach += ", the last value tried";
        } else if self.vary.is_none() {
            reach +=
                &format!(", {} times the scenario's traffic", number(holds.value / self.scenario.mean_rps()));
        }
        match each.probes.iter().take_while(|probe| !probe.passed()).last() {
            Some(too_little) => format!("{reach}, but not at {}", self.named(too_little)),
            None => reach,
        }
    }

    fn sentences(&self) -> Vec<String> {
        let reaches: Vec<_> =
            self.ranked().into_iter().map(|each| (self.reach(each), &*each.strategy.name)).collect();
        let sentence = |alike: &[(String, &str)]| {
            format!("{}: {}.", alike[0].0, alike.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", "))
        };
        let mut sentences: Vec<String> = reaches.chunk_by(|a, b| a.0 == b.0).map(sentence).collect();
        let furthest = self.ranked()[0];
        let name = &furthest.strategy.name;
        if let Some(probe) = &furthest.holds {
            sentences.push(format!(
                "At {}, {name} passes. {}",
                self.named(probe),
                probe.trial.verdict.evidence(&self.scenario)
            ));
        }
        if let Some(probe) = &furthest.breaks {
            let (value, verdict) = (self.named(probe), &probe.trial.verdict);
            let what = if verdict.failed() {
                format!("fails: {}", deciders(verdict))
            } else {
                "is undecided".into()
            };
            let why = verdict.cause().map_or(String::new(), |cause| format!(" {cause}"));
            sentences.push(format!("At {value}, {name} {what}. {}{why}", verdict.evidence(&self.scenario)));
            let command = self.replays().command(verdict.decisive());
            sentences.extend(command.map(|command| format!("To replay that, in the results: {command}")));
        }
        sentences
    }

    /// For the value at which each strategy breaks.
    fn replays(&self) -> Replays {
        let mut replays = Replays::default();
        for probe in self.strategies.iter().filter_map(|each| each.breaks.as_ref()) {
            replays.add_breaches("replay", &probe.trial.verdict);
        }
        replays
    }

    fn table(&self) -> Table {
        let columns = ["strategy", "holds to", "on other seeds", "breaches there", "breaks at", "by"];
        let mut table = Table::new(format!("Where each strategy breaks, by {}", self.key()), columns);
        for each in self.ranked() {
            let value = |probe: &Option<Probe>| probe.as_ref().map(|probe| self.value(probe));
            let interval = match (value(&each.surely_holds), value(&each.surely_breaks)) {
                (Some(near), Some(far)) => format!("{near} to {far}"),
                (Some(near), None) => format!("{near} or beyond"),
                (None, Some(far)) => format!("{far} or before"),
                (None, None) => String::new(),
            };
            let seen = each
                .holds
                .as_ref()
                .and_then(|probe| Some(probe.trial.verdict.long_run.as_ref()?.how_often()));
            let holds = match (value(&each.holds), self.late_start(each)) {
                (Some(last), Some(first)) => {
                    Cell::toned(format!("{last}, only from {}", self.value(first)), Tone::Bad)
                }
                (Some(last), None) => last.into(),
                (None, _) => Cell::toned("-", Tone::Bad),
            };
            table.push([
                each.strategy.name.as_str().into(),
                holds,
                interval.into(),
                seen.unwrap_or_default().into(),
                value(&each.breaks).unwrap_or_default().into(),
                each.breaks
                    .as_ref()
                    .map(|probe| {
                        if probe.trial.verdict.failed() {
                            deciders(&probe.trial.verdict)
                        } else {
                            "undecided".into()
                        }
                    })
                    .unwrap_or_default()
                    .into(),
            ]);
        }
        table
    }
}

impl Report for Breakpoints {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        Summary {
            verb: "breakpoint",
            options: self.vary.iter().flat_map(|vary| ["--vary".into(), vary.to_string()]).collect(),
            passed: self.strategies.iter().all(|each| each.holds.is_none()).then_some(false),
            verdict: self.sentences(),
            tables: vec![self.table()],
            ..Summary::default()
        }
    }

    fn assumptions(&self) -> Vec<String> {
        let interval =
            "Other seeds put the edge before the first value that fails on any seed. The interval reaches as far to the other side."
                .into();
        let scaled =
            "The reads of every class are scaled alike. Writes and spikes of a stated size stay as they are.";
        [words::rule(&self.scenario), interval]
            .into_iter()
            .chain(self.vary.is_none().then(|| scaled.into()))
            .collect()
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        let replays = self.replays();
        replays.write(folder)?;
        fn subject<'a>(each: &'a Breakpoint, probe: &Probe) -> Row<'a> {
            Row::of("strategy", each.strategy.name.as_str()).with("value", probe.value)
        }
        let value = |edge: &Option<Probe>| edge.as_ref().map(|probe| probe.value);
        let edges = self.strategies.iter().map(|each| {
            Row::of("strategy", each.strategy.name.as_str())
                .with("key", self.key())
                .with("holds_to", value(&each.holds))
                .with("breaks_at", value(&each.breaks))
                .with("surely_holds_to", value(&each.surely_holds))
                .with("surely_breaks_at", value(&each.surely_breaks))
        });
        folder.write_csv("breakpoints.csv", |csv| csv.rows(edges))?;
        let edges = self.strategies.iter().flat_map(|each| {
            each.holds.iter().chain(&each.breaks).map(|it| (subject(each, it), &it.trial.verdict))
        });
        incidents::write(folder, edges)?;
        let probes =
            self.strategies.iter().flat_map(|each| each.probes.iter().map(move |probe| (each, probe)));
        let probes = Vec::from_iter(probes.map(|(each, probe)| (each, probe, probe.change.to_string())));
        let rows = probes.iter().flat_map(|(each, probe, change)| {
            verdict::rows(subject(each, probe).with("set", change.as_str()), &probe.trial.verdict, &replays)
        });
        folder.write_csv("probes.csv", |csv| csv.rows(rows))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let palette = Palette::of(self.strategies.iter().map(|each| each.strategy.name.as_str()));
        let values = || self.strategies.iter().flat_map(|each| &each.probes).map(|probe| probe.value);
        let is_positive = values().all(|value| value > 0.0);
        let unit = match self.vary.as_ref().map(Vary::unit) {
            Some(Unit::Seconds) => " (s)",
            Some(Unit::Percent) => " (%)",
            _ => "",
        };
        let mut x =
            Axis::new(format!("{}{unit}", self.key()), if is_positive { Scale::Log } else { Scale::Linear });
        // Some panels leave out some of the values that were tried, so each would otherwise get a range of its own.
        x.range = values().reduce(f64::min).zip(values().reduce(f64::max)).filter(|(low, high)| low < high);
        let panel = |y: Axis, level: f64, height: &dyn Fn(&Probe) -> Option<f64>| {
            let series = self.strategies.iter().map(|each| {
                let points = each.probes.iter().filter_map(|probe| Some((probe.value, height(probe)?)));
                Series::new(&each.strategy.name, palette.colour(&each.strategy.name), Style::Dotted, points)
            });
            Panel { levels: vec![(level, "limit".into())], ..Panel::new(x.clone(), y, series) }
        };
        let mut probes = self.strategies.iter().flat_map(|each| &each.probes);
        let mut panels = Vec::new();
        if probes.any(|probe| probe.trial.verdict.runs > 0) {
            let broken = |Probe { trial, .. }: &Probe| {
                Some(
                    100.0 * f64::from(trial.verdict.runs - trial.verdict.kept)
                        / f64::from(trial.verdict.runs.max(1)),
                )
            };
            let share = Axis::new("% of runs", Scale::LogFromZero);
            let allowed = 100.0 * (1.0 - self.scenario.pass_share);
            panels.push(panel(share, allowed, &broken).titled("What happens once: runs that break a limit"));
        }
        let breaches = panel(Axis::new("breaches", Scale::LogFromZero), 1.0, &|probe| {
            probe.trial.verdict.long_run.as_ref().map(|it| it.per_horizon.estimate)
        });
        panels.push(
            breaches.titled(format!("Left running: breaches in {}", words::length(self.scenario.horizon))),
        );
        let edges = self.strategies.iter().filter(|each| each.holds.is_some());
        let edges = edges
            .filter_map(|each| Some((each.breaks.as_ref()?.value, format!("{} breaks", each.strategy.name))));
        let own = self.vary.is_none().then(|| (self.scenario.mean_rps(), "the scenario".into()));
        let marks: Vec<_> = own.into_iter().chain(edges).collect();
        panels.iter_mut().for_each(|panel| panel.marks.clone_from(&marks));
        let limits = limits_in_force(&self.scenario).into_iter().enumerate();
        for (index, limit) in limits.filter(|(_, limit)| limit.metric != Metric::Collapsed) {
            let (metric, owner) =
                (limit.metric, limit.owner.and_then(|class| self.scenario.request_names().nth(class)));
            let whose = owner.map_or(String::new(), |class| format!(" of {class}"));
            let is_share = metric.unit() == "%";
            let y = Axis::new(metric.name(), if is_share { Scale::Linear } else { Scale::LogFromZero });
            // A look that ended at another limit's breach has not shown that this one holds.
            let worst = |Probe { trial: Trial { verdict, .. }, .. }: &Probe| {
                let is_seen =
                    !verdict.failed() || verdict.long_run.as_ref().is_some_and(|it| it.looked >= it.horizon);
                verdict.findings.get(index).filter(|it| is_seen || it.broken > 0).map(|it| it.worst)
            };
            panels.push(panel(y, limit.most, &worst).titled(format!("{metric}{whose}, at its worst")));
        }
        let chart = Chart::new("breakpoint", "Where each strategy breaks", panels).sharing_x();
        Ok(vec![chart.captioned("A dot for each value that was run. A search stops at the first breaches, so the rate of a failure is rough, its figures may get worse, and a limit that it had not yet broken has no dot.")])
    }

    fn json(&self) -> Value {
        let replays = self.replays();
        let edge = |edge: &Option<Probe>| {
            let (probe, change) = edge.as_ref().map(|probe| (probe, probe.change.to_string()))?;
            Some(verdict::json(
                Row::of("value", probe.value).with("set", change.as_str()),
                &probe.trial.verdict,
                &replays,
            ))
        };
        let strategy = |each: &Breakpoint| {
            let interval =
                [&each.surely_holds, &each.surely_breaks].map(|end| end.as_ref().map(|probe| probe.value));
            json!({ "name": each.strategy.name, "holds": edge(&each.holds), "breaks": edge(&each.breaks), "ci95": interval })
        };
        json!({ "key": self.key(), "seed": self.scenario.seed, "strategies": self.strategies.iter().map(strategy).collect::<Value>() })
    }
}
