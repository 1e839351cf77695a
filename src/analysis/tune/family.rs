//! The candidates that have the same parts, and the search among their values.

use super::candidate::{Choice, Simplicity};
use super::evaluator::{Evaluator, GLANCE};
use super::space::{Space, combinations};
use super::{Candidate, Part};
use crate::error::Result;
use rayon::prelude::*;
use std::collections::BTreeMap;

pub(super) struct Family<'a> {
    pub parts: Vec<Part>,
    space: &'a Space,
    /// For each knob, the settings that it may have here.
    options: Vec<Vec<Option<usize>>>,
    tried: BTreeMap<Choice, Candidate>,
}

impl<'a> Family<'a> {
    /// Every family of a space, those with the fewest parts first.
    pub fn all(space: &'a Space) -> Vec<Family<'a>> {
        let family = |(parts, options)| Family { parts, space, options, tried: BTreeMap::new() };
        let mut families: Vec<Family<'_>> = space.combinations_of_parts().map(family).collect();
        families.sort_by_key(|family| family.parts.len());
        families
    }

    /// Takes a member that has been screened already.
    pub fn adopt(&mut self, member: &Candidate) {
        self.tried.insert(member.simplicity.choice.clone(), member.clone());
    }

    pub fn size(&self) -> u64 {
        self.options.iter().map(|settings| settings.len() as u64).product()
    }

    /// About how many members a search runs.
    pub fn tries(&self, whole_up_to: u64) -> u64 {
        let one_at_a_time = self.options.iter().map(|settings| settings.len() as u64 - 1).sum::<u64>() + 2;
        if self.size() > whole_up_to { one_at_a_time } else { self.size() }
    }

    /// No member is simpler than this.
    pub fn simplest(&self) -> Simplicity {
        self.space.simplest(&self.parts, &self.options)
    }

    pub fn best(&self) -> Option<&Candidate> {
        self.tried.values().min_by_key(|candidate| candidate.standing())
    }

    pub fn best_mut(&mut self) -> Option<&mut Candidate> {
        self.tried.values_mut().min_by_key(|candidate| candidate.standing())
    }

    pub fn tried(&self) -> impl Iterator<Item = &Candidate> + Clone {
        self.tried.values()
    }

    /// Looks for its simplest member that passes. Called again after that one is refuted, it finds the next.
    pub fn search(&mut self, evaluator: &Evaluator<'_>, whole_up_to: u64) -> Result<()> {
        if self.size() > whole_up_to {
            return self.descend(evaluator);
        }
        let mut members = combinations(&self.options);
        members.sort_by_cached_key(|choice| self.space.simplicity(&self.parts, choice));
        for choice in members {
            self.try_all(evaluator, vec![choice.clone()])?;
            if self.tried[&choice].passed() {
                break;
            }
        }
        Ok(())
    }

    /// From the better of its mildest and its strongest member, turns one knob at a time while that helps.
    fn descend(&mut self, evaluator: &Evaluator<'_>) -> Result<()> {
        let mildest = self.options.iter().map(|settings| settings[0]).collect();
        self.try_all(evaluator, vec![mildest])?;
        if self.best().is_some_and(|best| !best.passed()) {
            let strongest = self.options.iter().map(|settings| settings[settings.len() - 1]).collect();
            self.try_all(evaluator, vec![strongest])?;
        }
        loop {
            let before = self.tried.len();
            for knob in 0..self.options.len() {
                let Some(best) = self.best() else { continue };
                let turned = |setting: &Option<usize>| {
                    let mut choice = best.simplicity.choice.clone();
                    choice[knob] = *setting;
                    choice
                };
                let could_be_better = |choice: &Choice| {
                    !best.passed() || self.space.simplicity(&self.parts, choice) < best.simplicity
                };
                self.try_all(
                    evaluator,
                    self.options[knob].iter().map(turned).filter(could_be_better).collect(),
                )?;
            }
            if self.tried.len() == before {
                return Ok(());
            }
        }
    }

    fn try_all(&mut self, evaluator: &Evaluator<'_>, mut choices: Vec<Choice>) -> Result<()> {
        choices.retain(|choice| !self.tried.contains_key(choice));
        let screen = |choice: &Choice| evaluator.screened(self.space.candidate(&self.parts, choice)?, GLANCE);
        let screened: Vec<Result<Candidate>> = choices.par_iter().map(screen).collect();
        for (choice, candidate) in choices.into_iter().zip(screened) {
            self.tried.insert(choice, candidate?);
        }
        Ok(())
    }
}
