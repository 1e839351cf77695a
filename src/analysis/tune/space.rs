//! All the candidates of a search, and their order from simple to elaborate.

use super::candidate::{Choice, Simplicity};
use super::classes::within_their_limits;
use super::library::Sizes;
use super::{Candidate, Library, Part, Search, knobs, parameters};
use crate::analysis::Profile;
use crate::analysis::sweep::Vary;
use crate::engine::Time;
use crate::error::{Error, Result};
use crate::scenario::{Contender, Override, Scenario};
use crate::strategy::{Parts, Preset};

/// The tables whose keys can be shipped. Changing any other would only change the question.
const TUNABLE: [&str; 6] = ["strategy.", "cache.", "db.", "app.", "class.", "traffic."];
const MOST_FAMILIES: f64 = 2e5;
/// Of the values that were asked for.
const MOST_CANDIDATES: f64 = 1e7;

struct Setting {
    changes: Vec<Override>,
    /// The parts that it brings in.
    parts: Vec<Part>,
    /// How much older it lets data get.
    added_age: Time,
}

struct Knob {
    settings: Vec<Setting>,
    serves: &'static [Part],
}

pub(super) struct Space {
    base: Scenario,
    knobs: Vec<Knob>,
    fits_each_class: bool,
}

/// The scenario with look-aside caching as its one strategy. A TTL that all its strategies share stays.
fn unprotected(scenario: &Scenario) -> Scenario {
    let mut strategy = Contender::from(Preset::Naive).named("tuned");
    let mut ttls = scenario.strategies.iter().map(|each| each.parts.ttl);
    if let Some(ttl) = ttls.next().filter(|first| ttls.all(|other| other == *first)) {
        strategy.parts.ttl = ttl;
    }
    scenario.with_strategies([strategy])
}

fn ttl(scenario: &Scenario) -> Time {
    scenario.strategies[0].parts.ttl.of(scenario.cache.ttl)
}

fn oldest(scenario: &Scenario) -> Time {
    scenario.strategies[0].parts.oldest_served(ttl(scenario))
}

/// Whether one command for each read is already more than Redis can serve.
fn overloads_redis(scenario: &Scenario) -> bool {
    let classes = Profile::all(scenario).into_iter();
    let in_redis =
        classes.filter(|class| class.ttl.is_some() && class.parts.shared && class.parts.local_ttl.is_none());
    let reads: f64 = in_redis.map(|class| class.rps).sum();
    scenario.cache.capacity.is_some_and(|capacity| reads >= capacity * f64::from(scenario.cache.shards))
}

impl Knob {
    fn new(base: &Scenario, vary: &Vary) -> Result<Knob> {
        let path = vary.plain_path();
        let serves = match path.strip_prefix("strategy.").unwrap_or_default() {
            // Custom code may read any part.
            _ if base.strategies[0].is_custom() => &[][..],
            // Single-flight hardly needs it, and is simpler to ask for without.
            "recheck" => &[Part::FleetLock],
            key => Part::served_by(key),
        };
        let parts_of_base = Part::all_of(&base.strategies[0].parts, ttl(base));
        let setting = |value: &str| {
            let change = Override::new(&path, value);
            let changed = base.with_change(&change)?;
            let mut parts = Part::all_of(&changed.strategies[0].parts, ttl(&changed));
            parts.retain(|part| !parts_of_base.contains(part));
            let added_age = oldest(&changed) - oldest(base);
            let is_off =
                added_age == Time::ZERO && ["strategy.jitter", "strategy.stale_for"].contains(&&*path);
            if parts.is_empty() && serves.is_empty() && !is_off && changed != *base {
                parts.push(Part::Change(path.clone()));
            }
            Ok(Setting { changes: vec![change], parts, added_age })
        };
        let settings = vary.settings().iter().map(|each| setting(&each.text)).collect::<Result<_>>()?;
        Ok(Knob { settings, serves })
    }

    /// A timer that reloads the hottest keys. It sets several keys at once, since none of them does that alone.
    fn of_timer(base: &Scenario) -> Knob {
        let setting = |(keys, at_once): (u32, u32)| {
            let values = [
                ("warm_keys", keys.to_string()),
                ("warm_concurrency", at_once.to_string()),
                ("refresh_every", "80%".into()),
            ];
            let changes = values.map(|(key, value)| Override::new(format!("strategy.{key}"), value));
            Setting {
                changes: changes.into(),
                parts: vec![Part::Warming, Part::Timer],
                added_age: Time::ZERO,
            }
        };
        let off = Setting { changes: Vec::new(), parts: Vec::new(), added_age: Time::ZERO };
        Knob {
            settings: [off]
                .into_iter()
                .chain(knobs::timers(base, ttl(base)).into_iter().map(setting))
                .collect(),
            serves: &[],
        }
    }

    /// One knob for all that a library can be told, since its settings depend on each other.
    fn of_library(base: &Scenario, library: Library, sizes: &Sizes) -> Knob {
        let setting = |parts: Parts| {
            let lines = Preset::Naive.variant("", |own| *own = parts.clone()).departures_from(Preset::Naive);
            let changes = lines.iter().filter_map(|line| line.split_once(" = "));
            Setting {
                changes: changes
                    .map(|(key, value)| Override::new(format!("strategy.{key}"), value))
                    .collect(),
                parts: Part::all_of(&parts, ttl(base)),
                added_age: parts.oldest_served(ttl(base)) - ttl(base),
            }
        };
        Knob { settings: library.configurations(sizes).into_iter().map(setting).collect(), serves: &[] }
    }

    /// Its settings, grouped by the parts that they bring in.
    fn groups(&self) -> Vec<Vec<usize>> {
        let mut indices: Vec<usize> = (0..self.settings.len()).collect();
        indices.sort_by_key(|index| &self.settings[*index].parts);
        indices.chunk_by(|a, b| self.settings[*a].parts == self.settings[*b].parts).map(Vec::from).collect()
    }
}

impl Space {
    pub fn new(scenario: &Scenario, search: &Search) -> Result<Space> {
        let own_code = parameters::tunable(scenario, search)?;
        let base =
            own_code.map_or_else(|| unprotected(scenario), |own| scenario.with_strategies([own.clone()]));
        let base = base.changed(&[])?;
        let mut knobs = match own_code {
            Some(_) => parameters::knobs(&base)?,
            None => knobs::usual(&base, ttl(&base), &search.drills),
        };
        for (index, asked) in search.vary.iter().enumerate() {
            let path = asked.plain_path();
            if !TUNABLE.iter().any(|table| path.starts_with(table)) {
                return Err(Error::about(
                    path,
                    "cannot be tuned; vary a key of strategy, cache, db, app, class or traffic",
                ));
            }
            if search.vary[..index].iter().any(|earlier| earlier.plain_path() == path) {
                return Err(Error::about(path, "is varied twice"));
            }
            let asked = asked.clone().rounded(scenario)?;
            match knobs.iter_mut().find(|knob| knob.path() == path) {
                Some(usual) => *usual = asked,
                None => knobs.push(asked),
            }
        }
        let too_many = || Error::new("that is too many combinations to search; vary fewer keys or values");
        if search.vary.iter().map(|knob| knob.settings().len() as f64).product::<f64>() > MOST_CANDIDATES {
            return Err(too_many());
        }
        let of_library =
            search.library.map(|library| Knob::of_library(&base, library, &Sizes::of(&knobs, ttl(&base))));
        if let Some(library) = search.library {
            let is_a_part = |path: &str| path.starts_with("strategy.") && path != "strategy.ttl";
            let mut asked = search.vary.iter().map(Vary::plain_path);
            if let Some(path) = asked.find(|path| is_a_part(path) && !Sizes::KEYS.contains(&path.as_str())) {
                return Err(Error::about(
                    path,
                    format!("cannot be varied for {library}; stale_for and lock_ttl can"),
                ));
            }
            knobs.retain(|knob| !is_a_part(&knob.plain_path()));
        }
        let is_timer_open = own_code.is_none()
            && search.vary.iter().all(|it| {
                !it.plain_path().starts_with("strategy.warm_") && it.plain_path() != "strategy.refresh_every"
            });
        let knobs = knobs
            .iter()
            .map(|vary| Knob::new(&base, vary))
            .chain(of_library.or_else(|| is_timer_open.then(|| Knob::of_timer(&base))).map(Ok))
            .collect::<Result<Vec<_>>>()?;
        if knobs.iter().map(|knob| knob.groups().len() as f64).product::<f64>() > MOST_FAMILIES {
            return Err(too_many());
        }
        Ok(Space { base, knobs, fits_each_class: search.library.is_none() })
    }

    /// Each combination of parts, with the settings that each knob may have in it.
    pub fn combinations_of_parts(&self) -> impl Iterator<Item = (Vec<Part>, Vec<Vec<Option<usize>>>)> {
        let groups: Vec<_> = self.knobs.iter().map(Knob::groups).collect();
        let overloads_redis = overloads_redis(&self.base);
        combinations(&groups).into_iter().filter_map(move |groups| {
            let knobs = || self.knobs.iter().zip(&groups);
            let mut parts: Vec<Part> =
                knobs().flat_map(|(knob, group)| knob.settings[group[0]].parts.clone()).collect();
            parts.sort();
            let options = |(knob, group): (&Knob, &Vec<usize>)| {
                let is_idle = !knob.serves.is_empty() && !knob.serves.iter().any(|part| parts.contains(part));
                let is_off = knob.serves.is_empty() && knob.settings[group[0]].parts.is_empty();
                if is_idle || is_off { vec![None] } else { group.iter().copied().map(Some).collect() }
            };
            let options = knobs().map(options).collect();
            let spares_redis = |part: &Part| matches!(part, Part::LocalCache | Part::Change(_));
            let may_pass = !overloads_redis || parts.is_empty() || parts.iter().any(spares_redis);
            (may_pass
                && parts.is_sorted_by(|a, b| a < b)
                && parts.iter().all(|part| part.is_of_use_with(&parts)))
            .then_some((parts, options))
        })
    }

    pub fn simplicity(&self, parts: &[Part], choice: &Choice) -> Simplicity {
        let added_age = self.settings(choice).fold(Time::ZERO, |sum, setting| sum + setting.added_age);
        Simplicity { part_count: parts.len(), added_age, parts: parts.into(), choice: choice.clone() }
    }

    pub fn simplest(&self, parts: &[Part], options: &[Vec<Option<usize>>]) -> Simplicity {
        let freshest = |(knob, settings): (&Knob, &Vec<Option<usize>>)| {
            settings.iter().flatten().copied().min_by_key(|index| knob.settings[*index].added_age)
        };
        self.simplicity(parts, &self.knobs.iter().zip(options).map(freshest).collect())
    }

    /// Not yet run.
    pub fn candidate(&self, parts: &[Part], choice: &Choice) -> Result<Candidate> {
        let changes: Vec<Override> =
            self.settings(choice).flat_map(|setting| setting.changes.clone()).collect();
        let scenario = self.base.changed(&changes)?;
        let scenario =
            if self.fits_each_class { within_their_limits(&self.base, scenario) } else { scenario };
        let candidate = Candidate::new(scenario, parts.into(), changes, self.simplicity(parts, choice));
        Ok(Candidate { is_own: self.is_for_own_code(), ..candidate })
    }

    /// One of a scenario's own strategies, not yet run.
    pub fn own(scenario: &Scenario, strategy: &Contender) -> Candidate {
        let scenario = scenario.with_strategies([strategy.clone()]);
        let parts = Part::all_of(&strategy.parts, ttl(&scenario));
        let added_age = oldest(&scenario) - ttl(&scenario);
        let simplicity =
            Simplicity { part_count: parts.len(), added_age, parts: parts.clone(), choice: Vec::new() };
        Candidate { is_own: true, ..Candidate::new(scenario, parts, Vec::new(), simplicity) }
    }

    /// Whether it varies the parameters of a custom strategy.
    pub fn is_for_own_code(&self) -> bool {
        self.base.strategies[0].is_custom()
    }

    /// Look-aside caching with no protection, not yet run.
    pub fn baseline(&self) -> Candidate {
        let simplicity = self.simplicity(&[], &vec![None; self.knobs.len()]);
        Candidate::new(unprotected(&self.base), Vec::new(), Vec::new(), simplicity)
    }

    fn settings(&self, choice: &Choice) -> impl Iterator<Item = &Setting> {
        self.knobs.iter().zip(choice).filter_map(|(knob, index)| Some(&knob.settings[(*index)?]))
    }
}

/// Every way to take one item from each list.
pub(super) fn combinations<T: Clone>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    lists.iter().fold(vec![Vec::new()], |so_far, list| {
        let extended = |start: &Vec<T>| {
            list.iter().map(|item| [&start[..], std::slice::from_ref(item)].concat()).collect::<Vec<_>>()
        };
        so_far.iter().flat_map(extended).collect()
    })
}
