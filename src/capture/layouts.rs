//! The tables that known programs write. A layout says what the user would otherwise have to say about their columns.

/// Columns are named in lower case. Of several for one purpose, the first that the file has is taken.
pub(super) struct Layout {
    /// What it is called in a sentence.
    pub name: &'static str,
    /// A table with all these columns has this layout.
    pub marks: &'static [&'static str],
    pub time: &'static str,
    /// A column of URLs, or of names for them.
    pub key: &'static [&'static str],
    pub operation: &'static [&'static str],
    pub status: &'static [&'static str],
    /// Only rows with these values in these columns are requests. The first rows must show each value.
    pub only: &'static [(&'static str, &'static str)],
    /// The key of a row that is no request.
    pub no_key: Option<&'static str>,
    /// How many milliseconds a request took, if `time` is when it ended. Slow answers come in bunches, and would look like a burst.
    pub took: Option<&'static str>,
}

const W3C: Layout = Layout {
    name: "a W3C log",
    marks: &["date", "time", "cs-method"],
    time: "date",
    key: &["cs-uri-stem", "cs-uri"],
    operation: &["cs-method"],
    status: &["sc-status"],
    only: &[],
    no_key: None,
    took: None,
};

const K6_CSV: Layout = Layout {
    name: "k6's CSV output",
    marks: &["metric_name", "timestamp", "metric_value"],
    time: "timestamp",
    key: &["url", "name"],
    operation: &["method"],
    status: &["status"],
    only: &[("metric_name", "http_req_duration")],
    no_key: None,
    took: Some("metric_value"),
};

const K6_JSON: Layout = Layout {
    name: "k6's JSON output",
    marks: &["type", "metric", "data.time", "data.value"],
    time: "data.time",
    key: &["data.tags.url", "data.tags.name"],
    operation: &["data.tags.method"],
    status: &["data.tags.status"],
    only: &[("metric", "http_req_duration"), ("type", "Point")],
    no_key: None,
    took: Some("data.value"),
};

/// The first that fits is taken.
pub(super) const LAYOUTS: &[Layout] = &[
    Layout { name: "a CloudFront log", marks: &["date", "time", "x-edge-location"], ..W3C },
    W3C,
    K6_CSV,
    Layout { only: &[("metric_name", "http_reqs")], took: None, ..K6_CSV },
    K6_JSON,
    Layout { only: &[("metric", "http_reqs"), ("type", "Point")], took: None, ..K6_JSON },
    Layout {
        name: "JMeter's results",
        marks: &["timestamp", "elapsed", "label", "responsecode"],
        time: "timestamp",
        key: &["url", "label"],
        operation: &[],
        status: &["responsecode"],
        only: &[],
        // A transaction has a row beside those of its requests.
        no_key: Some("null"),
        took: None,
    },
];
