//! Embeddings, and their distortion.

use std::path::PathBuf;

use levelset::embed::{self, DistortionJob, EmbedJob, Embedder};
use levelset::validate::Preservation;
use levelset::{Context, Destination, Result};
use serde::Deserialize;

use super::{Inputs, Request, summary};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Embed {
    data: PathBuf,
    columns: Vec<String>,
    precomputed: bool,
    settings: Embedder,
}

impl Request for Embed {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = EmbedJob::new(inputs.get(self.data))
            .with_columns(self.columns)
            .with_precomputed(self.precomputed);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Distortion {
    drop_incomplete: bool,
    data: PathBuf,
    embedding: PathBuf,
    columns: Vec<String>,
    color: Vec<String>,
    hover: Vec<String>,
    precomputed: bool,
    settings: embed::Distortion,
    preservation: Preservation,
}

impl Request for Distortion {
    fn run(self, inputs: &Inputs, to: Destination, cx: &Context) -> Result<String> {
        let job = DistortionJob::new(inputs.get(self.data), inputs.get(self.embedding))
            .with_drop_incomplete(self.drop_incomplete)
            .with_columns(self.columns)
            .with_precomputed(self.precomputed)
            .with_colors(self.color.iter().map(|name| inputs.get(name)))
            .with_hover(self.hover.iter().map(|name| inputs.get(name)))
            .with_preservation(self.preservation);
        job.with_settings(self.settings).with_destination(to).run(cx).map(summary)
    }
}
