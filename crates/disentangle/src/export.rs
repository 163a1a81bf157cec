//! Fitted factors as one ONNX file. Each part has a method `written` beside the one that computes it.

use levelset_core::{Representation, Result, TrainedModel};
use levelset_models::OnnxModel;
use levelset_models::writing::{Sheet, Value};
use serde::{Deserialize, Serialize};

use crate::extent::Extent;
use crate::{Factors, Model};

/// The type of an exported model's input and output. Between them, the trained models keep theirs, and the rest is in double precision.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Precision {
    /// Single, unless a trained model takes doubles or single precision would blur a column.
    #[default]
    Auto,
    /// float32.
    Single,
    /// float64.
    Double,
}

impl Factors {
    fn needs_doubles(&self) -> bool {
        let models = self.parts.signals.models();
        let rounds_anyway = models.iter().all(|model| model.as_onnx().is_some());
        models.iter().filter_map(Model::as_onnx).any(OnnxModel::takes_doubles)
            || self.parts.signals.needs_doubles()
            || !rounds_anyway && self.parts.extent.as_ref().is_none_or(Extent::needs_doubles)
    }

    /// The whole map as an ONNX model, with the trained models inside. Its input is (rows, columns), and its output
    /// is that of [`eval`](TrainedModel::eval). The names of the factors, and any of the `columns`, go in its metadata.
    ///
    /// # Errors
    /// If a trained model is code, or the models' operators cannot share a file.
    pub fn to_onnx(&self, precision: Precision, columns: Option<&[String]>) -> Result<OnnxModel> {
        let models = self.parts.signals.models();
        let double =
            precision == Precision::Double || precision == Precision::Auto && self.needs_doubles();
        let sheet = Sheet::new(
            self.input_dim(),
            double,
            &Vec::from_iter(models.iter().filter_map(Model::as_onnx)),
        )?;
        let x = sheet.input();
        let y = self.parts.signals.written(x)?;
        let denoiser = self
            .parts
            .denoiser
            .as_ref()
            .filter(|_| self.parts.coordinates.iter().any(|own| own.smoothed));
        let smoothed =
            denoiser.map(|denoiser| denoiser.written(y, models.iter().any(Model::is_predictions)));
        let factors = self.parts.coordinates.iter().map(|own| {
            let values = own.head.written(x, smoothed.filter(|_| own.smoothed).unwrap_or(y));
            own.units.as_ref().map_or(values, |units| units.written(values))
        });
        let lists = [("factors", Some(self.names())), ("columns", columns)];
        let notes = lists.into_iter().filter_map(|(key, names)| Some((key, names?.join("\n"))));
        sheet.finish("factors", Value::join(factors), self.output_dim(), &Vec::from_iter(notes))
    }
}
