//! An input for `disentangle`, and its files.

use std::path::Path;

use levelset_core::{Context, Matrix, Result, TrainedModel};
use levelset_io::{Output, TextColumn};
use levelset_models::{Mlp, OnnxModel};
use ndarray::{Axis, concatenate, s};

/// The rows whose factors are given, for calibration.
const LABELLED: usize = 20;

pub(crate) struct Case {
    pub(crate) columns: Vec<String>,
    pub(crate) x: Matrix,
    pub(crate) factors: &'static [&'static str],
    /// The true factors that are classes.
    pub(crate) classes: Vec<TextColumn>,
    /// The others, and the names of their columns.
    pub(crate) truth: (Matrix, &'static [&'static str]),
    /// A formula, or a file's name with its network; and the row of the table, with a character for each cell.
    pub(crate) models: Vec<(String, Option<Mlp>, String)>,
    pub(crate) options: &'static [&'static str],
}

impl Case {
    /// Returns the words of the command to run.
    pub(crate) fn write(&self, folder: &Path, cx: &Context) -> Result<Vec<String>> {
        let file = |name: &str| folder.join(name);
        let rounded = |values: &Matrix| (values * 1e6).round() / 1e6;
        let mut output = Output::new(&[]);
        output.csv(&file("data.csv"), &[], &self.columns, rounded(&self.x).view())?;

        let (truth, names) = (rounded(&self.truth.0), self.truth.1.iter());
        let names = Vec::from_iter(names.map(|&name| name.to_owned()));
        output.csv(&file("truth.csv"), &self.classes, &names, truth.view())?;
        let rows = TextColumn::new("row", (0..LABELLED).map(|row| row.to_string()).collect());
        let first = |own: &TextColumn| TextColumn::new(&own.name, own.cells[..LABELLED].to_vec());
        let labelled = Vec::from_iter([rows].into_iter().chain(self.classes.iter().map(first)));
        output.csv(&file("labels.csv"), &labelled, &names, truth.slice(s![..LABELLED, ..]))?;

        let models = self.models.iter();
        let mut table =
            vec![TextColumn::new("model", models.clone().map(|own| own.0.clone()).collect())];
        for (j, factor) in self.factors.iter().enumerate() {
            table.push(TextColumn::new(
                *factor,
                models.clone().map(|own| own.2[j..=j].to_owned()).collect(),
            ));
        }
        output.csv(&file("depends.csv"), &table, &[], Matrix::zeros((0, 0)).view())?;

        let (mut predicted, mut predictions) = (Vec::new(), Matrix::zeros((self.x.nrows(), 0)));
        for (name, network, _) in &self.models {
            if let Some(network) = network {
                output.bytes(&file(name), &OnnxModel::from_mlp(network)?.to_bytes())?;
                predicted.push(name.trim_end_matches(".onnx").to_owned());
                predictions = concatenate![Axis(1), predictions, network.eval(self.x.view(), cx)?];
            }
        }
        if !predicted.is_empty() {
            output.csv(&file("predictions.csv"), &[], &predicted, rounded(&predictions).view())?;
        }
        output.commit_without_replacing()?;
        let [data, depends, truth, out] = ["data.csv", "depends.csv", "truth.csv", "result"]
            .map(|name| file(name).display().to_string());
        let command = [
            "levelset",
            "disentangle",
            &data,
            "--depends",
            &depends,
            "--truth",
            &truth,
            "--out",
            &out,
        ];
        Ok(command.iter().chain(self.options).map(|&word| word.to_owned()).collect())
    }
}
