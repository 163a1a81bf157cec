//! The draws, and the answer that most of them give.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_core::{Context, Error, Event, Result};
use levelset_optim::{GroupLasso, GroupSelection};
use rayon::prelude::*;

use crate::design::Design;
use crate::global::GlobalFit;
use crate::refine::Refiner;
use crate::{Explainer, Function};

/// The functions that are tried in the place of a selected one, and those they are picked from.
const RIVALS: usize = 64;
const CONTENDERS: usize = 1000;

/// Sets are sorted, and hold indices into the dictionary.
pub(crate) struct Vote {
    /// Each set with the draws that ended with it, and those in which the lasso itself chose it.
    pub(crate) answers: Vec<(Vec<usize>, [usize; 2])>,
    /// The functions that the lasso chose among, and its first draw, whose indices are into them.
    pub(crate) offered: Vec<usize>,
    pub(crate) first: GroupSelection,
    pub(crate) rivals: Vec<usize>,
    pub(crate) converged: bool,
}

pub(crate) struct Voter<'a> {
    pub(crate) settings: &'a Explainer,
    pub(crate) design: &'a Design,
    pub(crate) global: &'a GlobalFit<'a>,
    pub(crate) functions: &'a [Function],
    pub(crate) kept: &'a [usize],
    /// What the lasso is offered if `kept` leaves it no choice.
    pub(crate) varying: &'a [usize],
    pub(crate) n_points: usize,
    pub(crate) cx: &'a Context,
}

impl<'a> Voter<'a> {
    /// Draws share no point if there are enough.
    fn points(&self, draw: usize) -> Vec<usize> {
        if self.design.points() >= self.settings.draws * self.n_points {
            return (draw * self.n_points..(draw + 1) * self.n_points).collect();
        }
        self.settings
            .seed
            .split(3)
            .split(draw)
            .random()
            .distinct(self.design.points(), self.n_points)
    }

    pub(crate) fn vote(&self, count: usize) -> Result<Vote> {
        let (draws, cx) = (self.settings.draws, self.cx);
        cx.step(Event::new("selecting functions", 0, draws))?;
        let offered = if count < self.kept.len() { self.kept } else { self.varying };
        let done = AtomicUsize::new(0);
        let select = |draw: usize| {
            let regressions = self.design.regressions(&self.points(draw), offered)?;
            let mut found = GroupLasso::default().select(&regressions, count, cx)?;
            found.path.truncate(if draw == 0 { usize::MAX } else { 0 });
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            cx.step(Event::new("selecting functions", done, draws))?;
            Ok(found)
        };
        // With nothing to choose from, further draws could only repeat the first.
        let solved = if count < offered.len() { draws } else { 1 };
        let found: Vec<Result<GroupSelection>> = (0..solved).into_par_iter().map(select).collect();
        let mut found: Vec<GroupSelection> = found.into_iter().collect::<Result<_>>()?;
        let named = |set: &[usize]| set.iter().map(|&j| offered[j]).collect::<Vec<usize>>();
        let rivals = self.rivals(found.iter().flat_map(|draw| named(&draw.shortlist)))?;
        let mut refined = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        let mut refine = |set: Vec<usize>| match refined.entry(set.clone()) {
            Entry::Occupied(known) => Ok::<_, Error>(known.get().clone()),
            Entry::Vacant(new) => Ok(new.insert(self.refiner(&rivals).refine(set)?).clone()),
        };

        let mut tally = BTreeMap::<Vec<usize>, [usize; 2]>::new();
        for (draw, one) in found.iter().enumerate() {
            cx.step(Event::new("refining the selection", draw, draws))?;
            let [own, last] = match self.settings.refine {
                _ if count >= offered.len() => [offered.to_vec(), offered.to_vec()],
                _ if count >= self.kept.len() => [named(&one.support), self.kept.to_vec()],
                true => [named(&one.support), refine(named(&one.refined))?],
                false => [named(&one.support), named(&one.support)],
            };
            tally.entry(last).or_default()[0] += draws / solved;
            tally.entry(own).or_default()[1] += draws / solved;
        }
        let mut answers: Vec<_> = tally.into_iter().collect();
        answers.sort_by_key(|(_, counts)| std::cmp::Reverse(*counts));
        let converged = found.iter().all(|draw| draw.converged);
        Ok(Vote {
            answers,
            offered: offered.to_vec(),
            first: found.swap_remove(0),
            rivals,
            converged,
        })
    }

    /// The candidates that the lasso shortlists most often, then the rest or, of many, those that
    /// predict best alone.
    fn rivals(&self, shortlisted: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
        let lowest = |mut scored: Vec<(usize, f64)>, count: usize| {
            scored.sort_by(|a, b| a.1.total_cmp(&b.1));
            scored.into_iter().take(count).map(|(j, _)| j).collect::<Vec<usize>>()
        };
        let mut tally = BTreeMap::<usize, f64>::new();
        let shortlisted = shortlisted.filter(|j| self.kept.binary_search(j).is_ok());
        shortlisted.for_each(|j| *tally.entry(j).or_default() -= 1.0);
        let mut rivals = lowest(tally.into_iter().collect(), RIVALS / 4);
        let alignments = self.kept.iter().map(|&j| (j, -self.design.alignment(j)));
        let mut contenders = lowest(alignments.collect(), CONTENDERS);
        contenders.retain(|j| !rivals.contains(j));
        rivals.extend(lowest(self.global.extended(&[], &contenders)?, RIVALS - rivals.len()));
        Ok(rivals)
    }

    pub(crate) fn refiner<'b>(&self, rivals: &'b [usize]) -> Refiner<'a, 'b> {
        let Self { design, global, functions, kept, .. } = *self;
        Refiner { design, global, functions, kept, rivals }
    }
}

impl Vote {
    pub(crate) fn winner(&self) -> &[usize] {
        &self.answers[0].0
    }

    /// The draws whose answer holds function `j`.
    pub(crate) fn draws_with(&self, j: usize) -> usize {
        self.answers.iter().filter(|(set, _)| set.contains(&j)).map(|(_, counts)| counts[0]).sum()
    }
}
