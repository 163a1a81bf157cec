//! Stored factors as one ONNX file.

use std::path::PathBuf;

use derive_setters::Setters;
use levelset_core::{Context, Error, Representation, Result, TrainedModel, Within, message};
use levelset_disentangle::Precision;
use levelset_io::{Input, Output, OutputFile};
use levelset_report::{Document, Paragraph};
use serde::Serialize;

use crate::StoredModel;
use crate::job::has_extension;
use crate::job::summary::{Summarized, counted};
use crate::runner::{Answer, AnyJob, Held, Outcome};

/// Writes the `model.json` of `disentangle` as one ONNX file, with its trained models inside.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct ExportJob {
    /// The model.json that disentangle wrote.
    #[setters(skip)]
    model: Input,
    /// The .onnx file to write.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE.onnx"))]
    out: PathBuf,
    /// The type of its input and output.
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    precision: Precision,
}

/// What an [`ExportJob`] wrote. It displays as a summary in words.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExportResult {
    /// The number of columns that the file takes.
    pub input_dim: usize,
    /// Their names in order, if they had any.
    pub inputs: Option<Vec<String>>,
    /// The columns that it gives.
    pub columns: Vec<String>,
    /// The type of both, single or double.
    pub precision: Precision,
    /// The file written.
    pub files: Vec<String>,
}

impl ExportJob {
    /// Writes the factors in `model` to `out`.
    pub fn new(model: impl Into<Input>, out: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), out: out.into(), ..Self::default() }
    }

    /// Reads and writes. On any error nothing is written.
    pub fn run(&self, cx: &Context) -> Result<ExportResult> {
        let (outcome, mut output) = (self.outcome(cx)?, Output::sparing([&self.model]));
        output.add(&self.out, &outcome.files[0].1)?;
        cx.check_cancelled()?;
        output.commit().map(|_| outcome.result)
    }

    /// Reads, and returns the file in place of writing it.
    pub fn outcome(&self, cx: &Context) -> Result<Outcome<ExportResult>> {
        if !has_extension(&self.out, "onnx") {
            return Err(Error::parameter("the output", self.out.display(), "a .onnx file"));
        }
        let model = StoredModel::read(&self.model, cx)?;
        let other =
            || Error::input("only factors can be exported; give the model.json of disentangle");
        let written = model
            .factors()
            .ok_or_else(other)
            .and_then(|factors| factors.to_onnx(self.precision, model.columns()));
        let (written, name) =
            (written.within(self.model.display())?, self.out.display().to_string());
        let result = ExportResult {
            input_dim: model.input_dim(),
            inputs: model.columns().map(<[_]>::to_vec),
            columns: model.names().to_vec(),
            precision: if written.takes_doubles() { Precision::Double } else { Precision::Single },
            files: vec![name.clone()],
        };
        Ok(Outcome {
            files: vec![(name, OutputFile::bytes(written.to_bytes()))],
            ..Outcome::new(result)
        })
    }
}

impl AnyJob for ExportJob {
    fn answer(&self, cx: &Context) -> Result<Answer> {
        Answer::of(&self.run(cx)?, false)
    }

    fn hold(&self, cx: &Context) -> Result<Held> {
        Held::of(self.outcome(cx)?)
    }
}

impl Summarized for ExportResult {
    fn summary(&self) -> Document {
        let kind = if self.precision == Precision::Double { "float64" } else { "float32" };
        let done = format!(
            "Wrote {}, which maps {} of {kind} to {}.",
            self.files[0],
            counted(self.input_dim, "column"),
            self.columns.join(", ")
        );
        let order = self.inputs.iter().map(|names| {
            message!["It takes them in this order: ", levelset_models::list_names(names), "."]
        });
        let caveat =
            "It does not check its rows: only transform says which lie far from the fitted data."
                .into();
        let lines = Paragraph::Line.each(order.chain([caveat]));
        Document {
            verdict: [Paragraph::Headline.of(done)].into_iter().chain(lines).collect(),
            ..Document::default()
        }
    }
}
