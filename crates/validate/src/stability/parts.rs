//! The stability of a K-means clustering of rows that are held in parts.

use std::collections::HashMap;

use levelset_core::{Context, Error, Event, Matrix, Result, Seed, Setting};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::points::{Plan, nearest, paired};
use super::tally::matches_by_counts;
use super::{ROUND, Resampling};
use crate::parts::{Labelling, Part, Parts, Passes, Request, Survey};

/// The most numbers of the resamples that one pass gathers, unless a single one has more.
const GATHERED: usize = 1 << 22;

/// What [`Resampling::of_parts`] measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StabilityOfParts {
    /// Each cluster's mean Jaccard index.
    pub clusters: Vec<f64>,
    /// The number of resamples.
    pub n_resamples: usize,
    /// The rows in each.
    pub sample_rows: usize,
    /// It gives the rows' scores, a part at a time.
    pub scorer: RowScorer,
}

/// The centres of every resample, and which of them matches each cluster best.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RowScorer {
    labelling: Labelling,
    resamples: Vec<(Matrix, Vec<u32>)>,
}

impl RowScorer {
    /// For each row of the `part`, the share of the resamples in which it lies in the best match of its cluster.
    ///
    /// # Errors
    /// If a value or a label is unusable, or the part has other columns than those that were resampled.
    pub fn scores(&self, part: Part) -> Result<Vec<f64>> {
        let (labels, x) = (self.labelling.labels(part)?, part.x.as_standard_layout());
        if self.resamples.iter().any(|(centres, _)| centres.ncols() != x.ncols()) {
            return Err(Error::input("a part has other columns than those that were resampled"));
        }
        let score = |(point, label): (&[f64], u32)| {
            let stays = |(centres, best): &&(Matrix, Vec<u32>)| {
                nearest(point, centres) == best[label as usize]
            };
            self.resamples.iter().filter(stays).count() as f64 / self.resamples.len() as f64
        };
        let points = x.as_slice().expect("the layout is standard").chunks_exact(x.ncols());
        Ok(points.zip(labels).map(score).collect())
    }
}

impl Resampling {
    /// [`of_points`](Self::of_points) for rows in `parts`, always under K-means. The resamples are the same. It takes
    /// two passes, and one for every four million numbers in the resamples.
    ///
    /// # Errors
    /// If a setting is out of range, a value or a label is unusable, or the rows are too few to leave any out.
    pub fn of_parts(
        &self,
        parts: &dyn Parts,
        labelling: Labelling,
        seed: Seed,
        cx: &Context,
    ) -> Result<StabilityOfParts> {
        self.check()?;
        let passes = Passes::new(parts, None, cx)?;
        let ((n, dim), k) = (parts.shape(), labelling.clusters);
        if self.n_resamples == Some(0) {
            return Err(Error::parameter(Setting::new("n_resamples"), 0, "at least 10"));
        }
        let means = Survey::new(passes, labelling.clone())?.means();
        if n < ROUND.max(2 * k) {
            return Err(Error::input(format!("{n} rows in {k} clusters are too few to resample")));
        }
        let plan = Plan::new((n, dim), k, seed);
        let (count, mut found) = (self.count(plan.affordable), Vec::new());
        while found.len() < count {
            cx.step(Event::new("resampling", found.len(), count))?;
            let last = count.min(found.len() + (GATHERED / (plan.sample_rows * dim)).max(1));
            let drawn = Vec::from_iter((found.len()..last).map(|index| (index, plan.rows(index))));
            let mut rows = Vec::from_iter(drawn.iter().flat_map(|(_, rows)| rows).copied());
            rows.sort_unstable();
            rows.dedup();
            let mut answer = passes.ask(Request::Rows(labelling.clone(), rows.clone()))?;
            let x = answer.take_points(rows.len(), dim)?;
            let refit = |(index, own): &(usize, Vec<usize>)| {
                let place = |row| rows.partition_point(|other| other < row);
                let places = Vec::from_iter(own.iter().map(place));
                let centres =
                    plan.refit((x.view(), &answer.labels), &places, *index, plan.starts, cx);
                Ok(paired(centres?, &means).0)
            };
            found.extend(drawn.par_iter().map(refit).collect::<Result<Vec<Matrix>>>()?);
        }

        let mut shared = vec![HashMap::new(); count];
        let tally = passes.ask(Request::Tally(labelling.clone(), found.clone()))?;
        for ((index, label, nearest), rows) in tally.shared {
            shared[index].insert((label, nearest), rows);
        }
        let (mut clusters, mut resamples) = (vec![0.0; k], Vec::new());
        for (centres, shared) in found.into_iter().zip(shared) {
            let matches = matches_by_counts(k, shared).into_iter().map(Option::unwrap_or_default);
            let (jaccards, best): (Vec<f64>, Vec<u32>) = matches.unzip();
            clusters.iter_mut().zip(jaccards).for_each(|(sum, jaccard)| *sum += jaccard);
            resamples.push((centres, best));
        }
        Ok(StabilityOfParts {
            clusters: clusters.iter().map(|sum| sum / count as f64).collect(),
            n_resamples: count,
            sample_rows: plan.sample_rows,
            scorer: RowScorer { labelling, resamples },
        })
    }
}
