//! A result as a document, and what the summaries of all commands share.

use std::fmt;
use std::path::PathBuf;

use levelset_core::{FLAGS, Message, Setting, message};
use levelset_report::{Block, Document, Paragraph, Words};
use serde::Serialize;

use crate::certify::{CertifyResult, NetworkResult, PopulationResult, VerifyResult};
use crate::disentangle::{AuditResult, DisentangleResult};
use crate::edit::{EraseResult, TraverseResult};
use crate::embed::{DistortionResult, EmbedResult};
use crate::explain::ExplainResult;
use crate::flow::FlowResult;
use crate::mixture::MixtureResult;
use crate::runner::file_name;
use crate::{BenchResult, ExportResult, TransformResult};

/// The items of a list that a sentence names.
const LISTED: usize = 8;
const LISTED_FEATURES: usize = 12;

/// A result that can be put in words.
///
/// Every result displays as its summary's text, and then says which files were written. `{:#}`
/// leaves the files out.
pub trait Summarized {
    /// What the command prints: the verdict, its grounds and the notes.
    fn summary(&self) -> Document;
}

/// Implements `Display`. A result that ends by listing its files is followed by what a folder would
/// save, and by a function for the stems of the files that hold rows of the user's data.
macro_rules! display_summary {
    ($($result:ty $(: $would_save:literal, $holders:expr)?;)*) => {$(
        impl fmt::Display for $result {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let files = None$(.or(Some(file_lines(&self.files, $would_save, $holders(self)))))?;
                write_summary(f, self.summary(), files)
            }
        }
    )*};
}

display_summary! {
    AuditResult: "the result and a report", |_| &[];
    BenchResult: "these times", |_| &[];
    CertifyResult: "the labels, a certificate for `levelset verify`, and a report", CertifyResult::holders;
    DisentangleResult: "the factors, a model for new rows and a report", DisentangleResult::holders;
    DistortionResult: "each row's distortion and a report", |_| &["report"];
    EmbedResult: "the coordinates, a model for new rows and a report", |_| &["model", "report"];
    EraseResult: "the mapped rows, a model for new rows and a report", |_| &["erased"];
    ExplainResult: "the selected variables and a report", |_| &["report", "selected", "slow"];
    ExportResult;
    FlowResult: "the field, the loops and a report", |_| &["report", "loops", "edge-flows"];
    MixtureResult: "the labels, the components, and a report with the bound at other total variations", |_| &["report"];
    NetworkResult: "the labels, a certificate for `levelset verify`, and a report", |_| &[];
    PopulationResult: "the labels, the centres, a certificate for `levelset verify`, and a report", |_| &["report"];
    TransformResult;
    TraverseResult: "the edited rows, the nearest real ones, a model for new rows and a report", |_| &["edited", "nearest"];
    VerifyResult;
}

/// Only a summary whose `files` are left out keeps its last line break.
fn write_summary(
    f: &mut fmt::Formatter<'_>,
    mut summary: Document,
    files: Option<Vec<Block>>,
) -> fmt::Result {
    if f.alternate() && files.is_some() {
        return f.write_str(&summary.text(FLAGS));
    }
    summary.body.extend(files.into_iter().flatten());
    f.write_str(summary.text(FLAGS).trim_end_matches('\n'))
}

/// Lists the `files`, and warns of those whose names start with one of the `holders`.
fn file_lines(files: &[PathBuf], would_save: &str, holders: &[&str]) -> Vec<Block> {
    if files.is_empty() {
        let advice = message![
            "Nothing was written: ",
            Setting::new("out").at("DIR"),
            " saves {would_save}."
        ];
        return vec![Paragraph::Line.of(advice)];
    }
    let holds = |path: &&PathBuf| {
        path.file_prefix().is_some_and(|stem| holders.iter().any(|name| stem == *name))
    };
    let held = Vec::from_iter(files.iter().filter(holds).map(file_name)).join(", ");
    let warning = (!held.is_empty()).then(|| {
        format!("Rows of your data are held in {held}. Take the same care with sharing as for the data itself.")
    });
    let paths = Vec::from_iter(files.iter().map(|path| path.display().to_string())).join(", ");
    Paragraph::Plain.each(warning).chain([Paragraph::Line.of(format!("Wrote {paths}."))]).collect()
}

/// A summary whose verdict is `paragraphs`, of which the first is the headline.
pub(crate) fn answer(
    paragraphs: Vec<impl Into<Message>>,
    settings: Vec<[String; 3]>,
    notes: Vec<Message>,
) -> Document {
    let mut paragraphs = paragraphs.into_iter();
    let mut verdict = Vec::from_iter(Paragraph::Headline.each(paragraphs.next()));
    verdict.extend(Paragraph::Answer.each(paragraphs).chain([Block::Gap]));
    let settings = settings.into_iter().map(|setting| setting.map(Message::from)).collect();
    Document { verdict, notes, settings, ..Document::default() }
}

/// A paragraph in grey, which says how to read what is beside it.
pub(crate) fn aside(words: impl Into<Words>) -> Block {
    Paragraph::Aside.of(words)
}

/// `words` if they apply, and otherwise none.
pub(crate) fn only_if<T: Default>(applies: bool, words: T) -> T {
    if applies { words } else { T::default() }
}

/// Those of the `sentences` that apply.
pub(crate) fn applicable<T>(sentences: impl IntoIterator<Item = (bool, T)>) -> Vec<T> {
    sentences.into_iter().filter_map(|(applies, sentence)| applies.then_some(sentence)).collect()
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few `items`, and an ellipsis if there are more.
pub(crate) fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    let mut items = items.into_iter();
    let first = Vec::from_iter(items.by_ref().take(LISTED).map(|item| item.to_string()));
    first.join(", ") + if items.next().is_some() { ", …" } else { "" }
}

/// Three significant digits.
pub(crate) fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// How a setting was chosen.
pub(crate) fn origin<T>(given: Option<T>, otherwise: &str) -> String {
    if given.is_some() { "given" } else { otherwise }.to_owned()
}

/// The name of an enum's `variant` in `result.json`, with spaces for underscores.
pub(crate) fn stored_name(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

/// A sentence that names the first of the `features`.
pub(crate) fn features_sentence(features: &[String]) -> String {
    let listed = features[..features.len().min(LISTED_FEATURES)].join(", ");
    match features.len() {
        1 => format!("The only feature is the column {listed}."),
        count if count > LISTED_FEATURES => {
            format!("The features are the columns {listed} and {} more.", count - LISTED_FEATURES)
        }
        _ => format!("The features are the columns {listed}."),
    }
}
