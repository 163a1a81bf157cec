//! Counting the eigenvalues of a sparse matrix beyond a shift, by Sylvester's law of inertia.
//!
//! Elimination without pivoting gives GᵀΣG = S + E, with G triangular and Σ a diagonal of signs. In
//! any order of summation, |E| ≤ γ_{n+2}|G|ᵀ|G| (Higham, lemma 8.4). So S has no more eigenvalues
//! below −‖E‖₂ than Σ has minus signs. Nothing keeps G small, but it is measured: the largest row
//! sum of |G|ᵀ|G| bounds that matrix's norm.
//!
//! Nodes are eliminated a block at a time, each in a dense *front* of all the rows that it touches.
//! What is left of a front is added to that of the next block to hold one of its rows.

use levelset_core::{Context, Csr, Error, Event, Matrix, Result, View, ViewMut};
use ndarray::{Axis, s};
use rayon::prelude::*;

/// Rows of a front that are stored and eliminated together.
const STRIP: usize = 192;

/// The rows of every front, numbered in the order of elimination.
pub struct Plan<'a> {
    matrix: &'a Csr,
    blocks: &'a [Vec<u32>],
    places: Vec<u32>,
    /// For each block its own rows and then the later ones, and the block that inherits those.
    fronts: Vec<(Vec<u32>, Option<usize>)>,
    /// The multiply-adds of one count.
    pub work: f64,
}

/// Rows of a front from `first` on, with their columns from `first` on. Those left of the diagonal
/// are never read.
struct Strip {
    first: usize,
    rows: Matrix,
}

fn bytes(rows: usize) -> f64 {
    4.0 * rows as f64 * (rows + rows.min(STRIP)) as f64
}

/// `rows ← rows − GᵀΣG`, where `g` starts at the column of the first of the `rows`.
fn subtract(rows: ViewMut, g: View, signs: &[f64], cx: &Context) -> Result<()> {
    let signed = Matrix::from_shape_fn((rows.nrows(), g.nrows()), |(i, p)| signs[p] * g[[p, i]]);
    cx.backend().gemm(-1.0, signed.view(), g, 1.0, rows)
}

/// Turns `rows`, which start on the diagonal, into rows of G. A zero pivot leaves a NaN.
fn eliminate(mut rows: ViewMut, signs: &mut [f64], cx: &Context) -> Result<()> {
    if let [sign] = signs {
        *sign = rows[[0, 0]].signum();
        let root = rows[[0, 0]].abs().sqrt();
        rows /= *sign * root;
        return Ok(());
    }
    let half = signs.len() / 2;
    let ((mut top, bottom), (done, rest)) =
        (rows.split_at(Axis(0), half), signs.split_at_mut(half));
    let mut bottom = bottom.slice_move(s![.., half..]);
    eliminate(top.view_mut(), done, cx)?;
    subtract(bottom.view_mut(), top.slice(s![.., half..]), done, cx)?;
    eliminate(bottom, rest, cx)
}

impl<'a> Plan<'a> {
    /// `None` if a count would need more than `max_bytes`.
    pub fn new(matrix: &'a Csr, blocks: &'a [Vec<u32>], max_bytes: f64) -> Result<Option<Self>> {
        let n = matrix.shape().0;
        let (mut places, mut owners) = (vec![u32::MAX; n], Vec::new());
        for (index, block) in blocks.iter().enumerate() {
            for &node in block {
                places.get_mut(node as usize).into_iter().for_each(|at| *at = owners.len() as u32);
                owners.push(index);
            }
        }
        if owners.len() != n || places.contains(&u32::MAX) || blocks.iter().any(Vec::is_empty) {
            return Err(Error::input("its witness does not list every node once"));
        }
        let mut fronts = vec![(Vec::new(), None); blocks.len()];
        let (mut inherited, mut held, mut work) = (vec![0.0; blocks.len()], 0.0, 0.0);
        for (index, block) in blocks.iter().enumerate() {
            let mut rows = std::mem::take(&mut fronts[index].0);
            let touched = block.iter().flat_map(|&node| matrix.row(node as usize).0).chain(block);
            let first = places[block[0] as usize];
            rows.extend(touched.map(|&node| places[node as usize]).filter(|&row| row >= first));
            rows.sort_unstable();
            rows.dedup();
            rows.shrink_to_fit();
            let later = &rows[block.len()..];
            if held + bytes(rows.len()) > max_bytes {
                return Ok(None);
            }
            held += 4.0 * rows.len() as f64 + bytes(later.len()) - inherited[index];
            work += ((rows.len() as f64).powi(3) - (later.len() as f64).powi(3)) / 6.0;
            let heir = later.first().map(|&row| owners[row as usize]);
            if let Some(heir) = heir {
                fronts[heir].0.extend(later);
                inherited[heir] += bytes(later.len());
            }
            fronts[index] = (rows, heir);
        }
        Ok(Some(Self { matrix, blocks, places, fronts, work }))
    }

    /// The front of block `index` for S = `shift`·I − `side`·L. `at` is scratch space.
    fn assemble(
        &self,
        index: usize,
        (shift, side): (f64, f64),
        children: Vec<(usize, Vec<Strip>)>,
        at: &mut [usize],
    ) -> Vec<Strip> {
        let (block, rows) = (&self.blocks[index], &self.fronts[index].0);
        rows.iter().enumerate().for_each(|(i, &row)| at[row as usize] = i);
        let spans = [(0, block.len()), (block.len(), rows.len())];
        let strips = spans.into_iter().flat_map(|(start, end)| {
            (start..end).step_by(STRIP).map(move |first| Strip {
                first,
                rows: Matrix::zeros((STRIP.min(end - first), rows.len() - first)),
            })
        });
        let mut strips: Vec<Strip> = strips.collect();
        let mut add = |i: usize, entries: &mut dyn Iterator<Item = (u32, f64)>| {
            let holder = strips.partition_point(|strip| strip.first <= i) - 1;
            let Strip { first, rows } = &mut strips[holder];
            let mut row = rows.row_mut(i - *first);
            entries.for_each(|(column, value)| row[at[column as usize] - *first] += value);
        };
        for (i, &node) in block.iter().enumerate() {
            let (others, values) = self.matrix.row(node as usize);
            let entries =
                others.iter().zip(values).map(|(&j, l)| (self.places[j as usize], -side * l));
            add(i, &mut entries.filter(|entry| entry.0 >= rows[i]).chain([(rows[i], shift)]));
        }
        for (child, left) in children {
            for strip in left {
                let columns = &self.fronts[child].0[strip.first..];
                for (i, row) in strip.rows.rows().into_iter().enumerate() {
                    let mut entries = columns.iter().copied().zip(row.iter().copied()).skip(i);
                    add(at[columns[i] as usize], &mut entries);
                }
            }
        }
        strips
    }

    /// Factors `shift`·I − `side`·L. Returns the number of minus signs and the largest row sum of
    /// |G|ᵀ|G|, or `None` if there are more than `most` of them or a number is not finite.
    pub(super) fn count(
        &self,
        shift: f64,
        side: f64,
        most: usize,
        cx: &Context,
    ) -> Result<Option<(usize, f64)>> {
        let n = self.places.len();
        let mut waiting: Vec<Vec<(usize, Vec<Strip>)>> =
            self.blocks.iter().map(|_| vec![]).collect();
        let (mut at, mut row_sums, mut negative) = (vec![0; n], vec![0.0; n], 0);
        for (index, (rows, heir)) in self.fronts.iter().enumerate() {
            let children = std::mem::take(&mut waiting[index]);
            let mut strips = self.assemble(index, (shift, side), children, &mut at);
            for _ in 0..self.blocks[index].len().div_ceil(STRIP) {
                let Strip { first, rows: mut g } = strips.remove(0);
                let done = rows[first] as usize + if side < 0.0 { n } else { 0 };
                cx.step(Event::new("counting eigenvalues", done, 2 * n))?;
                let mut signs = vec![0.0; g.nrows()];
                eliminate(g.view_mut(), &mut signs, cx)?;
                for (p, row) in g.rows().into_iter().enumerate() {
                    let sizes = row.slice_move(s![p..]).abs();
                    let (total, columns) = (sizes.sum(), &rows[first + p..]);
                    columns
                        .iter()
                        .zip(&sizes)
                        .for_each(|(&j, g)| row_sums[j as usize] += g * total);
                }
                negative += signs.iter().filter(|&&sign| sign != 1.0).count();
                if negative > most {
                    return Ok(None);
                }
                strips.par_iter_mut().try_for_each(|strip| {
                    subtract(
                        strip.rows.view_mut(),
                        g.slice(s![.., strip.first - first..]),
                        &signs,
                        cx,
                    )
                })?;
            }
            heir.iter().for_each(|&heir| waiting[heir].push((index, std::mem::take(&mut strips))));
        }
        let finite = row_sums.iter().all(|sum| sum.is_finite());
        Ok(finite.then(|| (negative, row_sums.into_iter().fold(0.0, f64::max))))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use levelset_core::Seed;

    use super::*;

    #[test]
    fn any_blocks_count_as_many_eigenvalues_as_a_full_decomposition_finds() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        for (n, edges, block) in
            [(1, 1, 1), (30, 25, 1), (90, 200, 7), (500, 900, 230), (450, 2000, 450)]
        {
            let (mut random, mut dense) = (Seed::new(n as u64).random(), Matrix::zeros((n, n)));
            for _ in 0..edges {
                let (i, j, value) = (random.index(n), random.index(n), random.normal());
                (dense[[i, j]], dense[[j, i]]) = (value, value);
            }
            let entries = dense.indexed_iter().filter(|(_, value)| **value != 0.0);
            let entries = entries.map(|((i, j), &value)| (i as u32, j as u32, value));
            let matrix = Csr::from_triplets(n, n, entries).unwrap();
            let order: Vec<u32> = random.distinct(n, n).into_iter().map(|i| i as u32).collect();
            let blocks: Vec<Vec<u32>> = order.chunks(block).map(<[u32]>::to_vec).collect();
            let plan = Plan::new(&matrix, &blocks, 1e9).unwrap().unwrap();
            let values = cx.backend().eigh(dense.view()).unwrap().values;
            for (shift, side) in [(0.3, 1.0), (1.7, -1.0), (3.1, 1.0), (50.0, -1.0)] {
                let expected = values.iter().filter(|&&value| side * value > shift).count();
                assert_eq!(plan.count(shift, side, n, &cx).unwrap().unwrap().0, expected);
                assert!(
                    expected == 0 || plan.count(shift, side, expected - 1, &cx).unwrap().is_none()
                );
            }
        }
    }

    #[test]
    fn a_zero_pivot_proves_nothing_and_a_tiny_one_is_charged_for() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let matrix = Csr::from_triplets(2, 2, [(0, 1, 1.0), (1, 0, 1.0)]).unwrap();
        let blocks = [vec![0], vec![1]];
        let plan = Plan::new(&matrix, &blocks, 1e9).unwrap().unwrap();
        assert!(plan.count(0.0, 1.0, 2, &cx).unwrap().is_none());
        assert!(plan.count(1.0, 1.0, 2, &cx).unwrap().is_none());
        assert!(plan.count(1e-20, 1.0, 2, &cx).unwrap().unwrap().1 > 1e20);
    }
}
