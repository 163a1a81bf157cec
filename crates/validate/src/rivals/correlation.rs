//! Descent by single moves, for correlation clustering.

use levelset_core::{Context, Partition, Result};

use super::{PASSES, Rival, RivalSearch, TIE};
use crate::certificate::{CorrelationClustering, Relaxation};

impl RivalSearch {
    /// Moves one item at a time to the cluster that attracts it most, and empties none. Returns the
    /// result if it is [`better`](super::Rivals::better).
    ///
    /// # Errors
    /// If the labels do not match the weights.
    #[doc(hidden)]
    pub fn improve_correlation(
        &self,
        problem: &CorrelationClustering,
        partition: &Partition,
        cx: &Context,
    ) -> Result<Option<Rival>> {
        let before = problem.loss(partition)?;
        let (mut labels, mut sizes) = (partition.labels().to_vec(), partition.sizes());
        for _ in 0..*PASSES.end() {
            cx.check_cancelled()?;
            let start = labels.clone();
            for (i, row) in problem.weights().outer_iter().enumerate() {
                let (own, mut pulls) = (labels[i] as usize, vec![0.0; sizes.len()]);
                labels.iter().zip(row).for_each(|(&k, weight)| pulls[k as usize] += weight);
                let best = (0..pulls.len())
                    .fold(own, |best, k| if pulls[k] > pulls[best] { k } else { best });
                if sizes[own] > 1 && pulls[best] - pulls[own] > TIE * before {
                    (sizes[own], sizes[best]) = (sizes[own] - 1, sizes[best] + 1);
                    labels[i] = best as u32;
                }
            }
            if labels == start {
                break;
            }
        }
        let found = Partition::new(labels)?;
        let loss = problem.loss(&found)?;
        let rival = Rival::new(partition, &found, loss, None)?;
        Ok((loss < before * (1.0 - TIE)).then_some(rival))
    }
}
