//! What every job on files shares.

pub(crate) mod clusters;
mod drawn;
mod options;
mod page;
mod preparation;
mod shown;
pub(crate) mod summary;
mod tables;
pub(crate) mod terms;

use levelset_core::{Error, Message};

pub(crate) use drawn::{Drawn, SHOWN_COLUMNS};
pub(crate) use levelset_io::rows::{
    Edges, NOISE, Rows, data_options, incomplete, missing, notes_on, side_options, with_gap_named,
};
pub(crate) use options::{DataOptions, refuse, require};
pub(crate) use page::Page;
pub use preparation::RowMetric;
pub(crate) use preparation::{PreparationOptions, Recipe};
pub(crate) use shown::{Owner, Shown, ShownOptions};
pub(crate) use summary::features_sentence;
pub(crate) use tables::{column_names, has_extension, layout, narrowed};

/// A reader's notes, which name no option, beside those that may.
pub(crate) fn messages(notes: impl IntoIterator<Item = String>) -> Vec<Message> {
    notes.into_iter().map(Into::into).collect()
}

/// Names the `files` in a method's error, unless that is about a setting.
pub fn blamed(error: Error, files: impl std::fmt::Display) -> Error {
    match error {
        Error::Parameter { .. } => error,
        _ => error.within(files),
    }
}
