//! A cluster's size, mean and sum of squares, joined from those of its parts.

use levelset_core::{Vector, View};
use serde::{Deserialize, Serialize};

use crate::rounding::BLOCK;

/// Some rows of one cluster. They are measured from the first, so an offset costs no digits and equal rows add
/// exactly 0. No backend takes part, so the bits are the same on every processor.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scatter {
    /// The number of rows.
    pub count: usize,
    /// The sum of their squared distances to their mean.
    pub squares: f64,
    anchor: Vector,
    /// The mean, less the anchor.
    offset: Vector,
}

impl Scatter {
    /// Of these `rows` of `x`, which has the standard layout.
    pub fn of(x: View, rows: &[u32]) -> Self {
        let Some(&first) = rows.first() else { return Self::default() };
        let (values, dim) = (x.as_slice().expect("the layout is standard"), x.ncols());
        let row = |row: u32| &values[row as usize * dim..][..dim];
        // Each column's sum of the values less the anchor and the shift, or of their squares.
        let sums = |shift: &[f64], squared: bool| {
            rows.chunks(BLOCK).fold(Vector::zeros(dim), |total, block| {
                let mut sums = vec![0.0; dim];
                for &own in block {
                    let terms = row(own).iter().zip(row(first)).zip(shift);
                    for (sum, ((x, anchor), shift)) in sums.iter_mut().zip(terms) {
                        let value = x - anchor - shift;
                        *sum += if squared { value * value } else { value };
                    }
                }
                total + Vector::from(sums)
            })
        };
        let offset = sums(&vec![0.0; dim], false) / rows.len() as f64;
        let squares = sums(&offset.to_vec(), true).iter().sum();
        Self { count: rows.len(), squares, anchor: row(first).to_vec().into(), offset }
    }

    /// Adds the `other` rows, which have as many columns. The mean gains fewer than eight roundings.
    pub fn append(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let step = (other.anchor - &self.anchor) + (other.offset - &self.offset);
            let share = other.count as f64 / (self.count + other.count) as f64;
            let length: f64 = step.iter().map(|step| step * step).sum();
            self.squares += other.squares + length * share * self.count as f64;
            self.offset += &(step * share);
            self.count += other.count;
        }
    }

    /// The mean of at least one row, less `origin`.
    pub fn mean_from(&self, origin: &Vector) -> Vector {
        &self.anchor - origin + &self.offset
    }
}
