//! Leading principal axes, from a sample. Projecting onto them never lengthens a distance.

use levelset_core::stats::median;
use levelset_core::{Context, Matrix, Result, Seed};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::kernel::Frame;
use super::rows::Rows;

#[derive(Debug, Clone)]
pub(super) struct Projection {
    pub frame: Frame,
    /// Orthonormal columns.
    axes: Matrix,
}

impl Projection {
    /// At most `width` axes for the rows `among`, by two steps of subspace iteration.
    pub fn fit(rows: &Rows, among: &[u32], width: usize, cx: &Context) -> Result<Self> {
        let (dim, mut random) = (rows.dim(), Seed::default().random());
        let chosen = random.distinct(among.len(), (16 * width).max(512));
        let (mut sample, mut scratch) = (Matrix::zeros((chosen.len(), dim)), rows.scratch());
        for (mut row, &at) in sample.rows_mut().into_iter().zip(&chosen) {
            row.assign(&ndarray::aview1(rows.get(among[at], &mut scratch)));
        }
        let centre = sample.map_axis(Axis(0), |column| median(column.to_vec()));
        sample -= &centre;
        let sizes = sample.map_axis(Axis(1), |row| row.dot(&row).sqrt());
        let typical = Some(median(sizes.to_vec())).filter(|&size| size > 0.0).unwrap_or(1.0);
        // Far outliers are pulled in, or each would take an axis.
        for (mut row, size) in sample.rows_mut().into_iter().zip(sizes) {
            row /= size.max(4.0 * typical);
        }
        let width = width.min(dim);
        let mut axes = random.normal_matrix(dim, dim.min(width + 8));
        for _ in 0..2 {
            let scores = cx.product(sample.view(), axes.view())?;
            axes = cx.backend().qr(cx.product(sample.t(), scores.view())?.view())?.0;
        }
        let scores = cx.product(sample.view(), axes.view())?;
        let turn = cx.backend().eigh(cx.backend().gram(scores.view())?.view())?.vectors;
        let leading: Vec<usize> = (0..turn.ncols()).rev().take(width).collect();
        let axes = cx.product(axes.view(), turn.select(Axis(1), &leading).view())?;
        Ok(Self { frame: Frame { centre: centre.to_vec(), scale: typical.recip() }, axes })
    }

    pub fn width(&self) -> usize {
        self.axes.ncols()
    }

    /// The coordinates of the rows `among`, end to end, each passed through `store`.
    pub fn apply<T: Copy + Default + Send>(
        &self,
        rows: &Rows,
        among: &[u32],
        store: impl Fn(f64) -> T + Sync,
        cx: &Context,
    ) -> Result<Vec<T>> {
        const CHUNK: usize = 128;
        let mut values = vec![T::default(); among.len() * self.width()];
        let chunks = values.par_chunks_mut(CHUNK * self.width()).zip(among.par_chunks(CHUNK));
        let buffers = || (Array2::zeros((CHUNK.min(among.len()), rows.dim())), rows.scratch());
        chunks.try_for_each_init(buffers, |(centred, scratch), (values, among)| {
            let cells: &mut [f64] = centred.as_slice_mut().expect("a new matrix is contiguous");
            for (out, &row) in cells.chunks_mut(rows.dim()).zip(among) {
                let pairs = rows.get(row, scratch).iter().zip(&self.frame.centre);
                out.iter_mut().zip(pairs).for_each(|(out, (value, centre))| *out = value - centre);
            }
            let projected = cx.product(centred.view(), self.axes.view())?;
            values.iter_mut().zip(&projected).for_each(|(out, &value)| *out = store(value));
            cx.check_cancelled()
        })?;
        Ok(values)
    }

    /// How far rounding can move the projections of `row` and a row near it apart.
    pub fn slack(&self, row: &[f64]) -> f64 {
        let size = super::rows::squared(row, &self.frame.centre).sqrt();
        2.0 * (self.width() as f64).sqrt() * (row.len() + 2) as f64 * f64::EPSILON * size
    }
}
