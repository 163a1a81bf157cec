//! The clusters' sizes and means, and Lloyd's iterations, at one pass each.

use levelset_check::certificate::partitioned::{Labelling, Scatter, changed};
use levelset_core::{Error, Event, Matrix, Result, Stop, Vector};
use serde::{Deserialize, Serialize};

use super::{PartAnswer, Passes, Request};

/// How Lloyd's iterations on all the rows ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iterations {
    /// How often the centres moved to their clusters' means.
    pub iterations: usize,
    /// They have converged once no centre moves at all, so that every row is nearest to its own mean.
    pub stop: Stop,
}

/// A clustering in which no cluster is empty.
pub(crate) struct Survey {
    pub(crate) labelling: Labelling,
    /// For each part, its rows in each cluster.
    pub(crate) counts: Vec<Vec<usize>>,
    scatters: Vec<Scatter>,
    columns: usize,
}

impl Survey {
    pub(crate) fn new(passes: Passes, labelling: Labelling) -> Result<Self> {
        let columns = passes.layout.columns;
        labelling.check(columns)?;
        let PartAnswer { counts, scatters, .. } = passes.ask(Request::Survey(labelling.clone()))?;
        let fault = match scatters.iter().position(|own| own.count == 0) {
            None if scatters.len() != labelling.clusters => return Err(changed()),
            None => return Ok(Self { labelling, counts, scatters, columns }),
            Some(empty) if labelling.centres.is_some() => {
                format!("no row is nearest to centre {empty}; try fewer clusters, or another seed")
            }
            Some(empty) => {
                format!("no row has the label {empty}; number the clusters from 0, without gaps")
            }
        };
        Err(Error::input(fault))
    }

    /// Moves the centres to their means, at most `max_iterations` times. Labels that are given stay as they are.
    pub(crate) fn iterate(
        &mut self,
        passes: Passes,
        max_iterations: usize,
    ) -> Result<Option<Iterations>> {
        let mut iterations = 0;
        while let Some(centres) = &self.labelling.centres {
            let means = self.means();
            let stop = if means == centres { Stop::Converged } else { Stop::IterationLimit };
            if stop == Stop::Converged || iterations == max_iterations {
                return Ok(Some(Iterations { iterations, stop }));
            }
            passes.cx.step(Event::new("Lloyd's iterations", iterations, max_iterations))?;
            *self = Self::new(passes, Labelling { clusters: means.nrows(), centres: Some(means) })?;
            iterations += 1;
        }
        Ok(None)
    }

    pub(crate) fn sizes(&self) -> Vec<usize> {
        self.scatters.iter().map(|own| own.count).collect()
    }

    pub(crate) fn loss(&self) -> f64 {
        self.scatters.iter().map(|own| own.squares).sum()
    }

    pub(crate) fn means(&self) -> Matrix {
        let mut means = Matrix::zeros((self.scatters.len(), self.columns));
        for (mut mean, scatter) in means.rows_mut().into_iter().zip(&self.scatters) {
            mean.assign(&scatter.mean_from(&Vector::zeros(self.columns)));
        }
        means
    }

    /// The mean of all the rows, and their sum of squares about it.
    pub(crate) fn whole(&self) -> (Vector, f64) {
        let mut whole = Scatter::default();
        self.scatters.iter().for_each(|own| whole.append(own.clone()));
        (whole.mean_from(&Vector::zeros(self.columns)), whole.squares)
    }
}
