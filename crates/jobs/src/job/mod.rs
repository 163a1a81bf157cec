//! What every job on files shares.

mod edges;
mod features;
mod rows;
pub(crate) mod summary;
mod tables;

use levelset_core::{Context, Event, Result};

pub(crate) use edges::Edges;
pub use features::DominantColumn;
pub(crate) use features::features_sentence;
pub(crate) use rows::{
    NOISE, Rows, data_options, drop_incomplete_setter, incomplete, missing, notes_on, side_options,
};
pub(crate) use tables::{column_names, has_extension, write_table};

/// Reports that a job is reading.
pub(crate) fn start_reading(cx: &Context) -> Result<()> {
    cx.step(Event::new("reading", 0, 1))
}
