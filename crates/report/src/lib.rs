//! A [`Document`], shown as terminal text or as one offline HTML page. This crate knows no method.
//!
//! Pages fetch nothing, and may run no script but their own. All words
//! are escaped, so a name from a user's file stays text.

mod document;
mod figure;
mod page;
mod printable;
mod table;
mod terminal;
mod terms;
mod words;

pub use document::{Block, Document, Paragraph, Rating};
pub use figure::{
    Cloud, ColourValues, Colouring, Curve, Figure, Histogram, Layer, Marks, Picture, Scatter,
    Structure,
};
pub use levelset_core::digits::{fixed, rounded_down, rounded_up};
pub use printable::{printable, printable_lines};
pub use table::{Cell, Selection, Table};
pub use terms::Term;
pub use words::{Look, Words};
