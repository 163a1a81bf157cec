//! Moving values between the rows and the landmarks.

use levelset_core::batch::{fill_rows, row};
use levelset_core::small::{add_scaled, cholesky, cholesky_solve, dot, squared_distance};
use levelset_core::{Context, Matrix, Points, Result, Vector, View};

use crate::helmholtzian::Frames;
use crate::network::Network;

/// The ridge of a local slope, relative to the variance of a full set of neighbours.
const RIDGE: f64 = 1e-3;
/// The width of the kernel that interpolates, relative to the distance between landmarks.
const KERNEL_WIDTH: f64 = 0.7;
/// A weight of exp(−this) is left out.
const NEGLIGIBLE: f64 = 9.0;

pub(crate) struct Transfer<'a> {
    points: Points<'a>,
    pub frames: &'a Frames,
    network: &'a Network,
    weights: &'a [f64],
    /// The nearest landmark of each row.
    owners: &'a [u32],
    /// Each landmark itself or, if it has no edge, the nearest that has.
    proxies: Vec<usize>,
}

impl<'a> Transfer<'a> {
    pub fn new(
        points: Points<'a>,
        frames: &'a Frames,
        network: &'a Network,
        weights: &'a [f64],
        owners: &'a [u32],
    ) -> Self {
        let joined = |i: &usize| network.star(*i).len() > 0;
        let proxy = |i: usize| {
            if joined(&i) {
                return i;
            }
            let apart =
                |&j: &usize| squared_distance(row(&frames.points, i), row(&frames.points, j));
            let others = (0..network.nodes()).filter(joined);
            others.min_by_key(|j| apart(j).to_bits()).expect("the complex has an edge")
        };
        let proxies = (0..network.nodes()).map(proxy).collect();
        Self { points, frames, network, weights, owners, proxies }
    }

    /// The vector at each landmark, or NaN where it has none of the `rows`. The mean over its rows
    /// belongs to their centroid, so it is moved to the landmark along the local slope.
    pub fn gather(
        &self,
        vectors: View,
        rows: impl Iterator<Item = usize>,
        cx: &Context,
    ) -> Result<Matrix> {
        let (sites, dim) = (&self.frames.points, self.frames.dim);
        let (mut means, mut centroids) = (Matrix::zeros(sites.dim()), Matrix::zeros(sites.dim()));
        let (mut counts, mut point) = (Vector::zeros(sites.nrows()), Vector::zeros(sites.ncols()));
        for i in rows {
            let owner = self.owners[i] as usize;
            self.points.copy_row(i, point.as_slice_mut().expect("it is new"));
            means.row_mut(owner).scaled_add(1.0, &vectors.row(i));
            centroids.row_mut(owner).scaled_add(1.0, &point);
            counts[owner] += 1.0;
        }
        let divisor = counts.view().insert_axis(ndarray::Axis(1));
        let (means, centroids) = (means / divisor, centroids / divisor);
        fill_rows(
            sites.dim(),
            "fitting vectors",
            &cx.silent(),
            || (),
            |(), i, out| {
                out.copy_from_slice(row(&means, i));
                if counts[i] == 0.0 {
                    return;
                }
                let local = |to: &[f64]| -> Vec<f64> {
                    let offset: Vec<f64> =
                        to.iter().zip(row(&centroids, i)).map(|(a, b)| a - b).collect();
                    self.frames.axes(i).map(|axis| dot(axis, &offset)).collect()
                };
                let known = self.network.star(i).filter(|&(j, _)| counts[j] > 0.0);
                let known: Vec<_> = known
                    .map(|(j, edge)| (j, self.weights[edge], local(row(&centroids, j))))
                    .collect();
                let mut moments = vec![0.0; dim * dim];
                for (k, moment) in moments.chunks_mut(dim).enumerate() {
                    moment[k] = RIDGE;
                    known.iter().for_each(|(_, weight, u)| add_scaled(moment, weight * u[k], u));
                }
                // With few neighbours the slope is mostly noise.
                if known.len() <= 2 * dim || !cholesky(&mut moments, dim) {
                    return;
                }
                let mut shift = local(row(sites, i));
                cholesky_solve(&moments, &mut shift);
                for (j, weight, u) in &known {
                    add_scaled(out, weight * dot(u, &shift), row(&means, *j));
                    add_scaled(out, -weight * dot(u, &shift), row(&means, i));
                }
            },
        )
    }

    /// For each of the `rows`, or of all, `width` numbers: the mean of what `add(landmark, point, share, out)` adds for
    /// the landmarks round it.
    fn blend(
        &self,
        rows: Option<&[usize]>,
        width: usize,
        cx: &Context,
        add: impl Fn(usize, &[f64], f64, &mut [f64]) + Sync,
    ) -> Result<Matrix> {
        let (sites, lengths) = (&self.frames.points, &self.network.lengths);
        let spacing =
            |i| self.network.star(i).map(|(_, e)| lengths[e]).fold(f64::INFINITY, f64::min);
        let variances: Vec<f64> =
            (0..sites.nrows()).map(|i| (KERNEL_WIDTH * spacing(i)).powi(2)).collect();
        let scratch = || (vec![0.0; sites.ncols()], Vec::new());
        let shape = (rows.map_or(self.points.nrows(), <[usize]>::len), width);
        fill_rows(shape, "interpolating", cx, scratch, |(point, near), at, out| {
            let i = rows.map_or(at, |rows| rows[at]);
            self.points.copy_row(i, point);
            let centre = self.proxies[self.owners[i] as usize];
            let nearest = squared_distance(point, row(sites, centre));
            near.clear();
            near.push((centre, 1.0));
            near.extend(self.network.star(centre).filter_map(|(j, _)| {
                let excess = (squared_distance(point, row(sites, j)) - nearest) / variances[centre];
                (excess < NEGLIGIBLE).then(|| (j, (-excess.max(0.0)).exp()))
            }));
            let total: f64 = near.iter().map(|entry| entry.1).sum();
            near.iter().for_each(|&(j, weight)| add(j, point, weight / total, out));
        })
    }

    /// Values at the landmarks, at every row.
    pub fn spread(&self, values: &Matrix, cx: &Context) -> Result<Matrix> {
        self.blend(None, values.ncols(), cx, |j, _, share, out| {
            add_scaled(out, share, row(values, j))
        })
    }

    /// The same, at some rows.
    pub fn spread_to(&self, rows: &[usize], values: &Matrix, cx: &Context) -> Result<Matrix> {
        self.blend(Some(rows), values.ncols(), cx, |j, _, share, out| {
            add_scaled(out, share, row(values, j))
        })
    }

    /// A function at every row, from its values and its `slopes` at the landmarks.
    pub fn spread_function(
        &self,
        values: &Vector,
        slopes: &Matrix,
        cx: &Context,
    ) -> Result<Vector> {
        let blended = self.blend(None, 1, cx, |j, point, share, out| {
            let offsets = point.iter().zip(row(&self.frames.points, j)).map(|(a, b)| a - b);
            let rise: f64 = offsets.zip(row(slopes, j)).map(|(offset, slope)| offset * slope).sum();
            out[0] += share * (values[j] + rise);
        })?;
        Ok(blended.remove_axis(ndarray::Axis(1)))
    }
}
