//! The steps that are asked for, and the same once they are fitted.

use std::borrow::Cow;

use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape};
use levelset_core::stats::{column_variances, mean_and_deviation};
use levelset_core::{Context, Error, Features, Matrix, Result, Setting, View};
use ndarray::{Axis, aview1};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::axes::Axes;
use crate::centred::Centred;
use crate::rows;
use crate::scaling::Scaling;

/// The most columns times components.
const MOST_WEIGHTS: usize = 50_000_000;
/// Stored axes count as principal if each holds this share of the variance of the one that is found again.
const LEAST_SHARE: f64 = 0.99;

/// The steps, which are taken in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Setters, Serialize, Deserialize)]
#[setters(prefix = "with_")]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Preparation {
    /// Scales each row to a total of 10,000, and takes ln(1 + x).
    pub normalize_counts: bool,
    /// Gives each column mean 0 and variance 1. A constant one becomes 0.
    pub standardize: bool,
    /// Scales each row to length 1, so that distances depend on the cosine alone.
    pub unit_length: bool,
    /// Keeps this many principal components.
    #[setters(into)]
    pub pca: Option<usize>,
    /// So many columns at the end mark categories by 0 and 1, and are neither normalised nor standardised.
    pub indicators: usize,
}

/// A [`Preparation`] that has been fitted, and does the same to new rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prepared {
    steps: Preparation,
    columns: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scaling: Option<Scaling>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    axes: Option<Axes>,
}

impl Preparation {
    /// Whether it leaves the rows as they are.
    pub fn is_identity(&self) -> bool {
        *self == Self::default().with_indicators(self.indicators)
    }

    fn check(&self, (rows, columns): (usize, usize)) -> Result<()> {
        if rows == 0 || columns == 0 || self.indicators > columns {
            return Err(Error::input(
                "there is nothing to prepare; give at least one row and one column",
            ));
        }
        let most = columns.min(rows - 1).min(MOST_WEIGHTS / columns);
        match self.pca {
            Some(count) if !(1..=most).contains(&count) => Err(Error::parameter(
                Setting::new("pca"),
                count,
                format!("from 1 to {most}, for {rows} rows and {columns} columns"),
            )),
            _ => Ok(()),
        }
    }

    fn counted(&self, x: Features) -> Result<Features> {
        rows::check_finite(&x)?;
        let numeric = x.shape().1 - self.indicators;
        if self.normalize_counts { rows::log_counts(x, numeric) } else { Ok(x) }
    }

    /// The fitted steps, and what they make of `x`.
    ///
    /// # Errors
    /// If a value is not finite, a count is negative, a row has no total or no direction where one is needed, or
    /// there are more components than the rows or columns allow.
    pub fn fit(&self, x: Features, cx: &Context) -> Result<(Prepared, Matrix)> {
        self.check(x.shape())?;
        let x = self.counted(x)?;
        let (mut prepared, variance) = self.fit_counted(&x, cx)?;
        let y = prepared.apply_counted(x, cx)?;
        if let Some(axes) = &mut prepared.axes {
            axes.share = (column_variances(y.view().into()).sum() / variance).min(1.0);
        }
        Ok((prepared, y))
    }

    /// With the total variance that the components are a share of.
    fn fit_counted(&self, x: &Features, cx: &Context) -> Result<(Prepared, f64)> {
        let columns = x.shape().1;
        let scaling =
            self.standardize.then(|| Scaling::standardizing(x, columns - self.indicators, cx));
        let prepared =
            Prepared { steps: self.clone(), columns, scaling: scaling.transpose()?, axes: None };
        let Some(count) = self.pca else { return Ok((prepared, 0.0)) };
        let (scaling, factors) = (prepared.scaling(), prepared.factors(x)?);
        let z = Centred::new(x, &scaling, factors.as_deref(), cx)?;
        if z.variance <= if self.unit_length { 1e-14 } else { 0.0 } {
            return Err(Error::input(
                "all the rows are equal, so they have no principal components",
            ));
        }
        let (axes, variance) = (Axes::fit(&z, count, cx)?, z.variance);
        drop(scaling);
        Ok((Prepared { axes: Some(axes), ..prepared }, variance))
    }
}

impl Prepared {
    /// The steps.
    pub fn steps(&self) -> &Preparation {
        &self.steps
    }

    /// The columns that it takes.
    pub fn input_dim(&self) -> usize {
        self.columns
    }

    /// The columns that it gives.
    pub fn output_dim(&self) -> usize {
        self.steps.pca.unwrap_or(self.columns)
    }

    /// The share of the variance that the principal components hold, if there are any.
    pub fn variance_share(&self) -> Option<f64> {
        self.axes.as_ref().map(|axes| axes.share)
    }

    /// Whether the search for the components met its tolerance.
    pub fn converged(&self) -> bool {
        self.axes.as_ref().is_none_or(|axes| axes.converged)
    }

    /// The change in each column that standardising makes into 1.
    pub fn units(&self) -> Vec<f64> {
        self.scaling()
            .scale
            .iter()
            .map(|&scale| if scale > 0.0 { scale.recip() } else { 1.0 })
            .collect()
    }

    /// Fails if its parts do not belong together, as after damage to a file.
    pub fn check(&self) -> Result<()> {
        let Self { steps, columns, scaling, axes } = self;
        let fits = |own: &Axes| {
            own.count() > 0 && own.count().checked_mul(*columns) == Some(own.weights.len())
        };
        let is_whole = steps.indicators <= *columns
            && steps.standardize == scaling.is_some()
            && scaling.iter().all(|own| own.scale.len() == *columns && own.shift.len() == *columns)
            && steps.pca == axes.as_ref().map(Axes::count)
            && axes.iter().all(fits);
        if is_whole {
            Ok(())
        } else {
            Err(Error::input("the stored preparation is damaged; fit it again"))
        }
    }

    fn scaling(&self) -> Cow<'_, Scaling> {
        self.scaling
            .as_ref()
            .map_or_else(|| Cow::Owned(Scaling::identity(self.columns)), Cow::Borrowed)
    }

    fn factors(&self, x: &Features) -> Result<Option<Vec<f64>>> {
        self.steps.unit_length.then(|| self.scaling().to_unit_length(x)).transpose()
    }

    fn check_width(&self, (rows, columns): (usize, usize)) -> Result<()> {
        self.check().and_then(|()| check_shape("the data", (rows, columns), (rows, self.columns)))
    }

    /// What the fitted steps make of new rows. No row's result depends on the others.
    ///
    /// # Errors
    /// If `x` has another width, and as [`Preparation::fit`].
    pub fn apply(&self, x: Features, cx: &Context) -> Result<Matrix> {
        self.check_width(x.shape())?;
        self.apply_counted(self.steps.counted(x)?, cx)
    }

    fn apply_counted(&self, x: Features, cx: &Context) -> Result<Matrix> {
        let (scaling, factors) = (self.scaling(), self.factors(&x)?);
        let y = if let Some(axes) = &self.axes {
            axes.project(&x, &scaling, factors.as_deref(), cx)?
        } else {
            let mut y = x.into_matrix();
            y.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(i, mut row)| {
                let factor = factors.as_ref().map_or(1.0, |factors| factors[i]);
                for ((value, scale), shift) in
                    row.iter_mut().zip(&scaling.scale).zip(&scaling.shift)
                {
                    // Adding zero turns −0 into 0, which a sparse row would have.
                    *value = factor * (*value * scale - shift) + 0.0;
                }
            });
            y
        };
        check_finite("the prepared data", y.view()).map(|()| y)
    }

    /// What becomes of `vectors` between rows. `None` if a step is not linear.
    ///
    /// # Errors
    /// If they have another width.
    pub fn apply_to_vectors(&self, vectors: View, cx: &Context) -> Result<Option<Matrix>> {
        self.check_width(vectors.dim())?;
        if self.steps.normalize_counts || self.steps.unit_length {
            return Ok(None);
        }
        let scaled = &vectors * &aview1(&self.scaling().scale);
        self.axes
            .as_ref()
            .map_or(Ok(scaled.clone()), |axes| cx.product(scaled.view(), axes.matrix().view()))
            .map(Some)
    }

    /// As [`apply`](Self::apply), for the rows that it is said to have been fitted on. It trusts no stored number:
    /// the steps are fitted again, and the stored axes must be orthonormal and hold as much variance as those found.
    ///
    /// # Errors
    /// If this is not the preparation of `x`.
    pub fn confirm(&self, x: Features, cx: &Context) -> Result<Matrix> {
        self.check_width(x.shape())?;
        self.steps.check(x.shape())?;
        let x = self.steps.counted(x)?;
        let (again, variance) = self.steps.fit_counted(&x, cx)?;
        if again.scaling != self.scaling {
            return Err(Error::input(
                "its columns do not have the means and deviations that are stored",
            ));
        }
        let (Some(stored), Some(found)) = (&self.axes, &again.axes) else {
            return self.apply_counted(x, cx);
        };
        let best = found.project(&x, &self.scaling(), self.factors(&x)?.as_deref(), cx)?;
        let y = self.apply_counted(x, cx)?;
        let (held, best) =
            (column_variances(y.view().into()), column_variances(best.view().into()));
        let products = cx.backend().gram(stored.matrix().view())?;
        let is_principal =
            products.indexed_iter().all(|((a, b), own)| (own - f64::from(a == b)).abs() <= 1e-5)
                && held
                    .iter()
                    .zip(&best)
                    .all(|(own, most)| *own >= LEAST_SHARE * most - 1e-12 * variance)
                && y.columns()
                    .into_iter()
                    .all(|own| mean_and_deviation(own).0.abs() <= 1e-3 * variance.sqrt())
                && (held.sum() / variance - stored.share).abs() <= 1e-4;
        if is_principal {
            Ok(y)
        } else {
            Err(Error::input("the stored axes are not its principal components"))
        }
    }
}
