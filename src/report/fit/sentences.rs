//! What a fit says in words: how the file was read, what the application did, and how far to trust the result.

use crate::analysis::Fit;
use crate::engine::secs;
use crate::report::inputs::{about_rates, about_trace, counted};
use crate::report::number;
use crate::traffic::{Capture, Freshness, LeftOut, Protection, Role, SeenClass, Trace};

impl Fit {
    pub(super) fn sentences(&self) -> Vec<String> {
        let mut sentences = match &self.capture {
            Capture::Trace(trace) => {
                [about_trace(trace)].into_iter().chain(about_absent_burst(trace)).collect()
            }
            Capture::Rates(rates) => {
                let peak = number(rates.points.iter().map(|point| point.rps).fold(0.0, f64::max));
                let peak = format!(
                    "Its peak is {peak} requests a second. To follow it exactly: [traffic] curve = \"FILE\"."
                );
                vec![about_rates(rates), peak]
            }
        };
        sentences.extend(self.seen_classes().map(|(name, seen)| self.about_class(name, seen)));
        let left_out = self.capture.trace().map_or(&[][..], |trace| &trace.origin.left_out);
        sentences.extend(self.about_left_out(left_out));
        if !self.shows_keys && self.seen_classes().count() + left_out.len() > 1 {
            sentences.push(
                "--show-keys names the patterns, and --include and --exclude choose among them.".into(),
            );
        }
        sentences.extend(self.about_loads());
        sentences.push(format!(
            "The file does not show these, so they are guessed: {}. Set each, and take it off `guessed`.",
            self.scenario.guessed.join(", ")
        ));
        sentences
    }

    /// Each with its name in the scenario.
    pub(super) fn seen_classes(&self) -> impl Iterator<Item = (&str, &SeenClass)> {
        self.scenario
            .class_names()
            .zip(self.capture.trace().into_iter().flat_map(|trace| &trace.origin.classes))
    }

    fn named(&self, pattern: &str) -> String {
        if self.shows_keys { format!(" ({})", pattern.replace(char::is_control, "?")) } else { String::new() }
    }

    fn about_class(&self, name: &str, seen: &SeenClass) -> String {
        let subject = format!("Class {name}{}", self.named(&seen.pattern));
        let changes = format!("{} and {}", counted(seen.updates, "update"), counted(seen.deletes, "delete"));
        if seen.loads == 0 {
            let advice =
                if seen.updates > 0 { " If it is no cache, as sessions are not, exclude it." } else { "" };
            return format!("{subject}: no loads, {changes}.{advice}");
        }
        let expiries = if seen.expiries == 1 {
            "1 expiry".into()
        } else {
            format!("{} expiries", number(seen.expiries as f64))
        };
        let herd = match seen.worst_herd {
            (loads @ 2.., at) => format!(
                " The worst herd was {loads} loads of one key, {} s into the capture.",
                number(at.as_secs())
            ),
            _ => String::new(),
        };
        let protection = match seen.protection {
            Protection::Unknown => "Too few requests met at an expiry to show any protection",
            Protection::None => "It has no protection",
            Protection::RedisLock => "A lock in Redis protects it",
            Protection::Extension => "The first reader extends the old value's life",
            Protection::EarlyRefresh => "Values are refreshed early",
            Protection::ProcessLock => "Something outside Redis protects it, such as a lock in each process",
        };
        let preset = if seen.protection == Protection::Unknown {
            String::new()
        } else {
            format!(", as under --strategy {}", seen.preset())
        };
        let kept = if matches!(seen.freshness, Freshness::Reloaded { .. }) {
            " Redis keeps old values past their expiry."
        } else {
            ""
        };
        format!(
            "{subject}: {} for {expiries}.{herd} {protection}{preset}.{kept}",
            counted(seen.loads, "load")
        )
    }

    fn about_left_out(&self, left_out: &[LeftOut]) -> Option<String> {
        let roles = [
            (Role::Lock, "lock", ""),
            (Role::Companion, "key", " stored beside other values"),
            (Role::NeverRead, "key", " never read"),
            (Role::Excluded, "key", " that you excluded"),
        ];
        let part = |(role, noun, rest): (Role, &str, &str)| {
            let own = left_out.iter().filter(|keys| keys.role == role);
            let patterns = own.clone().map(|keys| keys.pattern.as_str()).collect::<Vec<_>>().join(", ");
            let keys = Some(own.map(|keys| keys.keys).sum()).filter(|keys| *keys > 0)?;
            Some(format!("{}{rest}{}", counted(keys, noun), self.named(&patterns)))
        };
        let parts: Vec<String> = roles.into_iter().filter_map(part).collect();
        (!parts.is_empty()).then(|| format!("Left out: {}.", parts.join("; ")))
    }

    fn about_loads(&self) -> Option<String> {
        let loads = self.loads?;
        let [fitted, replayed] = [loads.fitted, loads.replayed].map(|queries| number(queries.mean));
        let (figures, advice) = match loads.captured.map(|captured| counted(captured, "load")) {
            Some(captured) => (
                format!(
                    "The application made {captured}. The fit makes {fitted}, and replaying the file makes {replayed}."
                ),
                "Check its TTL and query time, and capture for several TTLs.",
            ),
            None => (
                format!(
                    "With no protection, the fit makes {fitted} queries, and replaying the file makes {replayed}."
                ),
                "For this traffic, trust the replay: [traffic] trace = \"FILE\".",
            ),
        };
        Some(if loads.agree() { figures } else { format!("{figures} The fit is over 10% off. {advice}") })
    }
}

/// A class has a steady rate, so a fit cannot show a crawler that asks for many absent keys at once.
fn about_absent_burst(trace: &Trace) -> Option<String> {
    let absent = trace.absent.as_ref()?;
    let seconds: Vec<i64> = absent.records().map(|record| record.at.steps_of(secs(1))).collect();
    let (peak, mean) = (seconds.chunk_by(i64::eq).map(<[i64]>::len).max()? as f64, absent.mean_rps());
    (peak > 2.0 * mean + 20.0).then(|| {
        format!(
            "Absent keys got {} reads in one second, and the fit spreads them evenly. To keep that burst: [traffic] trace = \"FILE\".",
            number(peak)
        )
    })
}
