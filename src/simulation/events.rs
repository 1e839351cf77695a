//! The scenario's events, as they befall the model.

use super::agenda::Event;
use super::cache::Sweep;
use super::model::Model;
use super::plan::{Home, Item};
use super::store;
use super::system::System;
use crate::engine::{Delay, Streams, Time};
use crate::scenario::{At, EventKind, SpikeTarget};
use crate::strategy::Key;
use crate::traffic::Spike;

/// A ramp is climbed in so many steps, each at the height of its middle.
const RAMP_STEPS: i64 = 32;

#[derive(Default)]
pub struct Events {
    /// Those that have begun and not ended, and when each began.
    lasting: Vec<(u32, Time)>,
    next_ramp_step: Option<Time>,
}

impl Events {
    pub fn schedule(system: &mut System<'_>) {
        for (event, stated) in (0..).zip(&system.plan.scenario.events) {
            let at = match stated.every.filter(|every| !matches!(every, Delay::Constant(_))) {
                Some(every) if stated.at == At::Time(Time::ZERO) => {
                    At::Time(every.draw_rest(&mut system.plan.streams.stream("first event", event as usize)))
                }
                _ => stated.at,
            };
            match at {
                // The start has seen to it.
                _ if matches!(stated.kind, EventKind::Expire { .. }) => {}
                At::Time(at) if at >= system.plan.scenario.duration => {}
                At::Time(at) => system.agenda.foretell(at, Event::Begins { event, repeat: 0 }),
                At::Expiry => system.agenda.awaits_first_expiry = true,
                At::Clock(_) => unreachable!("a valid scenario has the time after the start"),
            }
        }
        let (now, home) = (system.now(), system.plan.classes[0].home(0, 0));
        if let Some(first) = system.keys(home, 0).peek(now, (Item::HOTTEST, Key::Value)) {
            store::schedule_first_expiry(system, first.value);
        }
    }

    pub fn begin_at_expiry(&mut self, model: &mut Model<'_>) {
        for (event, _) in (0..).zip(&model.system.plan.scenario.events).filter(|(_, it)| it.at == At::Expiry)
        {
            self.begin(model, event, 0);
        }
    }

    pub fn begin(&mut self, model: &mut Model<'_>, event: u32, repeat: u32) {
        let system = &mut model.system;
        let (plan, now) = (system.plan, system.now());
        let stated = &plan.scenario.events[event as usize];
        let streams = plan.streams.named("event").branch(u64::from(repeat) << 32 | u64::from(event));
        system.recorder.mark(now, || stated.kind.name());
        system.recorder.record.note_event(now, event as usize);
        match stated.kind {
            EventKind::Flush { share, which } => flush(system, Sweep::Flush { share, which, streams }),
            EventKind::Spike { requests, over, to, ref class } => {
                spike(system, plan.kind_named(class), requests, over, to, streams);
            }
            EventKind::Write { key, ref class } => {
                model.write(Item { class: plan.kind_named(class), rank: key - 1 })
            }
            EventKind::Invalidate { ref class } => model.write_all(plan.kind_named(class), streams),
            EventKind::Traffic { over, .. }
            | EventKind::SlowDb { over, .. }
            | EventKind::FailingDb { over, .. }
            | EventKind::CacheOutage { over, .. } => {
                self.lasting.push((event, now));
                if let Some(over) = over {
                    system.agenda.queue.at(now + over, Event::Ends(event));
                }
                self.apply_lasting(system);
            }
            EventKind::Failover { share, over, loses, read_only } => {
                if let Some(shards) = system.redis.shards() {
                    shards.fail_over(&mut system.agenda, share, now + over.unwrap_or(Time::NEVER), read_only);
                }
                if loses > Time::ZERO {
                    undo(system, share, now - loses);
                }
            }
            EventKind::CacheHang { share, over } => {
                if let Some(shards) = system.redis.shards() {
                    shards.hang(&mut system.agenda, share, now + over.unwrap_or(Time::NEVER));
                }
            }
            EventKind::Scale { instances } => {
                let before = system.releases.instances();
                system.releases.scale(&mut system.agenda, instances);
                system.end_processes(instances..before);
                if instances > before {
                    system.local.start_cold(&mut system.agenda, before);
                }
            }
            EventKind::Crash { ref class } => model.crash(Item { class: plan.kind_named(class), rank: 0 }),
            EventKind::Restart { down_for, keeps_cache } => {
                system.redis.add_release(keeps_cache.then(|| system.releases.of(0)));
                system.releases.restart(&mut system.agenda, down_for);
                model.kill_all();
                model.system.end_processes(0..plan.most_instances);
                free_caches(&mut model.system);
            }
            EventKind::Deploy { over } => {
                system.redis.add_release(None);
                system.releases.deploy(&mut system.agenda, over);
                free_caches(system);
            }
            EventKind::Expire { .. } => {}
        }
        let next = stated.every.map(|every| now + every.draw(&mut streams.stream("gap", 0)));
        if let Some(next) = next.filter(|next| *next < plan.scenario.duration) {
            model.system.agenda.foretell(next, Event::Begins { event, repeat: repeat + 1 });
        }
    }

    pub fn end(&mut self, system: &mut System<'_>, event: u32) {
        if let Some(place) = self.lasting.iter().position(|(lasting, _)| *lasting == event) {
            self.lasting.remove(place);
        }
        self.apply_lasting(system);
    }

    /// Events that overlap compound.
    pub fn apply_lasting(&mut self, system: &mut System<'_>) {
        let plan = system.plan;
        let mut factors = vec![1.0; plan.requests.len()];
        let (mut slowdown, mut succeeding, mut outage) = (1.0, 1.0, None);
        let mut next_step = Time::NEVER;
        for (event, began) in &self.lasting {
            match &plan.scenario.events[*event as usize].kind {
                EventKind::Traffic { factor, ramp, class, .. } => {
                    let step = step_of(*ramp, system.now() - *began);
                    let factor = step.map_or(*factor, |(height, _)| 1.0 + (factor - 1.0) * height);
                    next_step = step.map_or(next_step, |(_, end)| next_step.min(*began + end));
                    match class {
                        Some(name) => factors[usize::from(plan.kind_named(name))] *= factor,
                        None => factors.iter_mut().for_each(|each| *each *= factor),
                    }
                }
                EventKind::SlowDb { factor, .. } => slowdown *= factor,
                EventKind::FailingDb { share, .. } => succeeding *= 1.0 - share,
                EventKind::CacheOutage { mode, .. } => outage = Some(*mode),
                _ => {}
            }
        }
        if next_step != Time::NEVER && self.next_ramp_step.replace(next_step) != Some(next_step) {
            system.agenda.queue.at(next_step, Event::RampStep);
        }
        factors.iter_mut().for_each(|factor| *factor *= plan.scenario.traffic.scale);
        system.feeds.set_scales(&mut system.agenda, &factors);
        system.db.set_health(slowdown, 1.0 - succeeding);
        system.redis.set_outage(&mut system.agenda, outage);
    }
}

/// Unless a ramp is over after this time: its height from 0 to 1, and the time of its next step.
fn step_of(ramp: Time, elapsed: Time) -> Option<(f64, Time)> {
    let length = ramp.scaled(1.0 / RAMP_STEPS as f64).max(Time::TICK);
    let start = elapsed.floor_to(length);
    let end = (start + length).min(ramp);
    (elapsed < ramp).then(|| ((start + end).as_secs() / 2.0 / ramp.as_secs(), end))
}

/// Puts the keys of this `share` of the shards back as they were `since` then.
fn undo(system: &mut System<'_>, share: f64, since: Time) {
    for release in system.releases.live().to_vec() {
        for ((item, key), mut old) in system.redis.take_unreplicated(release, share, since) {
            if let (Key::Value | Key::Copy, Some(old)) = (key, &mut old) {
                old.value = system.writes.stamp(item, old.value);
            }
            system.edit(Home::redis(release), item.class, system.now()).replace((item, key), old);
        }
        // The new primary has no lag behind itself.
        system.redis.take_unreplicated(release, share, since);
    }
}

/// A flush takes Redis's keys, and those of the classes that have only the instances' own caches.
fn flush(system: &mut System<'_>, sweep: Sweep) {
    for release in system.releases.live().to_vec() {
        system.redis.keys(release).sweep(&mut system.agenda, sweep);
        for (class, _) in (0..).zip(&system.plan.classes).filter(|(_, class)| !class.rules.parts.shared) {
            for instance in 0..system.releases.instances() {
                let (keys, agenda) = system.keys_and_agenda(Home::local(release, instance), class);
                keys.sweep(agenda, sweep);
            }
        }
    }
}

fn spike(system: &mut System<'_>, kind: u8, requests: u64, over: Time, to: SpikeTarget, streams: Streams) {
    let ranks = 0..if to == SpikeTarget::Hottest { 1 } else { u32::MAX };
    if let Some(keys) = system.plan.classes[usize::from(kind)].popularity.picker(ranks) {
        system.feeds.add_spike(
            Box::new(Spike::new(system.agenda.now(), over, requests, keys, streams.rng())),
            kind,
            requests,
        );
    }
}

fn free_caches(system: &mut System<'_>) {
    for release in system.releases.take_out_of_use() {
        system.redis.keys(release).free();
        system.local.free(release);
    }
}
