//! The fitted move: a row H with the codes z and the rest u becomes H + S(z′, u) − S(z, u).

use levelset_core::batch::{check_finite, check_shape, check_width, map_chunks};
use levelset_core::{
    Context, Matrix, Representation, Result, Sampler, Samples, TrainedModel, View,
};
use ndarray::{Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::rest::Rest;
use crate::codes::{Code, Codes};
use crate::erase::finite;
use crate::probe::Probe;
use crate::surface::Surface;

const CHUNK_ROWS: usize = 256;

/// A map of a representation that changes one factor, for any rows. It needs no factors of those.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Parts", into = "Parts")]
pub struct Traversal(pub(super) Parts);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Parts {
    pub(super) names: Vec<String>,
    pub(super) codes: Codes,
    /// The factor's column, and how far it moves.
    pub(super) column: usize,
    pub(super) by: f64,
    pub(super) reader: Probe,
    pub(super) rest: Option<Rest>,
    pub(super) surface: Surface,
}

impl From<Traversal> for Parts {
    fn from(traversal: Traversal) -> Self {
        traversal.0
    }
}

impl TryFrom<Parts> for Traversal {
    type Error = &'static str;

    fn try_from(parts: Parts) -> Result<Self, Self::Error> {
        let (columns, codes) = (parts.names.len(), parts.codes.width());
        let is_sound =
            parts.codes.0.get(parts.column).is_some_and(|code| !matches!(code, Code::Classes(_)))
                && parts.codes.0.iter().all(|code| code.width() > 0)
                && parts.reader.is_sound(columns, codes)
                && parts.rest.as_ref().is_none_or(|rest| rest.is_sound(codes, columns))
                && parts
                    .surface
                    .is_sound(codes + parts.rest.as_ref().map_or(0, Rest::width), columns);
        is_sound
            .then_some(Self(parts))
            .ok_or("the parts of the fitted model do not match; fit it again")
    }
}

impl Traversal {
    pub(super) fn places(&self) -> Vec<usize> {
        self.0.codes.places(&[self.0.column])
    }

    /// The codes `z` after the move.
    pub(super) fn moved(&self, z: View) -> Matrix {
        self.0.codes.moved(z, self.0.column, self.0.by)
    }

    fn read(&self, rows: View, cx: &Context) -> Result<Matrix> {
        let mut z = self.0.reader.read(rows, cx)?;
        self.0.codes.tidy(&mut z);
        Ok(z)
    }

    fn edit(&self, rows: View, from: View, to: Matrix, cx: &Context) -> Result<Matrix> {
        let rest = self
            .0
            .rest
            .as_ref()
            .map_or(Ok(Matrix::zeros((rows.nrows(), 0))), |rest| rest.of(rows, from, cx))?;
        let (from, to) = (concatenate![Axis(1), from, rest], concatenate![Axis(1), to, rest]);
        Ok(self.0.surface.rise(from.view(), [(to, 1.0)].into_iter(), cx)? + rows)
    }

    /// Calls its outputs by these `names` in place of `x0`, `x1` and so on.
    ///
    /// # Panics
    /// If their number is not that of its columns.
    #[must_use]
    pub fn with_names(self, names: Vec<String>) -> Self {
        assert_eq!(names.len(), self.0.names.len(), "one name for each column");
        Self(Parts { names, ..self.0 })
    }

    /// The same map, moving so far.
    #[must_use]
    pub fn with_by(self, by: f64) -> Self {
        Self(Parts { by, ..self.0 })
    }
}

impl TrainedModel for Traversal {
    fn input_dim(&self) -> usize {
        self.0.names.len()
    }

    fn output_dim(&self) -> usize {
        self.0.names.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        check_width(x, self.input_dim())?;
        check_finite("the data", x)?;
        finite(map_chunks(x, CHUNK_ROWS, x.ncols(), "mapping rows", cx, |_, rows| {
            let z = self.read(rows, cx)?;
            self.edit(rows, z.view(), self.moved(z.view()), cx)
        })?)
    }
}

impl Representation for Traversal {
    fn names(&self) -> &[String] {
        &self.0.names
    }
}

/// It gives the row `on` the value that the factor has in the row `near`. The residual is how far the
/// other factors are then read to have moved, in standard deviations.
impl Sampler for Traversal {
    fn sample(&self, on: View, near: View, cx: &Context) -> Result<Samples> {
        check_width(on, self.input_dim())?;
        check_shape("the rows to be near", near.dim(), on.dim())?;
        [on, near].into_iter().try_for_each(|rows| check_finite("the data", rows))?;
        let (from, wanted, own) = (self.read(on, cx)?, self.read(near, cx)?, self.places());
        let mut to = from.clone();
        own.iter().for_each(|&place| to.column_mut(place).assign(&wanted.column(place)));
        let points = finite(self.edit(on, from.view(), to, cx)?)?;
        let mut moves = self.read(points.view(), cx)? - from;
        own.iter().for_each(|&place| moves.column_mut(place).fill(0.0));
        Ok(Samples::new(points, moves.pow2().sum_axis(Axis(1)).sqrt()))
    }
}
