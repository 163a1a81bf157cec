//! What both embedding and judging start from: the distinct rows, and their neighbours.

use levelset_core::stats::quantile;
use levelset_core::{
    Context, Csr, Error, Matrix, Partition, PointCloud, Points, Result, Seed, Setting, View,
};
use levelset_graph::{Distance, Found, NeighborSearch, Neighbors, SearchMethod, unit_rows};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::geometry::{DimensionEstimate, dimension_curve, plateau};
use crate::rows;

/// The neighbours that the dimension and the metric are measured on.
pub(crate) const SURVEYED: usize = 30;
/// Squares of distances, and their inverses, must stay well within double precision.
const LENGTHS: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// What is embedded. An owned array converts without a copy, and a view is copied.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Data {
    /// One point per row.
    Points(PointCloud),
    /// A square matrix whose stored entries are distances.
    Distances(Csr),
}

macro_rules! data_from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Data {
            fn from(source: $source) -> Self {
                Self::Points($convert(source))
            }
        }
    )*};
}

data_from! {
    PointCloud => PointCloud::from,
    Matrix => PointCloud::from,
    Array2<f32> => PointCloud::from,
    Points<'_> => |points: Points| points.to_cloud(),
    View<'_> => |x| Points::F64(x).to_cloud(),
    ArrayView2<'_, f32> => |x| Points::F32(x).to_cloud(),
}

impl Data {
    /// The number of rows.
    pub fn nrows(&self) -> usize {
        match self {
            Self::Points(cloud) => cloud.view().nrows(),
            Self::Distances(matrix) => matrix.shape().0,
        }
    }

    /// The same, with 0 for a distance that rounding has put below that.
    #[must_use]
    pub fn without_rounding(self) -> Self {
        let Self::Distances(matrix) = self else { return self };
        if matrix.find(|value| value < 0.0).is_none() {
            return Self::Distances(matrix);
        }
        let largest =
            (0..matrix.shape().0).flat_map(|i| matrix.row(i).1).copied().fold(0.0, f64::max);
        Self::Distances(matrix.map(|_, _, value| not_below_zero(value, largest)))
    }
}

/// One less a cosine may be this share of the largest distance below zero, in single precision.
const ROUNDING: f64 = 1e-5;

/// 0 if `distance` is below that only by rounding.
pub(crate) fn not_below_zero(distance: f64, largest: f64) -> f64 {
    if (-ROUNDING * largest..0.0).contains(&distance) { 0.0 } else { distance }
}

/// How neighbours were found among points.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchRecord {
    /// The method used.
    pub method: SearchMethod,
    /// The sampled share of true neighbours that an approximate search found.
    pub recall: Option<f64>,
}

/// The distinct rows of some data.
pub(crate) struct Distinct {
    source: Source,
    /// For each row of the input, its distinct row.
    pub(crate) groups: Partition,
    search: NeighborSearch,
    /// The least exact search so far.
    pub(crate) record: Option<SearchRecord>,
}

enum Source {
    Points(PointCloud),
    Distances(Neighbors),
}

impl Distinct {
    pub(crate) fn new(
        data: Data,
        distance: Distance,
        method: SearchMethod,
        seed: Seed,
    ) -> Result<Self> {
        let (source, groups) = match data.without_rounding() {
            Data::Points(mut cloud) => {
                if cloud.view().ncols() == 0 {
                    return Err(Error::input("the data has no columns"));
                }
                cloud.view().check_finite("the data")?;
                if distance == Distance::Cosine {
                    unit_rows(&mut cloud)?;
                }
                let groups = rows::equal_points(cloud.view());
                (Source::Points(rows::keep(cloud, &groups.firsts())), groups)
            }
            Data::Distances(matrix) => {
                let given = Neighbors::from_distances(&matrix)?;
                crate::similarities::refuse(&matrix, &given)?;
                let groups = rows::equal_by_distance(&given);
                (Source::Distances(merged(given, &groups)?), groups)
            }
        };
        let search = NeighborSearch::default().with_method(method).with_seed(seed);
        Ok(Self { source, groups, search, record: None })
    }

    pub(crate) fn len(&self) -> usize {
        self.groups.n_clusters()
    }

    pub(crate) fn points(&self) -> Option<Points<'_>> {
        match &self.source {
            Source::Points(cloud) => Some(cloud.view()),
            Source::Distances(_) => None,
        }
    }

    pub(crate) fn into_cloud(self) -> Option<PointCloud> {
        match self.source {
            Source::Points(cloud) => Some(cloud),
            Source::Distances(_) => None,
        }
    }

    /// Fails unless there are `least` distinct rows, which `purpose` needs.
    pub(crate) fn require(&self, least: usize, purpose: &str) -> Result<()> {
        if self.len() >= least {
            return Ok(());
        }
        Err(Error::input(format!(
            "the data has {} distinct rows among {}, but {purpose} needs at least {least}",
            self.len(),
            self.groups.len()
        )))
    }

    fn recorded(&mut self, Found { neighbors, method, recall, .. }: Found) -> Neighbors {
        let exactness = |recall: Option<f64>| recall.unwrap_or(f64::INFINITY);
        if self.record.is_none_or(|earlier| exactness(recall) < exactness(earlier.recall)) {
            self.record = Some(SearchRecord { method, recall });
        }
        neighbors
    }

    /// Each row's `k` nearest, or as many as there are.
    pub(crate) fn nearest(&mut self, k: usize, cx: &Context) -> Result<Neighbors> {
        let lists = match &self.source {
            Source::Distances(given) => given.truncated(|_| k),
            Source::Points(cloud) => {
                let found = self.search.nearest(cloud.view(), k.min(self.len() - 1), cx)?;
                self.recorded(found)
            }
        };
        let farthest: Vec<f64> =
            (0..lists.len()).filter_map(|i| lists.row(i).1.last().copied()).collect();
        let Some(longest) = farthest.iter().copied().reduce(f64::max) else {
            return Err(Error::input("the matrix has no distance between two different rows"));
        };
        match [quantile(farthest, 0.5), longest].iter().find(|d| !LENGTHS.contains(d)) {
            None => Ok(lists),
            Some(length) => Err(Error::input(format!(
                "neighbours lie {length:.1e} apart, outside 1e-100 to 1e100; rescale the data"
            ))),
        }
    }

    pub(crate) fn within(&self, radius: f64, cx: &Context) -> Result<Neighbors> {
        match &self.source {
            Source::Distances(given) => Ok(cut(given, radius)),
            Source::Points(cloud) => {
                let exact = self.search.clone().with_method(SearchMethod::Auto);
                Ok(exact.within(cloud.view(), radius, cx)?.neighbors)
            }
        }
    }

    /// The dimension, as `given` or else estimated, and its curve.
    pub(crate) fn dimension(
        &self,
        lists: &Neighbors,
        given: Option<usize>,
        cx: &Context,
    ) -> Result<(usize, Vec<DimensionEstimate>)> {
        let columns = self.points().map_or(usize::MAX, |points| points.ncols());
        if let Some(dim) = given.filter(|&dim| dim > columns) {
            return Err(Error::parameter(
                Setting::new("intrinsic_dim"),
                dim,
                format!("at most the data's {columns} columns"),
            ));
        }
        let curve = dimension_curve(self.points(), lists, self.search.seed, cx)?;
        // With no estimate, each row's neighbours are all equally far, as the corners of a simplex are.
        let equally_far = || (0..lists.len()).map(|i| lists.row(i).0.len()).max().unwrap_or(1);
        let estimate =
            || plateau(&curve).unwrap_or_else(equally_far).min(columns).min(self.len() - 1);
        Ok((given.unwrap_or_else(estimate), curve))
    }
}

/// Keeps the neighbours within `radius` of each row.
fn cut(lists: &Neighbors, radius: f64) -> Neighbors {
    lists.truncated(|i| lists.row(i).1.partition_point(|&distance| distance <= radius))
}

/// The distances between groups of equal rows. Each copy may list different rows.
fn merged(given: Neighbors, groups: &Partition) -> Result<Neighbors> {
    if groups.n_clusters() == groups.len() {
        return Ok(given);
    }
    let group = |row: usize| groups.labels()[row];
    let entries =
        (0..given.len()).flat_map(|i| given.entries(i).map(move |(j, d)| (group(i), group(j), d)));
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
    entries.dedup_by_key(|entry| (entry.0, entry.1));
    Neighbors::from_distances(&Csr::from_triplets(
        groups.n_clusters(),
        groups.n_clusters(),
        entries,
    )?)
}
