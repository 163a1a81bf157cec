//! A result becomes one offline HTML page.
//!
//! Pages hold no script and fetch nothing. Every name from a user's file is escaped by the template.

mod disentangle;
mod page;
mod scatter;

pub use disentangle::{DisentangleReport, Truth};
