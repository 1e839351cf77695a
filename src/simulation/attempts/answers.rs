//! What a client does with an answer: it is done, thinks about its next request, or tries again.

use super::page::Page;
use crate::engine::Time;
use crate::simulation::clients::{Client, ClosedLoop, Retries};
use crate::simulation::measure::{Ending, Served};
use crate::simulation::plan::Plan;
use crate::simulation::system::System;

pub struct Answers<'a> {
    pub retries: Retries<'a>,
    pub closed_loop: Option<ClosedLoop>,
}

impl<'a> Answers<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let retries = Retries::new(&plan.scenario.app, plan.streams.stream("retry", 0));
        Answers { retries, closed_loop: ClosedLoop::of(plan) }
    }

    /// The client gets a value, or a failure, `at` this time.
    #[inline(always)]
    pub fn give(
        &mut self,
        system: &mut System<'_>,
        client: Client,
        page: Option<&Page>,
        served: Option<Served>,
        at: Time,
    ) {
        if served.is_none() && self.tries_again(system, client, page, at) {
            return;
        }
        let ending = served.map_or(Ending::Failed, Ending::Served);
        match page {
            Some(page) => system.recorder.note_page_end(&client, page.results(), ending, at),
            None => system.recorder.note_end(&client, ending, at),
        }
        if client.is_closed_loop
            && let Some(closed_loop) = &mut self.closed_loop
        {
            closed_loop.think(&mut system.agenda, at, system.feeds.scales()[0]);
        }
    }

    #[inline(never)]
    fn tries_again(
        &mut self,
        system: &mut System<'_>,
        client: Client,
        page: Option<&Page>,
        at: Time,
    ) -> bool {
        let page_keys = page.into_iter().flat_map(Page::wanted).map(|wanted| wanted.item).collect();
        let tries_again = !system.plan.has_own_processes(client.kind)
            && self.retries.schedule(&mut system.agenda, client, page_keys, at);
        if tries_again {
            system.recorder.note_trouble(system.agenda.now());
        }
        tries_again
    }
}
