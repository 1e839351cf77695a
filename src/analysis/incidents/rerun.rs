//! An event is a cause only if the incident would not have happened without it, or would have been far milder.

use crate::analysis::Runner;
use crate::error::Result;
use crate::scenario::{Contender, Event, Scenario};
use crate::simulation::{Incident, Origin, Pulse, RECOVERED_AFTER, Run, Watch};
use std::cmp::Reverse;

/// A rerun costs up to a run, so only the causes that did most harm get one.
const MOST_SETTLED: usize = 3;

/// Reruns an incident without each of the events that went on, and returns its origin less those it did not need.
pub(in crate::analysis) fn settle(
    runner: &Runner<'_>,
    scenario: &Scenario,
    strategy: &Contender,
    number: u32,
    incident: &Incident,
) -> Result<Origin> {
    let (mut scenario, mut origin) = (scenario.clone(), incident.origin.clone());
    let (mut needed, mut needless) = (Vec::new(), Vec::new());
    while let Some(&(event, _)) = origin.events.iter().find(|(event, _)| !needed.contains(event)) {
        // It is put off and not removed, since each event's random numbers go by its place.
        let mut without = scenario.clone();
        without.events[event] = Event::new(scenario.duration, scenario.events[event].kind.clone());
        let goes_on = |pulse: &Pulse<'_>| {
            pulse.now < incident.span.end + RECOVERED_AFTER
                && !pulse.incidents.iter().any(|it| incident.recurs_as(it))
        };
        runner.expect(1);
        let rerun = runner.run_while(&without, strategy, number, Watch::Nothing, &goes_on)?;
        match rerun.incidents.into_iter().find(|it| incident.recurs_as(it)) {
            Some(again) => {
                (scenario, origin) = (without, again.origin_of_like(incident).clone());
                // An event that was put off may still come while the last requests end.
                needless.push(event);
                origin.events.retain(|(event, _)| !needless.contains(event));
            }
            None => needed.push(event),
        }
    }
    Ok(origin)
}

/// Settles the worst incident of each cause that has an event in it. The others of that cause follow it.
pub(in crate::analysis) fn settle_runs(
    runner: &Runner<'_>,
    scenario: &Scenario,
    strategy: &Contender,
    runs: &mut [Run],
) -> Result<()> {
    let mut examples: Vec<(u32, &Incident)> = Vec::new();
    for run in runs.iter() {
        examples.extend(
            run.incidents.iter().filter(|it| !it.origin.events.is_empty()).map(|it| (run.number, it)),
        );
    }
    examples.sort_by_key(|(_, it)| (&it.cause, it.class, Reverse(it.harm())));
    examples.dedup_by_key(|(_, it)| (&it.cause, it.class));
    examples.sort_by_key(|(_, it)| Reverse(it.harm()));
    let examples =
        Vec::from_iter(examples.into_iter().take(MOST_SETTLED).map(|(number, it)| (number, it.clone())));
    for (number, example) in examples {
        let origin = settle(runner, scenario, strategy, number, &example)?;
        let incidents = runs.iter_mut().flat_map(|run| &mut run.incidents);
        let is_alike = |it: &&mut Incident| (&it.cause, it.class) == (&example.cause, example.class);
        for incident in incidents.filter(is_alike).filter(|_| origin != example.origin) {
            let at = if *incident == example { origin.at } else { incident.origin.at };
            incident.put_down_to(Origin { at, ..origin.clone() });
        }
    }
    Ok(())
}
