//! The maps that hide a factor.

use levelset_core::batch::{check_finite, check_width, first_non_finite, map_chunks};
use levelset_core::{
    Context, Error, Matrix, Representation, Result, Row, TrainedModel, Vector, View, message,
};
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use super::reset::Reset;
use crate::autoencoder::Autoencoder;
use crate::codes::Codes;
use crate::frame::{Frame, Spectrum};
use crate::snap::Snap;
use crate::surface::Surface;

const CHUNK_ROWS: usize = 256;

/// What reads a row's factors, and resets one of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reader {
    pub(super) frame: Frame,
    pub(super) codes: Codes,
    pub(super) autoencoder: Autoencoder,
    pub(super) reset: Reset,
}

impl Reader {
    /// The rows' codes, and the autoencoder's units.
    pub(super) fn read(&self, rows: View, cx: &Context) -> Result<(Matrix, Matrix)> {
        let (mut z, units) = self.autoencoder.encode(self.frame.of_rows(rows, cx)?.view(), cx)?;
        self.codes.tidy(&mut z);
        Ok((z, units))
    }

    fn is_sound(&self, columns: usize) -> bool {
        let codes = self.codes.width();
        self.frame.is_sound()
            && self.frame.columns() == columns
            && self.codes.0.iter().all(|code| code.width() > 0)
            && self.autoencoder.is_sound(self.frame.components(), codes)
            && self.reset.is_sound(codes)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Map {
    /// H − (H − centre)·read·write.
    Linear { centre: Vector, read: Matrix, write: Matrix },
    /// H − S(z) + S(z reset).
    Smoother { reader: Reader, surface: Surface },
    /// D(z reset, u).
    Autoencoder { reader: Reader, snap: Option<Snap> },
}

impl Map {
    /// The least change after which no column is correlated with the codes `z` (LEACE). With W the whitening
    /// and P the projection on the columns of WᵀΣ(H, z), it subtracts (H − μ)·W·P·W⁺.
    pub(super) fn linear(spectrum: &Spectrum, rows: View, z: View, cx: &Context) -> Result<Self> {
        let (centred, whitening) = (spectrum.varying(rows), spectrum.whitening(usize::MAX));
        let crossed = whitening.t().dot(&cx.product(centred.t(), z)?);
        let svd = cx.backend().svd(crossed.view())?;
        let kept = Vec::from_iter(
            (0..svd.values.len()).filter(|&at| svd.values[at] > 1e-6 * svd.values[0]),
        );
        let read = whitening.dot(&svd.u.select(Axis(1), &kept));
        let write = cx.product(cx.product(centred.view(), read.view())?.t(), centred.view())?
            / rows.nrows() as f64;
        Ok(Self::Linear { centre: spectrum.centre.clone(), read, write })
    }

    fn of_chunk(&self, rows: View, cx: &Context) -> Result<Matrix> {
        match self {
            Self::Linear { centre, read, write } => {
                Ok(&rows - (&rows - centre).dot(read).dot(write))
            }
            Self::Smoother { reader, surface } => {
                let (z, _) = reader.read(rows, cx)?;
                Ok(surface.rise(z.view(), reader.reset.each(z.view()), cx)? + rows)
            }
            Self::Autoencoder { reader, snap } => {
                let (z, mut units) = reader.read(rows, cx)?;
                if let Some(snap) = snap {
                    units = snap.apply(units.view(), z.select(Axis(1), &reader.reset.own).view());
                }
                let mut mean = Matrix::zeros((rows.nrows(), reader.frame.components()));
                for (z, weight) in reader.reset.each(z.view()) {
                    mean.scaled_add(
                        weight,
                        &reader.autoencoder.decode(z.view(), units.view(), cx)?,
                    );
                }
                reader.frame.rows_of(mean.view(), cx)
            }
        }
    }

    pub(super) fn apply(&self, rows: View, cx: &Context) -> Result<Matrix> {
        let mapped = map_chunks(rows, CHUNK_ROWS, rows.ncols(), "mapping rows", cx, |_, rows| {
            self.of_chunk(rows, cx)
        })?;
        finite(mapped)
    }
}

/// `mapped`, unless some row has overflowed.
pub(crate) fn finite(mapped: Matrix) -> Result<Matrix> {
    let Some((row, _)) = first_non_finite(mapped.view()) else { return Ok(mapped) };
    Err(Error::input(message![
        "row ",
        Row(row),
        " (counting from 0) is too far from the rows of the fit to be mapped; check its values"
    ]))
}

/// A map of a representation that hides one factor, for any rows. It needs no factors of those.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Parts", into = "Parts")]
pub struct Erasure(Parts);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Parts {
    names: Vec<String>,
    map: Map,
}

impl From<Erasure> for Parts {
    fn from(erasure: Erasure) -> Self {
        erasure.0
    }
}

impl TryFrom<Parts> for Erasure {
    type Error = &'static str;

    fn try_from(parts: Parts) -> Result<Self, Self::Error> {
        let columns = parts.names.len();
        let is_sound = match &parts.map {
            Map::Linear { centre, read, write } => {
                (centre.len(), read.nrows(), write.dim())
                    == (columns, columns, (read.ncols(), columns))
            }
            Map::Smoother { reader, surface } => {
                reader.is_sound(columns) && surface.is_sound(reader.codes.width(), columns)
            }
            Map::Autoencoder { reader, snap } => {
                let suits =
                    |snap: &Snap| snap.is_sound(reader.autoencoder.units(), reader.reset.own.len());
                reader.is_sound(columns) && snap.as_ref().is_none_or(suits)
            }
        };
        is_sound
            .then_some(Self(parts))
            .ok_or("the parts of the fitted model do not match; fit it again")
    }
}

impl Erasure {
    pub(super) fn new(map: Map, columns: usize) -> Self {
        Self(Parts { names: crate::numbered(columns), map })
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
}

impl TrainedModel for Erasure {
    fn input_dim(&self) -> usize {
        self.0.names.len()
    }

    fn output_dim(&self) -> usize {
        self.0.names.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        check_width(x, self.input_dim())?;
        check_finite("the data", x)?;
        self.0.map.apply(x, cx)
    }
}

impl Representation for Erasure {
    fn names(&self) -> &[String] {
        &self.0.names
    }
}
