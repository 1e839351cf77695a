//! `report.html`: one file that needs no network and no script.

mod table;
mod text;

use super::chart::Chart;
use super::numbers::count;
use super::{Cell, Report, Summary, Table, number};
use crate::error::Result;
use crate::scenario::Scenario;
use html_escape::encode_quoted_attribute as escaped;
use std::collections::HashSet;
use table::{class, table};
use text::{ROOM_FOR_TEXT, prose, tagged, text, within};

// The bytes that each part of a page may take. With its text, they keep it under 5 MB, so that it can be mailed.
const ROOM_FOR_CHARTS: usize = 3_200_000;
const ROOM_FOR_TABLES: usize = 1_000_000;
/// The pixels that a chart gets on a phone.
const NARROW: u16 = 360;

const MODEL: [&str; 5] = [
    "Each shard of Redis serves its commands in order, at a fixed capacity. The network never loses or delays one.",
    "Queries share the database's cores equally. Lock and I/O contention are not modelled, so a real database may fare worse.",
    "Each instance has its own pool, served first come, first served. A load that waits for it does not look at the cache again.",
    "The balancer takes no account of how busy an instance is.",
    "Latency runs from a request's arrival to its answer. A request that fails counts with the time that it waited.",
];

pub(super) fn page(report: &impl Report, charts: &[Chart]) -> Result<String> {
    let (summary, scenario) = (super::full_summary(report), report.scenario());
    let (verb, version, style) = (summary.verb, env!("CARGO_PKG_VERSION"), include_str!("page.css"));
    let (opening, answer, figures) = (opening(report), self::summary(&summary, &[]), figures(charts)?);
    // `fit` starts from a capture, which is among its options.
    let (file, first_step) = match verb {
        "fit" => (None, "Run"),
        _ => (Some("resolved.toml"), "Save those values as <code>resolved.toml</code>, and run"),
    };
    let words = ["stampede", verb].into_iter().chain(file).chain(summary.options.iter().map(String::as_str));
    let command = escaped(&shell_words::join(words)).into_owned();
    let (system, resolved) = (tagged("p", &[system(scenario)]), scenario.to_toml()?);
    let (mut settings, shown) =
        within(ROOM_FOR_TEXT, resolved.lines().map(|line| format!("{}\n", escaped(line))));
    if shown < resolved.lines().count() {
        settings += "# Cut short here. Use resolved.toml itself.";
    }
    let name = scenario.name.as_ref().map(|name| format!(": {}", text(name))).unwrap_or_default();
    let assumptions = tagged("li", &report.assumptions()) + &tagged("li", &MODEL);
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>stampede {verb}{name}</title>
<style>{style}</style>
</head>
<body>
<h1>stampede {verb}{name}</h1>
{opening}{answer}{figures}<h2>Assumptions</h2>
{system}
<ul>{assumptions}</ul>
<p>Every value in force, as in <code>resolved.toml</code>:</p>
<pre class="settings">{settings}</pre>
<h2>To reproduce</h2>
<p>{first_step} stampede {version}:</p>
<pre class="command">{command}</pre>
</body>
</html>
"#
    ))
}

/// The scenario in one sentence, for a reader who will not go through its keys.
fn system(scenario: &Scenario) -> String {
    let (db, keys) = (&scenario.db, scenario.key_counts().map(f64::from).sum::<f64>());
    format!(
        "The scenario: {} RPS over {} for {}, with a TTL of {}; {} with a pool of {} each; a mean query of {} ms, on {}.",
        number(scenario.mean_rps()),
        count(keys, "key"),
        scenario.duration,
        scenario.cache.ttl,
        count(scenario.app.instance_count(), "instance"),
        db.pool,
        number(db.query.mean().as_ms()),
        count(db.cores, "core"),
    )
}

/// The few answers that a reader in a hurry came for.
fn opening(report: &impl Report) -> String {
    let card = |(heading, answer): (&str, Cell)| {
        format!(
            "<div class=\"{}\"><h2>{heading}</h2><p>{}</p></div>",
            class(answer.tone),
            prose(&answer.text)
        )
    };
    let cards: String = report.opening().into_iter().map(card).collect();
    if cards.is_empty() { cards } else { format!("<section class=\"opening\">{cards}</section>\n") }
}

/// The verdict and the tables. Where a figure differs from its like in the tables `before`, both show.
pub(crate) fn summary(summary: &Summary, before: &[Table]) -> String {
    let outcome = summary.passed.map_or("", |passed| if passed { "good" } else { "bad" });
    let room = ROOM_FOR_TABLES / summary.tables.len().max(1);
    let tables = summary.tables.iter().enumerate().map(|(index, own)| table(own, before.get(index), room));
    let below: HashSet<&String> = summary.sections.iter().flat_map(|(_, lines)| lines).collect();
    let verdict = tagged("p", &Vec::from_iter(summary.verdict.iter().filter(|line| !below.contains(line))));
    let section = |(heading, lines): &(String, Vec<String>)| {
        // In a terminal each line names its subject, which the heading does here.
        let subject = format!("{heading}: ");
        let lines = Vec::from_iter(lines.iter().map(|line| line.strip_prefix(&subject).unwrap_or(line)));
        format!(
            "<section class=\"details\"><h3>{}</h3><div>{}</div></section>\n",
            text(heading),
            tagged("p", &lines)
        )
    };
    let (tables, (sections, _)) =
        (tables.collect::<String>(), within(ROOM_FOR_TEXT, summary.sections.iter().map(section)));
    format!("<section class=\"verdict {outcome}\">{verdict}</section>\n{tables}{sections}")
}

/// Each chart is drawn for a wide screen and for a phone, and the style shows one of the two.
/// A chart for which no room is left is linked instead.
fn figures(charts: &[Chart]) -> Result<String> {
    let mut room = ROOM_FOR_CHARTS;
    let figure = |chart: &Chart| {
        let (name, title, caption) = (text(&chart.name), text(&chart.title), prose(&chart.caption));
        let (wide, narrow) =
            (chart.to_svg_rows(Chart::USUAL_WIDTH)?.concat(), chart.to_svg_rows(NARROW)?.concat());
        let Some(left) = room.checked_sub(wide.len() + narrow.len()) else {
            return Ok(format!(
                "<p>{title}: too large for this page. See <a href=\"{name}.svg\">{name}.svg</a>.</p>\n"
            ));
        };
        room = left;
        let drawings = format!("<div class=\"for-desk\">{wide}</div><div class=\"for-phone\">{narrow}</div>");
        Ok(format!(
            "<figure><div role=\"img\" aria-label=\"{title}\">{drawings}</div><figcaption>{caption}</figcaption></figure>\n"
        ))
    };
    charts.iter().map(figure).collect()
}
