//! A whole search in plain words.

use super::recipe::Recipe;
use crate::analysis::{Candidate, Decision, Situation, Trial, Tuning, words};
use crate::report::decisions::replays::Replays;
use crate::report::decisions::verdict::{deciders, peak_of};
use crate::report::numbers::count;
use crate::report::{figure, number};
use crate::scenario::Metric::*;

pub(super) fn spelled(situation: Situation) -> &'static str {
    match situation {
        Situation::AsWritten => "scenario",
        Situation::Drill(trouble) => trouble.name(),
    }
}

/// `p99 209 ms (flush)`.
pub(super) fn obstacle((situation, trial): &(Situation, Trial)) -> String {
    let cause = deciders(&trial.verdict);
    if *situation == Situation::AsWritten { cause } else { format!("{cause} ({})", spelled(*situation)) }
}

pub(super) fn sentences(tuning: &Tuning, replays: &Replays) -> Vec<String> {
    let mut sentences = match () {
        _ if tuning.passed() => recommendation(tuning),
        _ if tuning.decision() == Decision::Undecided => interim(tuning),
        _ => regrets(tuning, replays),
    };
    let (tried, all) = (number(tuning.tried.len() as f64), count(tuning.candidates as f64, "candidate"));
    sentences.push(match (tuning.is_exhaustive, tuning.passed()) {
        _ if tuning.was_stopped => format!("The search was stopped after {tried} of {all}."),
        (true, true) => format!("The search ran {tried} of {all}, among them every simpler one."),
        (true, false) => format!("The search ran all {all}."),
        (false, _) => {
            format!("The search ran {tried} of {all}, leaving some out to save time; --exhaustive leaves none out.")
        }
    });
    sentences
}

fn recommendation(tuning: &Tuning) -> Vec<String> {
    let (choice, recipe) = (&tuning.choice, Recipe::of(&tuning.choice));
    let drilled = match choice.confirmation.len() {
        1 => String::new(),
        all => format!(" It also passed {}.", count(all as u32 - 1, "drill")),
    };
    let verdict = &choice.as_written().verdict;
    let ready = Some(choice.highest(ReadyS)).filter(|wait| *wait > 0.0);
    let highest = &choice.as_written().highest;
    let is_saturated = highest[PeakDbCpu] > 0.95 && highest[DbBacklogS] > 1.0;
    let stressed = [
        ("RPS", &tuning.at_double_rps),
        ("query time", &tuning.at_double_query),
        ("instances", &tuning.at_double_instances),
    ];
    let mut sentences = vec![format!("The simplest way to meet the limits: {}.", recipe.advice())];
    sentences.extend(recipe.by_class());
    sentences.extend([
        format!("It was confirmed on fresh random numbers. {}{drilled}", verdict.evidence(&tuning.scenario)),
        staleness(choice, &recipe),
    ]);
    let budgets = verdict.findings.iter().filter(|finding| finding.budget_share.is_some());
    sentences.extend(budgets.map(|finding| format!("{}.", finding.in_words(verdict))));
    sentences.extend(ready.map(|wait| {
        format!(
            "After a start, traffic waits {} for warming; limits.ready_s bounds that.",
            figure(ReadyS, wait)
        )
    }));
    sentences.extend(is_saturated.then(|| {
        let queue = count(peak_of(choice.as_written(), PeakPoolWaiting).0, "load");
        format!("It still saturates the database, with up to {queue} waiting. If that matters, limit db_backlog_s.")
    }));
    sentences.extend(stressed.into_iter().filter_map(|(guess, it)| Some(under_stress(guess, it.as_ref()?))));
    sentences.extend(drills(tuning));
    sentences.extend(recipe.instructions(tuning.search.library));
    sentences.push("tuned.toml is the whole scenario with this choice.".into());
    sentences
}

/// Which drills the choice fails.
fn drills(tuning: &Tuning) -> Option<String> {
    let failed = tuning.drills.iter().filter(|(_, trial)| trial.verdict.failed());
    let failed: Vec<&str> = failed.map(|(trouble, _)| trouble.name()).collect();
    let all = count(tuning.drills.len() as u32, "drill");
    match failed.len() {
        _ if tuning.drills.is_empty() => None,
        0 => Some(format!("A few runs of each of the {all} broke no limit.")),
        some if tuning.passed() => Some(format!(
            "It fails {some} of {all}: {}. To survive some of those too, name them with --trouble.",
            failed.join(", ")
        )),
        some => Some(format!("It fails {some} of {all}: {}.", failed.join(", "))),
    }
}

fn interim(tuning: &Tuning) -> Vec<String> {
    let recipe = Recipe::of(&tuning.choice);
    let why = if tuning.was_stopped { "the search was stopped" } else { "the work ran out" };
    let mut sentences = vec![format!("Undecided, since {why}. The best so far: {}.", recipe.advice())];
    sentences.extend(recipe.by_class());
    sentences.push(match tuning.choice.failures().next() {
        Some((_, trial)) if !trial.verdict.failed() => trial.verdict.evidence(&tuning.scenario),
        Some(failure) => format!("It does not meet the limits: {}.", obstacle(failure)),
        None => "It kept the limits in a short look. `stampede check closest.toml` judges it in full.".into(),
    });
    sentences
}

fn regrets(tuning: &Tuning, replays: &Replays) -> Vec<String> {
    let (choice, recipe) = (&tuning.choice, Recipe::of(&tuning.choice));
    let lead = if tuning.is_exhaustive { "No candidate" } else { "No candidate that was tried" };
    let mut sentences = vec![format!("{lead} meets the limits. The closest: {}.", recipe.advice())];
    sentences.extend(recipe.by_class());
    for (situation, Trial { verdict, .. }) in choice.failures() {
        let why = verdict.cause().map_or(String::new(), |cause| format!(" {cause}"));
        let (what, evidence) = (verdict.decisive().in_words(verdict), verdict.evidence(&tuning.scenario));
        sentences.push(format!("In {situation}, {what}. {evidence}{why}"));
    }
    let command = choice.failures().find_map(|(_, trial)| replays.command(trial.verdict.decisive()));
    sentences.extend(command.map(|command| format!("To replay that, in the results: {command}")));
    sentences.extend(drills(tuning));
    let survived = choice.fullest().filter_map(|(situation, trial)| match situation {
        Situation::Drill(trouble) if !trial.verdict.failed() => Some(trouble.name()),
        _ => None,
    });
    let survived = survived.collect::<Vec<_>>().join(",");
    if !survived.is_empty() && !choice.as_written().verdict.failed() {
        sentences.push(format!("To tune for the drills that it passes: --trouble {survived}"));
    }
    let (ttl, cores) = (tuning.scenario.cache.ttl, u64::from(tuning.scenario.db.cores));
    sentences.push(format!(
        "closest.toml is the scenario with that strategy. To let the TTL or the hardware change, add for example \
         --vary cache.ttl={ttl},{} or --vary db.cores={cores},{},{}",
        ttl * 5,
        cores * 2,
        cores * 4
    ));
    sentences
}

/// For the class of keys that lives longest.
fn staleness(candidate: &Candidate, recipe: &Recipe<'_>) -> String {
    let bound = match recipe.oldest_allowed() {
        (ttl, oldest) if oldest == ttl => format!("Data gets no older than the TTL of {ttl}"),
        (ttl, oldest) => format!("Data may get {oldest} old, against a TTL of {ttl}"),
    };
    let (own, told) = peak_of(candidate.as_written(), MaxStaleS);
    let drills = candidate.fullest().skip(1).map(|(_, trial)| peak_of(trial, MaxStaleS));
    let worse = drills.filter(|(stale, _)| *stale > own).max_by(|a, b| a.0.total_cmp(&b.0));
    let in_drills =
        worse.map(|(_, told)| format!(" In a drill, one was served {told} after its expiry or a write."));
    let seen = match own {
        0.0 => format!("{bound}, and no expired value was served."),
        _ => format!("{bound}; a value was served at most {told} after its expiry or a write."),
    };
    seen + &in_drills.unwrap_or_default()
}

fn under_stress(guess: &str, stressed: &Candidate) -> String {
    match stressed.failures().next() {
        None => {
            let verdict = &stressed.as_written().verdict;
            let looked = verdict.long_run.as_ref().map(|it| words::length(it.looked)).unwrap_or_default();
            format!("At twice the {guess} it still held, in a short look of {looked}.")
        }
        Some(failure) => format!("At twice the {guess} it fails: {}.", obstacle(failure)),
    }
}
