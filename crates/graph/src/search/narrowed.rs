//! Rows in single precision, a leaf at a time, with norms that make the scan's squares lower bounds.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::kernel::{Frame, Lanes, dot};
use super::rows::Rows;
use super::tree::{LEAF, Tree};

/// The computed `‖a‖² + ‖b‖² − 2a·b` is off by less than `(dim + 8)·ε·(‖a‖² + ‖b‖²)`, so taking twice
/// that share off each norm makes it a lower bound. This share is left.
#[inline(always)]
pub(super) fn kept_share(dim: usize) -> f32 {
    (1.0 - 2.0 * (dim + 8) as f32 * f32::EPSILON).max(0.0)
}

pub(super) struct Leaf {
    /// `LEAF` rows, end to end.
    pub values: Vec<f32>,
    pub norms: Lanes,
}

impl Leaf {
    pub fn new(dim: usize) -> Self {
        Self { values: vec![0.0; LEAF * dim], norms: [0.0; LEAF] }
    }

    /// Every leaf of `tree`.
    pub fn all(rows: &Rows, tree: &Tree, frame: &Frame) -> Vec<Self> {
        let leaves = tree.rows.par_chunks(LEAF).map_init(
            || rows.scratch(),
            |scratch, chosen| {
                let mut leaf = Self::new(rows.dim());
                rows.warm(chosen.iter().copied());
                leaf.read(rows, chosen, frame, scratch);
                leaf
            },
        );
        leaves.collect()
    }

    /// Takes the rows `chosen`, in `frame`.
    pub fn read(&mut self, rows: &Rows, chosen: &[u32], frame: &Frame, scratch: &mut [f64]) {
        Arch::new().dispatch(Read { leaf: self, rows, chosen, frame, scratch });
    }
}

struct Read<'a> {
    leaf: &'a mut Leaf,
    rows: &'a Rows<'a>,
    chosen: &'a [u32],
    frame: &'a Frame,
    scratch: &'a mut [f64],
}

impl WithSimd for Read<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { leaf, rows, chosen, frame, scratch } = self;
        let kept = kept_share(rows.dim());
        for (out, &row) in leaf.values.chunks_exact_mut(rows.dim()).zip(chosen) {
            frame.narrow(rows, row, out, scratch);
        }
        for (out, norm) in leaf.values.chunks_exact_mut(rows.dim()).zip(&mut leaf.norms) {
            *norm = dot(simd, out, out) * kept;
            if !(*norm < 1e36 && kept > 0.0) {
                // A row that would overflow passes every test, and so is always measured.
                out.fill(0.0);
                *norm = f32::NEG_INFINITY;
            }
        }
    }
}
