//! A result becomes one offline HTML page.
//!
//! Pages hold no script and fetch nothing. Every name from a user's file is escaped by the template.

mod bounds;
mod certify;
mod disentangle;
mod page;
mod scatter;

pub use bounds::{rounded_down, rounded_up};
pub use certify::{CertifyReport, ClusterRow, Dot, Histogram, KRow};
pub use disentangle::{DisentangleReport, Truth};
