//! The dependency table laid over the signals.

mod views;

use std::ops::Range;

use crate::OutputKind;
use crate::table::{Cells, FactorSet, Structure, Testing};

/// The most signals that an output is predicted from, so that time grows linearly with the outputs.
const MAX_PEERS: usize = 24;

/// An output is noise when its peers leave more than this share of its variance.
const NOISE: f64 = 0.8;

/// Some measurements, by their positions in the design.
pub(crate) type Measurements = Vec<usize>;

#[derive(Debug, Clone)]
pub(crate) struct Design {
    pub(crate) factors: Vec<String>,
    pub(crate) measurements: Vec<Measurement>,
}

/// One output as the fit reads it: a value, or a classifier with a signal for each contrast.
#[derive(Debug, Clone)]
pub(crate) struct Measurement {
    pub(crate) name: String,
    pub(crate) cells: Cells,
    pub(crate) kind: OutputKind,
    pub(crate) signals: Range<usize>,
    /// It is no copy or mean of other measurements, so it can add one to a rank.
    pub(crate) counts: bool,
    /// The other outputs predict next to nothing of it, so it tests nothing.
    pub(crate) is_noise: bool,
}

impl Measurement {
    /// The factors that the fit allows it to depend on.
    pub(crate) fn factors(&self) -> FactorSet {
        self.cells.possible()
    }
}

impl Design {
    /// The same design, with other `cells` in the row of `measurement`.
    pub(crate) fn with_cells(&self, measurement: usize, cells: Cells) -> Self {
        let mut design = self.clone();
        design.measurements[measurement].cells = cells;
        design
    }

    pub(crate) fn structure(&self) -> Structure {
        self.structure_of(&self.measurements_where(|_| true))
    }

    pub(crate) fn structure_of(&self, measurements: &[usize]) -> Structure {
        let counted = measurements
            .iter()
            .map(|&i| &self.measurements[i])
            .filter(|measurement| measurement.counts);
        Structure::new(self.factors.len(), counted.map(Measurement::factors).collect())
    }

    /// `unpredicted` is the share of each measurement's variance that its peers leave. A measurement that shares
    /// no factor with another need have nothing in common with them.
    pub(crate) fn mark_noise(&mut self, unpredicted: &[f64]) {
        for (index, &share) in unpredicted.iter().enumerate() {
            let its_factors = self.measurements[index].factors();
            let sharing =
                self.measurements_where(|set| !(set & its_factors).is_empty()).into_iter();
            let has_peer = sharing.filter(|&i| self.measurements[i].counts).count() > 1;
            self.measurements[index].is_noise = has_peer && share > NOISE;
        }
    }

    /// The measurements that are neither noise nor copies.
    pub(crate) fn informed(&self) -> Measurements {
        (0..self.measurements.len())
            .filter(|&i| self.measurements[i].counts && !self.measurements[i].is_noise)
            .collect()
    }

    /// For each factor, whether `witnesses` can test the table.
    pub(crate) fn testing(&self, witnesses: &[usize]) -> Vec<Testing> {
        let counted = witnesses
            .iter()
            .map(|&i| &self.measurements[i])
            .filter(|measurement| measurement.counts);
        let outputs: Vec<&str> = counted.map(|measurement| measurement.name.as_str()).collect();
        self.structure_of(witnesses).testing(&outputs, &self.factors)
    }

    fn measurements_where(&self, keep: impl Fn(FactorSet) -> bool) -> Measurements {
        (0..self.measurements.len()).filter(|&i| keep(self.measurements[i].factors())).collect()
    }

    /// The factors that any of `measurements` depends on.
    pub(crate) fn factors_of(&self, measurements: &[usize]) -> FactorSet {
        measurements
            .iter()
            .fold(FactorSet::default(), |set, &i| set | self.measurements[i].factors())
    }

    pub(crate) fn signals_of(&self, measurements: &[usize]) -> Vec<usize> {
        measurements.iter().flat_map(|&i| self.measurements[i].signals.clone()).collect()
    }

    pub(crate) fn signals_of_each(&self, views: &[Measurements]) -> Vec<Vec<usize>> {
        views.iter().map(|view| self.signals_of(view)).collect()
    }

    /// The signals whose factors pass `keep`.
    pub(crate) fn signals_where(&self, keep: impl Fn(FactorSet) -> bool) -> Vec<usize> {
        self.signals_of(&self.measurements_where(keep))
    }

    /// The view V_j: the signals that do not depend on `j`.
    pub(crate) fn without(&self, j: usize) -> Vec<usize> {
        self.signals_where(|set| !set.contains(j))
    }

    /// The signals in `views` that depend on `j`.
    pub(crate) fn informative(&self, j: usize, views: &[Measurements]) -> Vec<usize> {
        let mut measurements = self.measurements_where(|set| set.contains(j));
        measurements.retain(|measurement| views.iter().any(|view| view.contains(measurement)));
        self.signals_of(&measurements)
    }

    /// The signals that `measurement` is predicted from: all others that are no copies, or if there
    /// are many, those that share a factor with it and bring in the fewest further ones.
    pub(crate) fn peers(&self, measurement: usize) -> Vec<usize> {
        let its_factors = self.measurements[measurement].factors();
        let mut others: Measurements = (0..self.measurements.len())
            .filter(|&i| i != measurement && self.measurements[i].counts)
            .collect();
        if self.signals_of(&others).len() > MAX_PEERS {
            others.retain(|&i| !(self.measurements[i].factors() & its_factors).is_empty());
            others.sort_by_key(|&i| {
                ((self.measurements[i].factors() - its_factors).len(), i.abs_diff(measurement))
            });
        }
        self.signals_of(&others).into_iter().take(MAX_PEERS).collect()
    }
}
