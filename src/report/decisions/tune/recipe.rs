//! A candidate in plain words.

use crate::analysis::{Candidate, Library, Part, Profile};
use crate::engine::Time;
use crate::report::wording::Wording;
use crate::scenario::CacheSettings;
use crate::scenario::Metric::MaxStaleS;
use crate::strategy::Parts;

/// A strategy's parts, with the TTL that is in force under it.
#[derive(Clone, Copy)]
struct Settings<'a> {
    parts: &'a Parts,
    ttl: Time,
    cache: &'a CacheSettings,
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
        let cache = &candidate.scenario().cache;
        let own = Settings { parts: &candidate.strategy.parts, ttl: candidate.ttl, cache };
        let (mut groups, mut longest_lived) = (Vec::<(Vec<&str>, Settings<'_>)>::new(), None::<Settings<'_>>);
        for class in Profile::all(candidate.scenario()).into_iter().filter(|class| class.is_read()) {
            let Some(ttl) = class.ttl else { continue };
            let settings = Settings { parts: class.parts, ttl, cache };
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
        let Settings { parts, ttl, .. } = self.longest_lived;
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
            self.groups.iter().find_map(|(_, settings)| Some(settings.wording().advice(part)?.label.clone()))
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
                    let wording = Wording::new(class.parts, ttl, &scenario.cache);
                    let recipe =
                        format!("The nearest recipe is recipes/python/{}.", wording.nearest_recipe());
                    wording.steps().into_iter().chain([recipe]).collect()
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
        let first = groups.first().map(|(_, lines)| lines.clone()).unwrap_or_default();
        let told = groups.into_iter().enumerate().flat_map(|(nth, (names, lines))| {
            let classes = listed(names, ", ", " and ").unwrap_or_default();
            // Classes mostly differ in a few times, so those after the first get only the steps that differ.
            let own: Vec<String> = lines.iter().filter(|line| !first.contains(line)).cloned().collect();
            let (heading, lines) = match () {
                _ if !are_several => (format!("{lead}:"), lines),
                _ if nth > 0 && lines.len() == first.len() && own.len() < lines.len() => {
                    (format!("For {classes}, the same but for:"), own)
                }
                _ => (format!("{lead}, for {classes}:"), lines),
            };
            [heading].into_iter().chain(lines)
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

    fn wording(&self) -> Wording<'_> {
        Wording::new(self.parts, self.ttl, self.cache)
    }

    fn steps(&self) -> Vec<String> {
        let wording = self.wording();
        self.all()
            .iter()
            .filter_map(|part| wording.advice(part))
            .map(|advice| advice.clause.clone())
            .collect()
    }
}
