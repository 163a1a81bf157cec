//! The columns in which a NaN means "missing".

use levelset_core::{Matrix, Result};
use ndarray::s;

use super::OnnxModel;
use super::engine::{Kind, Run, Tensor};
use super::wiring::{Gaps, hides_nan};

impl OnnxModel {
    /// Whether a NaN means "missing" in some column: see [`routes_nan_in`](Self::routes_nan_in).
    pub fn routes_nan(&self) -> bool {
        self.gaps != Gaps::Nowhere
    }

    /// Whether a NaN in this `column` of the data reaches only tree ensembles, an `Imputer` or a
    /// test for NaN. Elsewhere it is refused.
    pub fn routes_nan_in(&self, column: usize) -> bool {
        match &self.selection {
            Some(selection) => selection
                .columns
                .iter()
                .position(|&own| own == column)
                .is_none_or(|place| self.routes_nan_at(place)),
            None => column < self.graph_width() && self.routes_nan_at(column),
        }
    }

    /// The same, for the graph's number at `place`.
    pub(super) fn routes_nan_at(&self, place: usize) -> bool {
        let feed = &self.feeds[self.feeds.partition_point(|feed| feed.columns.end <= place)];
        feed.kind >= Kind::F32
            && match self.gaps {
                Gaps::Somewhere => *self.followed_gaps[place]
                    .get_or_init(|| self.follow_nan(place).unwrap_or(false)),
                gaps => gaps == Gaps::Anywhere,
            }
    }

    /// Whether a lone NaN at `place` is absorbed before it does harm.
    fn follow_nan(&self, place: usize) -> Result<bool> {
        let mut row = Matrix::zeros((1, self.graph_width()));
        // Zeros could divide each other into a NaN of their own.
        for feed in self.feeds.iter().filter(|feed| feed.kind >= Kind::F32) {
            row.slice_mut(s![.., feed.columns.clone()]).fill(1.0);
        }
        row[[0, place]] = f64::NAN;
        let inputs =
            self.feeds.iter().map(|feed| feed.tensor(row.view(), self.batching.least_rows));
        let (inputs, mut is_hidden) = (inputs.collect::<Result<Vec<_>>>()?, false);
        let outputs =
            self.program.run_watched(&Run::rehearsal(), &inputs, &mut |node, value| {
                is_hidden |= hides_nan(node) && value.has_nan();
            })?;
        Ok(!is_hidden && !outputs.iter().any(Tensor::has_nan))
    }
}
