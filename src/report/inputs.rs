//! What every report adds about the file that its traffic came from.

use super::number;
use crate::scenario::{Observation, Scenario};
use crate::traffic::{Rates, Skipped, Trace, Unused, UnusedKind};
use serde_json::Value;

/// One line for each file of a scenario, which says how it was read and what was left out of it.
pub(super) fn about_file(scenario: &Scenario) -> Vec<String> {
    let traffic = &scenario.traffic;
    let of_trace = traffic.recording.as_deref().filter(|_| traffic.trace.is_some()).map(|trace| {
        let is_replayed = |kind| scenario.recording_of(kind).is_some();
        let is_replaced = trace.absent.is_some() && !(1..=scenario.classes.len()).any(is_replayed);
        let replaced = " The reads of absent keys are not replayed, since the scenario has a class of its own for those.";
        about_trace(trace) + if is_replaced { replaced } else { "" }
    });
    let of_traffic = of_trace.or(traffic.rates.as_deref().map(about_rates));
    of_traffic.into_iter().chain(scenario.incident().map(about_incident)).collect()
}

fn about_incident(incident: &Observation) -> String {
    let (length, step) = ((incident.end() - incident.start).to_digits(3), incident.step.to_digits(3));
    let start = incident.run_started.map(|at| format!(" The run starts at {}.", at.strftime("%F %T")));
    let (series, start) = (incident.readings.join(", "), start.unwrap_or_default());
    format!("The observed file was read as {length} in buckets of {step}, with {series}.{start}")
        + &bounds(incident.bounds)
        + &left_out("observed", &incident.unused, incident.skipped)
}

/// A report's JSON, with `read_as` and `skipped_lines` if it has a trace or rate file.
pub(super) fn with_file(mut json: Value, scenario: &Scenario) -> Value {
    if let Some((object, skipped)) = json.as_object_mut().zip(scenario.skipped()) {
        object.insert("read_as".into(), about_file(scenario).into_iter().next().into());
        object.insert("skipped_lines".into(), skipped.lines.into());
    }
    json
}

pub(super) fn about_trace(trace: &Trace) -> String {
    let origin = &trace.origin;
    let size = |trace: &Trace, key| {
        let reads = counted(trace.reads(), if origin.hides_writes { "request" } else { "read" });
        format!("{reads} of {}", counted(trace.reads_by_rank().len() as u64, key))
    };
    let classes = match origin.classes.len() {
        0 | 1 => String::new(),
        classes => format!(" in {classes} patterns"),
    };
    let absent =
        trace.absent.as_ref().map(|absent| format!(", {}", size(absent, "absent key"))).unwrap_or_default();
    let writes = match origin.hides_writes {
        true => ". It does not tell reads from writes, so all count as reads".into(),
        false => format!(", and {}", counted(trace.writes(), "write")),
    };
    let (format, length, reads) = (&origin.format, trace.length(), size(trace, "key"));
    format!("The traffic file was read as {format}: {length}, {reads}{classes}{absent}{writes}.")
        + &left_out("traffic", &origin.unused, origin.skipped)
}

pub(super) fn about_rates(rates: &Rates) -> String {
    let Rates { format, bucket, period, .. } = rates;
    let (length, requests) = (rates.length().to_digits(3), number(rates.requests()));
    let mut line = format!(
        "The traffic file was read as {format}, with values per {period}: {length} in buckets of {}, and {requests} requests.",
        bucket.to_digits(3)
    );
    if rates.missing > 0 {
        let missing = number(rates.missing as f64);
        line +=
            &format!(" Buckets of the rate file with no value: {missing}. Straight lines bridge the gaps.");
    }
    line + &bounds(rates.bounds) + &left_out("traffic", &rates.unused, rates.skipped)
}

fn bounds(cells: u64) -> String {
    match cells {
        0 => String::new(),
        _ => format!(" In {} with > or <, the bound is taken for the value.", counted(cells, "cell")),
    }
}

/// What was not used, and what could not be read. Each sentence starts with a space.
fn left_out(file: &str, unused: &Unused, skipped: Skipped) -> String {
    let part = |UnusedKind { what, count, names }: &UnusedKind| {
        let counted =
            format!("{} {}", number(*count as f64), what.replace("(s)", if *count == 1 { "" } else { "s" }));
        match names.split_at(names.len().min(Unused::MOST_NAMES)) {
            ([], _) => counted,
            (first, []) => format!("{counted} ({})", first.join(", ")),
            (first, _) => format!("{counted} ({} and more)", first.join(", ")),
        }
    };
    let parts: Vec<String> = unused.0.iter().map(part).collect();
    let mut text = if parts.is_empty() { String::new() } else { format!(" Not used: {}.", parts.join("; ")) };
    if let Some((line, cause)) = skipped.first {
        let (lines, first) = (counted(skipped.lines, "line"), if skipped.lines > 1 { "first " } else { "" });
        text += &format!(" Skipped {lines} of the {file} file, {first}line {line}: {cause}.");
    }
    text
}

/// Such as "1 key" or "1,200 keys".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count as f64), if count == 1 { "" } else { "s" })
}

pub(super) fn guesses(scenario: &Scenario) -> Option<String> {
    let keys = scenario.guesses().join(", ");
    (!keys.is_empty())
        .then(|| format!("This rests on a guess for {keys}. State the real value before you rely on it."))
}
