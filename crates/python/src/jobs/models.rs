//! The jobs on trained models.

use std::path::PathBuf;

use levelset::TransformJob;
use levelset::disentangle::{AuditJob, DisentangleJob, Disentangler};
use levelset::internal::Given;
use levelset::{Context, Destination, Result};
use serde::Deserialize;

use super::{Request, summary};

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
    fn run(self, to: Destination, cx: &Context) -> Result<String> {
        let job = DisentangleJob::new(self.depends)
            .given(self.data, DisentangleJob::with_data)
            .given(self.predictions, DisentangleJob::with_predictions)
            .given(self.truth, DisentangleJob::with_truth)
            .given(self.calibrate, DisentangleJob::with_calibrate);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    depends: PathBuf,
}

impl Request for Audit {
    fn run(self, to: Destination, cx: &Context) -> Result<String> {
        AuditJob::new(self.depends).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transform {
    model: PathBuf,
    data: PathBuf,
}

impl Request for Transform {
    fn run(self, _: Destination, cx: &Context) -> Result<String> {
        let out = PathBuf::from(levelset::internal::MemoryFolder::DESTINATION).join("outputs.csv");
        // The outputs come back as a table. In place of a summary, Python needs the far rows.
        let result = TransformJob::new(self.model, self.data, out).run(cx)?;
        Ok(serde_json::json!(result.far_rows).to_string())
    }
}
