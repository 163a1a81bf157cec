//! A sample of the data for the scores, taken before a fit consumes it.

use levelset_core::batch::first_non_finite;
use levelset_core::{Context, Error, Matrix, PointCloud, Result, View};
use levelset_graph::{Distance, unit_rows};
use levelset_manifold::Data;
use levelset_validate::{Preservation, Preserved};
use ndarray::Axis;

/// The rows on which neighbourhoods are scored.
pub(super) struct Scored {
    settings: Preservation,
    rows: Vec<usize>,
    /// Their points, or all their distances. A sparse matrix may lack some.
    values: Option<Matrix>,
    precomputed: bool,
}

/// The scores, with the rows that they are about.
pub(super) struct Scores {
    pub(super) preserved: Preserved,
    pub(super) rows: Vec<usize>,
}

impl Scored {
    pub(super) fn take(data: &Data, distance: Distance, settings: Preservation) -> Self {
        let columns = if let Data::Points(cloud) = data { cloud.view().ncols() } else { 1 };
        let rows = settings.sample(data.nrows(), columns);
        let values = match data {
            Data::Points(cloud) => {
                let mut sample: PointCloud = cloud.view().select(&rows);
                // The fit names a row that has no direction.
                let scaled = distance != Distance::Cosine || unit_rows(&mut sample).is_ok();
                scaled.then(|| sample.view().gather(&Vec::from_iter(0..rows.len())))
            }
            Data::Distances(matrix) if matrix.shape().0 == matrix.shape().1 => {
                let either = |i, j| {
                    matrix.get(i, j).or_else(|| matrix.get(j, i)).or((i == j).then_some(0.0))
                };
                let pairs = rows.iter().flat_map(|&i| rows.iter().map(move |&j| either(i, j)));
                let all: Option<Vec<f64>> = pairs.collect();
                all.and_then(|all| Matrix::from_shape_vec((rows.len(), rows.len()), all).ok())
            }
            _ => None,
        };
        Self { settings, rows, values, precomputed: matches!(data, Data::Distances(_)) }
    }

    /// Scores the rows that have coordinates, if there are distances between them all.
    pub(super) fn score(self, coordinates: View, cx: &Context) -> Result<Option<Scores>> {
        let embedded = |&at: &usize| {
            first_non_finite(coordinates.select(Axis(0), &[self.rows[at]]).view()).is_none()
        };
        let kept: Vec<usize> = (0..self.rows.len()).filter(embedded).collect();
        let Some(values) = self.values.filter(|_| kept.len() >= 3) else { return Ok(None) };
        let rows: Vec<usize> = kept.iter().map(|&at| self.rows[at]).collect();
        let (x, y) = (values.select(Axis(0), &kept), coordinates.select(Axis(0), &rows));
        let preserved = if self.precomputed {
            self.settings.measure_distances(x.select(Axis(1), &kept).view(), y.view(), cx)
        } else {
            self.settings.measure(x.view().into(), y.view(), cx)
        };
        match preserved {
            // The sample may hold too few distinct rows, although the data does not.
            Err(Error::Input(_)) => Ok(None),
            preserved => Ok(Some(Scores { preserved: preserved?, rows })),
        }
    }
}
