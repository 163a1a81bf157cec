//! `certificate.json`, and its check against a data file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use derive_setters::Setters;
use levelset_core::{Context, Error, Message, Partition, Result, Setting, message};
use levelset_explain::Featurizer;
use levelset_io::{Input, OutputFile};
use levelset_report::{Document, Paragraph};
use levelset_validate::certificate::{Certificate, Claims};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::labels::Labels;
use super::remarks::settled_statement;
use super::scope::{LeftOut, Recorded, Scope, Selection};
use super::subject::{Reading, Stored, Subject};
use super::summary::{Terms, statement};
use super::{network, parts, population};
use crate::format::{Format, Stamp};
use crate::job::summary::Summarized;
use crate::job::{DataOptions, Recipe, messages};
use crate::molecule::is_trajectory;
use crate::runner::{Destination, Job, JobResult, Outcome, Run};

const FORMAT: Format = Format {
    name: "levelset-certificate",
    version: 2,
    description: "a certificate.json that levelset wrote",
};

const RESULT: Format = Format {
    name: "levelset-verify-result",
    version: 1,
    description: "the result.json of levelset verify",
};

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(flatten)]
    stamp: Stamp,
    #[serde(flatten)]
    reading: Reading,
    /// The columns that were clustered, if the data is a table. Version 1 has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    features: Vec<String>,
    /// What made the points, if the data is a trajectory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    featurizer: Option<Featurizer>,
    #[serde(default, skip_serializing_if = "Recipe::is_empty")]
    preparation: Recipe,
    #[serde(default, skip_serializing_if = "LeftOut::is_empty")]
    complete_rows_only: LeftOut,
    /// For the reader: the claims number the clusters in this order.
    cluster_names: Vec<String>,
    #[serde(flatten)]
    certificate: Certificate,
}

/// A `certificate.json`.
pub(super) fn file(
    certificate: Certificate,
    reading: Reading,
    subject: &Subject,
    cluster_names: Vec<String>,
) -> OutputFile {
    OutputFile::json(File {
        stamp: FORMAT.stamp(),
        reading,
        features: subject
            .features
            .as_ref()
            .filter(|_| subject.featurizer.is_none())
            .map_or_else(Vec::new, |own| subject.recipe.columns(own)),
        preparation: subject.recipe.clone(),
        featurizer: subject.featurizer.clone(),
        complete_rows_only: subject.scope.left_out.clone(),
        cluster_names,
        certificate,
    })
}

/// Checks a `certificate.json` of this or any earlier release against data. One that fails is a result, not an error.
///
/// Columns that are named replace those that the certificate names. The rows that it lists as incomplete are
/// dropped in any case.
#[derive(Debug, Clone, Default, Setters)]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct VerifyJob {
    /// A certificate.json.
    #[setters(skip)]
    certificate: Input,
    /// The data or the edges that it is about.
    #[setters(skip)]
    pub(super) data: Input,
    /// Also checks that it is about these labels.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub(super) labels: Option<Input>,
    /// The rows' weights, if it was made with weights.
    #[setters(into, strip_option)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub(super) weights: Option<Input>,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) frames: crate::molecule::FrameOptions,
    /// Accepted for symmetry with certify. The certificate says whether the data is a graph.
    #[setters(skip)]
    #[cfg_attr(feature = "cli", arg(long, hide = true))]
    #[allow(dead_code, reason = "it changes nothing")]
    graph: bool,
    #[setters(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) reading: DataOptions,
    /// Where the results are written.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

/// Whether a certificate holds. It displays as a summary in words.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VerifyResult {
    #[serde(flatten)]
    stamp: Stamp,
    /// Every claim was proved again from the data.
    pub valid: bool,
    /// The ε that was proved. `None` if the certificate is not valid, or has no guarantee.
    pub epsilon: Option<f64>,
    /// The clustering was proved to be the unique optimum.
    pub optimal: bool,
    /// What was proved, or why the certificate is rejected.
    pub statement: Message,
    /// All that was proved of a clustering. A population's certificate has only `epsilon`.
    pub claims: Option<Claims>,
    /// The rows of the file that nothing was proved of, since they are incomplete.
    #[serde(default)]
    pub dropped_rows: Vec<usize>,
    /// What the readers set aside or assumed.
    #[serde(default)]
    pub notes: Vec<Message>,
}

/// What a certificate of any kind was found to prove.
#[derive(Default)]
pub(super) struct Proved {
    pub(super) epsilon: Option<f64>,
    pub(super) statement: Message,
    pub(super) claims: Option<Claims>,
    pub(super) dropped_rows: Vec<usize>,
    pub(super) notes: Vec<Message>,
}

/// Data that opens but cannot be read as the certificate says is not what it is about.
pub(super) fn unreadable(error: Error) -> Error {
    match error {
        Error::Io { .. } | Error::Cancelled => error,
        _ => Error::Rejected(message!["the data cannot be what it is about: ", error.message()]),
    }
}

fn other_labels(labels: &Input) -> Error {
    Error::Rejected(format!("it is about other labels than those in {}", labels.display()).into())
}

impl VerifyJob {
    /// A job on these two files.
    pub fn new(certificate: impl Into<Input>, data: impl Into<Input>) -> Self {
        Self { certificate: certificate.into(), data: data.into(), ..Self::default() }
    }

    /// The certificate, which has passed its format's check.
    pub(super) fn open<T: DeserializeOwned>(&self) -> Result<T> {
        levelset_io::read_json(&self.certificate).map_err(|error| Error::Rejected(error.message()))
    }

    /// The data cannot show that a row had no label, so without the labels any row could be left out.
    pub(super) fn selection<'a>(&self, recorded: Recorded<'a>) -> Result<Selection<'a>> {
        if recorded.left_out.has_unlabelled() && self.labels.is_none() {
            let fault = message![
                "it leaves out rows or nodes as having no label, which the data cannot show; give the label file with ",
                Setting::new("labels")
            ];
            return Err(Error::Rejected(fault));
        }
        Ok(Selection::recorded(self.reading.drop_incomplete, recorded))
    }

    /// Adds to `proved` which rows and whose clustering were `certified`, and returns the names of the
    /// label file's clusters. It is rejected if that file has another clustering.
    pub(super) fn conclude(
        &self,
        proved: &mut Proved,
        certified: &[u32],
        scope: &Scope,
        cx: &Context,
    ) -> Result<Vec<String>> {
        proved.statement.push(scope.caveat());
        proved.dropped_rows = scope.dropped_rows();
        let Some(path) = &self.labels else {
            proved.statement.push(message![
                " The clustering is the certificate's own; ",
                Setting::new("labels"),
                " compares it with a label file."
            ]);
            return Ok(Vec::new());
        };
        let labels = Labels::read(path, &scope.rows, scope.edges.is_some(), cx)?;
        let given =
            scope.agrees_with(&labels).then(|| labels.partition(&scope.rows)).transpose()?;
        let Some((_, names)) = given.filter(|given| given.0 == Partition::of(certified).0) else {
            return Err(other_labels(path));
        };
        proved.statement.push(format!(" The clustering is the one in {}.", path.display()));
        proved.notes.extend(messages(labels.notes));
        Ok(names)
    }

    fn proved(&self, cx: &Context) -> Result<Proved> {
        let path = &self.certificate;
        match FORMAT.check(path) {
            Ok(()) => self.proved_of_loss(cx),
            Err(_) if network::FORMAT.is_kind_of(path)? => {
                network::FORMAT.check(path).and_then(|()| network::proved(self, cx))
            }
            Err(_) if population::FORMAT.is_kind_of(path)? => {
                population::FORMAT.check(path).and_then(|()| population::proved(self, cx))
            }
            Err(_) if parts::FORMAT.is_kind_of(path)? => {
                parts::FORMAT.check(path).and_then(|()| parts::proved(self, cx))
            }
            Err(error) => Err(error),
        }
    }

    fn proved_of_loss(&self, cx: &Context) -> Result<Proved> {
        let File {
            stamp,
            mut reading,
            features,
            featurizer,
            preparation,
            certificate,
            cluster_names,
            complete_rows_only,
        } = self.open()?;
        if !self.reading.columns.is_empty() {
            reading.columns.clone_from(&self.reading.columns);
        }
        if self.data.is_stored() && featurizer.is_some() != is_trajectory(&self.data) {
            let kind = if featurizer.is_some() { "a trajectory" } else { "a table" };
            return Err(Error::Rejected(message!["it is about {kind}, which the data is not"]));
        }
        if reading.weighted && self.weights.is_none() {
            return Err(Error::Rejected(message![
                "its rows have weights; give them with ",
                Setting::new("weights")
            ]));
        }
        reading.trajectory.frames.clone_from(&self.frames);
        let selection = self.selection(Recorded {
            version: stamp.version(),
            features: &features,
            left_out: &complete_rows_only,
        })?;
        let (stored, selection) = (
            Stored { featurizer, recipe: preparation },
            selection.with_weights(self.weights.as_ref()),
        );
        let subject = reading.read(&self.data, Some(stored), selection, cx).map_err(unreadable)?;
        let claims = certificate.verify(subject.criterion.relaxation(), cx)?;
        let (certified, numbers) = Partition::of(certificate.labels());
        if cluster_names.len() != certified.n_clusters()
            || Partition::of(&cluster_names).1.len() != cluster_names.len()
        {
            return Err(Error::Rejected("its cluster names are not one for each cluster".into()));
        }
        let (rows, k, slack) = (certified.len(), certified.n_clusters(), certificate.slack());
        let terms = Terms::of(&*subject.criterion, reading.standardize);
        let mut sentence = statement(&claims.bound, &terms, rows, k, slack);
        if let Some(kept) = &claims.kept {
            let removed = certificate.removed().len();
            sentence += &format!(
                " With {removed} removed, and for the rest alone: {}",
                statement(kept, &terms, rows - removed, k, slack)
            );
        }
        sentence.extend(claims.settled.as_ref().map(|own| format!(" {}", settled_statement(own))));
        sentence += &format!(" {}", subject.description);
        // Names matter only to claims about single clusters.
        let names_matter = !claims.clusters.is_empty();
        let mut proved = Proved {
            epsilon: claims.bound.epsilon,
            statement: sentence.into(),
            claims: Some(claims),
            notes: subject.notes,
            ..Proved::default()
        };
        let names = self.conclude(&mut proved, certificate.labels(), &subject.scope, cx)?;
        let swapped = |(name, own): (&String, &&u32)| {
            cluster_names.contains(name) && *name != cluster_names[**own as usize]
        };
        match &self.labels {
            Some(path) if names_matter && names.iter().zip(&numbers).any(swapped) => {
                Err(other_labels(path))
            }
            _ => Ok(proved),
        }
    }
}

impl Job for VerifyJob {
    type Result = VerifyResult;

    const HAS_REPORT: bool = false;

    fn inputs(&self) -> Vec<&Input> {
        [&self.certificate, &self.data]
            .into_iter()
            .chain(&self.labels)
            .chain(&self.weights)
            .chain(self.frames.files())
            .collect()
    }

    fn compute(&self, _: &mut Run, cx: &Context) -> Result<Outcome<VerifyResult>> {
        // A check must not displace what it checks.
        let is_foreign = |path: &PathBuf| path.exists() && RESULT.check(Input::from(path)).is_err();
        if let Some(path) = self.destination.path("result.json").filter(is_foreign) {
            let fault = "it is the result of another command; choose another folder";
            return Err(Error::input(fault).within(path.display()));
        }
        VerifyResult::of(&self.certificate, self.proved(cx)).map(Outcome::new)
    }
}

impl JobResult for VerifyResult {
    /// It has no file but itself.
    fn list_files(&mut self, _: Vec<PathBuf>) {}

    /// Its folder may hold the files that it checked, which need no note.
    fn record(&mut self, digests: BTreeMap<String, String>, _: Vec<Message>) {
        self.stamp.sha256 = digests;
    }

    fn is_rejection(&self) -> bool {
        !self.valid
    }
}

impl VerifyResult {
    /// From what the `certificate` was found to prove, or why it is rejected.
    pub(super) fn of(certificate: &Input, proved: Result<Proved>) -> Result<Self> {
        let (valid, Proved { epsilon, statement, claims, dropped_rows, notes }) = match proved {
            Ok(proved) => (true, proved),
            Err(Error::Rejected(reason)) => {
                let statement =
                    message![certificate.display().to_string(), " is rejected: ", reason, "."];
                (false, Proved { statement, ..Proved::default() })
            }
            Err(error) => return Err(error),
        };
        let (stamp, optimal) =
            (RESULT.stamp(), claims.as_ref().is_some_and(|claims| claims.bound.optimal));
        Ok(Self { stamp, valid, epsilon, optimal, statement, claims, dropped_rows, notes })
    }

    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        RESULT.open(path.as_ref())
    }
}

impl Summarized for VerifyResult {
    fn summary(&self) -> Document {
        let conclusion = match &self.claims {
            _ if !self.valid => "NOT VALID.",
            _ if self.epsilon.is_some() => "Valid: every claim was proved again from the data.",
            Some(claims) if !claims.clusters.is_empty() || claims.least_loss.is_some() => &format!(
                "Valid, but with no guarantee for the whole. It bounds {} of the clusters alone{}.",
                claims.clusters.len(),
                if claims.least_loss.is_some() { " and the optimal loss" } else { "" }
            ),
            _ => "Valid, but with no guarantee for the whole.",
        };
        Document {
            verdict: vec![Paragraph::Answer.of(&self.statement)],
            notes: self.notes.clone(),
            body: vec![Paragraph::Headline.of(conclusion)],
            ..Document::default()
        }
    }
}
