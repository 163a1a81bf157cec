//! The triangle inequalities that ADMM works with: how they are found, and the projection on them.
//!
//! They touch few entries of the n × n matrix, so those are gathered into *slots*, worked on there, and
//! written back.

use levelset_check::certificate::Triangle;
use levelset_core::{Seed, Vector};
use ndarray::{Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

/// For each i, the items j that are tried, and the triangles that are added of those.
const TRIED: usize = 30;
const ADDED: usize = 10;
/// An item is tried as j if it shares a cluster with i to this degree.
const TOGETHER: f32 = 0.3;
/// The least violation that is worth a triangle, as a share of Xᵢᵢ.
const LEAST_VIOLATION: f32 = 1e-3;
/// A multiplier below this share of the mean is not worth storing.
const NEGLIGIBLE: f32 = 1e-4;

#[derive(Clone, Copy)]
struct Cut {
    triangle: Triangle,
    /// Its multiplier was 0 at the last renewal too.
    was_idle: bool,
}

/// A triangle as the projection needs it.
#[derive(Clone, Copy)]
struct Stencil {
    /// Of the entries ii, jk, ij and ik.
    slots: [u32; 4],
    /// G's values at the last three.
    values: [f32; 3],
    /// 1/‖G‖².
    step: f32,
    multiplier: f32,
}

#[derive(Clone, Default)]
pub(super) struct Triangles {
    cuts: Vec<Cut>,
    stencils: Vec<Stencil>,
    /// For each row, its columns that have a slot, with that slot.
    rows: Vec<Vec<(u32, u32)>>,
    /// Σ λG, by slot.
    sums: Vec<f32>,
}

/// The k with the greatest `with_i`ₖ − `scale`·max(`from_j`ₖ, 0)·`inverse`ₖ, and that value.
struct Third<'a> {
    with_i: &'a [f32],
    from_j: &'a [f32],
    inverse: &'a [f32],
    scale: f32,
}

impl pulp::WithSimd for Third<'_> {
    type Output = (usize, f32);

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> (usize, f32) {
        let Self { with_i, from_j, inverse, scale } = self;
        let [with, from, over] = [with_i, from_j, inverse].map(|row| S::as_simd_f32s(row).0);
        let (zero, factor) = (simd.splat_f32s(0.0), simd.splat_f32s(-scale));
        // Blocks are compared by their maxima, and only the best one and the rest are read singly.
        let (lanes, mut best) = (size_of::<S::f32s>() / 4, (0, f32::NEG_INFINITY));
        for first in (0..with.len()).step_by(4) {
            let mut most = simd.splat_f32s(f32::NEG_INFINITY);
            for at in first..with.len().min(first + 4) {
                let apart = simd.mul_f32s(simd.max_f32s(from[at], zero), over[at]);
                most = simd.max_f32s(most, simd.mul_add_e_f32s(factor, apart, with[at]));
            }
            let most = simd.reduce_max_f32s(most);
            best = if most > best.1 { (first * lanes, most) } else { best };
        }
        let rest = with.len() * lanes;
        let singly = (best.0..rest.min(best.0 + 4 * lanes)).chain(rest..with_i.len());
        let excesses = singly.map(|k| (k, with_i[k] - scale * from_j[k].max(0.0) * inverse[k]));
        excesses.fold((0, f32::NEG_INFINITY), |best, own| if own.1 > best.1 { own } else { best })
    }
}

/// The most violated triangles at item `i` of the matrix max(`t`, 0). `inverse` holds each 1/s.
fn violated(t: &Array2<f32>, inverse: &[f32], i: usize, seed: Seed) -> Vec<[u16; 3]> {
    let row = |j: usize| t.row(j).to_slice().expect("rows are contiguous");
    let scaled = |(t, over): (&f32, &f32)| t.max(0.0) * over * inverse[i];
    let own: Vec<f32> = row(i).iter().zip(inverse).map(scaled).collect();
    let (diagonal, mut with_i) = (own[i], own.clone());
    let near: Vec<usize> =
        (0..own.len()).filter(|&j| j != i && own[j] > TOGETHER * diagonal).collect();
    with_i[i] = f32::NEG_INFINITY;
    let (mut found, arch) = (Vec::new(), pulp::Arch::new());
    for j in
        seed.random().distinct(near.len(), TRIED.min(near.len())).into_iter().map(|at| near[at])
    {
        let (k, excess) =
            arch.dispatch(Third { with_i: &with_i, from_j: row(j), inverse, scale: inverse[j] });
        let violation = own[j] + excess - diagonal;
        if violation > LEAST_VIOLATION * diagonal && k != j && k != i {
            found.push((violation, [i, j.min(k), j.max(k)].map(|item| item as u16)));
            // Triangles that share two items add little to each other.
            with_i[k] -= 0.2 * violation;
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().take(ADDED).map(|(_, items)| items).collect()
}

impl Triangles {
    /// The `triangles`, with the multipliers of equal ones added up, and without those that hardly count.
    pub(super) fn summed(mut triangles: Vec<Triangle>, roots: &Vector) -> Self {
        triangles.sort_by_key(|triangle| triangle.items);
        let total = |own: &[Triangle]| own.iter().map(|triangle| triangle.multiplier).sum::<f32>();
        let least = NEGLIGIBLE * total(&triangles) / triangles.len() as f32;
        let cuts = triangles.chunk_by(|a, b| a.items == b.items).filter_map(|equal| {
            let triangle = Triangle { multiplier: total(equal), ..equal[0] };
            (triangle.multiplier > least).then_some(Cut { triangle, was_idle: false })
        });
        let mut summed = Self { cuts: cuts.collect(), ..Self::default() };
        summed.assign_slots(roots);
        summed
    }

    pub(super) fn len(&self) -> usize {
        self.cuts.len()
    }

    /// Those with a multiplier, which is multiplied by `scale`.
    pub(super) fn active(&self, scale: f32) -> Vec<Triangle> {
        let active =
            self.cuts.iter().zip(&self.stencils).filter(|(_, own)| scale * own.multiplier > 0.0);
        active
            .map(|(cut, own)| Triangle { multiplier: scale * own.multiplier, ..cut.triangle })
            .collect()
    }

    /// Drops the triangles that have been idle twice running, and adds some that max(`t`, 0) violates.
    pub(super) fn renew(&mut self, t: &Array2<f32>, roots: &Vector, seed: Seed) {
        let n = roots.len();
        let kept = self.cuts.iter().zip(&self.stencils).filter_map(|(cut, own)| {
            let (multiplier, is_idle) = (own.multiplier, own.multiplier == 0.0);
            let triangle = Triangle { multiplier, ..cut.triangle };
            (!(is_idle && cut.was_idle)).then_some(Cut { triangle, was_idle: is_idle })
        });
        let mut cuts: Vec<Cut> = kept.collect();
        let largest = roots.fold(0.0, |most: f64, &root| most.max(root));
        let inverse: Vec<f32> = roots.iter().map(|root| (largest / root) as f32).collect();
        let new = (0..n).into_par_iter().flat_map_iter(|i| violated(t, &inverse, i, seed.split(i)));
        cuts.par_extend(
            new.map(|items| Cut { triangle: Triangle { items, multiplier: 0.0 }, was_idle: false }),
        );
        // A stable sort keeps the old of two copies, with its multiplier.
        cuts.par_sort_by_key(|cut| cut.triangle.items);
        cuts.dedup_by_key(|cut| cut.triangle.items);
        self.cuts = cuts;
        self.assign_slots(roots);
    }

    fn assign_slots(&mut self, roots: &Vector) {
        let n = roots.len();
        let mut uses: Vec<Vec<(u32, u32)>> = vec![Vec::new(); n];
        self.stencils.clear();
        for (index, Cut { triangle, .. }) in self.cuts.iter().enumerate() {
            let entries = triangle.entries(roots);
            for (place, (row, column, _)) in entries.into_iter().enumerate() {
                uses[row].push((column as u32, (4 * index + place) as u32));
            }
            let values = [1, 2, 3].map(|place| entries[place].2 as f32);
            let step = 1.0 / (1.0 + 2.0 * values.iter().map(|value| value * value).sum::<f32>());
            self.stencils.push(Stencil {
                slots: [0; 4],
                values,
                step,
                multiplier: triangle.multiplier,
            });
        }
        (self.rows, self.sums) = (vec![Vec::new(); n], Vec::new());
        // For each column, the last row that had a slot there, and that slot.
        let mut seen = vec![(usize::MAX, 0); n];
        for (row, uses) in uses.into_iter().enumerate() {
            for (column, place) in uses {
                let (last_row, slot) = &mut seen[column as usize];
                if *last_row != row {
                    (*last_row, *slot) = (row, self.sums.len() as u32);
                    self.sums.push(0.0);
                    self.rows[row].push((column, *slot));
                    if column as usize != row {
                        self.rows[column as usize].push((row as u32, *slot));
                    }
                }
                let (stencil, place) = (&mut self.stencils[place as usize / 4], place as usize % 4);
                stencil.slots[place] = *slot;
                let value = if place == 0 { 1.0 } else { stencil.values[place - 1] };
                self.sums[*slot as usize] += stencil.multiplier * value;
            }
        }
    }

    /// Hildreth's method, forwards and backwards: each multiplier in turn rises until max(`t`, 0) meets its
    /// inequality, or falls to 0, and `t` moves by G times the change. The multipliers are first times `rescale`.
    pub(super) fn project(&mut self, t: &mut Array2<f32>, rescale: f32) {
        let mut values = vec![0.0; self.sums.len()];
        for (i, (row, slots)) in t.rows().into_iter().zip(&self.rows).enumerate() {
            let lower = slots.iter().take_while(|&&(column, _)| column as usize <= i);
            lower.for_each(|&(column, slot)| values[slot as usize] = row[column as usize]);
        }
        self.sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum = rescale * *sum - value);
        self.stencils.iter_mut().for_each(|stencil| stencil.multiplier *= rescale);
        let mut meet = |stencil: &mut Stencil| {
            let [ii, jk, ij, ik] = stencil.slots.map(|slot| slot as usize);
            let [g_jk, g_ij, g_ik] = stencil.values;
            let y = |slot: usize| if values[slot] > 0.0 { values[slot] } else { 0.0 };
            let room = y(ii) + 2.0 * (g_jk * y(jk) + g_ij * y(ij) + g_ik * y(ik));
            let next = stencil.multiplier - stencil.step * room;
            let next = if next > 0.0 { next } else { 0.0 };
            let change = next - std::mem::replace(&mut stencil.multiplier, next);
            values[ii] += change;
            values[jk] += change * g_jk;
            values[ij] += change * g_ij;
            values[ik] += change * g_ik;
        };
        self.stencils.iter_mut().for_each(&mut meet);
        self.stencils.iter_mut().rev().for_each(meet);
        self.sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += value);
        t.axis_iter_mut(Axis(0)).into_par_iter().zip(&self.rows).for_each(|(row, slots)| {
            let row = row.into_slice().expect("rows are contiguous");
            slots.iter().for_each(|&(column, slot)| row[column as usize] = values[slot as usize]);
        });
    }

    /// Entry `i` of (Σ λG)·x.
    pub(super) fn row_times(&self, i: usize, x: &[f32]) -> f32 {
        let slots = self.rows.get(i).into_iter().flatten();
        slots.map(|&(column, slot)| self.sums[slot as usize] * x[column as usize]).sum()
    }

    /// Adds the rows of `scale`·Σ λG from `first` on to `rows`.
    pub(super) fn add_to<T>(&self, first: usize, scale: f32, mut rows: ArrayViewMut2<T>)
    where
        T: From<f32> + std::ops::AddAssign,
    {
        for (row, slots) in rows.rows_mut().into_iter().zip(self.rows.iter().skip(first)) {
            let row = row.into_slice().expect("rows are contiguous");
            for &(column, slot) in slots {
                row[column as usize] += T::from(scale * self.sums[slot as usize]);
            }
        }
    }
}
