//! What a part is asked in one pass, and what it answers.

use std::collections::BTreeMap;

use levelset_check::certificate::affine::cluster_grams;
use levelset_check::certificate::partitioned::{
    Answer, Labelling, Part, Question, Scatter, changed,
};
use levelset_core::{Context, Error, Matrix, Result, Vector};
use serde::{Deserialize, Serialize};

use crate::stability::nearest;

/// The first row of a part, a cluster, and a place among that cluster's rows there.
pub(crate) type Pick = (usize, usize, usize);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Request {
    Check(Question),
    /// `counts` and `scatters`.
    Survey(Labelling),
    /// `grams` about this origin, and as `points` and `labels` the picks, which ascend.
    Draw(Labelling, Vector, Vec<Pick>),
    /// As `points` and `labels` these rows, which ascend.
    Rows(Labelling, Vec<usize>),
    /// `shared`, for each of these sets of centres.
    Tally(Labelling, Vec<Matrix>),
}

/// What every part is asked in one pass. It can be sent anywhere, but only to the same release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PartRequest(pub(crate) Request);

/// The answer of some consecutive parts to a [`PartRequest`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PartAnswer {
    pub(crate) checked: Option<Answer>,
    /// For each part, its rows in each cluster.
    pub(crate) counts: Vec<Vec<usize>>,
    pub(crate) scatters: Vec<Scatter>,
    /// For each cluster, the Gram matrix of [1, x − origin].
    pub(crate) grams: Vec<Matrix>,
    /// Rows, one after another.
    pub(crate) points: Vec<f64>,
    pub(crate) labels: Vec<u32>,
    /// A set of centres, a label and a nearest centre, with the number of such rows.
    pub(crate) shared: Vec<((usize, u32, u32), usize)>,
}

impl PartRequest {
    /// The answer of one `part`.
    ///
    /// # Errors
    /// If a label or a value is unusable, or the part does not match the request.
    pub fn answer(&self, part: Part, cx: &Context) -> Result<PartAnswer> {
        let mut answer = PartAnswer::default();
        let labelling = match &self.0 {
            Request::Check(question) => {
                return Ok(PartAnswer { checked: Some(question.answer(part, cx)?), ..answer });
            }
            Request::Survey(own) | Request::Draw(own, ..) => own,
            Request::Rows(own, _) | Request::Tally(own, _) => own,
        };
        let (labels, x) = (labelling.labels(part)?, part.x.as_standard_layout());
        let members = labelling.members(&labels);
        let mut picked = Vec::new();
        match &self.0 {
            Request::Survey(_) => {
                answer.counts = vec![members.iter().map(Vec::len).collect()];
                answer.scatters = members.iter().map(|rows| Scatter::of(x.view(), rows)).collect();
            }
            Request::Draw(_, origin, picks) if origin.len() == x.ncols() => {
                let (mut points, planes) = (x.to_owned(), Matrix::zeros((0, 1 + x.ncols())));
                points -= origin;
                answer.grams = cluster_grams(&members, points.view(), planes.view(), cx)?;
                for &(_, cluster, place) in picks.iter().filter(|pick| pick.0 == part.first_row) {
                    picked.push(*members[cluster].get(place).ok_or_else(changed)? as usize);
                }
            }
            Request::Rows(_, rows) => {
                let own = rows.iter().filter_map(|row| row.checked_sub(part.first_row));
                picked.extend(own.take_while(|&row| row < x.nrows()));
            }
            Request::Tally(_, sets) if sets.iter().all(|own| own.ncols() == x.ncols()) => {
                let values = x.as_slice().expect("the layout is standard");
                for (set, centres) in sets.iter().enumerate() {
                    cx.check_cancelled()?;
                    for (rows, label) in members.iter().zip(0..) {
                        let mut counts = vec![0; centres.nrows()];
                        for &row in rows {
                            let point = &values[row as usize * x.ncols()..][..x.ncols()];
                            counts[nearest(point, centres) as usize] += 1;
                        }
                        let found = counts.into_iter().zip(0..).filter(|own| own.0 > 0);
                        answer.shared.extend(found.map(|(count, to)| ((set, label, to), count)));
                    }
                }
            }
            _ => return Err(changed()),
        }
        for row in picked {
            answer.points.extend(x.row(row));
            answer.labels.push(labels[row]);
        }
        Ok(answer)
    }
}

impl PartAnswer {
    /// One answer for parts that follow each other, or the first of their errors.
    pub fn join(answers: &mut dyn Iterator<Item = Result<Self>>) -> Result<Self> {
        // All are taken even after an error, so that the caller's next group begins in its place.
        let mut answers = Vec::from_iter(answers).into_iter();
        let first = answers.next().ok_or_else(|| Error::input("give at least one part"))?;
        answers.try_fold(first?, |joined, next| joined.followed_by(next?))
    }

    fn followed_by(mut self, next: Self) -> Result<Self> {
        if !self.grams.iter().map(Matrix::dim).eq(next.grams.iter().map(Matrix::dim)) {
            return Err(changed());
        }
        if let Some(checked) = &mut self.checked {
            checked.append(next.checked.ok_or_else(changed)?)?;
        }
        self.counts.extend(next.counts);
        self.scatters.iter_mut().zip(next.scatters).for_each(|(own, more)| own.append(more));
        self.grams.iter_mut().zip(&next.grams).for_each(|(sum, gram)| *sum += gram);
        self.points.extend(next.points);
        self.labels.extend(next.labels);
        let mut shared = BTreeMap::from_iter(self.shared);
        next.shared.into_iter().for_each(|(key, count)| *shared.entry(key).or_default() += count);
        Ok(Self { shared: Vec::from_iter(shared), ..self })
    }

    /// Its `points`, of which there must be so many `rows`.
    pub(crate) fn take_points(&mut self, rows: usize, columns: usize) -> Result<Matrix> {
        Matrix::from_shape_vec((rows, columns), std::mem::take(&mut self.points))
            .map_err(|_| changed())
    }
}
