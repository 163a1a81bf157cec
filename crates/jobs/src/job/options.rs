//! The options of every job that reads data, and the refusal of options that do not apply.

use derive_setters::Setters;
use levelset_core::{Error, Message, Result, Setting, message};
use levelset_io::ReadOptions;

/// Which columns and rows of the data count.
#[derive(Debug, Clone, Default, Setters)]
#[setters(
    prefix = "with_",
    generate_delegates(ty = "crate::TransformJob", field = "reading"),
    generate_delegates(ty = "crate::certify::CertifyJob", field = "reading"),
    generate_delegates(ty = "crate::certify::NetworkJob", field = "reading"),
    generate_delegates(ty = "crate::certify::PopulationJob", field = "reading"),
    generate_delegates(ty = "crate::certify::VerifyJob", field = "reading"),
    generate_delegates(ty = "crate::disentangle::DisentangleJob", field = "reading"),
    generate_delegates(ty = "crate::edit::EraseJob", field = "reading"),
    generate_delegates(ty = "crate::edit::TraverseJob", field = "reading"),
    generate_delegates(ty = "crate::embed::DistortionJob", method = "reading_mut"),
    generate_delegates(ty = "crate::embed::EmbedJob", method = "reading_mut"),
    generate_delegates(ty = "crate::explain::ExplainJob", field = "reading"),
    generate_delegates(ty = "crate::flow::FlowJob", field = "reading"),
    generate_delegates(ty = "crate::flow::GraphFlowJob", field = "reading"),
    generate_delegates(ty = "crate::mixture::MixtureJob", field = "reading")
)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct DataOptions {
    /// Reads only these columns of the data, in this order. Those of a graph are its source, its target and
    /// optionally its weight.
    #[cfg_attr(feature = "cli", arg(long, global = true, value_delimiter = ',', value_name = "A,B,C", help_heading = crate::SHARED_OPTIONS))]
    pub(crate) columns: Vec<String>,
    /// Goes on without the rows that lack a value, in the data or in a file matched to it. They keep their
    /// places in the tables written, with empty cells.
    #[cfg_attr(feature = "cli", arg(long, global = true, help_heading = crate::SHARED_OPTIONS))]
    pub(crate) drop_incomplete: bool,
}

impl DataOptions {
    pub(crate) fn for_reader(&self) -> ReadOptions {
        super::data_options(&self.columns, self.drop_incomplete)
    }
}

/// Fails if any of these options, each with whether it was given, is there although it is not for `subject`.
pub(crate) fn refuse(subject: impl Into<Message>, options: &[(&'static str, bool)]) -> Result<()> {
    first_given(options).map_or(Ok(()), |option| {
        Err(Error::input(message![option, " is not for ", subject, "; leave it out"]))
    })
}

/// Fails if any of these options, each with whether it was given, is there without what it has `needed`.
pub(crate) fn require(needed: impl Into<Message>, options: &[(&'static str, bool)]) -> Result<()> {
    first_given(options).map_or(Ok(()), |option| {
        Err(Error::input(message![option, " needs ", needed, "; add that, or leave it out"]))
    })
}

fn first_given(options: &[(&'static str, bool)]) -> Option<Setting> {
    options.iter().find(|(_, is_given)| *is_given).map(|&(name, _)| Setting::new(name))
}
