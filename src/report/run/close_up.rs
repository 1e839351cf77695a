//! Each strategy's worst moment, replayed at a finer grain.

use super::gauges::{FAILED, HELD_UP};
use super::tracks::{Track, Tracks};
use crate::analysis::{Comparison, Control};
use crate::engine::{Time, ms, secs};
use crate::error::Result;
use crate::report::chart::{Chart, Colour, Series, Style};
use crate::report::number;
use crate::scenario::Metric::RecoveryS;
use crate::scenario::Scenario;
use crate::simulation::{Mark, Run, Timeline};
use std::ops::Range;

pub(super) const FAILURE: Colour = Colour(178, 24, 43);
const ZERO: &str = "each one's worst moment";

/// A strategy's name, the time in its run that is zero here, and the timeline around it.
struct CloseUp<'a> {
    name: &'a str,
    onset: Time,
    timeline: Timeline,
}

pub(super) struct CloseUps<'a> {
    all: Vec<CloseUp<'a>>,
    /// Long enough to see one load come and go.
    few_queries: Time,
}

impl<'a> CloseUps<'a> {
    /// Replays the worst runs: around zero, or only the span that a reader has zoomed to.
    pub fn of(comparison: &'a Comparison, zoom: Option<Range<Time>>, control: &Control) -> Result<Self> {
        let scenario = &comparison.scenario;
        let query = scenario.db.query.mean().max(scenario.cache.round_trip * 10);
        let reach = (query * 10).max(secs(1));
        // The failures come when the first timeout is up, and belong in the picture.
        let timeout = scenario.app.timeout.or(scenario.db.pool_timeout);
        let reach = timeout.map_or(reach, |timeout| timeout.scaled(1.6).clamp(reach, reach * 2));
        // A refresh that came early is why the moment after it is calm, so it must be in the picture.
        let lead = |run: &Run| {
            let onset = onset(scenario, run, reach);
            let refreshes = run.timeline.marks.iter().filter(|mark| mark.what == "early refresh");
            refreshes.map(|mark| onset - mark.at).rfind(|lead| (Time::ZERO..reach).contains(lead))
        };
        let longest_lead = comparison.strategies.iter().filter_map(|each| lead(&each.worst)).max();
        let before = reach.scaled(0.15) + longest_lead.unwrap_or_default();
        let shown = zoom.unwrap_or(Time::ZERO - before..reach);
        let span =
            |run: &Run| onset(scenario, run, reach) + shown.start..onset(scenario, run, reach) + shown.end;
        let all = comparison.strategies.iter().zip(comparison.close_ups(span, control)?).map(
            |(each, mut timeline)| {
                let onset = onset(scenario, &each.worst, reach);
                timeline.start = timeline.start - onset;
                timeline.marks.iter_mut().for_each(|mark| mark.at = mark.at - onset);
                CloseUp { name: &each.strategy.name, onset, timeline }
            },
        );
        Ok(CloseUps { all: all.collect(), few_queries: (query * 3).max(reach.scaled(0.1)) })
    }

    /// The first few query times alone.
    pub fn first_moments(&self) -> Tracks {
        let span = Time::ZERO - self.few_queries.scaled(0.25)..self.few_queries;
        let cropped = |CloseUp { timeline, .. }: &CloseUp<'_>| {
            let kept = || timeline.iter().filter(|(at, _)| span.contains(at));
            let start = kept().next().map_or(span.start, |(at, _)| at);
            let mut cropped = timeline.clone();
            (cropped.start, cropped.buckets) = (start, kept().map(|(_, bucket)| *bucket).collect());
            cropped.levels.clear();
            cropped
        };
        let timelines: Vec<_> = self.all.iter().map(cropped).collect();
        Tracks::new(self.all.iter().map(|each| each.name).zip(&timelines)).counted_from(ZERO)
    }

    /// A row for each strategy, because each has its own zero and its own marks.
    pub fn chart(&self) -> Chart {
        let tracks = Tracks::new(self.all.iter().map(|each| (each.name, &each.timeline))).counted_from(ZERO);
        let failures = |track: &Track| track.timeline.buckets.iter().map(|it| it.failed as f64).sum::<f64>();
        let requests = HELD_UP
            .axis(tracks.tracks.iter().flat_map(|track| track.heights(&HELD_UP).chain([failures(track)])));
        let row = |(track, each): (&Track, &CloseUp<'_>)| {
            let mut users = tracks.panel(track, &HELD_UP);
            users.y = requests.clone();
            users.series[0].note = "held up".into();
            users.series.extend(track.has_any(&FAILED).then(|| failed_so_far(&tracks, track)));
            let title = format!("{} at {} s", each.name, number(each.onset.floor_to(ms(1)).as_secs()));
            let note = format!("{} held up, {} failed", track.worst(&HELD_UP), number(failures(track)));
            [tracks.database_panel(track).titled(title), users.noted(note)]
        };
        let panels = tracks.tracks.iter().zip(&self.all).flat_map(row).collect();
        let title = "Each strategy's worst moment: the database, and the requests held up";
        Chart { row_height: 130, ..Chart::new("close-up", title, panels) }.in_columns(2).sharing_x().captioned(
            "The worst runs, replayed at a finer grain. Zero is the expiry, early refresh or event that led to \
             the worst moment, or else that moment itself. A request is held up by a lock, another's load or a \
             busy worker.",
        )
    }
}

/// In very short buckets a rate would be mostly noise.
fn failed_so_far(tracks: &Tracks, track: &Track) -> Series {
    let (mut steps, mut total) = (tracks.steps(track, &FAILED), 0.0);
    for (step, bucket) in steps.chunks_mut(2).zip(&track.timeline.buckets) {
        total += bucket.failed as f64;
        step.iter_mut().for_each(|(_, height)| *height = if total > 0.0 { total } else { f64::NAN });
    }
    Series::new("failed so far", FAILURE, Style::Line, steps)
}

/// The mark just before the worst moment, or the one that began its long trouble, or else that moment.
fn onset(scenario: &Scenario, run: &Run, reach: Time) -> Time {
    let worst = run.figures.worst_moment();
    // Another class's key may expire at the same time, and do no harm.
    let blamed = run.worst_incident().and_then(|it| scenario.class_names().nth(it.class?));
    let is_likely = |mark: &Mark| mark.class.as_deref().zip(blamed).is_none_or(|(own, other)| own == other);
    let last_mark = |from, to| {
        let near = run.timeline.marks.iter().filter(|mark| (from..to).contains(&mark.at));
        near.max_by_key(|mark| (is_likely(mark), mark.at)).map(|mark| mark.at)
    };
    let trouble =
        run.figures.moment(RecoveryS).filter(|since| worst <= *since + Time::from_secs(run[RecoveryS]));
    last_mark(worst - reach.scaled(0.9), worst + Time::TICK)
        .or_else(|| last_mark(trouble? - reach.scaled(0.5), worst.min(trouble? + reach.scaled(0.1))))
        .unwrap_or(worst)
}
