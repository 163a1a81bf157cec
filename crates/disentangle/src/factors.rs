//! The fitted map from rows to factors.

use std::ops::Range;

use levelset_core::batch::{check_finite, check_shape, check_width, map_chunks};
use levelset_core::{
    Context, Differentiable, Error, Matrix, Representation, Result, Row, TrainedModel, View,
    message,
};
use ndarray::{Array3, Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::extent::{Extent, MEASURES};
use crate::head::Head;
use crate::joint::Denoiser;
use crate::kind::{FactorKind, Units};
use crate::signals::{Signals, check_input};

const CHUNK_ROWS: usize = 256;
/// The step of the differences from signals to factors. Signals have unit variance, and the map is
/// in double precision, so the derivative is good to about 1e-7.
const STEP: f64 = 1e-5;

/// Recovered factors, as a model for new rows. It holds the trained models that it reads.
///
/// A factor has one output, and a block one for each dimension. Classes have no slope.
/// A value is NaN only where a prediction table lacks what every view of that factor needs, or any
/// prediction of a factor whose many views were merged.
/// The Jacobian needs the models' gradients. Serialising fails if a model is the caller's own code.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Parts", into = "Parts")]
pub struct Factors {
    pub(crate) parts: Parts,
    /// The name of each output.
    columns: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub(crate) names: Vec<String>,
    pub(crate) signals: Signals,
    pub(crate) denoiser: Option<Denoiser>,
    pub(crate) coordinates: Vec<Coordinate>,
    /// Models of format version 1 have none.
    pub(crate) extent: Option<Extent>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Coordinate {
    pub(crate) head: Head,
    /// The head reads the denoised signals, and after them the signals themselves.
    pub(crate) smoothed: bool,
    pub(crate) units: Option<Units>,
    /// For each class, the name that labels gave it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) class_names: Vec<Option<String>>,
}

impl Coordinate {
    /// The kind of the values that the user is given.
    pub(crate) fn kind(&self) -> FactorKind {
        match self.units {
            Some(Units::Circle { period, .. }) => FactorKind::Angle { period },
            _ => self.head.kind(),
        }
    }
}

impl From<Factors> for Parts {
    fn from(factors: Factors) -> Self {
        factors.parts
    }
}

impl TryFrom<Parts> for Factors {
    type Error = &'static str;

    fn try_from(parts: Parts) -> Result<Self, Self::Error> {
        let (inputs, signals) = (parts.signals.input_dim(), parts.signals.len());
        let sound = parts.signals.is_sound()
            && parts.names.len() == parts.coordinates.len()
            && parts.denoiser.as_ref().is_none_or(|denoiser| denoiser.is_sound(signals))
            && parts.extent.as_ref().is_none_or(|extent| extent.is_sound(inputs, signals))
            && parts.coordinates.iter().all(|coordinate| {
                coordinate.head.is_sound(inputs, signals * (1 + usize::from(coordinate.smoothed)))
                    && coordinate
                        .units
                        .as_ref()
                        .is_none_or(|units| units.suits(coordinate.head.kind()))
                    && (!coordinate.smoothed || parts.denoiser.is_some())
            });
        if sound {
            Ok(Self::new(parts))
        } else {
            Err("the parts of the fitted model do not match; fit it again")
        }
    }
}

impl Factors {
    pub(crate) fn new(parts: Parts) -> Self {
        let mut columns = Vec::new();
        for (name, coordinate) in parts.names.iter().zip(&parts.coordinates) {
            let FactorKind::Block { dimension } = coordinate.kind() else {
                columns.push(name.clone());
                continue;
            };
            for axis in 0..dimension {
                let mut column = format!("{name}_{axis}");
                while parts.names.contains(&column) {
                    column.push('_');
                }
                columns.push(column);
            }
        }
        Self { parts, columns }
    }

    /// The places among the outputs of the factor with this `index`.
    ///
    /// # Panics
    /// If there are not so many factors.
    pub fn columns_of(&self, index: usize) -> Range<usize> {
        let count = |coordinate: &Coordinate| coordinate.kind().columns();
        let first = self.parts.coordinates[..index].iter().map(count).sum();
        first..first + count(&self.parts.coordinates[index])
    }

    /// The kind of factor that each output belongs to.
    fn kinds(&self) -> impl Iterator<Item = FactorKind> {
        self.parts
            .coordinates
            .iter()
            .map(Coordinate::kind)
            .flat_map(|kind| std::iter::repeat_n(kind, kind.columns()))
    }

    /// For each output, its period if it is an angle.
    pub fn periods(&self) -> Vec<Option<f64>> {
        self.kinds().map(FactorKind::period).collect()
    }

    /// The factors that are classes.
    pub fn class_factors(&self) -> Vec<String> {
        let both = self.parts.names.iter().zip(&self.parts.coordinates);
        both.filter(|(_, own)| matches!(own.head, Head::Classes(_)))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The name of each class of `factor`, by its number. It is empty unless labels have named them.
    pub fn class_names(&self, factor: &str) -> &[Option<String>] {
        let mut both = self.parts.names.iter().zip(&self.parts.coordinates);
        both.find(|(name, _)| *name == factor).map_or(&[], |(_, own)| &own.class_names)
    }

    /// For each row and each of the [`class_factors`](Self::class_factors), the probability of the class
    /// that it is given. It is what the models believe, like the class itself.
    ///
    /// # Errors
    /// As [`eval`](TrainedModel::eval).
    pub fn confidence(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(self.with_confidence(x, cx)?.1)
    }

    /// The outputs, and the [`confidence`](Self::confidence).
    pub(crate) fn with_confidence(&self, x: View, cx: &Context) -> Result<(Matrix, Matrix)> {
        let mapped = self.mapped(x, None, cx)?;
        let (values, confidence) = mapped.view().split_at(Axis(1), self.output_dim());
        Ok((values.as_standard_layout().into_owned(), confidence.as_standard_layout().into_owned()))
    }

    /// Whether the data may have missing values, as tree ensembles and prediction tables allow.
    #[doc(hidden)]
    pub fn takes_nan(&self) -> bool {
        self.networks() == 0 && self.parts.signals.models().iter().all(Model::takes_nan)
    }

    /// A copy that can be stored: of each model that is the caller's own code, it keeps the name and shape.
    #[must_use]
    #[doc(hidden)]
    pub fn without_code(&self) -> Self {
        let mut copy = self.clone();
        copy.parts.signals.models_mut().iter_mut().for_each(|model| *model = model.without_code());
        copy
    }

    /// Puts back the code that [`without_code`](Self::without_code) left out, as far as `find` knows its names.
    ///
    /// # Errors
    /// If a model has another shape than the one that was fitted.
    #[doc(hidden)]
    pub fn with_code(mut self, find: impl Fn(&str) -> Option<Model>) -> Result<Self> {
        for absent in self.parts.signals.models_mut().iter_mut().filter(|model| model.is_absent()) {
            let Some(code) = find(absent.name()) else { continue };
            let shape = |model: &Model| (model.input_dim(), model.output_dim());
            check_shape(
                &format!("the model {}, in inputs and outputs,", absent.name()),
                shape(&code),
                shape(absent),
            )?;
            *absent = code;
        }
        Ok(self)
    }

    /// The factors of rows with data `x` and signals `y`, and after them the classes' confidence.
    fn of_signals(&self, x: View, y: View, cx: &Context) -> Result<Matrix> {
        let smoothed =
            self.parts.denoiser.as_ref().map(|denoiser| denoiser.beside(y, cx)).transpose()?;
        let (mut factors, mut confidence) = (Vec::new(), Vec::new());
        for coordinate in &self.parts.coordinates {
            let y =
                smoothed.as_ref().filter(|_| coordinate.smoothed).map_or(y.view(), |y| y.view());
            let values = coordinate.head.values(x, y, cx)?;
            let (own, further) = values.view().split_at(Axis(1), coordinate.kind().columns());
            factors
                .push(coordinate.units.as_ref().map_or(own.to_owned(), |units| units.apply(own)));
            confidence.push(further.to_owned());
        }
        let parts = Vec::from_iter(factors.iter().chain(&confidence).map(|part| part.view()));
        Ok(concatenate(Axis(1), &parts).unwrap_or_else(|_| Matrix::zeros((x.nrows(), 0))))
    }

    fn networks(&self) -> usize {
        self.parts.coordinates.iter().filter(|c| matches!(c.head, Head::Network(_))).count()
    }

    fn check(&self, x: View) -> Result<()> {
        check_width(x, self.input_dim())?;
        check_input(self.parts.signals.models(), x, |row| row)?;
        if self.networks() > 0 { check_finite("the data", x) } else { Ok(()) }
    }

    /// The factors of the rows `x`, their confidence, and the measures of `extent`, if one is given.
    fn mapped(&self, x: View, extent: Option<&Extent>, cx: &Context) -> Result<Matrix> {
        self.check(x)?;
        let silent = cx.silent();
        let complete = !self.parts.signals.models().iter().any(Model::is_predictions);
        let width = self.output_dim() + self.class_factors().len() + extent.map_or(0, |_| MEASURES);
        map_chunks(x, CHUNK_ROWS, width, "mapping rows", cx, |first, x| {
            let y = self.parts.signals.of_rows(x, first, &silent)?;
            let factors = self.of_signals(x, y.view(), &silent)?;
            let failed = |value: &f64| value.is_infinite() || (value.is_nan() && complete);
            if let Some(((row, _), _)) = factors.indexed_iter().find(|(_, value)| failed(value)) {
                return Err(Error::input(message![
                    "row ",
                    Row(first + row),
                    " (counting from 0) is too far from the rows of the fit to be mapped; check its values"
                ]));
            }
            let Some(extent) = extent else { return Ok(factors) };
            Ok(concatenate![Axis(1), factors, extent.measure(x, y.view(), &silent)?])
        })
    }

    /// The factors of the rows `x`, and those of the rows that are unlike the rows of the fit, so
    /// that their factors are a guess. A model of format version 1 cannot tell, and gives `None`.
    ///
    /// # Errors
    /// As [`eval`](TrainedModel::eval).
    pub fn place(&self, x: View, cx: &Context) -> Result<(Matrix, Option<Vec<usize>>)> {
        let mapped = self.mapped(x, self.parts.extent.as_ref(), cx)?;
        let (factors, measures) = mapped.view().split_at(Axis(1), self.output_dim());
        let measures = measures.slice_move(s![.., self.class_factors().len()..]);
        let far_rows = self.parts.extent.as_ref().map(|extent| extent.far_rows(measures));
        Ok((factors.as_standard_layout().into_owned(), far_rows))
    }

    /// The Jacobian of one chunk, with each row's flattened.
    fn flat_jacobian(&self, x: View, cx: &Context) -> Result<Matrix> {
        let (y, by_input) = self.parts.signals.jacobian(x, cx)?;
        let mut jacobian = Array3::zeros((x.nrows(), self.output_dim(), x.ncols()));
        let kinds = Vec::from_iter(self.kinds());
        for signal in 0..y.ncols() {
            let moved = |step: f64| {
                let mut y = y.clone();
                y.column_mut(signal).mapv_inplace(|value| value + step);
                self.of_signals(x, y.view(), cx)
            };
            for ((row, factor), rise) in (moved(STEP)? - moved(-STEP)?).indexed_iter() {
                let rise = match kinds.get(factor) {
                    None | Some(FactorKind::Classes { .. }) => continue,
                    Some(kind) => kind.shortest(*rise),
                };
                jacobian
                    .slice_mut(s![row, factor, ..])
                    .scaled_add(rise / (2.0 * STEP), &by_input.slice(s![row, signal, ..]));
            }
        }
        for (factor, coordinate) in self.parts.coordinates.iter().enumerate() {
            if let Head::Network(network) = &coordinate.head {
                let slopes = network
                    .values(x, cx)?
                    .mapv(|g| coordinate.units.as_ref().map_or(1.0, |units| units.at(g).1));
                let gradients =
                    network.gradients(x, cx)?.remove_axis(Axis(1)) * slopes.insert_axis(Axis(1));
                jacobian.slice_mut(s![.., self.columns_of(factor).start, ..]).assign(&gradients);
            }
        }
        let flat = (x.nrows(), self.output_dim() * x.ncols());
        Ok(jacobian.into_shape_with_order(flat).expect("a new array is contiguous"))
    }
}

impl TrainedModel for Factors {
    fn input_dim(&self) -> usize {
        self.parts.signals.input_dim()
    }

    fn output_dim(&self) -> usize {
        self.columns.len()
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        Ok(self.with_confidence(x, cx)?.0)
    }
}

impl Differentiable for Factors {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        self.parts.signals.require_gradients()?;
        let (values, silent) = (self.eval(x, cx)?, cx.silent());
        let shape = (x.nrows(), self.output_dim(), x.ncols());
        let flat = map_chunks(x, CHUNK_ROWS, shape.1 * shape.2, "taking gradients", cx, |_, x| {
            self.flat_jacobian(x, &silent)
        })?;
        Ok((values, flat.into_shape_with_order(shape).expect("a new matrix is contiguous")))
    }
}

impl Representation for Factors {
    fn names(&self) -> &[String] {
        &self.columns
    }
}
