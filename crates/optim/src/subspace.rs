//! The search space of LOBPCG, and the steps that improve it.

use levelset_core::batch::first_non_finite;
use levelset_core::{Context, Eigh, Error, LinearOperator, Matrix, Result, Vector, View, ViewMut};
use ndarray::{ArrayView1, Axis, s};

use crate::stopping::largest_entry;
use crate::tall::{
    Block, column_dots, combine, fill_chunks, overlaps, row_slices, rows, sum_chunks,
};

/// An orthonormal basis of Ritz vectors and their last steps, and the directions to try next.
pub(crate) struct Subspace<'a> {
    operator: &'a dyn LinearOperator,
    /// Columns of `basis` that never change and that the others stay orthogonal to.
    fixed: usize,
    /// The fixed columns, the Ritz vectors, then their steps.
    basis: Matrix,
    /// The operator times the Ritz vectors and the steps.
    image: Matrix,
    /// The operator in the coordinates of the Ritz vectors and the steps.
    projected: Matrix,
    directions: Block,
    scratch: Block,
    /// One Ritz value for each vector of the block.
    pub(crate) values: Vector,
    /// The largest magnitude of any Ritz value so far. Residuals are divided by it.
    pub(crate) norm: f64,
}

impl<'a> Subspace<'a> {
    /// The best `block` vectors in the span of `start` that are orthogonal to the unit vector
    /// `fixed`.
    pub(crate) fn new(
        operator: &'a dyn LinearOperator,
        fixed: Option<ArrayView1<f64>>,
        start: Matrix,
        block: usize,
        cx: &Context,
    ) -> Result<Self> {
        let (n, known) = (start.nrows(), usize::from(fixed.is_some()));
        let mut search = Self {
            operator,
            fixed: known,
            basis: Matrix::zeros((n, known + 2 * block)),
            image: Matrix::zeros((n, 2 * block)),
            projected: Matrix::zeros((0, 0)),
            directions: Block::from_matrix(start),
            scratch: Block::default(),
            values: Vector::zeros(block),
            norm: f64::MIN_POSITIVE,
        };
        if let Some(fixed) = fixed {
            search.basis.column_mut(0).assign(&fixed);
        }
        if !search.advance(cx)? {
            return Err(Error::numerical("the starting vectors are not independent"));
        }
        // A warm start made them wider than they need be.
        (search.directions, search.scratch) = Default::default();
        Ok(search)
    }

    fn vectors(&self) -> View<'_> {
        self.basis.slice(s![.., self.fixed..self.fixed + self.values.len()])
    }

    /// The first `count` Ritz pairs.
    pub(crate) fn into_pairs(mut self, count: usize) -> Eigh {
        (self.image, self.directions, self.scratch) = Default::default();
        let values = self.values.slice(s![..count]).to_owned();
        Eigh::new(values, self.vectors().slice(s![.., ..count]).to_owned())
    }

    /// Leaves the Ritz vectors in `scratch`, and `operator` times them in `directions`.
    fn apply_to_vectors(&mut self, operator: &dyn LinearOperator, cx: &Context) -> Result<()> {
        let vectors = self.basis.slice(s![.., self.fixed..self.fixed + self.values.len()]);
        copy(vectors, self.scratch.reshape(vectors.dim()))?;
        operator.apply(self.scratch.view(), self.directions.reshape(vectors.dim()), cx)
    }

    /// Multiplies the Ritz vectors anew, since the running image gathers rounding errors.
    pub(crate) fn refresh(&mut self, cx: &Context) -> Result<()> {
        self.apply_to_vectors(self.operator, cx)?;
        let (width, block, image) =
            (self.projected.nrows(), self.values.len(), self.directions.view());
        copy(image, self.image.slice_mut(s![.., ..block]))?;
        let used = self.basis.slice(s![.., self.fixed..self.fixed + width]);
        let products = overlaps(used, used.slice(s![.., ..0]), image, cx)?;
        check_products(&products, image)?;
        self.values.assign(&products.diag());
        self.projected.slice_mut(s![.., ..block]).assign(&products);
        self.projected.slice_mut(s![..block, ..]).assign(&products.t());
        Ok(())
    }

    /// vᵀTv for each Ritz vector v.
    pub(crate) fn quadratic_forms(
        &mut self,
        t: &dyn LinearOperator,
        cx: &Context,
    ) -> Result<Vector> {
        self.apply_to_vectors(t, cx)?;
        column_dots(self.scratch.view(), self.directions.view())
    }

    /// ‖Av − λv‖ over `norm`, for each Ritz pair.
    pub(crate) fn residual_lengths(&self, cx: &Context) -> Result<Vector> {
        let (vectors, scale) = (self.vectors(), self.norm.recip());
        let squares: Vector = sum_chunks(vectors.nrows(), |span| {
            let mut squares = vec![0.0; self.values.len()];
            let image = row_slices(rows(self.image.view(), &span));
            for (v, av) in row_slices(rows(vectors, &span)).zip(image) {
                for (j, sum) in squares.iter_mut().enumerate() {
                    *sum += (scale * (av[j] - self.values[j] * v[j])).powi(2);
                }
            }
            Ok(squares.into())
        })?;
        cx.check_cancelled()?;
        Ok(squares.sqrt())
    }

    /// Makes Tr the next direction for each `active` pair, where r is (Av − λv)/`norm` and T is the
    /// preconditioner. Returns each rᵀTr.
    pub(crate) fn propose(
        &mut self,
        active: &[usize],
        preconditioner: Option<&dyn LinearOperator>,
        cx: &Context,
    ) -> Result<Vector> {
        let (shape, scale) = ((self.basis.nrows(), active.len()), self.norm.recip());
        let (basis, image) = (self.basis.slice(s![.., self.fixed..]), self.image.view());
        let values: Vec<f64> = active.iter().map(|&j| self.values[j]).collect();
        fill_chunks(self.scratch.reshape(shape), |span, mut out| {
            let pairs = row_slices(rows(basis, &span)).zip(row_slices(rows(image, &span)));
            let out = out.as_slice_mut().expect("blocks are in row order");
            for (target, (v, av)) in out.chunks_mut(active.len().max(1)).zip(pairs) {
                for ((r, &j), value) in target.iter_mut().zip(active).zip(&values) {
                    *r = scale * (av[j] - value * v[j]);
                }
            }
            Ok(())
        })?;
        let (residuals, directions) = (self.scratch.view(), self.directions.reshape(shape));
        match preconditioner {
            Some(preconditioner) => preconditioner.apply(residuals, directions, cx)?,
            None => copy(residuals, directions)?,
        }
        column_dots(residuals, self.directions.view())
    }

    /// Takes the best vectors in the span with the directions. Returns false if those add nothing.
    pub(crate) fn advance(&mut self, cx: &Context) -> Result<bool> {
        let (fixed, width, block) = (self.fixed, self.projected.nrows(), self.values.len());
        let known = self.basis.slice(s![.., ..fixed + width]);
        orthonormalise(&mut self.directions, known, &mut self.scratch, cx)?;
        let new = self.directions.view();
        if new.ncols() == 0 || width + new.ncols() < block {
            return Ok(false);
        }
        self.operator.apply(new, self.scratch.reshape(new.dim()), cx)?;
        let new_image = self.scratch.view();
        let products = overlaps(known.slice(s![.., fixed..]), new, new_image, cx)?;
        check_products(&products, new_image)?;

        let mut projected = Matrix::zeros((products.nrows(), products.nrows()));
        projected.slice_mut(s![..width, ..width]).assign(&self.projected);
        projected.slice_mut(s![.., width..]).assign(&products);
        projected.slice_mut(s![width.., ..width]).assign(&products.slice(s![..width, ..]).t());
        let projected = (&projected + &projected.t()) * 0.5;
        let ritz = cx.backend().eigh(projected.view())?;
        self.norm = self.norm.max(largest_entry(ritz.values.view()));
        let kept = vectors_and_steps(ritz.vectors.view(), block, width > 0, cx)?;
        self.projected = cx.product(kept.t(), cx.product(projected.view(), kept.view())?.view())?;
        self.values.assign(&ritz.values.slice(s![..block]));

        let basis = self.basis.slice_mut(s![.., fixed..]);
        for (old, new) in [(basis, new), (self.image.view_mut(), new_image)] {
            fill_chunks(old, |span, mut chunk| {
                let mut before = Matrix::zeros((span.len(), width));
                before.assign(&chunk.slice(s![.., ..width]));
                let after = chunk.slice_mut(s![.., ..kept.ncols()]);
                combine(before.view(), rows(new, &span), kept.view(), after, cx)
            })?;
        }
        cx.check_cancelled()?;
        Ok(true)
    }
}

/// The coordinates of the first `block` Ritz vectors, then of an orthonormal basis of what the old
/// vectors span beyond them (Duersch, Shao, Yang and Gu, 2018).
fn vectors_and_steps(ritz: View, block: usize, moved: bool, cx: &Context) -> Result<Matrix> {
    let (lowest, others) = ritz.split_at(Axis(1), block);
    let mut kept = lowest.to_owned();
    if moved {
        let (old_in_others, _) = cx.backend().qr(others.slice(s![..block, ..]).t())?;
        let steps = cx.product(others, old_in_others.view())?;
        kept.append(Axis(1), steps.view()).expect("both have a row for each coordinate");
    }
    Ok(kept)
}

fn copy(from: View, to: ViewMut) -> Result<()> {
    fill_chunks(to, |span, mut chunk| {
        chunk.assign(&rows(from, &span));
        Ok(())
    })
}

/// An entry of `x` that is not finite shows in its `products`, which are far fewer.
fn check_products(products: &Matrix, x: View) -> Result<()> {
    if first_non_finite(products.view()).is_none() {
        return Ok(());
    }
    let fault = match first_non_finite(x) {
        Some((row, _)) => format!("is not finite in row {row}"),
        None => "overflows; scale it down".into(),
    };
    Err(Error::numerical(format!("the operator or the preconditioner of an eigenproblem {fault}")))
}

/// Replaces `x` by an orthonormal basis of what it spans beyond the orthonormal columns of `known`
/// (Stathopoulos and Wu, 2002). Directions that stay lost in rounding are dropped.
fn orthonormalise(x: &mut Block, known: View, scratch: &mut Block, cx: &Context) -> Result<()> {
    const ROUNDS: usize = 5;
    for round in 1..=ROUNDS {
        let columns = x.view();
        if columns.ncols() == 0 {
            break;
        }
        let products = overlaps(known, columns, columns, cx)?;
        check_products(&products, columns)?;
        let (overlap, gram) = products.view().split_at(Axis(0), known.ncols());
        let scales =
            gram.diag().mapv(|square| if square > 1e-290 { square.sqrt().recip() } else { 0.0 });
        let live: Vec<_> = (0..scales.len()).filter(|&j| scales[j] > 0.0).collect();
        if live.is_empty() {
            x.reshape((known.nrows(), 0));
            break;
        }
        let to_unit = Matrix::from_diag(&scales).select(Axis(1), &live);
        let beyond = &gram - &cx.product(overlap.t(), overlap)?;
        let beyond =
            (&beyond * &scales * scales.view().insert_axis(Axis(1))).select(Axis(0), &live);
        let Eigh { values, vectors, .. } =
            cx.backend().eigh(beyond.select(Axis(1), &live).view())?;

        // A round leaves errors of ε over the least squared length that it keeps.
        let sound = |&square: &f64| square > 0.01;
        let lost = if round < ROUNDS { 0 } else { values.iter().filter(|v| !sound(v)).count() };
        let lengths = values.slice(s![lost..]).mapv(|square| square.max(1e-14).sqrt());
        let mixing =
            cx.product(to_unit.view(), (&vectors.slice(s![.., lost..]) / &lengths).view())?;
        let mut weights = -cx.product(overlap, mixing.view())?;
        weights.append(Axis(0), mixing.view()).expect("both have a column for each direction");
        fill_chunks(scratch.reshape((known.nrows(), weights.ncols())), |span, out| {
            combine(rows(known, &span), rows(columns, &span), weights.view(), out, cx)
        })?;
        std::mem::swap(x, scratch);
        if values.iter().all(sound) {
            break;
        }
    }
    Ok(())
}
