//! A result becomes one offline HTML page.
//!
//! Pages fetch nothing, and may run no script but that of the interactive scatter plot. Every name
//! from a user's file is escaped by the template.

mod audit;
mod bounds;
mod certify;
mod cloud;
mod colouring;
mod curve;
mod disentangle;
mod embed;
mod explain;
mod flow;
mod guarantee;
mod page;
mod quiver;
mod scatter;
mod structure;
mod text;

pub use audit::AuditReport;
pub use bounds::{rounded_down, rounded_up};
pub use certify::{CertifyReport, ClusterRow, Dot, Histogram, KRow};
pub use cloud::Cloud;
pub use colouring::{ColourValues, Colouring};
pub use curve::Curve;
pub use disentangle::{DisentangleReport, Truth};
pub use embed::EmbedReport;
pub use explain::{Bars, ExplainReport};
pub use flow::FlowReport;
pub use guarantee::{GuaranteeReport, GuaranteeTable};
pub use quiver::Quiver;
pub use structure::Structure;
pub use text::{printable, printable_lines};
