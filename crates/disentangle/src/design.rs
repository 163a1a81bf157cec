//! The dependency table laid over the signals.

use std::ops::Range;

use crate::OutputKind;
use crate::table::{FactorSet, Structure};

#[derive(Debug, Clone)]
pub(crate) struct Design {
    pub(crate) factors: Vec<String>,
    pub(crate) sources: Vec<Source>,
}

/// One measurement: a value, or a classifier.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) depends_on: FactorSet,
    pub(crate) kind: OutputKind,
    pub(crate) signals: Range<usize>,
    /// It is no copy of an earlier source, so it can add one to a rank.
    pub(crate) counts: bool,
}

impl Design {
    pub(crate) fn structure(&self) -> Structure {
        self.structure_of(&self.sources_where(|_| true))
    }

    fn structure_of(&self, sources: &[usize]) -> Structure {
        let counted = sources.iter().map(|&i| &self.sources[i]).filter(|source| source.counts);
        Structure::new(self.factors.len(), counted.map(|source| source.depends_on).collect())
    }

    fn sources_where(&self, keep: impl Fn(FactorSet) -> bool) -> Vec<usize> {
        (0..self.sources.len()).filter(|&i| keep(self.sources[i].depends_on)).collect()
    }

    fn signals_of(&self, sources: &[usize]) -> Vec<usize> {
        sources.iter().flat_map(|&i| self.sources[i].signals.clone()).collect()
    }

    /// The signals whose factors pass `keep`.
    pub(crate) fn signals_where(&self, keep: impl Fn(FactorSet) -> bool) -> Vec<usize> {
        self.signals_of(&self.sources_where(keep))
    }

    /// The view V_j: the signals that do not depend on `j`.
    pub(crate) fn without(&self, j: usize) -> Vec<usize> {
        self.signals_where(|set| !set.contains(j))
    }

    fn view_sources(&self, j: usize) -> Vec<Vec<usize>> {
        let determines = |view: &Vec<usize>| self.structure_of(view).determined().contains(j);
        let mut views: Vec<Vec<usize>> = (0..self.factors.len())
            .filter(|&k| k != j)
            .map(|k| self.sources_where(|set| !set.contains(k)))
            .filter(determines)
            .collect();
        views.sort();
        views.dedup();
        let holds = |big: &Vec<usize>, small: &Vec<usize>| {
            big != small && small.iter().all(|i| big.contains(i))
        };
        let least: Vec<Vec<usize>> = views
            .iter()
            .filter(|view| !views.iter().any(|other| holds(view, other)))
            .cloned()
            .collect();
        if least.is_empty() {
            return vec![self.sources_where(|_| true)];
        }
        // An output in every view is computed perfectly by each, noise and all, so it would win.
        let unshared = |i: &usize| !least.iter().all(|view| view.contains(i));
        let apart: Vec<Vec<usize>> =
            least.iter().map(|view| view.iter().copied().filter(unshared).collect()).collect();
        if apart.iter().all(determines) { apart } else { least }
    }

    /// The sets of signals that can each compute `j`, and that share no other factor.
    pub(crate) fn views(&self, j: usize) -> Vec<Vec<usize>> {
        self.view_sources(j).iter().map(|view| self.signals_of(view)).collect()
    }

    /// Whether a view of `j` on s > 1 factors has fewer than s + 2 outputs, and so may fold.
    pub(crate) fn has_thin_view(&self, j: usize) -> bool {
        self.view_sources(j).iter().any(|view| {
            let sources = view.iter().map(|&i| &self.sources[i]).filter(|source| source.counts);
            let (count, set) =
                sources.fold((0, FactorSet::default()), |(n, set), s| (n + 1, set | s.depends_on));
            set.len() > 1 && count < set.len() + 2
        })
    }

    /// The signals in the views of `j` that depend on it.
    pub(crate) fn informative(&self, j: usize) -> Vec<usize> {
        let views = self.views(j);
        let mut signals = self.signals_where(|set| set.contains(j));
        signals.retain(|signal| views.iter().any(|view| view.contains(signal)));
        signals
    }
}
