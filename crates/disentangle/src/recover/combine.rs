//! The last step for a line, classes or a block: its views and gauges, each weighted by how well it measures the factor.
//! This comes after the audit, which asks whether they all agree.

use levelset_core::{Context, Matrix, Result, View};
use ndarray::Axis;

use super::gauges::{GAUGE_LANDMARKS, LEAST_NOISE};
use super::shape::of_head;
use super::{Estimate, JointMethod, Preference};
use crate::Route;
use crate::design::Measurements;
use crate::head::Head;
use crate::joint::{Classifier, Line, Spread, following};
use crate::quantiles::replace_by_rank;
use crate::regression::{RIDGE, Regression, thinned};

/// Enough rows to estimate the views' noise to a few per cent.
const WEIGHING_ROWS: usize = 2000;
/// More views than this are replaced by one regression, so that the stored model stays small.
const MAX_STORED_VIEWS: usize = 8;
const MERGED_LANDMARKS: usize = 60;
/// The weight of views that only stand in for a missing prediction.
const IN_RESERVE: f64 = 1e-9;

/// The outputs that count beside a factor's views.
#[derive(Default)]
struct Direct {
    /// Each with its weight, where the views together have 1.
    gauges: Vec<(Measurements, f64)>,
    /// The measurement that counts for more than all else, if one does.
    leading: Option<usize>,
    /// Why that measurement is taken alone, if it is.
    alone: Option<Preference>,
}

impl Direct {
    fn only(measurement: usize, why: Preference) -> Self {
        Self {
            gauges: vec![(vec![measurement], 1.0 / IN_RESERVE)],
            leading: Some(measurement),
            alone: Some(why),
        }
    }
}

impl JointMethod<'_> {
    /// Each view's share of the mean: the inverse of how far its prediction moves when the outputs
    /// are denoised. The variants' views are not independent, and get equal shares.
    fn view_shares(&self, views: &[&Regression], route: Route, cx: &Context) -> Result<Vec<f64>> {
        let mut weights = vec![1.0; views.len()];
        if route == Route::Joint && views.len() > 1 && self.design.has_spare_outputs() {
            let noisy = thinned(self.smoothers.y(), WEIGHING_ROWS);
            let denoised = thinned(self.denoised, WEIGHING_ROWS);
            for (view, weight) in views.iter().zip(&mut weights) {
                let moved = view.predict(noisy, cx)? - view.predict(denoised, cx)?;
                *weight = 1.0 / (moved.var(0.0) + LEAST_NOISE);
            }
        }
        let total: f64 = weights.iter().sum();
        Ok(weights.into_iter().map(|weight| weight / total).collect())
    }

    /// What counts beside the `views` of factor `j`, which come with their shares.
    fn direct(
        &self,
        j: usize,
        estimate: &Estimate,
        views: &[(&Measurements, f64)],
        sound: &[Option<View>],
        cx: &Context,
    ) -> Result<Direct> {
        let gauges = self.design.gauges(j);
        let quietest = |gauges: &[usize]| {
            gauges.iter().copied().min_by(|&a, &b| self.noise[a].total_cmp(&self.noise[b]))
        };
        let Some(gauge) = quietest(&gauges.concat()) else {
            let quiet = views.iter().max_by(|a, b| a.1.total_cmp(&b.1));
            let plain = estimate.route == Route::Joint && estimate.spread == Spread::Normal;
            let Some((quiet, _)) = quiet.filter(|_| plain) else { return Ok(Direct::default()) };
            let better = self.better_output(j, estimate, quiet, sound, cx)?;
            return Ok(better
                .map(|measurement| Direct::only(measurement, Preference::BiasedView))
                .unwrap_or_default());
        };
        if estimate.failures() > 0 {
            return Ok(Direct::only(gauge, Preference::ViewsInDoubt));
        }
        let (weights, of_views) = self.gauge_weights(j, estimate, &gauges, views, cx)?;
        let total = weights.iter().sum::<f64>() + if views.is_empty() { 0.0 } else { of_views };
        let leading = weights.iter().position(|&weight| 2.0 * weight >= total);
        Ok(Direct {
            leading: leading.and_then(|at| quietest(&gauges[at])),
            gauges: gauges
                .into_iter()
                .zip(weights.iter().map(|weight| weight / of_views))
                .collect(),
            alone: None,
        })
    }

    /// The first signal of `measurement`, and `t` with the sign and the values of that signal, in
    /// its own order.
    fn on_the_scale_of(&self, measurement: usize, t: View) -> (Matrix, Matrix) {
        let signal = self
            .smoothers
            .y()
            .select(Axis(1), &[self.design.measurements[measurement].signals.start]);
        let mut t = following(t.to_owned(), signal.view());
        let mut values = signal.column(0).to_vec();
        values.sort_unstable_by(f64::total_cmp);
        replace_by_rank(t.column_mut(0), &values);
        (signal, t)
    }

    /// The classes of factor `j`, with a vote for each of its gauges too.
    fn with_gauges_voting(
        &self,
        j: usize,
        classifier: &Classifier,
        estimate: &Estimate,
        cx: &Context,
    ) -> Result<Estimate> {
        let mut gauges = self.design.gauges(j);
        gauges.retain(|gauge| !estimate.views.contains(gauge));
        if gauges.is_empty() || !classifier.is_sharp() {
            return Ok(estimate.clone());
        }
        let (y, views) = (self.smoothers.y(), [&estimate.views[..], &gauges].concat());
        let views = self.smoothers.on_each(&self.design.signals_of_each(&views), cx)?;
        let head =
            Head::Classes(Classifier::refined(&views, classifier.probabilities(y, cx)?, cx)?);
        let Estimate { head, t, .. } = of_head(head, estimate.route, estimate.spread, y, cx)?;
        Ok(Estimate { head, t, ..estimate.clone() })
    }

    /// `estimate` of factor `j`, with the best use made of the outputs. `sound` are the factors that
    /// pass their checks.
    pub(crate) fn combined(
        &self,
        j: usize,
        estimate: Estimate,
        sound: &[Option<View>],
        cx: &Context,
    ) -> Result<Estimate> {
        let line = match &estimate.head {
            Head::Line(line) => line,
            Head::Classes(classifier) => {
                return self.with_gauges_voting(j, classifier, &estimate, cx);
            }
            Head::Block(block)
                if estimate.route == Route::Joint && self.design.has_spare_outputs() =>
            {
                let head = Head::Block(block.weighted(self.smoothers.y(), self.denoised, cx)?);
                let Estimate { head, t, .. } =
                    of_head(head, estimate.route, estimate.spread, self.smoothers.y(), cx)?;
                return Ok(Estimate { head, t, ..estimate });
            }
            _ => return Ok(estimate),
        };
        let (raw, gauges) = (self.smoothers.y(), self.design.gauges(j));
        let smoothed = (estimate.route == Route::JointSmoothed).then_some(self.denoised);
        let both = smoothed.map(|smoothed| ndarray::concatenate![Axis(1), smoothed, raw]);
        let (y, first_raw) = both.as_ref().map_or((raw.view(), 0), |y| (y.view(), raw.ncols()));

        // The gradient variant has one regression for all its views.
        let mixed = |view: &&Measurements| !gauges.contains(view);
        let of_views = line.regressions().iter().zip(&estimate.views);
        let of_views =
            of_views.filter(|(_, view)| mixed(view) || estimate.route == Route::JointGradient);
        let regressions: Vec<&Regression> = of_views.map(|(regression, _)| regression).collect();
        let shares = self.view_shares(&regressions, estimate.route, cx)?;
        let views = estimate.views.iter().filter(mixed).zip(shares.iter().copied().cycle());
        let direct = self.direct(j, &estimate, &Vec::from_iter(views), sound, cx)?;
        let mut terms: Vec<(Regression, f64)> =
            regressions.into_iter().cloned().zip(shares).collect();

        // Normal scores would squeeze the tails of a leading output, so the factor takes its scale.
        let rescaled =
            direct.leading.map(|measurement| self.on_the_scale_of(measurement, estimate.t.view()));
        let t = rescaled.as_ref().map_or(estimate.t.view(), |(_, t)| t.view());
        let spread = if rescaled.is_some() { Spread::Natural } else { estimate.spread };
        let refitted = |columns: &[usize], landmarks: usize, target: View| -> Result<Regression> {
            let smoothers = self.smoothers.beside(y.select(Axis(1), columns), landmarks);
            let smoother = smoothers.build(&Vec::from_iter(0..columns.len()), RIDGE, cx)?;
            Ok(smoother.regression(target, cx)?.reading(|column| columns[column]))
        };
        if terms.len() > MAX_STORED_VIEWS {
            let mut signals = self.design.signals_of(&estimate.views.concat());
            signals.sort_unstable();
            signals.dedup();
            terms = vec![(refitted(&signals, MERGED_LANDMARKS, t.view())?, 1.0)];
        } else if rescaled.is_some() {
            for (regression, _) in &mut terms {
                *regression = refitted(regression.columns(), self.settings.landmarks, t.view())?;
            }
        }
        for (measurements, weight) in &direct.gauges {
            let columns =
                self.design.signals_of(measurements).into_iter().map(|column| first_raw + column);
            let regression = match rescaled.as_ref().filter(|_| direct.alone.is_some()) {
                Some((signal, _)) => refitted(&Vec::from_iter(columns), 0, signal.view()),
                None => refitted(&Vec::from_iter(columns), GAUGE_LANDMARKS, t.view()),
            };
            terms.push((regression?, *weight));
        }
        let (line, values) = Line::of(terms, y, spread, cx)?;
        let Estimate { head, t, .. } =
            Estimate::new(Head::Line(line), estimate.route, spread, values);
        Ok(Estimate { head, t, spread, taken_from: direct.leading.zip(direct.alone), ..estimate })
    }
}
