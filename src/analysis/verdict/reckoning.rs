//! Turns the account of a long run into rates, error budgets and causes.

use super::ledger::{Account, Amount, Budget, Origin};
use super::{Cause, Finding, Interval};
use crate::scenario::{Metric, Scenario};
use crate::simulation::Figures;

pub(super) struct Reckoning<'a> {
    pub own: &'a Scenario,
    pub account: Account,
    /// The time that the account is of.
    pub seconds: f64,
    /// For each limit in force, what each request may add to its figure.
    pub allowances: &'a [f64],
}

impl Reckoning<'_> {
    fn horizons(&self) -> f64 {
        self.seconds / self.own.horizon.as_secs()
    }

    fn name(&self, class: Option<usize>) -> Option<String> {
        self.own.request_names().nth(class?).map(String::from)
    }

    pub fn per_horizon(&self) -> Interval {
        self.account.total(Amount::Breaches).times(1.0 / self.horizons()).interval(1.0 / self.horizons())
    }

    /// A whole budget, in bad requests. A budget of none is spent many times over by one.
    fn size(&self, budget: Budget) -> f64 {
        (self.account.requests[&budget] * self.allowances[budget.0]).max(1e-9)
    }

    /// For each limit that holds on average: the class that may have spent most of its budget, and that share.
    pub fn budgets(&self) -> Vec<(Budget, Interval)> {
        let share = |budget: Budget| self.account.total(Amount::Spent(budget)).times(1.0 / self.size(budget));
        let mut budgets: Vec<_> =
            self.account.requests.keys().map(|it| (*it, share(*it).interval(0.0))).collect();
        budgets.sort_by(|(a, own), (b, other)| a.0.cmp(&b.0).then(other.high.total_cmp(&own.high)));
        budgets.dedup_by_key(|((limit, _), _)| *limit);
        budgets
    }

    /// Gives the findings on shares and percentiles their figures. After a long look, one that is too close to call is broken too.
    pub fn fill_in(&self, findings: &mut [Finding], has_failed: bool, has_looked_long: bool) {
        for (budget, share) in self.budgets() {
            let finding = &mut findings[budget.0];
            finding.budget_share = Some(share);
            if finding.broken_runs == 0 {
                let mean =
                    self.account.total(Amount::Spent(budget)).sum / self.account.requests[&budget].max(1.0);
                finding.worst =
                    finding.metric.quantile().map_or(mean, |share| self.account.quantile(budget, share));
                finding.class = self.name(budget.1);
                finding.broken =
                    u32::from(has_failed && if has_looked_long { share.high } else { share.estimate } > 1.0);
            }
        }
    }

    /// The most harmful first.
    pub fn causes(&self) -> Vec<Cause> {
        let account = &self.account;
        let cause = |origin: &Origin| {
            let sum = |amount| account.totals.get(&(origin.clone(), amount)).map_or(0.0, |total| total.sum);
            let shares =
                account.requests.keys().map(|budget| sum(Amount::Spent(*budget)) / self.size(*budget));
            Cause {
                cause: origin.0.clone(),
                class: self.name(origin.1),
                count: sum(Amount::Incidents),
                breaches: sum(Amount::Breaches),
                longest: account.longest.get(origin).copied().unwrap_or_default(),
                failed: sum(Amount::Failed),
                per_horizon: sum(Amount::Incidents) / self.horizons(),
                breaches_per_horizon: sum(Amount::Breaches) / self.horizons(),
                share_of_time: sum(Amount::SecondsInBreach) / self.seconds,
                budget_share: shares.reduce(f64::max),
            }
        };
        let mut origins: Vec<_> = account.totals.keys().map(|(origin, _)| origin).collect();
        origins.dedup();
        let mut causes: Vec<Cause> = origins.into_iter().map(cause).collect();
        let harm = |it: &Cause| it.breaches_per_horizon + it.budget_share.unwrap_or(0.0);
        causes.sort_by(|a, b| harm(b).total_cmp(&harm(a)));
        causes
    }

    pub fn per_second(&self) -> Figures {
        let mut counts = self.account.counts.clone();
        Metric::ALL.iter().for_each(|metric| counts[*metric] /= self.seconds);
        counts
    }
}
