//! Recovered factors against true ones.

use levelset_core::{Context, Matrix, Partition, Result, View, Within};
use levelset_disentangle::{Disentangler, DisentanglerFit, Kind, smooth_r2};
use levelset_io::Dataset;
use levelset_validate::{Scoring, misclassification};
use ndarray::{ArrayView1, Axis, s};

use super::labels::{Labels, period_of};
use super::{FactorScore, TruthScores};

/// Rows on which the existing outputs are scored, at most.
const OUTPUT_ROWS: usize = 20_000;
/// A truth with more values than this is not taken for classes.
const MOST_CLASSES: usize = 100;

/// The share of rows whose classes agree, if the `truth` has classes.
fn accuracy(classes: ArrayView1<f64>, truth: ArrayView1<f64>) -> Result<Option<f64>> {
    let partition = |values: ArrayView1<f64>| {
        Partition::of(values.iter().map(|value| (value + 0.0).to_bits())).0
    };
    let (classes, truth) = (partition(classes), partition(truth));
    if truth.n_clusters() > MOST_CLASSES {
        return Ok(None);
    }
    Ok(Some(1.0 - misclassification(&classes, &truth, None)?.distance))
}

impl Labels {
    /// Each factor that has true columns, as a whole. `r2` is that of each of the `codes` for each column of the `truth`.
    fn by_factor(
        &self,
        fit: &DisentanglerFit,
        codes: View,
        truth: View,
        r2: &[Vec<f64>],
        cx: &Context,
    ) -> Result<Vec<FactorScore>> {
        let mut scores = Vec::new();
        for (j, factor) in fit.findings.factors.iter().enumerate() {
            let (own, mut columns) = (fit.model.columns_of(j), self.columns_of(factor));
            if columns.is_empty() && fit.findings.table.learned {
                let explained =
                    |column: usize| own.clone().map(|code| r2[code][column]).sum::<f64>();
                columns = Vec::from_iter(0..self.names.len());
                columns.sort_by(|&a, &b| explained(b).total_cmp(&explained(a)));
                columns.truncate(own.len());
            }
            let Some(&first) = columns.first() else { continue };
            let accuracy = match factor.kind {
                Kind::Classes => accuracy(codes.column(own.start), truth.column(first))?,
                _ => None,
            };
            let r2 = match factor.kind {
                Kind::Block => {
                    smooth_r2(codes.slice(s![.., own]), truth.select(Axis(1), &columns).view(), cx)?
                }
                _ => r2[own.start][first],
            };
            let truth = columns.iter().map(|&column| self.names[column].clone()).collect();
            scores.push(FactorScore {
                name: factor.name.clone(),
                truth,
                r2: accuracy.is_none().then_some(r2),
                accuracy,
            });
        }
        Ok(scores)
    }

    /// Scores the factors, and the existing outputs, on the rows where everything is known.
    pub(super) fn score(
        &self,
        fit: &DisentanglerFit,
        data: &Dataset,
        settings: &Disentangler,
        cx: &Context,
    ) -> Result<TruthScores> {
        let scored = || {
            let mut known: Vec<bool> =
                self.values.rows().into_iter().map(|row| !row.sum().is_nan()).collect();
            fit.findings.incomplete_rows.iter().for_each(|&row| known[row] = false);
            let rows: Vec<usize> = (0..known.len()).filter(|&row| known[row]).collect();
            let periods = self.names.iter().zip(self.values.columns()).map(|(name, column)| {
                let factor = fit.findings.factors.iter().find(|factor| factor.name == *name);
                factor.map_or(Ok(None), |factor| period_of(factor, column, settings))
            });
            let scoring = Scoring::default()
                .with_seed(settings.seed)
                .with_factor_periods(periods.collect::<Result<_>>()?);
            let of = |values: &Matrix, rows: &[usize]| values.select(Axis(0), rows);
            let scores = scoring.clone().with_code_periods(fit.model.periods());
            let (codes, truth) = (of(&fit.values, &rows), of(&self.values, &rows));
            let scores = scores.score(codes.view(), truth.view(), cx)?;
            let by_factor = self.by_factor(fit, codes.view(), truth.view(), &scores.r2, cx)?;

            // Every k-th row of a sorted grid could miss most levels of a factor.
            let sample = settings.seed.random().distinct(rows.len(), OUTPUT_ROWS);
            let rows: Vec<usize> = sample.into_iter().map(|place| rows[place]).collect();
            let outputs = fit.outputs(of(&data.values, &rows).view(), cx)?;
            let r2 = scoring.r2_matrix(outputs.view(), of(&self.values, &rows).view(), cx)?;
            let best = r2.columns().into_iter().filter_map(|column| {
                let (output, r2) =
                    fit.findings.outputs.iter().zip(column).max_by(|a, b| a.1.total_cmp(b.1))?;
                Some((output.name.clone(), *r2))
            });
            let (best_output, best_output_r2) = best.unzip();
            Ok(TruthScores {
                factors: self.names.clone(),
                scores,
                best_output,
                best_output_r2,
                by_factor,
            })
        };
        scored().within(self.path.display())
    }
}
