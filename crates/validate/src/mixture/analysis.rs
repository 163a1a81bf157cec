//! The whole analysis of a mixture: hold rows out, fit, test the assumption, and bound.

use derive_setters::Setters;
use levelset_cluster::{GaussianMixture, SphericalMixture};
use levelset_core::digits::rounded_down;
use levelset_core::{Context, Error, Result, Seed, Stop, View};
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ComponentCount::{Fixed, Free};
use super::findings::{
    Comparison, Component, CurvePoint, MixtureCandidate, MixtureFindings, Plausibility,
};
use super::{MixtureClass, parameter_distance, refutation, total_variation};
use crate::dependence;

/// Fewer rows than this could refute almost nothing, so they are fitted instead.
const LEAST_HELD_OUT: usize = 100;
/// The rows that are searched for a misfit, or for dependence.
const INSPECTED_ROWS: usize = 20_000;
const CURVE_POINTS: u32 = 24;

/// Bounds how far other mixtures that fit the data as well can be from one: all that `levelset mixture` does between
/// reading and writing.
///
/// It assumes that the data's law is within the total variation `tv` of the mixture. No sample can prove that, so rows
/// that were not fitted are used to try to refute it, and there is no bound if they do. `docs/mixture.md` has the mathematics.
///
/// ```
/// use levelset_cluster::GaussianMixture;
/// use levelset_core::{Context, Seed};
/// use levelset_validate::mixture::MixtureAnalysis;
///
/// let cx = Context::new(std::sync::Arc::new(levelset_linalg::Faer));
/// let mut x = Seed::new(0).random().normal_matrix(5000, 2);
/// (0..2500).for_each(|row| x[[row, 0]] += 12.0);
///
/// let analysis = MixtureAnalysis::new(0.03);
/// let candidate = analysis.fit(&GaussianMixture::new(2), x.view(), &cx)?;
/// assert_eq!(candidate.held_out_rows.len(), 1000);
/// let findings = analysis.run(&candidate, x.view(), &cx)?;
/// assert!(findings.free_k.distance.is_some_and(|d_param| d_param < 1.0));
///
/// // No fit to 4,000 rows comes within 0.001 of the truth, so that assumption gives no bound.
/// let findings = MixtureAnalysis::new(0.001).run(&candidate, x.view(), &cx)?;
/// assert!(findings.plausibility.fit_error > 0.001 && findings.free_k.distance.is_none());
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct MixtureAnalysis {
    /// The assumed total variation between the data's law and the mixture.
    pub tv: f64,
    /// Other mixtures are covered with weights down to this. By default it is the mixture's own least.
    #[setters(into)]
    pub min_weight: Option<f64>,
    /// Other mixtures are covered with a separation down to this. By default it is the mixture's own.
    #[setters(into)]
    pub separation: Option<f64>,
    /// The share of the rows that test the assumption and are not fitted; 0.2 by default. If they would be under 100, all
    /// rows are fitted.
    pub holdout: f64,
    /// The confidence of that test; 0.95 by default.
    pub confidence: f64,
    /// Decides the rows held out, and the draws from the mixture.
    pub seed: Seed,
}

impl MixtureAnalysis {
    /// The analysis under the assumed total variation `tv`.
    pub fn new(tv: f64) -> Self {
        Self {
            tv,
            min_weight: None,
            separation: None,
            holdout: 0.2,
            confidence: 0.95,
            seed: Seed::default(),
        }
    }

    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        let Self { tv, holdout, confidence, .. } = *self;
        let (weight, apart) = (self.min_weight.unwrap_or(0.5), self.separation.unwrap_or(0.0));
        let require = |holds: bool, name: &str, value: f64, expected: &str| {
            if holds { Ok(()) } else { Err(Error::parameter(name, value, expected)) }
        };
        require((0.0..=1.0).contains(&tv), "the total variation", tv, "from 0 to 1")?;
        require(
            (0.0..1.0).contains(&holdout),
            "the share of rows to fit",
            1.0 - holdout,
            "above 0 and at most 1",
        )?;
        require(
            confidence > 0.0 && confidence < 1.0,
            "the confidence",
            confidence,
            "between 0 and 1, such as 0.95",
        )?;
        require(
            weight > 0.0 && weight <= 0.5,
            "the least weight",
            weight,
            "above 0 and at most 0.5",
        )?;
        require(
            (0.0..f64::INFINITY).contains(&apart),
            "the separation",
            apart,
            "a finite number, 0 or more",
        )
    }

    /// Holds some rows of `x` out, and fits a mixture to the rest with these `settings`.
    ///
    /// # Errors
    /// If a setting is out of range, or the fit fails.
    pub fn fit(
        &self,
        settings: &GaussianMixture,
        x: View,
        cx: &Context,
    ) -> Result<MixtureCandidate> {
        self.check()?;
        let count = (self.holdout * x.nrows() as f64) as usize;
        let count = if count < LEAST_HELD_OUT { 0 } else { count };
        let mut held_out_rows = self.seed.split(0).random().distinct(x.nrows(), count);
        held_out_rows.sort_unstable();
        let fitted: Vec<usize> =
            (0..x.nrows()).filter(|row| held_out_rows.binary_search(row).is_err()).collect();
        let fit = settings.fit(x.select(Axis(0), &fitted).view(), cx)?;
        Ok(MixtureCandidate {
            mixture: fit.mixture,
            held_out_rows,
            fitted_rows: fitted.len(),
            collapsed: fit.collapsed,
            converged: fit.stop == Stop::Converged,
        })
    }

    /// Tests the assumption for a `candidate` that was made for the rows `x`, and bounds other mixtures unless it fails.
    /// A candidate with a collapsed component is neither tested nor bounded.
    ///
    /// # Errors
    /// If a setting is out of range, the least weight or the separation is above the mixture's own, or `x` is not finite
    /// or does not have the candidate's shape.
    pub fn run(
        &self,
        candidate: &MixtureCandidate,
        x: View,
        cx: &Context,
    ) -> Result<MixtureFindings> {
        self.check()?;
        let MixtureCandidate { mixture, held_out_rows, fitted_rows, collapsed, .. } = candidate;
        let rows = fitted_rows + held_out_rows.len();
        if x.nrows() != rows {
            let expected = format!("{rows}, as when the mixture was chosen");
            return Err(Error::parameter("the number of rows", x.nrows(), expected));
        }
        let (log_densities, labels) = mixture.evaluate(x, cx)?;
        let tightest = MixtureClass::of(mixture);
        let mut findings = MixtureFindings {
            free_k: Default::default(),
            fixed_k: Default::default(),
            class: self.class(tightest)?,
            separation: tightest.separation,
            curve: Vec::new(),
            held_out: None,
            plausibility: Plausibility::default(),
            components: Component::all(mixture, &labels),
            log_likelihood: log_densities
                .iter()
                .map(|log| log / rows as f64)
                .sum::<f64>()
                .max(f64::MIN),
            labels,
        };
        if !collapsed.is_empty() {
            return Ok(findings);
        }
        if *fitted_rows > 0 {
            findings.plausibility = self.plausibility(candidate, x, &findings.labels, cx)?;
        }
        if !held_out_rows.is_empty() {
            let (unseen, seed) = (x.select(Axis(0), held_out_rows), self.seed.split(1));
            findings.held_out =
                Some(refutation(mixture, unseen.view(), self.confidence, seed, cx)?);
        }
        self.bound(&mut findings, tightest, cx)?;
        Ok(findings)
    }

    /// The distances from `mixture` to an `other`.
    ///
    /// # Errors
    /// If their dimensions differ, or the confidence is out of range.
    pub fn compare(
        &self,
        mixture: &SphericalMixture,
        other: &SphericalMixture,
        cx: &Context,
    ) -> Result<Comparison> {
        let apart = parameter_distance(mixture, other).ok();
        let (distance, matching) = apart.map(|apart| (apart.distance, apart.matching)).unzip();
        let total_variation =
            total_variation(mixture, other, self.confidence, self.seed.split(2), cx)?;
        Ok(Comparison { distance, matching, total_variation })
    }

    /// The class that a statement names: the one asked for, or else the `tightest` that holds the mixture, to four digits.
    fn class(&self, tightest: MixtureClass) -> Result<MixtureClass> {
        let limit = |name: &str, asked: Option<f64>, attained: f64| {
            // Rounding must not turn a weight of 0.4 into 0.3999.
            let most = attained * (1.0 + 1e-9);
            let shown = rounded_down(most);
            match asked {
                None => Ok(shown.parse().unwrap_or(attained)),
                Some(asked) if asked <= most => Ok(asked),
                Some(asked) => Err(Error::parameter(
                    name,
                    asked,
                    format!("at most {shown}, the mixture's own"),
                )),
            }
        };
        let min_weight = limit("the least weight", self.min_weight, tightest.min_weight)?;
        let separation = limit("the separation", self.separation, tightest.separation)?;
        Ok(MixtureClass::new(tightest.n_components, tightest.dim, min_weight, separation))
    }

    /// Of a fitted `candidate`, which gives the rows of `x` these `labels`.
    fn plausibility(
        &self,
        candidate: &MixtureCandidate,
        x: View,
        labels: &[u32],
        cx: &Context,
    ) -> Result<Plausibility> {
        let mixture = &candidate.mixture;
        let (k, dim) = mixture.means().dim();
        // A file that is sorted by component is harmless, so dependence is sought within the components.
        let components: Vec<usize> =
            labels.iter().take(INSPECTED_ROWS).map(|&label| label as usize).collect();
        let offsets =
            &x.slice(s![..components.len(), ..]) - &mixture.means().select(Axis(0), &components);
        let rows_per_draw = dependence(offsets.view()).map_or(1.0, |found| found.rows_per_draw());
        let draws = candidate.fitted_rows as f64 / rows_per_draw;
        // A fit of p parameters to n draws of a true mixture is about √(p/2πn) from it.
        let fit_error =
            ((k * (dim + 2) - 1) as f64 / std::f64::consts::TAU / draws).sqrt().min(1.0);
        let inspected =
            x.select(Axis(0), &self.seed.split(3).random().distinct(x.nrows(), INSPECTED_ROWS));
        let misfit =
            refutation(mixture, inspected.view(), self.confidence, self.seed.split(4), cx)?.lower;
        Ok(Plausibility { fit_error, misfit })
    }

    /// Adds the bounds at the assumed total variation and along the curve, wherever the assumption is plausible.
    fn bound(
        &self,
        findings: &mut MixtureFindings,
        tightest: MixtureClass,
        cx: &Context,
    ) -> Result<()> {
        // The theorem is applied to a class that holds both the mixture and the class that is named.
        let MixtureClass { n_components, dim, min_weight, separation, .. } = findings.class;
        let class = MixtureClass::new(
            n_components,
            dim,
            min_weight.min(tightest.min_weight),
            separation.min(tightest.separation),
        );
        // Two mixtures within `tv` of one law are within twice that of each other.
        let at = |tv: f64| {
            cx.check_cancelled()?;
            Ok::<_, Error>((class.bound(2.0 * tv, Free)?, tightest.bound(2.0 * tv, Fixed)?))
        };
        let least_plausible = findings.plausibility.least_tv(findings.held_out);
        if self.tv >= least_plausible {
            (findings.free_k, findings.fixed_k) = at(self.tv)?;
        }
        // From half the least weight on, a whole component could vanish.
        let assumed: Vec<f64> = (0..CURVE_POINTS)
            .map(|step| tightest.min_weight / 2.0 * f64::from(step) / f64::from(CURVE_POINTS))
            .filter(|&tv| tv >= least_plausible)
            .collect();
        let point = |tv: f64| {
            let (free, fixed) = at(tv)?;
            let separation_needed = free.separation_needed;
            Ok(CurvePoint { tv, free_k: free.distance, fixed_k: fixed.distance, separation_needed })
        };
        findings.curve = assumed.into_par_iter().map(point).collect::<Result<_>>()?;
        Ok(())
    }
}
