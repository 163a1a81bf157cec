//! Rows that are held in parts, perhaps on several machines, and are never gathered.
//!
//! A method makes passes over [`Parts`]. In each, every part answers one [`PartRequest`], wherever it is held,
//! and the answers are joined in a fixed tree. The method chooses where the rows are cut, so its result has the
//! same bits however they are stored. See [`Certifier::certify_parts`](crate::certificate::Certifier::certify_parts)
//! and [`Resampling::of_parts`](crate::Resampling::of_parts).

mod lloyd;
mod request;

use levelset_check::Claims;
use levelset_check::certificate::partitioned::{Answer, PartitionedCertificate, Question, changed};
pub use levelset_check::certificate::partitioned::{Labelling, Layout, Part};
use levelset_core::{Context, Error, Result, View};
use ndarray::s;
use rayon::prelude::*;

pub use lloyd::Iterations;
pub(crate) use lloyd::Survey;
pub use request::{PartAnswer, PartRequest};
pub(crate) use request::{Pick, Request};

/// Answers are joined in groups of this many, and those of the groups again, until one is left.
pub const JOINED_AT_ONCE: usize = 16;

/// Rows, and perhaps their labels, that can be read any number of times.
pub trait Parts {
    /// The numbers of rows and of columns.
    fn shape(&self) -> (usize, usize);

    /// Whether the parts hold labels.
    fn has_labels(&self) -> bool;

    /// Cuts the rows into parts of `part_rows` and a last shorter one, and joins their answers to the `request`
    /// in groups of [`JOINED_AT_ONCE`].
    fn ask(&self, request: &PartRequest, part_rows: usize, cx: &Context) -> Result<PartAnswer>;
}

/// Rows in memory, as [`Parts`].
#[derive(Debug, Clone, Copy)]
pub struct InMemory<'a> {
    /// The rows.
    pub x: View<'a>,
    /// A label for each.
    pub labels: Option<&'a [i64]>,
}

impl Parts for InMemory<'_> {
    fn shape(&self) -> (usize, usize) {
        self.x.dim()
    }

    fn has_labels(&self) -> bool {
        self.labels.is_some()
    }

    fn ask(&self, request: &PartRequest, part_rows: usize, cx: &Context) -> Result<PartAnswer> {
        let rows = self.x.nrows();
        if part_rows == 0 || self.labels.is_some_and(|labels| labels.len() != rows) {
            return Err(Error::input("give one label for each row, and parts of at least one row"));
        }
        let answer = |first_row: usize| {
            cx.check_cancelled()?;
            let own = first_row..rows.min(first_row + part_rows);
            let labels = self.labels.map(|labels| &labels[own.clone()]);
            request.answer(Part { first_row, x: self.x.slice(s![own, ..]), labels }, cx)
        };
        let mut answers: Vec<Result<PartAnswer>> =
            (0..rows).into_par_iter().step_by(part_rows).map(answer).collect();
        while answers.len() > JOINED_AT_ONCE {
            let (groups, mut rest) = (answers.len().div_ceil(JOINED_AT_ONCE), answers.into_iter());
            let group = |_| PartAnswer::join(&mut rest.by_ref().take(JOINED_AT_ONCE));
            answers = (0..groups).map(group).collect();
        }
        PartAnswer::join(&mut answers.into_iter())
    }
}

/// [`Parts`], and where they are cut.
#[derive(Clone, Copy)]
pub(crate) struct Passes<'a> {
    parts: &'a dyn Parts,
    pub(crate) layout: Layout,
    cx: &'a Context,
}

impl<'a> Passes<'a> {
    /// Without `part_rows`, the parts have the usual size.
    pub(crate) fn new(
        parts: &'a dyn Parts,
        part_rows: Option<usize>,
        cx: &'a Context,
    ) -> Result<Self> {
        let (rows, columns) = parts.shape();
        let mut layout = Layout::new(rows, columns);
        layout.part_rows = part_rows.unwrap_or(layout.part_rows);
        layout.check().map(|()| Self { parts, layout, cx })
    }

    pub(crate) fn ask(&self, request: Request) -> Result<PartAnswer> {
        self.parts.ask(&PartRequest(request), self.layout.part_rows, self.cx)
    }

    pub(crate) fn for_checker(&self, question: Question) -> Result<Answer> {
        self.ask(Request::Check(question))?.checked.ok_or_else(changed)
    }
}

/// Proves the claims of a `certificate` again from the `parts`. They need labels unless it holds centres.
///
/// # Errors
/// [`Error::Rejected`] if the data or the labels are not the certificate's, or a claim does not follow.
pub fn verify(
    certificate: &PartitionedCertificate,
    parts: &dyn Parts,
    cx: &Context,
) -> Result<Claims> {
    let (layout, (rows, columns)) = (certificate.subject().layout, parts.shape());
    if (layout.rows, layout.columns) != (rows, columns) {
        let fault = format!(
            "it is about {} rows and {} columns, but the data has {rows} and {columns}",
            layout.rows, layout.columns
        );
        return Err(Error::Rejected(fault.into()));
    }
    if certificate.subject().labelling.centres.is_none() && !parts.has_labels() {
        return Err(Error::Rejected(levelset_core::message![
            "it holds only the SHA-256 of its labels; give them with ",
            levelset_core::Setting::new("labels")
        ]));
    }
    let passes = Passes { parts, layout, cx };
    certificate.verify(&|question| passes.for_checker(question), cx)
}
