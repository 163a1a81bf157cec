//! Claims about settled rivals, and the one case in which they speak for all rivals.
//!
//! A clustering is *settled* if no row is strictly nearer to another cluster's mean than to its own. Moving
//! such a row would lower the loss, so every optimum is settled. At zero slack every optimum is a rival too.
//! If no settled rival differs from the clustering, it is then the only optimum, and so the only rival.

use levelset_core::{Context, Matrix, Result};
use serde::{Deserialize, Serialize};

use super::merged::MergedWitness;
use super::{Checker, Line, boxes};
use crate::rounding::gamma;

/// What holds for each *settled* rival: one in which no row is strictly nearer to another cluster's mean than
/// to its own, as in every result of K-means. Other rivals may move more rows, and other rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settled {
    /// Its clusters can be matched so that it moves at most this many rows.
    pub moved: usize,
    /// It then moves none but these rows, which ascend.
    pub rows: Vec<u32>,
}

impl Settled {
    /// Whether this claim is no bolder than the `proved` one.
    pub(crate) fn follows_from(&self, proved: Option<&Self>) -> bool {
        let is_listed = |row: &u32| self.rows.binary_search(row).is_ok();
        proved.is_some_and(|proved| proved.moved <= self.moved && proved.rows.iter().all(is_listed))
    }
}

/// A proof about settled rivals that goes beyond the refinement of a gap.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettledProof {
    /// The axes along which a search of [`boxes`] runs to its end.
    Boxes(Matrix),
    /// A second gap.
    Merged(Box<MergedWitness>),
}

impl SettledProof {
    /// What it proves, beside the `lines`.
    pub fn check(
        &self,
        checker: &Checker,
        lines: &[Line],
        cx: &Context,
    ) -> Result<Option<Settled>> {
        match (self, checker.gap(lines, checker.slack)) {
            (Self::Boxes(axes), _) => {
                boxes::search(checker, axes.view(), boxes::MAX_WORK, &mut |_| (), cx)
            }
            (Self::Merged(witness), Some(gap)) => witness.settled(checker, gap, cx),
            (Self::Merged(_), None) => Ok(None),
        }
    }
}

/// How much nearer another mean can seem to a row of a settled rival, where L has this `error`.
///
/// A difference of two squared distances to means is ⟨L, H⟩ with ‖H‖ ≤ 4. And if L is only near to one of
/// points, no single move lowers the computed loss of an optimum by more than 2√K times the error.
pub(super) fn tie_width(clusters: usize, error: f64) -> f64 {
    (4.0 + 2.0 * (clusters as f64).sqrt()) * error * (1.0 + gamma(8))
}

impl Checker<'_> {
    /// Whether what holds for the `settled` rivals at `slack` shows that there is no rival at all.
    pub fn settles(&self, settled: &Settled, slack: f64) -> bool {
        slack == 0.0 && !self.instance.has_removed_rows() && settled.moved == 0
    }
}
