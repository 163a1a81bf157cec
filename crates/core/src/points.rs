//! Large point clouds, which keep the precision that they were stored in.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayBase, ArrayView2, Axis, Ix2, ViewRepr, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Csr, Error, Matrix, Result, Row, View, message};

/// A borrowed point cloud, one point per row, with any strides. Rows that are contiguous are fastest.
// The variants are `ArrayView2`s, spelled out because that alias would make the lifetime invariant.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Points<'a> {
    /// In single precision, never copied to widen it.
    F32(ArrayBase<ViewRepr<&'a f32>, Ix2, f32>),
    /// In double precision.
    F64(ArrayBase<ViewRepr<&'a f64>, Ix2, f64>),
}

/// An owned [`Points`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PointCloud {
    /// In single precision.
    F32(Array2<f32>),
    /// In double precision.
    F64(Matrix),
}

/// Runs `$body` with `$x` as the array inside [`Points`], whichever its precision.
#[doc(hidden)]
#[macro_export]
macro_rules! with_points {
    ($points:expr, $x:ident => $body:expr) => {
        match $points {
            $crate::Points::F32($x) => $body,
            $crate::Points::F64($x) => $body,
            #[allow(unreachable_patterns)]
            _ => unreachable!("points have one of two precisions"),
        }
    };
}

fn widen(value: impl Into<f64>) -> f64 {
    value.into()
}

impl Points<'_> {
    /// The number of points.
    pub fn nrows(&self) -> usize {
        with_points!(self, x => x.nrows())
    }

    /// The number of coordinates.
    pub fn ncols(&self) -> usize {
        with_points!(self, x => x.ncols())
    }

    /// Writes point `i` to `out`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    #[doc(hidden)]
    pub fn copy_row(&self, i: usize, out: &mut [f64]) {
        with_points!(self, x => match x.row(i).as_slice() {
            Some(row) => out.iter_mut().zip(row).for_each(|(out, &value)| *out = widen(value)),
            None => out.iter_mut().zip(x.row(i)).for_each(|(out, &value)| *out = widen(value)),
        });
    }

    /// A run of rows.
    ///
    /// # Panics
    /// If there is no such row.
    #[must_use]
    #[doc(hidden)]
    pub fn slice(self, rows: Range<usize>) -> Self {
        with_points!(self, x => x.slice_move(s![rows, ..]).into())
    }

    /// These rows, in double precision.
    ///
    /// # Panics
    /// If there is no such row.
    #[doc(hidden)]
    pub fn gather(&self, rows: &[usize]) -> Matrix {
        with_points!(self, x => {
            Matrix::from_shape_fn((rows.len(), x.ncols()), |(i, j)| widen(x[[rows[i], j]]))
        })
    }

    /// These rows, in their own precision.
    ///
    /// # Panics
    /// If there is no such row.
    #[doc(hidden)]
    pub fn select(&self, rows: &[usize]) -> PointCloud {
        fn select<T: Copy>(x: &ArrayView2<T>, rows: &[usize]) -> Array2<T> {
            Array2::from_shape_fn((rows.len(), x.ncols()), |(i, j)| x[[rows[i], j]])
        }
        with_points!(self, x => select(x, rows).into())
    }

    /// A copy in standard layout.
    pub fn to_cloud(&self) -> PointCloud {
        with_points!(self, x => x.as_standard_layout().into_owned().into())
    }

    /// Fails at the first entry of the points called `what` that is NaN or infinite.
    #[doc(hidden)]
    pub fn check_finite(&self, what: &str) -> Result<()> {
        let fault = with_points!(self, x => {
            x.axis_iter(Axis(0)).into_par_iter().enumerate().find_map_first(|(i, row)| {
                let j = row.iter().position(|value| !value.is_finite())?;
                Some((i, j, widen(row[j])))
            })
        });
        fault.map_or(Ok(()), |(row, column, value)| Err(not_finite(what, row, column, value)))
    }
}

pub(crate) fn not_finite(what: &str, row: usize, column: usize, value: f64) -> Error {
    Error::input(message![
        "{what} has {value} at row ",
        Row(row),
        ", column {column} (counting from 0); fill that value in or remove the row"
    ])
}

impl PointCloud {
    /// Borrows the points.
    pub fn view(&self) -> Points<'_> {
        match self {
            Self::F32(x) => Points::F32(x.view()),
            Self::F64(x) => Points::F64(x.view()),
        }
    }
}

impl<'a> From<View<'a>> for Points<'a> {
    fn from(x: View<'a>) -> Self {
        Self::F64(x)
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Points<'a> {
    fn from(x: ArrayView2<'a, f32>) -> Self {
        Self::F32(x)
    }
}

impl From<Matrix> for PointCloud {
    fn from(x: Matrix) -> Self {
        Self::F64(x)
    }
}

impl From<Array2<f32>> for PointCloud {
    fn from(x: Array2<f32>) -> Self {
        Self::F32(x)
    }
}

/// Rows of numbers, dense or sparse.
#[derive(Debug, Clone)]
pub enum Features {
    /// Every number is stored.
    Dense(PointCloud),
    /// An entry that is not stored is 0.
    Sparse(Arc<Csr>),
}

impl Features {
    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(cloud) => (cloud.view().nrows(), cloud.view().ncols()),
            Self::Sparse(matrix) => matrix.shape(),
        }
    }

    /// The points, unless they are sparse.
    pub fn dense(&self) -> Option<Points<'_>> {
        if let Self::Dense(cloud) = self { Some(cloud.view()) } else { None }
    }

    /// Every number, in the precision that it has.
    pub fn into_cloud(self) -> PointCloud {
        match self {
            Self::Dense(cloud) => cloud,
            Self::Sparse(matrix) => {
                let mut dense = Matrix::zeros(matrix.shape());
                dense.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(
                    |(i, mut row)| {
                        matrix.entries(i).for_each(|(j, value)| row[j] = value);
                    },
                );
                dense.into()
            }
        }
    }

    /// Every number, in double precision.
    pub fn into_matrix(self) -> Matrix {
        match self.into_cloud() {
            PointCloud::F32(x) => x.mapv(f64::from),
            PointCloud::F64(x) => x,
        }
    }
}

impl<T: Into<PointCloud>> From<T> for Features {
    fn from(points: T) -> Self {
        Self::Dense(points.into())
    }
}

impl From<Csr> for Features {
    fn from(matrix: Csr) -> Self {
        Self::Sparse(Arc::new(matrix))
    }
}
