//! The report of `fit`.

mod findings;
mod sentences;

use super::chart::{Axis, Chart, Colour, Panel, Scale, Series, Style};
use super::{Cell, Field, Folder, Report, Summary, Table, Tone};
use crate::analysis::Fit;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::traffic::{Protection, ReadOptions, SeenClass, Trace};
use serde_json::{Map, json};

/// About one point for every two pixels.
const MOST_POINTS: usize = 450;

impl Report for Fit {
    fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    fn summary(&self) -> Summary {
        let mut table = Table::new("The scenario", ["key", "value", "source", "note"]);
        for finding in self.findings() {
            let source =
                if finding.is_guessed { Cell::toned("guessed", Tone::Bad) } else { "estimated".into() };
            table.push([
                finding.path.into(),
                finding.value.to_string().replace('"', "").into(),
                source,
                finding.note.into(),
            ]);
        }
        let ReadOptions { time, key, operation, count, series, unit, include, exclude } = &self.options;
        let columns = [("time", time), ("key", key), ("operation", operation), ("count", count)];
        // A pattern is part of a key, and the name of a series may hold an address.
        let private = (series.iter().map(|series| ("series", series)))
            .chain(include.iter().map(|pattern| ("include", pattern)))
            .chain(exclude.iter().map(|pattern| ("exclude", pattern)));
        let mut options: Vec<String> =
            self.file.file_name().iter().map(|name| name.display().to_string()).collect();
        options.extend(
            columns.iter().filter_map(|(option, column)| Some(format!("--{option}={}", column.as_ref()?))),
        );
        options.extend(
            private
                .map(|(option, text)| format!("--{option}={}", if self.shows_keys { text } else { "..." })),
        );
        options.extend(unit.map(|unit| format!("--unit={unit}")));
        options.extend(self.shows_keys.then(|| "--show-keys".into()));
        Summary { verb: "fit", options, verdict: self.sentences(), tables: vec![table], ..Summary::default() }
    }

    fn write_files(&self, folder: &Folder) -> Result<()> {
        if let Some(trace) = self.traces.first() {
            folder.write_csv("popularity.csv", |csv| {
                csv.row(["rank", "observed_reads", "fitted_reads"])?;
                popularity(trace).into_iter().try_for_each(|row| csv.row(row.map(Field::Number)))
            })?;
        }
        folder.write_text("fitted.toml", &self.to_toml())
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let popularity = self.traces.first().map(|trace| popularity_chart(trace));
        Ok(popularity.into_iter().chain(rate_chart(self)).collect())
    }

    fn json(&self) -> serde_json::Value {
        let estimated = self.findings().into_iter().filter(|finding| !finding.is_guessed);
        let estimated: Map<_, _> = estimated.map(|finding| (finding.path, json!(finding.value))).collect();
        let queries = self.loads.map(|loads| {
            json!({ "fitted": loads.fitted.mean, "replayed": loads.replayed.mean, "captured": loads.captured })
        });
        let class = |(name, seen): (&str, &SeenClass)| {
            json!({
                "name": name,
                "pattern": self.shows_keys.then_some(&seen.pattern),
                "reads": seen.reads,
                "loads": seen.loads,
                "expiries": seen.expiries,
                "worst_herd": { "loads": seen.worst_herd.0, "at_s": seen.worst_herd.1.as_secs() },
                "like_preset": (seen.protection != Protection::Unknown).then(|| seen.preset().name()),
                "updates": seen.updates,
                "deletes": seen.deletes,
            })
        };
        json!({
            "read_as": self.sentences()[0],
            "estimated": estimated,
            "to_supply": self.scenario.guessed,
            "classes": self.seen_classes().map(class).collect::<Vec<_>>(),
            "db_queries": queries,
            "skipped_lines": self.capture.skipped().lines,
            "scenario": self.to_toml(),
        })
    }
}

/// A rank counted from 1, its reads, and those of the fit, at ranks that are evenly spread on a log scale.
fn popularity(trace: &Trace) -> Vec<[f64; 3]> {
    let (observed, fitted) = (trace.reads_by_rank(), trace.zipf().sorted_sample(trace.reads() as f64));
    let last = observed.len() as u32 - 1;
    let ranks = std::iter::successors(Some(0), |rank| (*rank < last).then(|| last.min(rank + 1 + rank / 8)));
    ranks.map(|rank| [f64::from(rank + 1), observed[rank as usize].into(), fitted(rank)]).collect()
}

fn popularity_chart(trace: &Trace) -> Chart {
    let rows = popularity(trace);
    let series = [
        Series::new("fitted", Colour::nth(0), Style::Line, rows.iter().map(|row| (row[0], row[2].max(1.0)))),
        Series::new("observed", Colour::nth(2), Style::Dots, rows.iter().map(|row| (row[0], row[1]))),
    ];
    let panel = Panel::new(Axis::new("key, by rank", Scale::Log), Axis::new("reads", Scale::Log), series);
    Chart::new("popularity", "Popularity of keys", vec![panel]).captioned(
        "The line is what a capture of the fitted traffic would show, with as many reads. Keys that the file never reads \
         are not shown.",
    )
}

fn rate_chart(fit: &Fit) -> Option<Chart> {
    let (counts, traffic) =
        (Some(&fit.counts).filter(|counts| counts.bins.len() > 1)?, &fit.scenario.traffic);
    let (axis, unit) = Axis::of_time(0.0, counts.duration.as_secs());
    let merged = counts.bins.len().div_ceil(MOST_POINTS);
    let time = |chunk: usize| counts.middle_of(chunk * merged + merged / 2);
    let line = |name: &str, colour, style, rps: &dyn Fn(usize, &[f64]) -> f64| {
        let points = counts.bins.chunks(merged).enumerate();
        Series::new(name, colour, style, points.map(|(at, bins)| (time(at).as_secs() / unit, rps(at, bins))))
    };
    let mean = |at| counts.rps * traffic.daily.map_or(1.0, |cycle| cycle.factor_at(time(at)));
    let mut observed = line("observed", Colour::nth(2), Style::Line, &|_, bins| {
        bins.iter().sum::<f64>() / bins.len() as f64 / counts.width.as_secs()
    });
    let ends = counts
        .bins
        .chunks(merged)
        .map(|bins| [f64::min, f64::max].map(|end| bins.iter().copied().fold(bins[0], end)));
    let band = observed.points.iter().zip(ends.map(|ends| ends.map(|count| count / counts.width.as_secs())));
    observed.band = band.map(|((x, _), [low, high])| (*x, low, high)).collect();
    let mut series = vec![observed, line("fitted mean", Colour::nth(0), Style::Line, &|at, _| mean(at))];
    for level in traffic.bursts.iter().flat_map(|bursts| [bursts.calm(), bursts.calm() * bursts.factor]) {
        series.push(line("fitted calm and burst", Colour::nth(0), Style::Dashed, &|at, _| mean(at) * level));
    }
    let panel = Panel::new(axis, Axis::new("reads per second", Scale::Linear), series);
    let caption =
        format!("Any shading spans the quietest and the busiest {} behind each point.", counts.width);
    Some(Chart::new("rate", "Request rate", vec![panel]).captioned(caption))
}
