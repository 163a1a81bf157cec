//! The local distortion of anyone's embedding.

use derive_setters::Setters;
use levelset_core::batch::check_finite;
use levelset_core::stats::quantile;
use levelset_core::{Context, Error, Matrix, Result, Seed, Vector, View};
use levelset_graph::{Distance, SearchMethod};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::survey::{Distinct, SURVEYED};
use crate::{Data, DimensionEstimate, Metric, Neighborhoods, Placement, SearchRecord};

/// Measures what an embedding does to lengths.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Distortion {
    /// The data's dimension. By default it is estimated.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "D"))]
    pub intrinsic_dim: Option<usize>,
    /// The distance between the data's points.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().distance))]
    pub distance: Distance,
    /// How neighbours are found.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().search, value_enum))]
    pub search: SearchMethod,
    /// Decides every random choice.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

/// The [`Metric::distortion`] of the distinct rows, in a few numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DistortionSummary {
    /// The mean. A few torn rows can dominate it.
    pub mean: f64,
    /// The median.
    pub median: f64,
    /// The value that nine rows in ten stay below.
    pub upper_decile: f64,
    /// The number of [`Metric::collapsed_rows`].
    pub collapsed_rows: usize,
    /// The metric's [`scale`](Metric::scale).
    pub scale: f64,
    /// The neighbours of each row that it was measured on, at most.
    pub neighbors: usize,
}

impl DistortionSummary {
    pub(crate) fn of(metric: &Metric, dim: usize) -> Self {
        let values = metric.distortion();
        Self {
            mean: values.mean().unwrap_or(0.0),
            median: quantile(values.iter().copied(), 0.5),
            upper_decile: quantile(values.iter().copied(), 0.9),
            collapsed_rows: metric.collapsed_rows().len(),
            scale: metric.scale(),
            neighbors: Neighborhoods::size(dim).min(values.len() - 1),
        }
    }
}

/// What [`Distortion::measure`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Geometry {
    /// The metric at each row.
    pub metric: Metric,
    /// Its distortion.
    pub distortion: DistortionSummary,
    /// Whether rows lie beside their neighbours.
    pub placement: Placement,
    /// Each row's part in that.
    pub misplacement: Vector,
    /// For each row the nearest rows in the data, the nearest first, by which its misplacement is judged. The row
    /// itself stands for none.
    pub neighbors: ndarray::Array2<u32>,
    /// The data's dimension, as given or estimated.
    pub intrinsic_dim: usize,
    /// The estimates at each scale.
    pub dimension_curve: Vec<DimensionEstimate>,
    /// How neighbours were found among points.
    pub search: Option<SearchRecord>,
    /// Rows that equal an earlier one, and share its metric.
    pub repeated_rows: usize,
    /// Those of them that the embedding puts somewhere else.
    pub parted_rows: usize,
}

impl Distortion {
    /// The metric of `embedding`, whose rows are those of `data`.
    ///
    /// # Errors
    /// If their rows differ in number, a value is not finite, or under three rows are distinct.
    pub fn measure(
        &self,
        data: impl Into<Data>,
        embedding: View,
        cx: &Context,
    ) -> Result<Geometry> {
        let data = data.into();
        if data.nrows() != embedding.nrows() {
            return Err(Error::input(format!(
                "the data has {} rows and the embedding {}; they must be the same rows, in the same order",
                data.nrows(),
                embedding.nrows()
            )));
        }
        check_finite("the embedding", embedding)?;
        let mut distinct = Distinct::new(data, self.distance, self.search, self.seed)?;
        distinct.require(3, "a metric")?;
        let lists = distinct.nearest(SURVEYED, cx)?;
        let (dim, dimension_curve) = distinct.dimension(&lists, self.intrinsic_dim, cx)?;
        let y: Matrix = embedding.select(Axis(0), &distinct.groups.firsts());
        let metric =
            Neighborhoods::of_sample(distinct.points(), &lists, dim).metric(y.view(), cx)?;
        let groups = distinct.groups.labels();
        let parted = |&(row, &group): &(usize, &u32)| embedding.row(row) != y.row(group as usize);
        let sources: Vec<Option<u32>> = groups.iter().copied().map(Some).collect();
        let (placement, misplacement) =
            Placement::of(&lists, y.view(), embedding, &sources, self.seed, cx)?;
        Ok(Geometry {
            placement,
            misplacement,
            neighbors: Placement::neighbors(&lists, &sources),
            distortion: DistortionSummary::of(&metric, dim),
            metric: metric.spread(&sources),
            intrinsic_dim: dim,
            dimension_curve,
            search: distinct.record,
            repeated_rows: groups.len() - distinct.len(),
            parted_rows: groups.iter().enumerate().filter(parted).count(),
        })
    }
}
