//! Rows in order of time: how long they resemble each other, and their slow coordinates.

use levelset_core::{Context, Error, Matrix, Result, Seed, Setting, Vector, View};
use ndarray::{Axis, s};

/// The pairs of rows by which a lag is judged.
const PROBES: usize = 400;
/// The features of TICA: at most so many, and one for so many pairs of rows.
const MOST_FEATURES: usize = 500;
const PAIRS_PER_FEATURE: usize = 20;
/// Directions with less than this share of the largest variance are rounding.
const RANK: f64 = 1e-9;

/// The least lag at which rows are half as far apart, in squared distance, as any two. `None` if that is 1.
pub(crate) fn memory(x: View, seed: Seed) -> Option<usize> {
    let (count, mut random) = (x.nrows(), seed.random());
    let mut apart = |lag: Option<usize>| {
        let squares = (0..PROBES).map(|_| {
            let row = random.index(count - lag.unwrap_or(0));
            let other = lag.map_or_else(|| random.index(count), |lag| row + lag);
            x.row(row).iter().zip(x.row(other)).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
        });
        squares.sum::<f64>()
    };
    let half = apart(None) / 2.0;
    let lags = std::iter::successors(Some(1), |&lag: &usize| Some(lag + lag.div_ceil(4)));
    let found = lags.take_while(|&lag| lag < count).find(|&lag| apart(Some(lag)) >= half);
    Some(found.unwrap_or(count)).filter(|&lag| lag > 1)
}

/// The pairs of rows that lie one lag apart in one run.
pub(crate) struct Pairs {
    lag: usize,
    rows: usize,
    /// The earlier rows of the pairs of each run.
    earlier: Vec<std::ops::Range<usize>>,
}

pub(crate) struct Tica {
    /// Each coordinate's autocorrelation at the lag, the highest first.
    pub(crate) values: Vec<f64>,
    /// The autocorrelation that so many features would reach by chance.
    pub(crate) chance: f64,
    /// The features, less their means, and a column of weights on them for each coordinate.
    centred: Matrix,
    weights: Matrix,
}

impl Tica {
    pub(crate) fn features(&self) -> usize {
        self.centred.ncols()
    }

    /// The first `count` coordinates, each with its autocorrelation as its deviation, so that the slow ones count most.
    pub(crate) fn coordinates(&self, count: usize, cx: &Context) -> Result<Matrix> {
        let scaled = &self.weights.slice(s![.., ..count]) * &ndarray::aview1(&self.values[..count]);
        cx.product(self.centred.view(), scaled.view())
    }
}

impl Pairs {
    pub(crate) fn new(rows: usize, restarts: &[usize], lag: usize) -> Result<Self> {
        let ends = [&[0], restarts, &[rows]].concat();
        if !ends.is_sorted() {
            return Err(Error::parameter(
                "the restarts",
                format!("{restarts:?}"),
                "rows of the data, in order",
            ));
        }
        let earlier = ends
            .windows(2)
            .map(|run| run[0]..run[1].saturating_sub(lag))
            .filter(|run| !run.is_empty());
        let pairs = Self { lag, rows, earlier: earlier.collect() };
        if pairs.len() < 2 * PAIRS_PER_FEATURE {
            let expected = format!(
                "so short that {} pairs of rows lie that far apart in one run; there are {}",
                2 * PAIRS_PER_FEATURE,
                pairs.len()
            );
            return Err(Error::parameter(Setting::new("lag"), lag, expected));
        }
        Ok(pairs)
    }

    fn len(&self) -> usize {
        self.earlier.iter().map(ExactSizeIterator::len).sum()
    }

    /// The earlier and the later rows of each run.
    fn runs<'a>(&'a self, x: View<'a>) -> impl Iterator<Item = [View<'a>; 2]> {
        self.earlier.iter().map(move |run| {
            [0, self.lag].map(|shift| x.slice_move(s![run.start + shift..run.end + shift, ..]))
        })
    }

    /// −lag / ln of an `autocorrelation`, in rows. The data can show none that is longer than itself.
    pub(crate) fn time_scale(&self, autocorrelation: f64) -> f64 {
        (self.lag as f64 / autocorrelation.clamp(0.0, 1.0).ln().abs()).min(self.rows as f64)
    }

    /// The columns of `x` that vary, standardised over both ends of the pairs. Of too many, the slowest.
    fn features(&self, x: View) -> Matrix {
        let count = 2.0 * self.len() as f64;
        let mean = self
            .runs(x)
            .flatten()
            .fold(Vector::zeros(x.ncols()), |sum, rows| sum + rows.sum_axis(Axis(0)))
            / count;
        let (mut squares, mut lagged) = (Vector::zeros(x.ncols()), Vector::zeros(x.ncols()));
        for [earlier, later] in self.runs(x) {
            for (now, then) in earlier.rows().into_iter().zip(later.rows()) {
                ndarray::azip!((square in &mut squares, lagged in &mut lagged, now in now, then in then, mean in &mean) {
                    *square += (now - mean).powi(2) + (then - mean).powi(2);
                    *lagged += (now - mean) * (then - mean);
                });
            }
        }
        let deviations = (&squares / count).sqrt();
        let mut kept = Vec::from_iter(
            (0..x.ncols())
                .filter(|&j| deviations[j].is_normal() && deviations[j] > 1e-12 * mean[j].abs()),
        );
        kept.sort_by(|&a, &b| (lagged[b] / squares[b]).total_cmp(&(lagged[a] / squares[a])));
        kept.truncate(MOST_FEATURES.min(self.len() / PAIRS_PER_FEATURE));
        Matrix::from_shape_fn((x.nrows(), kept.len()), |(i, k)| {
            (x[[i, kept[k]]] - mean[kept[k]]) / deviations[kept[k]]
        })
    }

    /// Solves C(lag)·w = λ·C(0)·w, with both covariances made the same forwards and backwards in time.
    pub(crate) fn tica(&self, x: View, cx: &Context) -> Result<Tica> {
        let centred = self.features(x);
        let (width, count) = (centred.ncols(), self.len() as f64);
        if width == 0 {
            return Ok(Tica {
                values: Vec::new(),
                chance: 0.0,
                centred,
                weights: Matrix::zeros((0, 0)),
            });
        }
        let (mut instant, mut lagged) =
            (Matrix::zeros((width, width)), Matrix::zeros((width, width)));
        for [earlier, later] in self.runs(centred.view()) {
            cx.check_cancelled()?;
            instant += &((cx.backend().gram(earlier)? + cx.backend().gram(later)?) / (2.0 * count));
            let forwards = cx.product(earlier.t(), later)? / (2.0 * count);
            lagged += &(&forwards + &forwards.t());
        }
        let own = cx.backend().eigh(instant.view())?;
        let first =
            own.values.iter().take_while(|&&value| value <= RANK * own.values[width - 1]).count();
        let whitening = &own.vectors.slice(s![.., first..]) / &own.values.slice(s![first..]).sqrt();
        let whitened =
            cx.product(whitening.t(), cx.product(lagged.view(), whitening.view())?.view())?;
        let slow = cx.backend().eigh(whitened.view())?;
        Ok(Tica {
            values: slow.values.iter().rev().copied().collect(),
            // The largest eigenvalue of white noise is about √(2·features / pairs).
            chance: 2.0 * (1.0 + ((width - first) as f64).sqrt()) / count.sqrt(),
            weights: cx.product(whitening.view(), slow.vectors.view())?.slice_move(s![.., ..;-1]),
            centred,
        })
    }
}
