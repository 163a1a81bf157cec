//! Moving the autoencoder's units to a few centres, which every class uses equally.
//!
//! What is left beside a class may differ by class, as a square's turn does from a circle's. Then the
//! units' law tells the class, unless it is made the same for all.

use levelset_cluster::KMeans;
use levelset_core::{Context, Matrix, Result, Seed, View};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::codes::greatest;

const CENTRES: usize = 12;
const RECENTRINGS: usize = 5;
const BALANCINGS: usize = 80;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Snap {
    /// Centres × units.
    centres: Matrix,
    /// Classes × centres. A row goes to the centre with the least squared distance less this.
    bonuses: Matrix,
}

impl Snap {
    /// `marks` is rows × classes.
    pub(crate) fn fit(units: View, marks: View, seed: Seed, cx: &Context) -> Result<Self> {
        let centres =
            KMeans::new(CENTRES).with_n_init(1).with_seed(seed).fit(units, &cx.silent())?.centres;
        let mut snap = Self { centres, bonuses: Matrix::zeros((marks.ncols(), CENTRES)) };
        let sizes = marks.sum_axis(Axis(0)).insert_axis(Axis(1)).mapv(|size| size.max(1.0));
        for recentring in 0..RECENTRINGS {
            cx.check_cancelled()?;
            if recentring > 0 {
                let members = snap.members(units, marks);
                let counts = members.sum_axis(Axis(0)).mapv(|count| count.max(1.0));
                snap.centres = members.t().dot(&units) / counts.insert_axis(Axis(1));
            }
            for balancing in 0..BALANCINGS {
                let shares = marks.t().dot(&snap.members(units, marks)) / &sizes;
                let step = 0.92_f64.powi(balancing as i32);
                snap.bonuses += &((1.0 - shares * CENTRES as f64) * (0.5 * step));
            }
        }
        Ok(snap)
    }

    /// Rows × centres, of 0s and 1s.
    fn members(&self, units: View, marks: View) -> Matrix {
        let mut members = units.dot(&self.centres.t()) * 2.0
            - self.centres.pow2().sum_axis(Axis(1))
            + marks.dot(&self.bonuses);
        for mut row in members.rows_mut() {
            let centre = greatest(row.view());
            row.fill(0.0);
            row[centre] = 1.0;
        }
        members
    }

    pub(crate) fn apply(&self, units: View, marks: View) -> Matrix {
        self.members(units, marks).dot(&self.centres)
    }

    pub(crate) fn is_sound(&self, units: usize, classes: usize) -> bool {
        !self.centres.is_empty()
            && self.centres.ncols() == units
            && self.bonuses.dim() == (classes, self.centres.nrows())
    }
}
