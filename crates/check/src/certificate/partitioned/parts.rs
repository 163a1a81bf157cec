//! One pass over the rows: the question that every part is asked, and how their answers are joined.

use std::ops::Range;

use levelset_core::batch::check_finite;
use levelset_core::{Context, Error, Matrix, Result, Row, Vector, View, message};
use serde::{Deserialize, Serialize};

use super::Scatter;
use crate::certificate::affine::cluster_grams;
use crate::certificate::centres::measure;
use crate::certificate::refine::census::{Query, Reply};
use crate::fingerprint::fingerprint;

/// The most rows of a part, and by default the most numbers: 16 MB.
const PART_SIZE: (usize, usize) = (1 << 18, 1 << 21);
/// No sum of the squares of such values overflows.
const LARGEST_VALUE: f64 = 1e120;

/// How the rows are cut into parts. A certificate fixes this, so its bits do not depend on how they are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Of all the data.
    pub rows: usize,
    /// Of all the data.
    pub columns: usize,
    /// The rows of every part but the last.
    pub part_rows: usize,
}

impl Layout {
    /// The usual parts for data of this shape.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self { rows, columns, part_rows: (PART_SIZE.1 / columns.max(1)).clamp(1, PART_SIZE.0) }
    }

    /// Fails if there is nothing to cluster, or the parts are too large.
    pub fn check(&self) -> Result<()> {
        if self.rows < 2 || self.columns == 0 {
            let fault = "there is nothing to cluster; give at least two rows and one column";
            return Err(Error::input(fault));
        }
        if !(1..=PART_SIZE.0).contains(&self.part_rows) {
            let expected = format!("from 1 to {}", PART_SIZE.0);
            return Err(Error::parameter("part_rows", self.part_rows, expected));
        }
        Ok(())
    }
}

/// Consecutive rows of the data.
#[derive(Debug, Clone, Copy)]
pub struct Part<'a> {
    /// The number of its first row among all.
    pub first_row: usize,
    /// Its rows.
    pub x: View<'a>,
    /// Their clusters, if they are given.
    pub labels: Option<&'a [i64]>,
}

/// Where the labels come from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Labelling {
    /// K.
    pub clusters: usize,
    /// Each row has the label of the first of these that is nearest. Without them, the parts hold the labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub centres: Option<Matrix>,
}

impl Labelling {
    /// Fails unless it can label rows of so many `columns`.
    pub fn check(&self, columns: usize) -> Result<()> {
        if !(2..=usize::from(u16::MAX)).contains(&self.clusters) {
            return Err(Error::parameter(
                "the number of clusters",
                self.clusters,
                "from 2 to 65535",
            ));
        }
        match &self.centres {
            Some(centres) if centres.dim() != (self.clusters, columns) => {
                Err(Error::input(format!(
                    "the centres have the shape {:?}, for {} clusters in {columns} columns",
                    centres.dim(),
                    self.clusters
                )))
            }
            _ => Ok(()),
        }
    }

    /// The label of each row of the `part`. Labels that are given beside centres must be theirs.
    ///
    /// # Errors
    /// If a value or a label is unusable. The row is named by its number among all.
    pub fn labels(&self, part: Part) -> Result<Vec<u32>> {
        self.labels_within(part).map_err(|error| error.renumbered(&|row| part.first_row + row))
    }

    fn labels_within(&self, Part { x, labels, .. }: Part) -> Result<Vec<u32>> {
        self.check(x.ncols())?;
        if !x.fold(true, |all, value| all & (value.abs() <= LARGEST_VALUE)) {
            check_finite("the data", x)?;
            let is_large = |value: &f64| value.abs() > LARGEST_VALUE;
            let row = x.iter().position(is_large).unwrap_or(0) / x.ncols();
            let fault = message!["row ", Row(row), " has a value beyond 1e120; rescale the data"];
            return Err(Error::input(fault));
        }
        if labels.map_or(self.centres.is_none(), |labels| labels.len() != x.nrows()) {
            return Err(Error::input("give one label for each row"));
        }
        let mut distances = vec![0.0; self.clusters];
        let label = |row: usize| {
            let nearest = self.centres.as_ref().map(|centres| {
                measure(x.row(row), centres, &mut distances);
                let nearer = |best, k| if distances[k] < distances[best] { k } else { best };
                (1..self.clusters).fold(0, nearer) as i64
            });
            let label = labels.map(|labels| labels[row]).or(nearest).unwrap_or(0);
            let expected = match nearest {
                Some(nearest) if nearest != label => format!("{nearest}, its nearest centre's"),
                _ if (0..self.clusters as i64).contains(&label) => return Ok(label as u32),
                _ => format!("from 0 to {}", self.clusters - 1),
            };
            Err(Error::parameter(message!["the label of row ", Row(row)], label, expected))
        };
        (0..x.nrows()).map(label).collect()
    }

    /// The rows of each cluster, given their `labels`.
    pub fn members(&self, labels: &[u32]) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.clusters];
        labels.iter().zip(0..).for_each(|(&label, row)| members[label as usize].push(row));
        members
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Topic {
    /// The [`Sums`], for this centre and these planes.
    Sums(Vector, Matrix),
    Moves(Box<Query>),
}

/// What the checker asks of every part in one pass. It can be sent anywhere, but only to the same release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub(super) labelling: Labelling,
    pub(super) topic: Topic,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Sums {
    /// For each cluster, the Gram matrix of [1, x − centre, u].
    pub(super) grams: Vec<Matrix>,
    pub(super) scatters: Vec<Scatter>,
    /// The largest squared distance to the centre.
    pub(super) radius_squared: f64,
}

/// What ties answers to the rows that they are about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprints {
    pub(super) data: String,
    pub(super) labels: String,
}

/// The answer of some consecutive parts to a [`Question`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub(super) rows: Range<usize>,
    pub(super) parts: usize,
    pub(super) fingerprints: Fingerprints,
    pub(super) sums: Sums,
    pub(super) moves: Reply,
}

impl Question {
    /// The answer of one `part`.
    ///
    /// # Errors
    /// If a label or a value is unusable, or the part has other columns than the question.
    pub fn answer(&self, part: Part, cx: &Context) -> Result<Answer> {
        let centre = match &self.topic {
            Topic::Sums(centre, _) => centre,
            Topic::Moves(query) => query.centre(),
        };
        if part.x.ncols() != centre.len() || part.x.nrows() > PART_SIZE.0 {
            return Err(Error::input("a part has another shape than was stated"));
        }
        let x = part.x.as_standard_layout();
        let labels = self.labelling.labels(part)?;
        let values = x.as_slice().expect("the layout is standard");
        let fingerprints = Fingerprints {
            data: fingerprint("tree", values.iter().copied()),
            labels: fingerprint("tree", labels.iter().map(|&label| f64::from(label))),
        };
        let mut points = x.to_owned();
        points -= centre;
        let (mut sums, mut moves) = (Sums::default(), Reply::default());
        match &self.topic {
            Topic::Sums(_, planes) => {
                let members = self.labelling.members(&labels);
                let lengths = points.rows().into_iter().map(|x| x.fold(0.0, |sum, x| sum + x * x));
                sums = Sums {
                    grams: cluster_grams(&members, points.view(), planes.view(), cx)?,
                    scatters: members.iter().map(|rows| Scatter::of(x.view(), rows)).collect(),
                    radius_squared: lengths.fold(0.0, f64::max),
                };
            }
            Topic::Moves(query) => moves = query.reply(points.view(), &labels, cx)?,
        }
        let rows = part.first_row..part.first_row + x.nrows();
        Ok(Answer { rows, parts: 1, fingerprints, sums, moves })
    }
}

impl Answer {
    /// Adds the answer of the rows that come `next`.
    ///
    /// # Errors
    /// If a row between them is left out or counted twice.
    pub fn append(&mut self, next: Self) -> Result<()> {
        let shapes = |sums: &Sums| Vec::from_iter(sums.grams.iter().map(Matrix::dim));
        if self.rows.end != next.rows.start || shapes(&self.sums) != shapes(&next.sums) {
            return Err(Error::input("the parts do not follow each other, or differ in shape"));
        }
        let joined = |first: &str, second: &str| {
            fingerprint("tree", first.bytes().chain(second.bytes()).map(f64::from))
        };
        self.fingerprints = Fingerprints {
            data: joined(&self.fingerprints.data, &next.fingerprints.data),
            labels: joined(&self.fingerprints.labels, &next.fingerprints.labels),
        };
        (self.rows.end, self.parts) = (next.rows.end, self.parts + next.parts);
        let (sums, more) = (&mut self.sums, next.sums);
        sums.grams.iter_mut().zip(&more.grams).for_each(|(sum, gram)| *sum += gram);
        sums.scatters.iter_mut().zip(more.scatters).for_each(|(own, more)| own.append(more));
        sums.radius_squared = sums.radius_squared.max(more.radius_squared);
        self.moves.append(next.moves)
    }
}
