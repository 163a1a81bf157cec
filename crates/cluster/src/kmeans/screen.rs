//! Bounds on the distances from many points to many centres, at the speed of a matrix product.
//!
//! In single precision, ‖x‖² + ‖c‖² − 2x·c errs by less than γ(‖x‖² + ‖c‖²), for γ = (d + 16)·2⁻²³.
//! The bounds only rule centres out. Whatever they leave open is decided by true differences.

use levelset_core::simd::vectorised;
use pulp::{Arch, Simd, WithSimd};

use crate::points::Points;

/// Points side by side: three vectors of the widest kind.
pub(super) const TILE_ROWS: usize = 48;
const VECTORS: usize = 3;
/// Centres whose sums stay in registers together.
const GROUP: usize = 4;
/// The largest entry is scaled to about this, far from both ends of single precision.
const LARGEST: f64 = 1e6;
/// More than all that is lost below the smallest normal number.
const UNDERFLOW: f32 = 1e-30;

pub(super) type Lanes = [f32; TILE_ROWS];

fn gamma(dim: usize) -> f32 {
    (dim + 16) as f32 * f32::EPSILON
}

/// What the points are multiplied by. Its square is finite for any spread that `Points` accepts.
pub(super) fn scale(points: &Points) -> f64 {
    if points.spread() > 0.0 { LARGEST / points.spread() } else { 1.0 }
}

/// Up to [`TILE_ROWS`] points, scaled, with one column after another.
pub(super) struct Tile {
    columns: Vec<Lanes>,
    squares: Lanes,
}

impl Tile {
    pub fn new(dim: usize) -> Self {
        Self { columns: vec![[0.0; TILE_ROWS]; dim], squares: [0.0; TILE_ROWS] }
    }

    /// `staging` is scratch. The `rows` ascend, and lanes past the last hold nothing of use.
    pub fn fill(&mut self, points: &Points, rows: &[usize], staging: &mut Vec<f32>) {
        let (dim, scale) = (points.dim, scale(points));
        staging.resize(TILE_ROWS * dim, 0.0);
        // Whole rows first, so that many reads from memory are under way at once.
        vectorised(
            #[inline(always)]
            || {
                if rows[rows.len() - 1] - rows[0] < rows.len() {
                    return narrow(&points.values()[rows[0] * dim..], scale, staging);
                }
                for (target, &i) in staging.chunks_exact_mut(dim).zip(rows) {
                    narrow(points.row(i), scale, target);
                }
            },
        );
        for (at, four) in staging.chunks_exact(4 * dim).enumerate() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| &four[row * dim..][..dim]);
            for (j, column) in self.columns[..dim].iter_mut().enumerate() {
                column.as_chunks_mut().0[at] = [a[j], b[j], c[j], d[j]];
            }
        }
        self.squares = vectorised(
            #[inline(always)]
            || {
                let mut squares = [0.0; TILE_ROWS];
                for column in &self.columns {
                    squares.iter_mut().zip(column).for_each(|(sum, x)| *sum += x * x);
                }
                squares
            },
        );
    }
}

#[inline(always)]
fn narrow(values: &[f64], scale: f64, out: &mut [f32]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out = (value * scale) as f32;
    }
}

/// Centres, ready to be compared with tiles.
pub(super) struct Screen<'a> {
    points: &'a Points<'a>,
    count: usize,
    /// −2c for each centre, scaled. Groups follow each other, and within a group the columns.
    groups: Vec<[f32; GROUP]>,
    squares: Vec<f32>,
}

/// What the bounds say of one point.
pub(super) struct Sight<'a> {
    /// The centre with the least lower bound.
    pub nearest: usize,
    /// That centre is at most this far.
    pub within: f64,
    /// No centre is nearer than this.
    pub beyond: f64,
    /// Every other is at least this far.
    pub others: f64,
    lower: &'a [Lanes],
    lane: usize,
    unit: f64,
}

impl Sight<'_> {
    /// A lower bound on the squared distance to each centre.
    pub fn lower_bounds(&self, out: &mut [f64]) {
        for (out, lower) in out.iter_mut().zip(self.lower) {
            *out = f64::from(lower[self.lane]) * (self.unit * self.unit);
        }
    }
}

impl<'a> Screen<'a> {
    /// `centres` lie end to end, and within the range of the `points`.
    pub fn new(points: &'a Points, centres: &[f64]) -> Self {
        let (dim, scale) = (points.dim, scale(points));
        let count = centres.len() / dim;
        let mut groups = vec![[0.0; GROUP]; count.div_ceil(GROUP) * dim];
        let mut squares = vec![0.0; count.next_multiple_of(GROUP)];
        for (c, centre) in centres.chunks_exact(dim).enumerate() {
            for (column, value) in groups[c / GROUP * dim..].iter_mut().zip(centre) {
                let value = (value * scale) as f32;
                column[c % GROUP] = -2.0 * value;
                squares[c] += value * value;
            }
        }
        Self { points, count, groups, squares }
    }

    /// Room for [`lower_bounds`](Self::lower_bounds).
    pub fn room(&self) -> Vec<Lanes> {
        vec![[0.0; TILE_ROWS]; self.squares.len()]
    }

    /// For each centre, lower bounds on the scaled, squared distances from the points of `tile`.
    pub fn lower_bounds(&self, tile: &Tile, lower: &mut [Lanes]) {
        Arch::new().dispatch(LowerBounds { screen: self, tile, lower });
    }

    /// Shows `visit` each of the ascending `rows`.
    pub fn look(&self, rows: &[usize], mut visit: impl FnMut(usize, &Sight)) {
        let (mut tile, mut lower) = (Tile::new(self.points.dim), self.room());
        let (unit, mut staging) = (1.0 / scale(self.points), Vec::new());
        for rows in rows.chunks(TILE_ROWS) {
            tile.fill(self.points, rows, &mut staging);
            self.lower_bounds(&tile, &mut lower);
            let (nearest, [beyond, within, others]) = vectorised(
                #[inline(always)]
                || self.two_least(&tile, &lower),
            );
            for (lane, &i) in rows.iter().enumerate() {
                let sight = Sight {
                    nearest: nearest[lane] as usize,
                    within: f64::from(within[lane]) * unit,
                    beyond: f64::from(beyond[lane]) * unit,
                    others: f64::from(others[lane]) * unit,
                    lower: &lower,
                    lane,
                    unit,
                };
                visit(i, &sight);
            }
        }
    }

    /// The fields of a [`Sight`] for each lane, still scaled.
    #[inline(always)]
    fn two_least(&self, tile: &Tile, lower: &[Lanes]) -> ([u32; TILE_ROWS], [Lanes; 3]) {
        let (mut least, mut second) = ([f32::INFINITY; TILE_ROWS], [f32::INFINITY; TILE_ROWS]);
        let (mut nearest, mut squares) = ([0; TILE_ROWS], [0.0; TILE_ROWS]);
        for (c, (lower, &square)) in (0..self.count as u32).zip(lower.iter().zip(&self.squares)) {
            for lane in 0..TILE_ROWS {
                let (new, old) = (lower[lane], least[lane]);
                let loser = if new < old { old } else { new };
                second[lane] = if loser < second[lane] { loser } else { second[lane] };
                least[lane] = if new < old { new } else { old };
                nearest[lane] = if new < old { c } else { nearest[lane] };
                squares[lane] = if new < old { square } else { squares[lane] };
            }
        }
        let (width, mut within) = (2.0 * gamma(self.points.dim), [0.0; TILE_ROWS]);
        for lane in 0..TILE_ROWS {
            let error = width * (tile.squares[lane] + squares[lane]) + 2.0 * UNDERFLOW;
            within[lane] = (least[lane] + error).sqrt();
            (least[lane], second[lane]) = (least[lane].sqrt(), second[lane].sqrt());
        }
        (nearest, [least, within, second])
    }
}

struct LowerBounds<'a> {
    screen: &'a Screen<'a>,
    tile: &'a Tile,
    lower: &'a mut [Lanes],
}

impl WithSimd for LowerBounds<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { screen, tile, lower } = self;
        let (dim, zero) = (tile.columns.len(), simd.splat_f32s(0.0));
        let (kept, floor) = (1.0 - gamma(dim), simd.splat_f32s(-UNDERFLOW));
        let groups = screen.groups.chunks_exact(dim).zip(screen.squares.as_chunks::<GROUP>().0);
        for ((group, squares), lower) in groups.zip(lower.as_chunks_mut::<GROUP>().0) {
            for first in (0..TILE_ROWS / S::F32_LANES).step_by(VECTORS) {
                let mut sums = [[zero; VECTORS]; GROUP];
                for (column, centres) in tile.columns.iter().zip(group) {
                    let x = &S::as_simd_f32s(column).0[first..first + VECTORS];
                    for c in 0..GROUP {
                        let centre = simd.splat_f32s(centres[c]);
                        for v in 0..VECTORS {
                            sums[c][v] = simd.mul_add_e_f32s(x[v], centre, sums[c][v]);
                        }
                    }
                }
                let own = &S::as_simd_f32s(&tile.squares).0[first..first + VECTORS];
                for (v, &own) in own.iter().enumerate() {
                    let own = simd.mul_add_e_f32s(own, simd.splat_f32s(kept), floor);
                    for c in 0..GROUP {
                        let both = simd.add_f32s(own, simd.splat_f32s(kept * squares[c]));
                        S::as_mut_simd_f32s(&mut lower[c]).0[first + v] =
                            simd.max_f32s(simd.add_f32s(both, sums[c][v]), zero);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use levelset_core::Seed;

    use super::*;

    #[test]
    fn the_bounds_hold_at_any_scale_and_are_tight_near_the_origin() {
        for (dim, unit, far) in [(1, 1.0, 0.0), (7, 1e-130, 0.0), (300, 1e120, 1e6), (5, 1.0, 1e40)]
        {
            let mut x = Seed::new(dim as u64).random().normal_matrix(101, dim);
            x.rows_mut().into_iter().step_by(3).for_each(|mut row| row += far);
            x *= unit;
            let points = Points::centred(x.view()).unwrap();
            let centres = &points.values()[..7 * dim];
            let (mut exact, mut lower, mut seen) = ([0.0; 7], [0.0; 7], 0);
            Screen::new(&points, centres).look(&Vec::from_iter(0..101), |i, sight| {
                points.distances(points.row(i), centres, &mut exact);
                sight.lower_bounds(&mut lower);
                assert!(exact[sight.nearest].sqrt() <= sight.within);
                for c in 0..7 {
                    assert!(lower[c] <= exact[c]);
                    assert!(c == sight.nearest || sight.others <= exact[c].sqrt());
                    assert!(far > 0.0 || exact[c] - lower[c] < 1e-3 * unit * unit);
                }
                seen += 1;
            });
            assert_eq!(seen, 101);
        }
    }
}
