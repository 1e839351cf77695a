//! JSON: a log with an object on each line, Docker's wrapping of any log, and an answer of Prometheus.

use super::clock::Clock;
use super::graph::{Builder, Graph};
use super::text::{STANDARD_ERROR, Tally, Text};
use crate::error::Result;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::io::BufReader;

const MOST_FIELDS: usize = 1000;

/// A line of Docker's `json-file` driver.
#[derive(Deserialize)]
struct DockerLine {
    log: String,
    stream: String,
}

/// What the container printed to standard output, if Docker has wrapped it.
pub(super) fn without_docker(text: Text<'_>) -> Result<Text<'_>> {
    let parse = |line: &[u8]| serde_json::from_slice::<DockerLine>(line);
    if !text.head().iter().take(3).any(|(_, line)| parse(line).is_ok()) {
        return Ok(text);
    }
    text.converted(move |line, out| match parse(line) {
        // Docker cuts a long line into pieces, and only the last has the line's end.
        Ok(line) if line.stream != "stderr" => out.extend(line.log.as_bytes()),
        Ok(_) => out.extend(STANDARD_ERROR.iter().chain(b"\n")),
        Err(_) => out.extend(line),
    })
}

/// Gives `take` each plain value, with a name like `request.uri` if it is nested.
fn flatten(prefix: &str, object: &Map<String, Value>, take: &mut impl FnMut(&str, &Value)) {
    for (name, value) in object {
        let name = if prefix.is_empty() { name } else { &format!("{prefix}.{name}") };
        match value {
            Value::Object(inner) => flatten(name, inner, take),
            Value::Array(_) | Value::Null => {}
            _ => take(name, value),
        }
    }
}

/// The fields of the first lines, if most of those are JSON objects.
pub(super) fn fields(text: &Text<'_>) -> Option<Vec<String>> {
    let (head, mut fields, mut objects) = (text.head(), Vec::<String>::new(), 0);
    for object in head.iter().filter_map(|(_, line)| serde_json::from_slice(line).ok()) {
        objects += 1;
        flatten("", &object, &mut |name, _| {
            if fields.len() < MOST_FIELDS && fields.iter().all(|field| field != name) {
                fields.push(name.into());
            }
        });
    }
    (2 * objects > head.len()).then_some(fields)
}

/// The same lines as rows of these fields, with tabs between them.
pub(super) fn as_table(text: Text<'_>, fields: Vec<String>) -> Result<Text<'_>> {
    let mut cells = vec![String::new(); fields.len()];
    text.converted(move |line, out| {
        let Ok(object) = serde_json::from_slice(line) else { return out.extend(line) };
        cells.iter_mut().for_each(String::clear);
        flatten("", &object, &mut |name, value| {
            if let Some(column) = fields.iter().position(|field| field == name) {
                cells[column] = match value {
                    Value::String(text) => {
                        format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " "))
                    }
                    other => other.to_string(),
                };
            }
        });
        out.extend(cells.join("\t").as_bytes());
        out.push(b'\n');
    })
}

pub(super) fn is_prometheus(text: &Text<'_>) -> bool {
    text.head().iter().take(10).any(|(_, line)| memchr::memmem::find(line, b"\"resultType\"").is_some())
}

pub(super) fn is_array(text: &Text<'_>) -> bool {
    text.head().first().is_some_and(|(_, line)| *line == b"[" || line.starts_with(b"[{"))
}

/// The answer to `/api/v1/query_range`.
pub(super) fn prometheus(text: Text<'_>) -> Result<Graph> {
    #[derive(Deserialize)]
    struct Answer {
        data: Data,
    }
    #[derive(Deserialize)]
    struct Data {
        result: Vec<Range>,
    }
    #[derive(Deserialize)]
    struct Range {
        metric: BTreeMap<String, String>,
        values: Vec<(serde_json::Number, String)>,
    }

    let (path, mut graph, mut clock) = (text.path(), Builder::default(), Clock::default());
    let fault = |cause: &dyn std::fmt::Display| crate::error::Error::in_file(path, cause);
    let answer: Answer = serde_json::from_reader(BufReader::new(text.into_reader()))
        .map_err(|cause| fault(&format_args!("is no answer to Prometheus's `query_range`: {cause}")))?;
    for Range { mut metric, values } in answer.data.result {
        let name = metric.remove("__name__").unwrap_or_default();
        graph.has_buckets |= metric.contains_key("le");
        let series = graph.series(&name, metric.into_values().collect());
        for (at, value) in values {
            let at =
                clock.read(at.to_string().as_bytes()).map_err(|_| fault(&"has a time that is no date"))?;
            graph.row(at, 1).map_err(|cause| fault(&cause))?;
            graph.cell(series, value.as_bytes());
        }
    }
    graph.finish(path, "an answer of Prometheus".into(), b',', &clock, Tally::default())
}
