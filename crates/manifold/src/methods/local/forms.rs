//! The quadratic form of each patch, and their sum.

use levelset_core::small::{add_scaled, dot};
use levelset_core::{Context, Csr, Error, Event, Points, Result, Setting};
use levelset_graph::LocalPca;
use rayon::prelude::*;

use super::Kind;
use super::barycentre::Barycentre;

/// A direction with less than this share of the first one's variance is rounding error.
const FLAT: f64 = 1e-12;
/// Patches between two reports of progress.
const BATCH: usize = 4096;

/// `identity`·I + Σ_r `weights[r]`·v_r v_rᵀ on the members of a patch.
struct Form {
    identity: f64,
    weights: Vec<f64>,
    /// One v after another.
    vectors: Vec<f64>,
}

/// The sum of the forms of all `patches`: positive semidefinite, with constants in its null space.
pub(super) fn sum(
    points: Points,
    patches: &[Vec<u32>],
    kind: Kind,
    dim: usize,
    regularization: f64,
    cx: &Context,
) -> Result<Csr> {
    let scratch = || (Barycentre::default(), LocalPca::default(), vec![0.0; points.ncols()]);
    let mut forms = Vec::with_capacity(patches.len());
    for batch in patches.chunks(BATCH) {
        let batch = batch.par_iter().map_init(scratch, |(mix, pca, point), patch| match kind {
            Kind::Lle => rebuilding(mix, point, points, patch, regularization),
            Kind::Ltsa => Some(bending(pca, points, patch, dim, None)),
            Kind::Hessian => Some(bending(pca, points, patch, dim, Some(regularization))),
        });
        forms.extend(batch.collect::<Option<Vec<_>>>().ok_or_else(|| {
            let expected = "larger for this data, whose neighbourhoods are flat; 0.001 is usual";
            Error::parameter(Setting::new("regularization"), regularization, expected)
        })?);
        cx.step(Event::new("fitting neighbourhoods", forms.len(), patches.len()))?;
    }
    add_up(patches, &forms, cx)
}

/// (y_i − Σ_j w_j y_j)², where i is the last member.
fn rebuilding(
    mix: &mut Barycentre,
    point: &mut [f64],
    points: Points,
    patch: &[u32],
    regularization: f64,
) -> Option<Form> {
    let (&own, others) = patch.split_last()?;
    points.copy_row(own as usize, point);
    let vectors = [mix.weights(point, points, others, regularization)?, &[-1.0]].concat();
    Some(Form { identity: 0.0, weights: vec![1.0], vectors })
}

/// The squared distance from the affine functions of the tangent coordinates. With `beyond`, what is
/// not quadratic either counts only that much.
fn bending(
    pca: &mut LocalPca,
    points: Points,
    patch: &[u32],
    dim: usize,
    beyond: Option<f64>,
) -> Form {
    let k = patch.len();
    let dim = dim.min(points.ncols()).min(k - 1);
    pca.fit(points, patch, None, dim);
    let (scores, variances) = (pca.scores(), pca.variances());
    let mut vectors = vec![(k as f64).sqrt().recip(); k];
    for axis in (0..dim).take_while(|&axis| variances[axis] > FLAT * variances[0]) {
        let scale = variances[axis].sqrt().recip();
        vectors.extend((0..k).map(|member| scale * scores[member * dim + axis]));
        orthonormalise_last(&mut vectors, k);
    }
    let (affine, identity) = (vectors.len() / k, beyond.unwrap_or(1.0));
    let mut weights = vec![-identity; affine];
    if beyond.is_some() {
        for (a, b) in (1..affine).flat_map(|a| (a..affine).map(move |b| (a, b))) {
            (0..k).for_each(|j| vectors.push(vectors[a * k + j] * vectors[b * k + j]));
            orthonormalise_last(&mut vectors, k);
        }
        weights.resize(vectors.len() / k, 1.0 - identity);
    }
    Form { identity, weights, vectors }
}

/// Makes the last vector of length `k` orthonormal to the others, or drops it if they span it.
fn orthonormalise_last(vectors: &mut Vec<f64>, k: usize) {
    let start = vectors.len() - k;
    let (known, last) = vectors.split_at_mut(start);
    let before = dot(last, last);
    // A second round removes what rounding left of the first.
    for vector in known.chunks(k).chain(known.chunks(k)) {
        add_scaled(last, -dot(last, vector), vector);
    }
    let after = dot(last, last);
    if after > FLAT * before {
        let scale = after.sqrt().recip();
        last.iter_mut().for_each(|value| *value *= scale);
    } else {
        vectors.truncate(start);
    }
}

/// Entries (i, j) and (j, i) add the same terms in the same order, so the sum is exactly symmetric.
fn add_up(patches: &[Vec<u32>], forms: &[Form], cx: &Context) -> Result<Csr> {
    let n = patches.len();
    let places = (0..).zip(patches).flat_map(|(patch, members)| {
        members.iter().enumerate().map(move |(place, &row)| (row, patch, place as f64))
    });
    let places = Csr::from_triplets(n, n, places)?;
    let matrix = Csr::from_rows(n, n, |i, entries| {
        if cx.check_cancelled().is_err() {
            return;
        }
        // Most terms repeat a column, and finding it in a hash table is cheaper than sorting them.
        let terms: usize = places.entries(i).map(|(patch, _)| patches[patch].len()).sum();
        let mask = (2 * terms.min(n)).next_power_of_two() - 1;
        let (mut slots, mut row) = (vec![u32::MAX; mask + 1], Vec::new());
        for (patch, place) in places.entries(i) {
            let (members, form, place) = (&patches[patch], &forms[patch], place as usize);
            row.clear();
            row.resize(members.len(), 0.0);
            row[place] = form.identity;
            for (vector, weight) in form.vectors.chunks(members.len()).zip(&form.weights) {
                let own = vector[place];
                row.iter_mut().zip(vector).for_each(|(sum, other)| *sum += weight * (own * other));
            }
            for (&j, &value) in members.iter().zip(&row) {
                let mut slot =
                    (u64::from(j).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & mask;
                while slots[slot] != u32::MAX && entries[slots[slot] as usize].0 != j {
                    slot = (slot + 1) & mask;
                }
                if slots[slot] == u32::MAX {
                    slots[slot] = entries.len() as u32;
                    entries.push((j, 0.0));
                }
                entries[slots[slot] as usize].1 += value;
            }
        }
    })?;
    cx.check_cancelled()?;
    Ok(matrix)
}
