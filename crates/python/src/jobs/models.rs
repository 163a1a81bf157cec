//! The jobs on trained models.

use std::path::PathBuf;

use levelset::TransformJob;
use levelset::disentangle::{AuditJob, DisentangleJob, Disentangler};
use levelset::internal::Given;
use levelset::{Context, Destination, Result};
use serde::Deserialize;

use super::{Inputs, Request, summary};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Disentangle {
    depends: PathBuf,
    data: Option<PathBuf>,
    predictions: Option<PathBuf>,
    truth: Option<PathBuf>,
    calibrate: Option<PathBuf>,
    settings: Disentangler,
}

impl Request for Disentangle {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = DisentangleJob::new(inputs.get(self.depends))
            .given(self.data.map(|name| inputs.get(name)), DisentangleJob::with_data)
            .given(self.predictions.map(|name| inputs.get(name)), DisentangleJob::with_predictions)
            .given(self.truth.map(|name| inputs.get(name)), DisentangleJob::with_truth)
            .given(self.calibrate.map(|name| inputs.get(name)), DisentangleJob::with_calibrate);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    depends: PathBuf,
}

impl Request for Audit {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        AuditJob::new(inputs.get(self.depends)).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transform {
    model: PathBuf,
    data: PathBuf,
}

impl Request for Transform {
    fn run(self, inputs: &Inputs, _: Destination, cx: &Context) -> Result<String> {
        let out = PathBuf::from(levelset::internal::MemoryFolder::DESTINATION).join("outputs.csv");
        // The outputs come back as a table. In place of a summary, Python needs the far rows.
        let result =
            TransformJob::new(inputs.get(self.model), inputs.get(self.data), out).run(cx)?;
        Ok(serde_json::json!(result.far_rows).to_string())
    }
}
