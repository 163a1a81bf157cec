//! The true factors of a problem.

use std::f64::consts::TAU;

use levelset::{Matrix, Random};
use ndarray::{Axis, concatenate};

use crate::kind::Kind;
use crate::problem::{pick, standardised};

pub struct TrueFactors {
    pub values: Matrix,
    /// What the tasks and the sensors see of the first factor: itself, an angle's cosine and sine, the marks
    /// of classes, or a block's coordinates.
    pub first_code: Matrix,
    /// Each row's site.
    pub sites: Vec<usize>,
    /// The rows are too few, or lie in groups that no row joins, so no table can be tested on them.
    pub untestable: bool,
    pub label: String,
}

/// Normal, bounded or skewed factors, with a common cause that correlates them at about `correlation`.
fn plain(rows: usize, count: usize, correlation: f64, random: &mut Random) -> Matrix {
    let common = random.normal_matrix(rows, 1);
    let mut z = random.normal_matrix(rows, count);
    for mut column in z.columns_mut() {
        let share = (correlation * random.uniform(0.85, 1.1)).min(0.95);
        column *= (1.0 - share).sqrt();
        column.scaled_add(share.sqrt(), &common.column(0));
        column.mapv_inplace(pick(
            random,
            &[|z| z, |z: f64| (0.8 * z).tanh(), |z: f64| (0.4 * z).exp()] as &[fn(f64) -> f64],
        ));
    }
    standardised(z)
}

/// The value that `share` of the column lies below.
fn quantile(z: &Matrix, column: usize, share: f64) -> f64 {
    let mut sorted = z.column(column).to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted[(share * sorted.len() as f64) as usize]
}

impl TrueFactors {
    /// The first factor is the one that `kind` makes an angle, zero-inflated, of few levels, classes or a block.
    pub fn draw(
        kind: Kind,
        (rows, count): (usize, usize),
        correlation: f64,
        random: &mut Random,
    ) -> Self {
        let mut z = plain(rows, count, correlation, random);
        let (mut sites, mut untestable, mut label) = (vec![0; rows], false, String::new());
        match kind {
            Kind::Sites => {
                let (number, shift) =
                    (pick(random, &[2, 2, 3, 5]), pick(random, &[0.0, 0.0, 0.0, 0.5, 1.0, 6.0]));
                sites.fill_with(|| random.index(number));
                z += &(shift * random.normal_matrix(number, count).select(Axis(0), &sites));
                (untestable, label) = (shift > 3.0, format!("sites={number} apart={shift}"));
            }
            Kind::Subjects => {
                let (number, jitter) =
                    (pick(random, &[20, 30, 60, 150, 400]), pick(random, &[0.0, 0.02, 0.1]));
                let subjects: Vec<usize> = (0..rows).map(|_| random.index(number)).collect();
                z = z.select(Axis(0), &subjects) + jitter * random.normal_matrix(rows, count);
                (untestable, label) = (number < 100, format!("subjects={number} jitter={jitter}"));
            }
            Kind::ZeroInflated => {
                let share = pick(random, &[0.3, 0.5, 0.6, 0.8]);
                let threshold = quantile(&z, 0, share);
                z.column_mut(0).mapv_inplace(|value| (value - threshold).max(0.0));
                label = format!("zeros={share}");
            }
            Kind::FewLevels => {
                let (levels, factors) = (2 + random.index(5), pick(random, &[1, 1, 2]));
                for column in 0..factors {
                    let mut cut = |l: usize| (l as f64 + random.uniform(-0.2, 0.2)) / levels as f64;
                    let cuts: Vec<f64> =
                        (1..levels).map(|level| quantile(&z, column, cut(level))).collect();
                    z.column_mut(column)
                        .mapv_inplace(|value| cuts.partition_point(|&cut| cut < value) as f64);
                }
                label = format!("levels={levels} of={factors}");
            }
            _ => {}
        }
        let mut values = standardised(z);
        if kind == Kind::Angle {
            let crowding = pick(random, &[0.0, 0.5]);
            values.column_mut(0).mapv_inplace(|_| {
                let even = random.uniform(0.0, TAU);
                even + crowding * even.sin()
            });
        }
        let mut first_code = values.select(Axis(1), &[0]);
        match kind {
            Kind::Angle => first_code = concatenate![Axis(1), first_code.cos(), first_code.sin()],
            Kind::Classes => {
                let (classes, rarest) =
                    (2 + random.index(5), pick(random, &[0.0, 0.0, 0.05, 0.02]));
                let mut class = |_| {
                    if random.uniform(0.0, 1.0) < rarest {
                        0
                    } else {
                        let first = usize::from(rarest > 0.0);
                        first + random.index(classes - first)
                    }
                };
                values.column_mut(0).mapv_inplace(|value| class(value) as f64);
                first_code = random.normal_matrix(classes, classes - 1).select(
                    Axis(0),
                    &Vec::from_iter(values.column(0).mapv(|class| class as usize)),
                );
                label = format!("classes={classes} rarest={rarest}");
            }
            Kind::Block => {
                first_code = concatenate![Axis(1), first_code, plain(rows, 1, 0.0, random)]
            }
            _ => {}
        }
        Self { values, first_code: standardised(first_code), sites, untestable, label }
    }
}
