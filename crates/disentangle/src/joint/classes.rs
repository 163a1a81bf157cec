//! The joint method for a factor of classes.
//!
//! Of K classes, every view can compute K − 1 contrasts and nothing else. Those are the leading
//! eigenfunctions of the views' smoothers applied in turn, and the rows gather at K points in them. The
//! views then vote: P(class | row) ∝ π · Π (P(class | view) / π), with π the classes' shares.

use std::sync::Arc;

use levelset_cluster::KMeans;
use levelset_core::{Context, Error, Matrix, Result, Seed, Vector, View};
use levelset_models::writing::Value;
use ndarray::{ArrayView1, Axis, s};
use serde::{Deserialize, Serialize};

use crate::regression::{Regression, Smoother, leading_components, thinned};

/// The most classes that are found, and that may be declared.
pub(crate) const MOST_CLASSES: (usize, usize) = (12, 40);
/// Functions beyond those that are wanted, which hasten the iteration.
const SPARE_FUNCTIONS: usize = 4;
const CYCLES: usize = 6;
/// A fall of this much from one eigenvalue to the next may be the end of the contrasts.
const FALL: f64 = 0.1;
const CLUSTERED_ROWS: usize = 4000;
const VOTING_ROUNDS: usize = 8;
/// A view's probabilities are mixed with the shares, by its error but within these limits.
const DOUBT: (f64, f64) = (1e-3, 0.2);

/// The functions that the views agree on best.
pub(crate) struct Contrasts {
    /// Rows × functions, each with variance 1.
    functions: Matrix,
    /// The share of each that survives all the views, descending.
    agreements: Vector,
}

/// Rows put into classes, before the views vote.
pub(crate) struct Gathering {
    /// Rows × classes.
    pub(super) members: Matrix,
    /// Those are probabilities, which stand as they are. Otherwise they are 0s and 1s.
    pub(super) is_soft: bool,
    /// The share of the contrasts' variance that lies within the classes.
    pub(crate) overlap: f64,
}

impl Contrasts {
    /// Enough for `classes` classes. A lone view agrees with itself on anything, so then they are the
    /// principal components of its `outputs`.
    pub(crate) fn of(
        views: &[Arc<Smoother>],
        outputs: View,
        classes: usize,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let rows = outputs.nrows();
        if views.len() < 2 {
            let functions = leading_components(outputs, classes, cx)?;
            let agreements = functions.var_axis(Axis(0), 0.0);
            return Ok(Self { functions, agreements: &agreements / agreements[0] });
        }
        let cycle =
            |t: &Matrix| views.iter().try_fold(t.clone(), |t, view| view.apply(t.view(), cx));
        let orthonormal = |t: Matrix| {
            let centred = &t - &(t.sum_axis(Axis(0)) / rows as f64);
            cx.backend().qr(centred.view()).map(|(basis, _)| basis)
        };
        let mut basis =
            seed.random().normal_matrix(rows, (classes + SPARE_FUNCTIONS).min(rows / 2));
        for _ in 0..CYCLES {
            cx.check_cancelled()?;
            basis = orthonormal(cycle(&basis)?)?;
        }
        let kept = cx.product(basis.t(), cycle(&basis)?.view())?;
        let eigen = cx.backend().eigh((0.5 * (&kept + &kept.t())).view())?;
        let functions =
            cx.product(basis.view(), eigen.vectors.slice(s![.., ..;-1]))? * (rows as f64).sqrt();
        Ok(Self { functions, agreements: eigen.values.slice(s![..;-1]).to_owned() })
    }

    fn fall_after(&self, classes: usize) -> f64 {
        self.agreements[classes - 2] - self.agreements.get(classes - 1).unwrap_or(&0.0)
    }

    fn counts(&self) -> impl DoubleEndedIterator<Item = usize> {
        2..=MOST_CLASSES.0.min(self.agreements.len() + 1)
    }

    /// The numbers of classes that the eigenvalues allow, the largest first.
    pub(crate) fn possible_counts(&self) -> impl Iterator<Item = usize> {
        self.counts().rev().filter(|&classes| {
            self.fall_after(classes) > FALL && self.agreements[classes - 2] > 0.5
        })
    }

    /// Whether the eigenvalues fall after the contrasts of so many `classes`, as they do across gaps.
    pub(crate) fn ends_at(&self, classes: usize) -> bool {
        classes <= self.agreements.len() + 1 && self.fall_after(classes) > FALL
    }

    /// K-means on the contrasts.
    pub(crate) fn gather(&self, classes: usize, seed: Seed, cx: &Context) -> Result<Gathering> {
        let functions = self.functions.slice(s![.., ..(classes - 1).min(self.functions.ncols())]);
        let search = KMeans::new(classes).with_n_init(1).with_max_iterations(30).with_seed(seed);
        let centres = match search.fit(thinned(functions, CLUSTERED_ROWS), &cx.silent()) {
            Err(Error::Parameter { .. }) => {
                return Err(Error::input(format!(
                    "its outputs take fewer than {classes} values; declare fewer classes"
                )));
            }
            fit => fit?.centres,
        };
        let (mut members, mut within) = (Matrix::zeros((functions.nrows(), classes)), 0.0);
        let closeness =
            cx.product(functions, centres.t())? * 2.0 - centres.pow2().sum_axis(Axis(1));
        for ((mut member, closeness), row) in
            members.rows_mut().into_iter().zip(closeness.rows()).zip(functions.rows())
        {
            let class = greatest(closeness);
            member[class] = 1.0;
            within += row.dot(&row) - closeness[class];
        }
        Ok(Gathering {
            members,
            is_soft: false,
            overlap: within / functions.pow2().sum().max(f64::MIN_POSITIVE),
        })
    }
}

/// The place of the greatest of `values`.
fn greatest(values: ArrayView1<f64>) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// One view's regression of the classes.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Voter {
    regression: Regression,
    doubt: f64,
}

/// What the classes are, for new rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Classifier {
    voters: Vec<Voter>,
    /// Views that share outputs would count them twice, so each has less than a whole vote.
    vote: f64,
    pub(crate) shares: Vec<f64>,
}

/// The product rule, from each view's probabilities and doubt. A row that no view has is NaN.
fn elect(opinions: &[(Matrix, f64)], shares: &[f64], vote: f64) -> Matrix {
    let mut odds = Matrix::zeros(opinions[0].0.dim());
    for (row, mut odds) in odds.rows_mut().into_iter().enumerate() {
        let present = opinions.iter().filter(|(opinion, _)| !opinion[[row, 0]].is_nan());
        if present.clone().count() == 0 {
            odds.fill(f64::NAN);
            continue;
        }
        for (class, odds) in odds.iter_mut().enumerate() {
            let ratios = present.clone().map(|(p, doubt)| {
                (1.0 - doubt) * p[[row, class]].clamp(0.0, 1.0) / shares[class] + doubt
            });
            *odds = shares[class] * ratios.product::<f64>().powf(vote);
        }
        odds /= odds.sum();
    }
    odds
}

impl Classifier {
    /// From the `gathering`, with the classes numbered by their means of `along`.
    pub(crate) fn fit(
        views: &[Arc<Smoother>],
        gathering: &Gathering,
        along: ArrayView1<f64>,
        cx: &Context,
    ) -> Result<Self> {
        let means = gathering.members.t().dot(&along) / gathering.members.sum_axis(Axis(0));
        let mut order = Vec::from_iter(0..means.len());
        order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
        let members = gathering.members.select(Axis(1), &order);
        if !gathering.is_soft {
            return Self::refined(views, members, cx);
        }
        // Every view sees the same blur, so together they have one vote.
        let voter = |view: &Arc<Smoother>| {
            Ok(Voter { regression: view.regression(members.view(), cx)?, doubt: DOUBT.0 })
        };
        let shares = members
            .sum_axis(Axis(0))
            .mapv(|count| count.max(0.5) / members.nrows() as f64)
            .to_vec();
        Ok(Self {
            voters: views.iter().map(voter).collect::<Result<_>>()?,
            vote: 1.0 / views.len() as f64,
            shares,
        })
    }

    /// From each row's `probabilities` of the classes.
    pub(crate) fn refined(
        views: &[Arc<Smoother>],
        mut probabilities: Matrix,
        cx: &Context,
    ) -> Result<Self> {
        let mut signals = Vec::from_iter(views.iter().flat_map(|view| view.columns()));
        let read = signals.len();
        signals.sort_unstable();
        signals.dedup();
        // With fewer than two votes in all, each round would only blur the classes.
        let vote =
            (signals.len() as f64 / read.max(1) as f64).max(2.0 / views.len() as f64).min(1.0);
        let rows = probabilities.nrows() as f64;
        let shares =
            |p: &Matrix| Vec::from_iter(p.sum_axis(Axis(0)).mapv(|count| count.max(0.5) / rows));
        let opinions = |p: &Matrix| -> Result<Vec<(Matrix, f64)>> {
            let variance = p.var_axis(Axis(0), 0.0).sum().max(f64::MIN_POSITIVE);
            let opinion = |view: &Arc<Smoother>| {
                let fitted = view.apply(p.view(), cx)?;
                let error = (&fitted - p).pow2().sum() / (rows * variance);
                Ok((fitted, error.clamp(DOUBT.0, DOUBT.1)))
            };
            views.iter().map(opinion).collect()
        };
        for _ in (0..VOTING_ROUNDS).filter(|_| views.len() > 1) {
            cx.check_cancelled()?;
            probabilities = elect(&opinions(&probabilities)?, &shares(&probabilities), vote);
        }
        let voters = views.iter().zip(opinions(&probabilities)?).map(|(view, (_, doubt))| {
            Ok(Voter { regression: view.regression(probabilities.view(), cx)?, doubt })
        });
        Ok(Self { voters: voters.collect::<Result<_>>()?, vote, shares: shares(&probabilities) })
    }

    /// Whether its votes would sharpen the classes, were they taken again.
    pub(crate) fn is_sharp(&self) -> bool {
        self.vote * self.voters.len() as f64 > 1.5 || self.voters.len() == 1
    }

    /// Rows × classes.
    pub(crate) fn probabilities(&self, y: View, cx: &Context) -> Result<Matrix> {
        let opinions =
            self.voters.iter().map(|voter| Ok((voter.regression.predict(y, cx)?, voter.doubt)));
        Ok(elect(&opinions.collect::<Result<Vec<_>>>()?, &self.shares, self.vote))
    }

    /// Each row's likeliest class, and beside it that class's probability.
    pub(crate) fn values(&self, y: View, cx: &Context) -> Result<Matrix> {
        let probabilities = self.probabilities(y, cx)?;
        let mut values = Matrix::from_elem((y.nrows(), 2), f64::NAN);
        for (mut value, row) in values.rows_mut().into_iter().zip(probabilities.rows()) {
            if !row[0].is_nan() {
                (value[0], value[1]) = (greatest(row) as f64, row[greatest(row)]);
            }
        }
        Ok(values)
    }

    /// Each row's likeliest class, in a graph.
    pub(crate) fn written<'a>(&self, y: Value<'a>) -> Value<'a> {
        let shares = y.row(self.shares.iter().copied());
        let ballots = self.voters.iter().map(|Voter { regression, doubt }| {
            let ratios =
                ((1.0 - doubt) * regression.written(y).max(0.0).min(1.0) / shares + *doubt).ln();
            (ratios.or(0.0), 0.0 * ratios.columns([0]))
        });
        // The second of each pair is 0, or NaN for a row that no view has.
        let (votes, presence) =
            ballots.reduce(|a, b| (a.0 + b.0, a.1.or(b.1))).expect("there are voters");
        (shares.ln() + self.vote * votes).greatest() + presence
    }

    pub(crate) fn is_sound(&self, signals: usize) -> bool {
        !self.voters.is_empty()
            && self.shares.len() > 1
            && self.shares.iter().all(|&share| share > 0.0)
            && self.voters.iter().all(|voter| voter.regression.is_sound(signals, self.shares.len()))
    }
}
