//! The commands, and the one grammar from which the command line, Python and the manual take their options.

mod certify;
mod flow;
mod grammar;
mod keywords;
pub(crate) mod values;

use clap::Subcommand;
use levelset_core::Result;

use crate::certify::VerifyJob;
use crate::disentangle::{AuditJob, DisentangleJob};
use crate::edit::{EraseJob, TraverseJob};
use crate::embed::{DistortionJob, EmbedJob};
use crate::explain::ExplainJob;
use crate::mixture::MixtureJob;
use crate::runner::AnyJob;
use crate::{BenchJob, ExportJob, TransformJob};
pub use certify::CertifyRequest;
pub use flow::FlowRequest;
pub use grammar::{complete, parse, shared_words};
pub use keywords::{Argument, Keyword};

/// A command with its options.
#[derive(Debug, Subcommand)]
pub enum Request {
    /// Recover named factors from trained models, with no labels
    Disentangle(DisentangleJob),
    /// Say which factors a dependency table identifies, and which models to add
    Audit(AuditJob),
    /// Apply a model.json or an .onnx file to new rows
    Transform(TransformJob),
    /// Write recovered factors as one ONNX file, with the trained models inside
    Export(ExportJob),
    /// Hide a factor in a representation, and say how much of it can still be read
    Erase(EraseJob),
    /// Change one factor in a representation, and keep the others
    Traverse(TraverseJob),
    /// Prove that every clustering as good as yours differs from it in at most a share ε of the rows
    Certify(CertifyRequest),
    /// Check a certificate against the data, trusting no number in it
    Verify(VerifyJob),
    /// Fit spherical Gaussians, and bound how far others that fit as well can be
    Mixture(MixtureJob),
    /// Embed data in a few coordinates, and measure the distortion
    Embed(EmbedJob),
    /// Judge anyone's embedding: local distortion, folds and tears
    Distortion(DistortionJob),
    /// Say which few functions of a dictionary parametrise the data, or an embedding of it
    Explain(ExplainJob),
    /// Find the loops of points or of a directed graph, and split a flow into its parts
    Flow(FlowRequest),
    /// Compare the backends on this machine, at your sizes
    Bench(BenchJob),
}

impl Request {
    /// The job that carries it out.
    ///
    /// # Errors
    /// If options of one kind of job were given to another.
    pub fn job(self) -> Result<Box<dyn AnyJob>> {
        Ok(match self {
            Self::Disentangle(job) => Box::new(job),
            Self::Audit(job) => Box::new(job),
            Self::Transform(job) => Box::new(job),
            Self::Export(job) => Box::new(job),
            Self::Erase(job) => Box::new(job),
            Self::Traverse(job) => Box::new(job),
            Self::Certify(request) => request.job()?,
            Self::Verify(job) => Box::new(job),
            Self::Mixture(job) => Box::new(job),
            Self::Embed(job) => Box::new(job),
            Self::Distortion(job) => Box::new(job),
            Self::Explain(job) => Box::new(job),
            Self::Flow(request) => request.job()?,
            Self::Bench(job) => Box::new(job),
        })
    }
}
