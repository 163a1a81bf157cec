//! A [`Document`], shown as terminal text or as one offline HTML page. This crate knows no method.
//!
//! Pages fetch nothing, and may run no script but that of the interactive scatter plot. All words
//! are escaped, so a name from a user's file stays text.

mod document;
mod figure;
mod page;
mod printable;
mod table;
mod terminal;
mod words;

pub use document::{Block, Document, Paragraph, Rating};
pub use figure::{
    Cloud, ColourValues, Colouring, Curve, Dot, Figure, Groups, Histogram, Picture, Quiver,
    Scatter, Structure,
};
pub use levelset_core::digits::{fixed, rounded_down, rounded_up};
pub use printable::{printable, printable_lines};
pub use table::{Cell, Table};
pub use words::{Look, Words};
