//! A candidate in plain words.

use super::steps::{nearest_recipe, steps};
use crate::analysis::{Candidate, Library, Part, Profile};
use crate::engine::Time;
use crate::report::number;
use crate::scenario::Metric::MaxStaleS;
use crate::strategy::{Delta, Early, LocalInvalidation, OnError, OnWaitLimit, Parts, Ready, Refresh};

/// A strategy's parts, with the TTL that is in force under it.
#[derive(Clone, Copy)]
struct Settings<'a> {
    parts: &'a Parts,
    ttl: Time,
}

/// A candidate with the values that are in force under it.
pub(super) struct Recipe<'a> {
    candidate: &'a Candidate,
    /// The classes that are stored, by name, grouped by their strategy.
    groups: Vec<(Vec<&'a str>, Settings<'a>)>,
    longest_lived: Settings<'a>,
}

fn listed(mut items: Vec<String>, separator: &str, and: &str) -> Option<String> {
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{}{and}{last}", items.join(separator)) })
}

impl<'a> Recipe<'a> {
    pub fn of(candidate: &'a Candidate) -> Self {
        let own = Settings { parts: &candidate.strategy.parts, ttl: candidate.ttl };
        let (mut groups, mut longest_lived) = (Vec::<(Vec<&str>, Settings<'_>)>::new(), None::<Settings<'_>>);
        for class in Profile::all(candidate.scenario()).into_iter().filter(|class| class.is_read()) {
            let Some(ttl) = class.ttl else { continue };
            let settings = Settings { parts: class.parts, ttl };
            match groups.iter_mut().find(|(_, other)| other.parts == class.parts) {
                Some((names, _)) => names.push(class.name),
                None => groups.push((vec![class.name], settings)),
            }
            longest_lived =
                longest_lived.filter(|other| other.oldest() >= settings.oldest()).or(Some(settings));
        }
        if groups.is_empty() {
            groups.push((Vec::new(), own));
        }
        Recipe { candidate, groups, longest_lived: longest_lived.unwrap_or(own) }
    }

    /// The TTL of the class whose data gets oldest, and how old that may get.
    pub fn oldest_allowed(&self) -> (Time, Time) {
        (self.longest_lived.ttl, self.longest_lived.oldest())
    }

    /// The age of the oldest data that it served in the scenario.
    pub fn oldest_served_s(&self) -> f64 {
        let Settings { parts, ttl } = self.longest_lived;
        let (fresh, stale) = (ttl + parts.jitter.of(ttl), self.candidate.as_written().highest[MaxStaleS]);
        // A value that a write has outdated counts as stale before its expiry.
        (fresh.as_secs() + stale).min(self.longest_lived.oldest().as_secs())
    }

    fn changes(&self) -> impl Iterator<Item = (&str, &str)> {
        let Candidate { is_own, parts, .. } = self.candidate;
        let is_a_part = move |path: &String| *is_own || parts.contains(&Part::Change(path.clone()));
        self.candidate.changes.iter().filter(move |it| is_a_part(&it.path)).map(|it| (&*it.path, &*it.value))
    }

    /// For a table or a legend.
    pub fn label(&self) -> String {
        let short = |part: &Part| {
            let mut holders = self.groups.iter().filter(|(_, settings)| settings.all().contains(part));
            holders.next().map(|(_, settings)| settings.told(part).0)
        };
        let changes = self.changes().map(|(path, value)| format!("{path}={value}"));
        let mut names: Vec<String> = match self.candidate.is_own {
            true => vec![format!("{} (yours)", self.candidate.strategy.name)],
            false => self.candidate.parts.iter().filter_map(short).collect(),
        };
        names.extend(changes);
        listed(names, " + ", " + ").unwrap_or("no protection".into())
    }

    /// What to do, as a clause. Where classes differ, [`by_class`](Recipe::by_class) has the rest.
    pub fn advice(&self) -> String {
        let mut steps = match &self.groups[..] {
            _ if self.candidate.is_own => {
                vec![format!("keep your strategy `{}`", self.candidate.strategy.name)]
            }
            [(_, settings)] => settings.steps(),
            _ => vec!["give each class its own strategy".into()],
        };
        steps.extend(self.changes().map(|(path, value)| format!("set {path} to {value}")));
        listed(steps, "; ", "; and ").unwrap_or(PLAIN.into())
    }

    /// How to build it: the library's settings, or else the steps of a read. Each ends with the nearest recipe.
    pub fn instructions(&self, library: Option<Library>) -> Vec<String> {
        // Each class has its own TTL, so only classes that agree in that too share their instructions.
        let mut groups = Vec::<(Vec<String>, Vec<String>)>::new();
        let scenario = self.candidate.scenario();
        for class in
            Profile::all(scenario).into_iter().filter(|class| class.is_read() && !self.candidate.is_own)
        {
            let is_pinned = class.parts != &self.candidate.strategy.parts;
            let lines = match (class.ttl, library) {
                (Some(ttl), Some(library)) if !is_pinned => {
                    vec![format!("    {}", library.settings(class.parts, ttl))]
                }
                (Some(ttl), None) => {
                    let recipe =
                        format!("The nearest recipe is recipes/python/{}.", nearest_recipe(class.parts, ttl));
                    steps(class.parts, ttl).into_iter().chain([recipe]).collect()
                }
                _ => continue,
            };
            match groups.iter_mut().find(|(_, other)| *other == lines) {
                Some((names, _)) => names.push(format!("`{}`", class.name)),
                None => groups.push((vec![format!("`{}`", class.name)], lines)),
            }
        }
        let (lead, are_several) =
            (library.map_or("On each read".into(), |it| format!("In {it}")), groups.len() > 1);
        let told = groups.into_iter().flat_map(|(names, lines)| {
            let classes =
                listed(names, ", ", " and ").filter(|_| are_several).map(|names| format!(", for {names}"));
            [format!("{lead}{}:", classes.unwrap_or_default())].into_iter().chain(lines)
        });
        told.chain(
            library.and_then(Library::recipe).map(|file| format!("The nearest recipe is recipes/{file}.")),
        )
        .collect()
    }

    /// A sentence for each group of classes, if they differ.
    pub fn by_class(&self) -> Vec<String> {
        let sentence = |(names, settings): &(Vec<&str>, Settings<'_>)| {
            let names = listed(names.iter().map(|name| format!("`{name}`")).collect(), ", ", " and ");
            let steps = listed(settings.steps(), "; ", "; and ").unwrap_or(PLAIN.into());
            format!("For {}: {steps}.", names.unwrap_or_default())
        };
        self.groups.iter().filter(|_| self.groups.len() > 1 && !self.candidate.is_own).map(sentence).collect()
    }
}

const PLAIN: &str = "use plain look-aside caching, with no protection";

impl Settings<'_> {
    fn oldest(&self) -> Time {
        self.parts.oldest_served(self.ttl)
    }

    fn all(&self) -> Vec<Part> {
        Part::all_of(self.parts, self.ttl)
    }

    fn steps(&self) -> Vec<String> {
        self.all().iter().map(|part| self.told(part).1).collect()
    }

    /// In short, and in full with every setting that the result depends on.
    fn told(&self, part: &Part) -> (String, String) {
        let Settings { parts, ttl } = *self;
        let or_ever = |time: Option<Time>| time.map_or("ever".into(), |time| time.to_string());
        let (tag, how) = match parts.refresh {
            Refresh::Inline => ("inline", "inline"),
            _ => ("background", "in the background"),
        };
        let words = |short: &str, full: &str| (short.to_string(), full.to_string());
        match part {
            Part::Jitter => {
                let most = parts.jitter.of(ttl);
                (format!("jitter {most}"), format!("add a random 0 to {most} to each TTL"))
            }
            Part::NegativeCache => {
                words("negative cache", &format!("cache \"no such key\" for {}", or_ever(parts.negative_ttl)))
            }
            Part::InstanceLock => {
                words("single-flight", "let only one request in each process load a key (single-flight)")
            }
            Part::EarlyRefresh if parts.early == Early::Exponential => {
                let delta = match parts.delta {
                    Delta::Query => {
                        "the time of the last query alone, without its wait for a connection".into()
                    }
                    Delta::Load => "the time of the last load".into(),
                    Delta::Fixed(time) => time.to_string(),
                };
                let (beta, key) =
                    (parts.beta, if parts.delta == Delta::Query { " (delta = \"query\")" } else { "" });
                let full = format!(
                    "refresh values early by XFetch with beta {beta}, {how}, taking for delta {delta}{key}"
                );
                (format!("xfetch {beta} {tag}"), full)
            }
            Part::EarlyRefresh => {
                let rule = format!("{:?}", parts.early).to_lowercase();
                (format!("early {rule} {tag}"), format!("refresh values early by the {rule} rule, {how}"))
            }
            Part::FleetLock => {
                let (lease, poll) = (or_ever(parts.lock_ttl), parts.poll);
                let recheck =
                    if parts.recheck { ", read the key again once you hold the lock (recheck)" } else { "" };
                let owner = if parts.owner_check {
                    ", and unlock only a lock that is still yours (owner_check)"
                } else {
                    ""
                };
                let place = if parts.shared { "a Redis lock" } else { "a lock in each instance" };
                let lock = format!(
                    "load a key only under {place} that lasts for {lease} and is polled every {poll}"
                );
                (format!("fleet lock {lease}/{poll}"), format!("{lock}{recheck}{owner}"))
            }
            Part::StaleWindow => {
                let window = parts.stale_for.of(ttl);
                let (copy, from) =
                    if parts.stale_copy { (" copy", ", from a second key,") } else { ("", "") };
                (
                    format!("stale{copy} {window} {tag}"),
                    format!("serve an expired value{from} for up to {window} while it is refreshed {how}"),
                )
            }
            Part::Timer => {
                let every = parts.refresh_every.map(|every| every.of(ttl).to_string()).unwrap_or_default();
                ("timer".into(), format!("reload them on a timer, every {every}, as `precompute` does"))
            }
            Part::Warming => {
                let when =
                    if parts.ready == Ready::AfterWarming { "before taking traffic" } else { "on starting" };
                let keys = match parts.warm_keys {
                    1 => "hottest key".into(),
                    keys => {
                        format!("{} hottest keys, {} at a time,", number(keys.into()), parts.warm_concurrency)
                    }
                };
                (format!("warm {}", parts.warm_keys), format!("load the {keys} {when}"))
            }
            Part::Detach => words("detach", "let a load go on when its request times out (detach)"),
            Part::Fence => words("fence", "refuse to store a value that a write has overtaken (fenced)"),
            Part::ErrorHandling => {
                let (name, wait) = (format!("{:?}", parts.on_error), parts.backoff);
                match parts.on_error {
                    OnError::ServeOld => words("serve old on error", "serve the old value when a load fails"),
                    OnError::BackOff => words(
                        &format!("back off {wait}"),
                        &format!(
                            "when a load fails, serve the old value and leave the key alone for {wait} (back-off)"
                        ),
                    ),
                    OnError::FailSafe => words(
                        &format!("fail-safe {wait}"),
                        &format!(
                            "when a load fails, serve any old value for {wait} before trying again (fail-safe)"
                        ),
                    ),
                    _ => words(&name.to_lowercase(), "delete the value when a load fails"),
                }
            }
            Part::WaitLimit => {
                let then = match parts.on_wait_limit {
                    OnWaitLimit::Fail => "fail",
                    OnWaitLimit::Load => "load without the lock",
                    OnWaitLimit::LoadWithoutStoring => "load without the lock or storing",
                };
                let limit = or_ever(parts.wait_limit);
                (
                    format!("wait {limit}"),
                    format!("wait for another request's load for {limit} at most, then {then}"),
                )
            }
            Part::LoadLimit => {
                let most = parts.max_loads.unwrap_or_default();
                let full = format!(
                    "run at most {most} loads at a time in each process, and serve an old value or fail beyond that"
                );
                (format!("max loads {most}"), full)
            }
            Part::LocalCache => {
                let lifetime = or_ever(parts.local_ttl.map(|span| span.of(ttl)));
                let is_told = parts.local_invalidation == LocalInvalidation::Broadcast;
                let (short, told) =
                    if is_told { (" broadcast", ", and have a write drop every copy") } else { ("", "") };
                (
                    format!("local {lifetime}{short}"),
                    format!("keep a copy in each process's memory for {lifetime}{told}"),
                )
            }
            Part::Change(path) => words(path, path),
        }
    }
}
