//! The dependency table laid over the signals.

mod views;

use std::ops::Range;

use crate::OutputKind;
use crate::table::{FactorSet, Structure, Testing};

/// The most signals that an output is predicted from, so that time grows linearly with the outputs.
const MAX_PEERS: usize = 24;

/// An output is noise when its peers leave more than this share of its variance.
const NOISE: f64 = 0.8;

/// Some sources, by their positions in the design.
pub(crate) type Sources = Vec<usize>;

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
    /// It is no copy or mean of other sources, so it can add one to a rank.
    pub(crate) counts: bool,
    /// The other outputs predict next to nothing of it, so it tests nothing.
    pub(crate) is_noise: bool,
}

impl Design {
    pub(crate) fn structure(&self) -> Structure {
        self.structure_of(&self.sources_where(|_| true))
    }

    pub(crate) fn structure_of(&self, sources: &[usize]) -> Structure {
        let counted = sources.iter().map(|&i| &self.sources[i]).filter(|source| source.counts);
        Structure::new(self.factors.len(), counted.map(|source| source.depends_on).collect())
    }

    /// `unpredicted` is the share of each source's variance that its peers leave. A source that shares
    /// no factor with another need have nothing in common with them.
    pub(crate) fn mark_noise(&mut self, unpredicted: &[f64]) {
        for (index, &share) in unpredicted.iter().enumerate() {
            let own = self.sources[index].depends_on;
            let sharing = self.sources_where(|set| !(set & own).is_empty()).into_iter();
            let has_peer = sharing.filter(|&i| self.sources[i].counts).count() > 1;
            self.sources[index].is_noise = has_peer && share > NOISE;
        }
    }

    /// The sources that are neither noise nor copies.
    pub(crate) fn informed(&self) -> Sources {
        (0..self.sources.len())
            .filter(|&i| self.sources[i].counts && !self.sources[i].is_noise)
            .collect()
    }

    /// For each factor, whether `witnesses` can test the table.
    pub(crate) fn testing(&self, witnesses: &[usize]) -> Vec<Testing> {
        let counted = witnesses.iter().map(|&i| &self.sources[i]).filter(|source| source.counts);
        let outputs: Vec<&str> = counted.map(|source| source.name.as_str()).collect();
        self.structure_of(witnesses).testing(&outputs, &self.factors)
    }

    fn sources_where(&self, keep: impl Fn(FactorSet) -> bool) -> Sources {
        (0..self.sources.len()).filter(|&i| keep(self.sources[i].depends_on)).collect()
    }

    /// The factors that any of `sources` depends on.
    pub(crate) fn factors_of(&self, sources: &[usize]) -> FactorSet {
        sources.iter().fold(FactorSet::default(), |set, &i| set | self.sources[i].depends_on)
    }

    pub(crate) fn signals_of(&self, sources: &[usize]) -> Vec<usize> {
        sources.iter().flat_map(|&i| self.sources[i].signals.clone()).collect()
    }

    pub(crate) fn signals_of_each(&self, views: &[Sources]) -> Vec<Vec<usize>> {
        views.iter().map(|view| self.signals_of(view)).collect()
    }

    /// The signals whose factors pass `keep`.
    pub(crate) fn signals_where(&self, keep: impl Fn(FactorSet) -> bool) -> Vec<usize> {
        self.signals_of(&self.sources_where(keep))
    }

    /// The view V_j: the signals that do not depend on `j`.
    pub(crate) fn without(&self, j: usize) -> Vec<usize> {
        self.signals_where(|set| !set.contains(j))
    }

    /// The signals in `views` that depend on `j`.
    pub(crate) fn informative(&self, j: usize, views: &[Sources]) -> Vec<usize> {
        let mut sources = self.sources_where(|set| set.contains(j));
        sources.retain(|source| views.iter().any(|view| view.contains(source)));
        self.signals_of(&sources)
    }

    /// The signals that `source` is predicted from: all others that are no copies, or if there are many, those that
    /// share a factor with it and bring in the fewest further ones.
    pub(crate) fn peers(&self, source: usize) -> Vec<usize> {
        let own = self.sources[source].depends_on;
        let mut others: Sources =
            (0..self.sources.len()).filter(|&i| i != source && self.sources[i].counts).collect();
        if self.signals_of(&others).len() > MAX_PEERS {
            others.retain(|&i| !(self.sources[i].depends_on & own).is_empty());
            others.sort_by_key(|&i| ((self.sources[i].depends_on - own).len(), i.abs_diff(source)));
        }
        self.signals_of(&others).into_iter().take(MAX_PEERS).collect()
    }
}
