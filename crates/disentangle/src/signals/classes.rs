//! Recognising a classifier among output columns. However many columns it has, it counts as one.

use levelset_core::{Context, Matrix, Result, View};
use ndarray::{ArrayView1, Axis};

use super::readout::{Classes, Readout, Scale};

/// How far rounded probabilities may sum from 1, per class: two decimals.
const ROUNDING: f64 = 0.005;
/// Single precision cannot tell 1 − p from 1 below this.
const LEAST_FLOOR: f64 = 1e-7;
/// A classifier learns nothing about a class from rows far from it, so a contrast between classes
/// in no order ignores the size of smaller probabilities.
const CONTRAST_FLOOR: f64 = 1e-3;

/// The least and greatest of the values that are present.
pub(super) fn range(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), v| (a.min(v), b.max(v)))
}

/// Half the smallest probability that the model tells from 0.
fn floor(probabilities: impl IntoIterator<Item = f64>) -> f64 {
    (range(probabilities.into_iter().filter(|&p| p > 0.0)).0 / 2.0).clamp(LEAST_FLOOR, 0.5)
}

fn classes(y: View, columns: &[usize], scale: Scale) -> Classes {
    let mut classes = Classes { columns: columns.to_vec(), scale, floor: 0.0 };
    classes.floor = floor(y.rows().into_iter().flat_map(|row| classes.probabilities(row)));
    classes
}

/// The classifier whose columns start `columns`, if there is one.
pub(super) fn leading_classes(y: View, columns: &[usize]) -> Option<Classes> {
    let scan = |probability: fn(f64) -> f64, scale: Scale| {
        let mut sums = vec![0.0; y.nrows()];
        let mut partial = None;
        for (count, &column) in (1..).zip(columns) {
            let p = y.column(column).mapv(probability);
            sums.iter_mut().zip(&p).for_each(|(sum, p)| *sum += p);
            let ((least, most), slack) = (range(sums.iter().copied()), ROUNDING * count as f64);
            let own = range(p);
            if own.0 < -LEAST_FLOOR || most > 1.0 + slack.min(0.05) {
                break;
            }
            if count >= 2 && least >= 1.0 - slack.min(0.05) {
                // A rare class may hide within the slack.
                let rare = |&&next: &&usize| {
                    let p = y.column(next).mapv(probability);
                    sums.iter_mut().zip(&p).for_each(|(sum, p)| *sum += p);
                    range(p).0 >= 0.0 && range(sums.iter().copied()).1 <= 1.0 + slack.min(0.05)
                };
                let count = count + columns[count..].iter().take_while(rare).count();
                return Some(classes(y, &columns[..count], scale));
            }
            // With a class left out, the rest sum to nearly 1 in some rows and to little in others.
            if count >= 2 && most > 0.9 && least < 0.5 && scale == Scale::Probabilities {
                partial = Some(count);
            }
        }
        partial.map(|count| classes(y, &columns[..count], Scale::AllButLast))
    };
    scan(|p| p, Scale::Probabilities).or_else(|| scan(f64::exp, Scale::Logarithms))
}

/// Columns that the user declared to be classes: probabilities if they can be, else logits.
pub(super) fn declared_classes(y: View, columns: &[usize]) -> Classes {
    let chosen = y.select(Axis(1), columns);
    let (least, most) = range(chosen.sum_axis(Axis(1)));
    let scale = if range(chosen).0 < -LEAST_FLOOR || most > 1.05 {
        Scale::Logarithms
    } else if least < 0.95 {
        Scale::AllButLast
    } else {
        Scale::Probabilities
    };
    classes(y, columns, scale)
}

/// A lone column is read as log-odds if it crowds against both 0 and 1.
pub(super) fn lone_column(values: ArrayView1<f64>, column: usize) -> Readout {
    let (least, most) = range(values.iter().copied());
    let crowded = values.iter().filter(|&&p| (p - 0.5).abs() > 0.4).count();
    // A uniform column has a fifth of its values there.
    if (0.0..0.02).contains(&least) && (0.98..=1.0).contains(&most) && 3 * crowded > values.len() {
        return Readout::Logit { column, floor: floor(values.iter().flat_map(|&p| [p, 1.0 - p])) };
    }
    Readout::Value(column)
}

/// The classes in an order along which nearly every row's probabilities have one peak, if any.
pub(super) fn in_evident_order(
    y: View,
    classes: &Classes,
    cx: &Context,
) -> Result<Option<Classes>> {
    let rows: Vec<Vec<f64>> = (y.rows().into_iter().map(|row| classes.probabilities(row)))
        .filter(|p| p.iter().all(|p| p.is_finite()))
        .collect();
    let count = classes.count();
    let mut order: Vec<usize> = (0..count).collect();
    if count > 2 && classes.scale != Scale::AllButLast && !rows.is_empty() {
        // Neighbouring classes share rows, so the Fiedler vector of the overlaps orders a chain.
        let p = Matrix::from_shape_fn((rows.len(), count), |(row, class)| rows[row][class]);
        let overlap = cx.backend().gram(p.view())?;
        let root = overlap.sum_axis(Axis(0)).mapv(|degree| degree.max(f64::EPSILON).sqrt());
        let normalised = &overlap / &root / root.view().insert_axis(Axis(1));
        let position = &cx.backend().eigh(normalised.view())?.vectors.column(count - 2) / &root;
        order.sort_by(|&a, &b| position[a].total_cmp(&position[b]));
    }
    let has_valley = |p: &&Vec<f64>| {
        let peak = |classes: &[usize]| range(classes.iter().map(|&class| p[class])).1;
        (1..count - 1).any(|i| p[order[i]] + 0.01 < peak(&order[..i]).min(peak(&order[i + 1..])))
    };
    // Only rows between classes can show a valley. Without any, nothing shows an order.
    let unsure = rows.iter().filter(|p| range(p.iter().copied()).1 < 0.98).count();
    let ordered = count == 2 || 100 * rows.iter().filter(has_valley).count() < unsure;
    let columns = order.iter().filter_map(|&class| classes.columns.get(class).copied()).collect();
    Ok(ordered.then(|| Classes { columns, ..classes.clone() }))
}

/// One contrast for each class.
pub(super) fn contrasts(classes: &Classes) -> Vec<Readout> {
    let classes = Classes { floor: classes.floor.max(CONTRAST_FLOOR), ..classes.clone() };
    (0..classes.count()).map(|class| Readout::Contrast(classes.clone(), class)).collect()
}
