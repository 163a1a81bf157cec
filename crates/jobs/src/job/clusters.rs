//! Clusters of points on a page: the plane that parts them, and the features that set each apart.

use levelset_core::{Context, Error, Matrix, Result, Seed, Vector, View};
use levelset_report::{Cloud, ColourValues, Colouring, Look, Selection, Words, fixed};
use ndarray::{Axis, Zip};

use super::drawn::{Drawn, SHOWN_COLUMNS};

/// The rows from which the plane is found.
const SAMPLED_ROWS: usize = 3000;
/// The most features that are named for a cluster, and the least contrast of one.
const NAMED: usize = 3;
const NOTABLE: f64 = 0.5;

/// The drawn rows of a table, by cluster. Sums are in units of the `scale`, so that they cannot overflow.
pub(crate) struct Clusters<'a> {
    x: View<'a>,
    names: Vec<String>,
    drawn: &'a Drawn,
    scale: f64,
    middle: Vector,
    deviations: Vector,
    /// Each cluster's mean less the middle, and its share of the rows.
    centres: Matrix,
    shares: Vec<f64>,
}

/// The least and the most of each column of `x` that a report offers.
pub(crate) fn ranges(x: View) -> Vec<[f64; 2]> {
    let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; x.ncols().min(SHOWN_COLUMNS)];
    for row in x.rows() {
        (ranges.iter_mut().zip(row))
            .for_each(|([low, high], &value)| (*low, *high) = (low.min(value), high.max(value)));
    }
    ranges
}

/// Undoes the shift and the scale that took the `features` from the ranges `before` to those `after`.
pub(crate) fn restore(features: &mut [Colouring], before: &[[f64; 2]], after: &[[f64; 2]]) {
    for ((feature, &[low, high]), &[from, to]) in features.iter_mut().zip(before).zip(after) {
        let ColourValues::Numbers(values) = &mut feature.values else { continue };
        // Twelve digits drop the rounding, so that a count is whole again.
        let digits = 10_f64.powf(11.0 - low.abs().max(high.abs()).log10().floor());
        for value in values {
            let restored =
                if to > from { low + (*value - from) / (to - from) * (high - low) } else { low };
            *value =
                if digits.is_normal() { (restored * digits).round() / digits } else { restored };
        }
    }
}

/// The first of the clusters with these `names` in the order of a table, and what each selects in the `colouring`.
pub(crate) fn listed(colouring: &str, names: &[String]) -> (Vec<usize>, Vec<Selection>) {
    let mut order = Vec::from_iter(0..names.len());
    order.sort_by_key(|&k| (names[k].parse::<i64>().ok(), &names[k]));
    order.truncate(crate::guarantee::TABLE_ROWS);
    let selections =
        order.iter().map(|&k| Selection::Group(colouring.into(), names[k].clone())).collect();
    (order, selections)
}

impl<'a> Clusters<'a> {
    /// The columns of `x` have these `names`, and its rows these `labels` below `k`.
    pub(crate) fn new(
        x: View<'a>,
        names: Vec<String>,
        labels: &[u32],
        k: usize,
        drawn: &'a Drawn,
    ) -> Self {
        let rows = || drawn.rows.iter().map(|&row| (x.row(row), labels[row] as usize));
        let scale = rows()
            .fold(f64::MIN_POSITIVE, |most, (row, _)| row.fold(most, |most, v| most.max(v.abs())));
        let (count, width) = (drawn.rows.len() as f64, x.ncols());
        let (mut centres, mut shares) = (Matrix::zeros((k, width)), vec![0.0; k]);
        for (row, label) in rows() {
            centres.row_mut(label).scaled_add(1.0 / count / scale, &row);
            shares[label] += 1.0 / count;
        }
        let (middle, mut variances) = (centres.sum_axis(Axis(0)), Vector::zeros(width));
        for (row, _) in rows() {
            Zip::from(&mut variances)
                .and(row)
                .and(&middle)
                .for_each(|sum, v, mean| *sum += (v / scale - mean).powi(2) / count);
        }
        for (mut centre, &share) in
            centres.rows_mut().into_iter().zip(&shares).filter(|own| *own.1 > 0.0)
        {
            centre.zip_mut_with(&middle, |sum, mean| *sum = *sum / share - mean);
        }
        Self { x, names, drawn, scale, middle, deviations: variances.sqrt(), centres, shares }
    }

    /// The two leading directions of the centres and, far less, of the rows, by subspace iteration.
    fn plane(&self, cx: &Context) -> Result<Matrix> {
        let rows =
            self.drawn.rows.iter().copied().step_by(self.drawn.rows.len().div_ceil(SAMPLED_ROWS));
        let sample = self.x.select(Axis(0), &Vec::from_iter(rows)) / self.scale - &self.middle;
        let mut directions = Seed::default().random().normal_matrix(self.x.ncols(), 2);
        for _ in 0..12 {
            let pulled = |x: &Matrix| {
                let along = cx.product(x.view(), directions.view())?;
                Ok::<_, Error>(cx.product(x.t(), along.view())? / x.nrows() as f64)
            };
            directions =
                cx.backend().qr((pulled(&sample)? + 100.0 * pulled(&self.centres)?).view())?.0;
        }
        Ok(directions)
    }

    /// The features of the drawn rows.
    pub(crate) fn features(&self) -> Vec<Colouring> {
        self.drawn.features(self.x.into(), &self.names)
    }

    /// The points, on their `features` if those are one or two, and otherwise on the plane that parts the centres.
    pub(crate) fn cloud(&self, features: Vec<Colouring>, cx: &Context) -> Result<Cloud> {
        let (rows, width) = (&self.drawn.rows, self.x.ncols());
        if width < 3 {
            let value = |(point, k): (usize, usize)| match &features[k].values {
                ColourValues::Numbers(values) => values[point],
                _ => f64::NAN,
            };
            let coordinates = Matrix::from_shape_fn((rows.len(), width), value);
            return Ok(Cloud {
                axes: self.names.clone(),
                coordinates,
                spare: features,
                ..Cloud::default()
            });
        }
        let directions = self.plane(cx)?.t().as_standard_layout().into_owned();
        let middle = directions.dot(&self.middle) * self.scale;
        let place = |(point, k): (usize, usize)| {
            self.x.row(rows[point]).dot(&directions.row(k)) - middle[k]
        };
        Ok(Cloud {
            axes: ["direction 1", "direction 2"].map(String::from).into(),
            coordinates: Matrix::from_shape_fn((rows.len(), 2), place),
            spare: features,
            caption: "The two directions that part the clusters most. Clusters that overlap here may be apart in others.".into(),
            ..Cloud::default()
        })
    }

    /// The features whose mean in `cluster` differs most from that of the other rows, in standard deviations of all.
    fn contrasts(&self, cluster: usize) -> Vec<(usize, f64)> {
        // The others' mean is −share / (1 − share) times the cluster's, since all average to the middle.
        let contrasts =
            &self.centres.row(cluster) / &self.deviations / (1.0 - self.shares[cluster]);
        // What varies by less is constant but for rounding.
        let varies = |k: usize| self.deviations[k] > 1e-9 * self.middle[k].abs();
        let is_notable =
            |&(k, size): &(usize, f64)| varies(k) && size.is_finite() && size.abs() >= NOTABLE;
        let mut notable = Vec::from_iter(contrasts.into_iter().enumerate().filter(is_notable));
        notable.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        notable.truncate(NAMED);
        notable
    }

    /// Those features in words.
    pub(crate) fn set_apart(&self, cluster: usize) -> Words {
        let said = |(k, size): (usize, f64)| {
            format!(
                "{} {} ({})",
                if size > 0.0 { "high" } else { "low" },
                self.names[k],
                fixed(size.abs(), 1)
            )
        };
        match Vec::from_iter(self.contrasts(cluster).into_iter().map(said)).join(", ") {
            none if none.is_empty() => Look::Faint.of("no single feature"),
            some => some.into(),
        }
    }
}

/// How to read a table that says what sets clusters apart.
pub(crate) const SET_APART: &str = "Click a cluster to select its rows. In brackets is how far its mean lies from that of \
    the other rows, in standard deviations. That describes the clusters, and is no test of them.";

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_contrast_is_the_difference_of_means_over_the_deviation() {
        // The first column has the variance 3 and the means 4 and 0. The second is constant; the third has equal means.
        let x = array![[4.0, 0.1, 2.0], [0.0, 0.1, 1.0], [0.0, 0.1, 2.0], [0.0, 0.1, 3.0]] * 1e200;
        let drawn = Drawn::new(4, &[]);
        let clusters = Clusters::new(x.view(), Vec::new(), &[0, 1, 1, 1], 2, &drawn);
        for (cluster, sign) in [(0, 1.0), (1, -1.0)] {
            let [(0, size)] = clusters.contrasts(cluster)[..] else {
                panic!("only the first column differs")
            };
            assert!((size - sign * 4.0 / 3_f64.sqrt()).abs() < 1e-12);
        }
    }

    #[test]
    fn standardised_features_get_their_own_values_back() {
        let x = array![[0.0], [7.0], [1001.0]];
        let standardised = (&x - 336.0) / 470.3;
        let mut features = Drawn::new(3, &[]).features(standardised.view().into(), &["n".into()]);
        restore(&mut features, &ranges(x.view()), &ranges(standardised.view()));
        assert!(
            matches!(&features[0].values, ColourValues::Numbers(values) if *values == [0.0, 7.0, 1001.0])
        );
    }
}
