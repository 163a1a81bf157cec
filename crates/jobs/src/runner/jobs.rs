//! The list of jobs, and what a front door sees of any of them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use levelset_core::{Context, Error, FLAGS, Message, Result};
use levelset_io::OutputFile;
use levelset_report::Document;
use serde::Serialize;

use super::destination::{REPORT, RESULT};
use super::{Job, Outcome};
use crate::certify::{
    CertifyJob, CertifyResult, NetworkJob, NetworkResult, PopulationJob, PopulationResult,
    VerifyJob, VerifyResult,
};
use crate::disentangle::{AuditJob, AuditResult, DisentangleJob, DisentangleResult};
use crate::edit::{EraseJob, EraseResult, TraverseJob, TraverseResult};
use crate::embed::{DistortionJob, DistortionResult, EmbedJob, EmbedResult};
use crate::explain::{ExplainJob, ExplainResult};
use crate::flow::{FlowJob, FlowResult, GraphFlowJob};
use crate::mixture::{MixtureJob, MixtureResult};
use crate::{BenchJob, BenchResult, Summarized};

/// Any job, for a caller that needs no typed result.
pub trait AnyJob: Send {
    /// Carries it out, and writes to its destination.
    fn answer(&self, cx: &Context) -> Result<Answer>;

    /// Carries it out, and holds what it would write.
    fn hold(&self, cx: &Context) -> Result<Held>;
}

/// What the command prints.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    /// The summary, and the files written.
    pub text: String,
    /// The result.
    pub json: String,
    /// A certificate failed its check.
    pub rejected: bool,
}

/// What a folder would hold, with the summary.
#[derive(Debug)]
#[non_exhaustive]
pub struct Held {
    /// The result in words.
    pub summary: Document,
    /// Every file by name, the report and the result included.
    pub files: Vec<(String, OutputFile)>,
}

fn json(result: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(result).map_err(|error| Error::External(Box::new(error)))
}

impl Answer {
    pub(crate) fn of(result: &(impl Display + Serialize), rejected: bool) -> Result<Self> {
        Ok(Self { text: result.to_string(), json: json(result)?, rejected })
    }
}

impl Held {
    pub(crate) fn of(outcome: Outcome<impl Summarized + Serialize>) -> Result<Self> {
        let Outcome { result, mut files, report } = outcome;
        if let Some(report) = report {
            files.push((REPORT.into(), OutputFile::bytes(report.html(FLAGS)?)));
        }
        files.push((RESULT.into(), OutputFile::bytes(json(&result)? + "\n")));
        Ok(Self { summary: result.summary(), files })
    }
}

/// The parts of a result that only the runner can fill in.
pub(crate) trait JobResult: Serialize {
    fn list_files(&mut self, files: Vec<PathBuf>);

    /// Adds what is known once it is in its folder: its files' `digests`, and `notes` on what else is there.
    fn record(&mut self, digests: BTreeMap<String, String>, notes: Vec<Message>);

    fn is_rejection(&self) -> bool {
        false
    }
}

/// After each result comes the place of its notes.
macro_rules! results {
    ($($result:ty: $($notes:ident).+,)*) => {$(
        impl JobResult for $result {
            fn list_files(&mut self, files: Vec<PathBuf>) {
                self.files = files;
            }

            fn record(&mut self, digests: BTreeMap<String, String>, notes: Vec<Message>) {
                self.stamp.sha256 = digests;
                self.$($notes).+.extend(notes);
            }
        }
    )*};
}

results! {
    AuditResult: notes,
    BenchResult: notes,
    CertifyResult: notes,
    DisentangleResult: findings.notes,
    DistortionResult: notes,
    EmbedResult: findings.notes,
    EraseResult: notes,
    ExplainResult: notes,
    FlowResult: notes,
    MixtureResult: verdict.notes,
    NetworkResult: verdict.notes,
    PopulationResult: verdict.notes,
    TraverseResult: notes,
}

macro_rules! jobs {
    ($($job:ty => $result:ty,)*) => {
        /// What each job may write.
        pub(super) const FILES: &[&[&str]] = &[$(<$job>::FILES),*];

        $(impl $job {
            /// Reads, computes, and writes to the destination if there is one. On any error nothing is written.
            pub fn run(&self, cx: &Context) -> Result<$result> {
                super::run(self, &self.destination, cx)
            }

            /// Reads and computes, and returns the tables, stored files and report in place of writing them.
            pub fn outcome(&self, cx: &Context) -> Result<Outcome<$result>> {
                super::outcome(self, &self.destination, cx)
            }
        }

        impl AnyJob for $job {
            fn answer(&self, cx: &Context) -> Result<Answer> {
                self.run(cx).and_then(|result| Answer::of(&result, result.is_rejection()))
            }

            fn hold(&self, cx: &Context) -> Result<Held> {
                Held::of(self.outcome(cx)?)
            }
        })*
    };
}

jobs! {
    AuditJob => AuditResult,
    BenchJob => BenchResult,
    CertifyJob => CertifyResult,
    DisentangleJob => DisentangleResult,
    DistortionJob => DistortionResult,
    EmbedJob => EmbedResult,
    EraseJob => EraseResult,
    ExplainJob => ExplainResult,
    FlowJob => FlowResult,
    GraphFlowJob => FlowResult,
    MixtureJob => MixtureResult,
    NetworkJob => NetworkResult,
    PopulationJob => PopulationResult,
    TraverseJob => TraverseResult,
    VerifyJob => VerifyResult,
}
