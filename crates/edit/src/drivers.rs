//! What a factor is, in terms of the data: the columns that it is read from, those that move with it, and rows along it.

use std::f64::consts::TAU;

use levelset_core::batch::check_shape;
use levelset_core::stats::{is_rounding, mean_and_deviation};
use levelset_core::{
    Context, Differentiable, Error, Event, Matrix, Result, Seed, TrainedModel, Vector, View,
};
use ndarray::{Axis, s};

use crate::KnownFactors;
use crate::codes::{Code, Codes};
use crate::surface::Surface;

/// The rows of the regression: at most so many, with at most so many numbers, but never fewer than the last.
const SAMPLE: (usize, usize, usize) = (2000, 1 << 25, 100);
const MIN_ROWS: usize = 24;
/// The least and most rows over which a slope is averaged.
const SLOPE_ROWS: (usize, usize) = (16, 128);
/// A swap seldom changes a class, so fewer rows would show only chance.
const CLASS_ROWS: usize = 100;
/// The numbers in the Jacobians of one batch of rows.
const JACOBIAN_NUMBERS: usize = 1 << 20;
const ROWS_ALONG: usize = 9;
/// Along a factor, a miss in it counts so many times one in another.
const OWN_WEIGHT: f64 = 3.0;

/// How one factor, or one column of a block, relates to each column of the data.
///
/// Both strengths are root mean square slopes in standard deviations. For an angle, a radian stands for one of those.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Drivers {
    /// How far the factor moves with each column, while the other columns stay. It is what the models read.
    pub read: Option<Vector>,
    /// How far each column moves with the factor, while the other factors stay.
    pub moving: Option<Vector>,
    /// Rows from the factor's lowest values to its highest, in which the other factors are nearly the same.
    pub rows_along: Vec<usize>,
}

/// Some rows that have all their factors.
struct Sample {
    places: Vec<usize>,
    rows: Matrix,
    /// The factors that vary among them.
    varying: Vec<usize>,
    values: Matrix,
    codes: Codes,
    z: Matrix,
}

/// A model may refuse rows that it was not made for, and then they show nothing.
fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    fn is_refusal(error: &Error) -> bool {
        match error {
            Error::Within { source, .. } => is_refusal(source),
            _ => matches!(error, Error::Input(_) | Error::Numerical(_)),
        }
    }
    match outcome {
        Err(error) if is_refusal(&error) => Ok(None),
        other => other.map(Some),
    }
}

fn root_mean_squares(values: View) -> Vector {
    (values.pow2().sum_axis(Axis(0)) / values.nrows() as f64).sqrt()
}

impl Sample {
    fn of(rows: View, factors: &KnownFactors, seed: Seed) -> Result<Option<Self>> {
        let whole = Vec::from_iter(
            (0..rows.nrows())
                .filter(|&row| factors.values.row(row).iter().all(|value| value.is_finite())),
        );
        let count = (SAMPLE.1 / rows.ncols().max(1)).clamp(SAMPLE.2, SAMPLE.0);
        let places = Vec::from_iter(
            crate::shuffled(whole.len(), seed).0.into_iter().take(count).map(|at| whole[at]),
        );
        let values = factors.values.select(Axis(0), &places);
        let varies = |&column: &usize| {
            let (mean, deviation) = mean_and_deviation(values.column(column));
            !is_rounding(mean, deviation, values.column(column).iter().copied())
        };
        let varying =
            Vec::from_iter((0..values.ncols()).filter(|_| places.len() >= MIN_ROWS).filter(varies));
        if varying.is_empty() || rows.ncols() == 0 {
            return Ok(None);
        }
        let names = varying.iter().map(|&column| factors.names[column].clone()).collect();
        let own =
            KnownFactors { names, values: values.select(Axis(1), &varying), ..factors.clone() };
        let codes = Codes::of(&own, &[])?;
        let z = codes.apply(own.values.view());
        Ok(Some(Self {
            rows: rows.select(Axis(0), &places),
            places,
            varying,
            values: own.values,
            codes,
            z,
        }))
    }

    /// The rows in standard units, with 0 for a gap, and the columns' deviations. A constant column has 0 for both.
    fn standardised(&self) -> (Matrix, Vector) {
        let (mut rows, mut deviations) = (self.rows.clone(), Vec::new());
        for mut column in rows.columns_mut() {
            let present: Vector =
                column.iter().copied().filter(|value| value.is_finite()).collect();
            let (mean, deviation) = mean_and_deviation(present.view());
            let varies = present.len() > 1
                && deviation.is_finite()
                && !is_rounding(mean, deviation, present.iter().copied());
            column.mapv_inplace(|value| {
                if varies && value.is_finite() { (value - mean) / deviation } else { 0.0 }
            });
            deviations.push(if varies { deviation } else { 0.0 });
        }
        (rows, deviations.into())
    }

    /// S(z + ½) − S(z − ½) for the `factor`. For classes, it is how far S lies from its mean over them.
    fn moving(&self, surface: &Surface, factor: usize, cx: &Context) -> Result<Vector> {
        let (z, places) = (
            self.z.slice(s![..self.z.nrows().min(2 * SLOPE_ROWS.1), ..]),
            self.codes.places(&[factor]),
        );
        let rise = if matches!(self.codes.0[factor], Code::Classes(_)) {
            let all_in = |&class: &usize| {
                let mut z = z.to_owned();
                places
                    .iter()
                    .for_each(|&place| z.column_mut(place).fill(f64::from(place == class)));
                (z, self.z.column(class).sum() / self.z.nrows() as f64)
            };
            surface.rise(z, places.iter().map(all_in), cx)?
        } else {
            let [from, to] = [-0.5, 0.5].map(|by| self.codes.moved(z, factor, by));
            surface.rise(from.view(), [(to, 1.0)].into_iter(), cx)?
        };
        Ok(root_mean_squares(rise.view()))
    }

    /// Each factor's slopes on so many rows, per unit of each column. Classes have none.
    fn slopes(
        &self,
        model: &dyn Differentiable,
        count: usize,
        cx: &Context,
    ) -> Result<Vec<Option<Vector>>> {
        let (rows, batch) = (
            self.rows.slice(s![..count, ..]),
            JACOBIAN_NUMBERS / (self.rows.ncols() * model.output_dim()),
        );
        let mut squares = Matrix::zeros((model.output_dim(), rows.ncols()));
        for rows in rows.axis_chunks_iter(Axis(0), batch.max(1)) {
            squares += &model.jacobian(rows, cx)?.1.pow2().sum_axis(Axis(0));
        }
        let slopes = |(code, &output): (&Code, &usize)| {
            let unit = match code {
                Code::Line { deviation, .. } => *deviation,
                Code::Angle { period } => period / TAU,
                Code::Classes(_) => return None,
            };
            Some((&squares.row(output) / count as f64).sqrt() / unit)
                .filter(|own| own.iter().all(|slope| slope.is_finite()))
        };
        Ok(self.codes.0.iter().zip(&self.varying).map(slopes).collect())
    }

    /// Factors × columns, from how far the factors move when each of so many rows gets the column of the next.
    /// For a linear model, that is √2 times the slope.
    fn swaps(&self, model: &dyn TrainedModel, count: usize, cx: &Context) -> Result<Matrix> {
        let width = self.rows.ncols();
        let swapped = Matrix::from_shape_fn((width * count, width), |(at, column)| {
            self.rows[[(at + usize::from(column == at / count)) % count, column]]
        });
        let z =
            self.codes.apply(model.eval(swapped.view(), cx)?.select(Axis(1), &self.varying).view());
        let mut strengths = Matrix::zeros((self.varying.len(), width));
        for (column, z) in z.axis_chunks_iter(Axis(0), count).enumerate() {
            let moves = root_mean_squares((&z - &self.z.slice(s![..count, ..])).view()).pow2();
            for (factor, (_, places)) in self.codes.each().enumerate() {
                let variance = self.z.slice(s![.., places.clone()]).var_axis(Axis(0), 0.0).sum();
                strengths[[factor, column]] =
                    (moves.slice(s![places]).sum() / (2.0 * variance)).sqrt();
            }
        }
        Ok(strengths)
    }

    fn rows_along(&self, factor: usize) -> Vec<usize> {
        let (own, count) = (self.codes.places(&[factor]), self.z.nrows());
        let mut order = Vec::from_iter(0..count);
        order.sort_by(|&a, &b| self.values[[a, factor]].total_cmp(&self.values[[b, factor]]));
        let stops: Vec<usize> = match self.codes.0[factor] {
            Code::Classes(_) => order
                .chunk_by(|&a, &b| self.values[[a, factor]] == self.values[[b, factor]])
                .map(|class| class[0])
                .collect(),
            _ => (0..ROWS_ALONG)
                .map(|stop| order[(2 * stop + 1) * count / (2 * ROWS_ALONG)])
                .collect(),
        };
        let weights = Vector::from_shape_fn(self.z.ncols(), |place| {
            if own.contains(&place) { OWN_WEIGHT } else { 1.0 }
        });
        let nearest = |to: &Vector, among: &dyn Fn(usize) -> bool| {
            let gaps = ((&self.z - to) * &weights).pow2().sum_axis(Axis(1));
            (0..count).filter(|&row| among(row)).min_by(|&a, &b| gaps[a].total_cmp(&gaps[b]))
        };
        let typical =
            nearest(&(self.z.sum_axis(Axis(0)) / count as f64), &|_| true).expect("there are rows");
        let mut chosen = Vec::new();
        for stop in stops {
            let mut wanted = self.z.row(typical).to_owned();
            own.iter().for_each(|&place| wanted[place] = self.z[[stop, place]]);
            let row = nearest(&wanted, &|row| !chosen.contains(&row));
            chosen.extend(row);
        }
        chosen.sort_by(|&a, &b| self.values[[a, factor]].total_cmp(&self.values[[b, factor]]));
        chosen.into_iter().map(|row| self.places[row]).collect()
    }
}

impl Drivers {
    /// Those of each of the `factors` of the `rows`, from at most 2,000 random ones.
    ///
    /// [`read`](Self::read) needs the `model` that gives the factors for the rows. It comes from the `gradients` where
    /// there are any, and otherwise from swapping columns between rows, if that takes no more evaluations than
    /// there are rows, or than 2,048. A constant factor has no drivers, and none has any in fewer than 24 rows.
    ///
    /// # Errors
    /// If the factors are not of these rows, or the work is cancelled.
    pub fn of(
        rows: View,
        factors: &KnownFactors,
        (model, gradients): (Option<&dyn TrainedModel>, Option<&dyn Differentiable>),
        seed: Seed,
        cx: &Context,
    ) -> Result<Vec<Self>> {
        check_shape("the factors", factors.values.dim(), (rows.nrows(), factors.names.len()))?;
        let mut drivers = vec![Self::default(); factors.names.len()];
        let Some(sample) = Sample::of(rows, factors, seed)? else { return Ok(drivers) };
        cx.step(Event::new("ranking columns", 0, 1))?;
        let ((standard, deviations), cx) = (sample.standardised(), &cx.silent());
        let surface =
            Surface::fit(&sample.codes, sample.z.view(), standard.view(), seed.split(1), cx)?;

        // A row's Jacobian costs a backward pass for each factor or more, so few are taken.
        let count = (rows.nrows() / (4 * drivers.len()))
            .clamp(SLOPE_ROWS.0, SLOPE_ROWS.1)
            .min(sample.places.len());
        let slopes = gradients
            .map(|model| unless_refused(sample.slopes(model, count, cx)))
            .transpose()?
            .flatten();
        let slopes = slopes.unwrap_or_else(|| vec![None; sample.varying.len()]);
        let count =
            (rows.nrows().max(2048) / rows.ncols()).min(SLOPE_ROWS.1).min(sample.places.len());
        let is_served = |factor: usize| {
            count
                >= if matches!(sample.codes.0[factor], Code::Classes(_)) {
                    CLASS_ROWS
                } else {
                    SLOPE_ROWS.0
                }
        };
        let swapping = model.filter(|_| {
            (0..slopes.len()).any(|factor| slopes[factor].is_none() && is_served(factor))
        });
        let swaps = swapping
            .map(|model| unless_refused(sample.swaps(model, count, cx)))
            .transpose()?
            .flatten();
        for (factor, (&column, slopes)) in sample.varying.iter().zip(slopes).enumerate() {
            drivers[column] = Self {
                read: slopes.map(|slopes| slopes * &deviations).or(swaps
                    .as_ref()
                    .filter(|_| is_served(factor))
                    .map(|swaps| swaps.row(factor).to_owned())),
                moving: Some(sample.moving(&surface, factor, cx)?),
                rows_along: sample.rows_along(factor),
            };
        }
        Ok(drivers)
    }
}
