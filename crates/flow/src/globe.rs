//! Longitudes and latitudes as points of a sphere, on which the date line and the poles are not special.

use levelset_core::batch::{check_finite, check_shape, row};
use levelset_core::small::squared_distance;
use levelset_core::{Error, Matrix, Result, Row, View, message};
use ndarray::{Axis, Zip};

/// The Earth's mean radius, in km.
const RADIUS: f64 = 6371.0088;

/// Places on the Earth, taken as a sphere of radius 6,371 km.
#[derive(Debug, Clone)]
pub struct Globe {
    degrees: Matrix,
    points: Matrix,
}

/// The unit vectors that point east, north and up.
fn frame(longitude: f64, latitude: f64) -> [[f64; 3]; 3] {
    // So that −180° and 180° give the same bits.
    let (sin_lon, cos_lon) = longitude.rem_euclid(360.0).to_radians().sin_cos();
    let (sin_lat, cos_lat) = latitude.to_radians().sin_cos();
    [
        [-sin_lon, cos_lon, 0.0],
        [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
        [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
    ]
}

impl Globe {
    /// From rows of longitude and latitude, in degrees.
    ///
    /// # Errors
    /// If there are not two columns, a latitude is beyond ±90, or a longitude is beyond ±720.
    pub fn new(degrees: View) -> Result<Self> {
        check_shape("the array of longitudes and latitudes", degrees.dim(), (degrees.nrows(), 2))?;
        check_finite("the array of longitudes and latitudes", degrees)?;
        for (k, name, limit) in [(0, "longitude", 720.0), (1, "latitude", 90.0)] {
            if let Some(i) = degrees.column(k).iter().position(|angle| angle.abs() > limit) {
                let angle = degrees[[i, k]];
                return Err(Error::input(message![
                    "the {name} of row ",
                    Row(i),
                    " (counting from 0) is {angle}, beyond ±{limit}; give degrees, with the \
                     longitude first"
                ]));
            }
        }
        let mut points = Matrix::zeros((degrees.nrows(), 3));
        Zip::from(points.rows_mut()).and(degrees.rows()).par_for_each(|mut point, at| {
            point.iter_mut().zip(frame(at[0], at[1])[2]).for_each(|(x, up)| *x = RADIUS * up);
        });
        Ok(Self { degrees: degrees.to_owned(), points })
    }

    /// The places in three dimensions, in km from the Earth's centre.
    pub fn points(&self) -> View<'_> {
        self.points.view()
    }

    /// Only these places.
    ///
    /// # Panics
    /// If there is no such row.
    #[must_use]
    #[doc(hidden)]
    pub fn select(&self, rows: &[usize]) -> Self {
        let [degrees, points] = [&self.degrees, &self.points].map(|all| all.select(Axis(0), rows));
        Self { degrees, points }
    }

    /// Eastward and northward components at each place, as vectors in three dimensions.
    ///
    /// # Errors
    /// If there are not two components for each place.
    pub fn lift(&self, east_north: View) -> Result<Matrix> {
        self.convert(east_north, [2, 3], |frame, from, to| frame[from][to])
    }

    /// The eastward and northward components of a vector at each place.
    ///
    /// # Errors
    /// If there are not three components for each place.
    pub fn east_north(&self, vectors: View) -> Result<Matrix> {
        self.convert(vectors, [3, 2], |frame, from, to| frame[to][from])
    }

    /// The length in km of the closed path through these rows, along great circles.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn perimeter(&self, rows: &[usize]) -> f64 {
        let arc = |(&a, &b): (&usize, &usize)| {
            let chord = squared_distance(row(&self.points, a), row(&self.points, b)).sqrt();
            2.0 * RADIUS * (0.5 * chord / RADIUS).min(1.0).asin()
        };
        rows.iter().zip(rows.iter().cycle().skip(1)).map(arc).sum()
    }

    fn convert(
        &self,
        vectors: View,
        [before, after]: [usize; 2],
        entry: impl Fn(&[[f64; 3]; 3], usize, usize) -> f64 + Sync,
    ) -> Result<Matrix> {
        check_shape("the array of vectors", vectors.dim(), (self.points.nrows(), before))?;
        let mut converted = Matrix::zeros((vectors.nrows(), after));
        let rows = Zip::from(converted.rows_mut()).and(vectors.rows()).and(self.degrees.rows());
        rows.par_for_each(|mut out, vector, at| {
            let frame = frame(at[0], at[1]);
            for (to, out) in out.iter_mut().enumerate() {
                *out = (0..before).map(|from| vector[from] * entry(&frame, from, to)).sum();
            }
        });
        Ok(converted)
    }
}
