//! The ways in which a matrix can lie in memory.

use ndarray::{Array2, ArrayView2, ShapeBuilder, s};
use proptest::prelude::*;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Layout {
    column_major: bool,
    /// Along each axis; a negative step runs backwards.
    steps: [isize; 2],
}

impl Layout {
    pub(crate) fn any() -> impl Strategy<Value = Self> + Clone {
        let step = proptest::sample::select(&[1, 1, -1, 2, -3][..]);
        (any::<bool>(), [step.clone(), step])
            .prop_map(|(column_major, steps)| Self { column_major, steps })
    }

    /// A copy of `matrix` in this layout, with `filler` in the gaps.
    pub(crate) fn store<T: Copy>(self, matrix: ArrayView2<T>, filler: T) -> Array2<T> {
        let [down, across] = self.steps;
        let shape = (matrix.nrows() * down.unsigned_abs(), matrix.ncols() * across.unsigned_abs());
        let storage = Array2::from_elem(shape.set_f(self.column_major), filler);
        let mut stored = storage.slice_move(s![..;down, ..;across]);
        stored.assign(&matrix);
        stored
    }
}
