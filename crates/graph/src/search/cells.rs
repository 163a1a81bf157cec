//! Cuts the rows into compact cells, by Lloyd's iterations among near centres.

use levelset_core::simd::vectorised;
use levelset_core::{Context, Result};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::hall::Hall;
use super::keys::Key;
use super::space::Space;
use super::tree::LEAF;

/// The usual rows in a cell. Smaller cells need fewer products, but more reads of rows.
const SIZE: usize = 256;
const ITERATIONS: usize = 2;
/// A row may move to so many of the centres nearest to its own.
const MOVES: usize = 96;

pub(super) struct Cells {
    /// The places in each cell, ascending. None is empty, or over twice the usual size.
    pub members: Vec<Vec<u32>>,
    /// The mean of each.
    pub centres: Space<'static>,
}

impl Cells {
    /// Starts from runs of places, which lie together. A usual cell has at least `least` rows.
    pub fn new(space: &Space, least: usize, cx: &Context) -> Result<Self> {
        // Growing with the root of the rows keeps the pairs of centres linear in them.
        let size = SIZE.max(least).max(space.len().isqrt() / 8).next_power_of_two();
        let places: Vec<u32> = (0..space.len() as u32).collect();
        let mut cells = Self::around(places.chunks(size).map(Vec::from).collect(), space);
        for _ in 0..ITERATIONS {
            let near = cells.near(MOVES, cx)?;
            let homes = cells.members.par_iter().zip(&near).enumerate();
            let homes = homes.map_init(Hall::default, |hall, (cell, (members, near))| {
                hall.seat(space, members, cells.centres.row(cell));
                let homes = Arch::new().dispatch(Homes { hall, centres: &cells.centres, near });
                cx.check_cancelled().map(|()| homes)
            });
            let homes: Vec<Vec<u32>> = homes.collect::<Result<_>>()?;
            let mut moved = vec![Vec::new(); cells.len()];
            for (members, homes) in cells.members.iter().zip(homes) {
                members.iter().zip(homes).for_each(|(&at, home)| moved[home as usize].push(at));
            }
            let cut = moved.into_par_iter().flat_map_iter(|mut members| {
                members.sort_unstable();
                let parts = if members.len() > 2 * size { members.len() / size } else { 1 };
                let each = members.len().div_ceil(parts).max(1);
                members.chunks(each).map(Vec::from).collect::<Vec<_>>()
            });
            cells = Self::around(cut.collect(), space);
        }
        Ok(cells)
    }

    /// These cells, with their centres in `space`.
    pub fn around(members: Vec<Vec<u32>>, space: &Space) -> Self {
        let mut centres = vec![0.0; members.len() * space.dim];
        centres.par_chunks_mut(space.dim).zip(&members).for_each(|(centre, members)| {
            vectorised(
                #[inline(always)]
                || space.mean(members, centre),
            );
        });
        Self { members, centres: Space::stored(centres, space.dim) }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// For each cell, the `count` with the nearest centres: itself, then the others ascending.
    pub fn near(&self, count: usize, cx: &Context) -> Result<Vec<Vec<u32>>> {
        let all: Vec<u32> = (0..self.len() as u32).collect();
        let groups = all.par_chunks(LEAF).map_init(Hall::default, |hall, own| {
            hall.seat(&self.centres, own, self.centres.row(own[own.len() / 2] as usize));
            let lists = Arch::new().dispatch(Gaps { hall, centres: &self.centres, all: &all });
            let nearest = |(mut keys, &cell): (Vec<Key>, &u32)| {
                keys.swap_remove(cell as usize);
                if keys.len() >= count {
                    keys.select_nth_unstable(count - 1);
                }
                let others = keys.iter().take(count - 1).map(|key| key.tag());
                let mut near: Vec<u32> = std::iter::once(cell).chain(others).collect();
                near[1..].sort_unstable();
                near
            };
            cx.check_cancelled().map(|()| lists.into_iter().zip(own).map(nearest).collect())
        });
        Ok(groups.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
    }
}

/// The squared distances from each seated centre to `all`.
struct Gaps<'a> {
    hall: &'a mut Hall,
    centres: &'a Space<'a>,
    all: &'a [u32],
}

impl WithSimd for Gaps<'_> {
    type Output = Vec<Vec<Key>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { hall, centres, all } = self;
        let mut lists = vec![vec![Key::EMPTY; all.len()]; hall.seated()];
        for group in all.chunks(LEAF) {
            hall.admit(simd, centres, group);
            for (squares, &cell) in hall.squares(simd, 0).iter().zip(group) {
                for (list, &square) in lists.iter_mut().zip(squares) {
                    list[cell as usize] = Key::tagged(square, cell);
                }
            }
        }
        lists
    }
}

/// For each seated row, which of the centres `near` is the nearest.
struct Homes<'a> {
    hall: &'a mut Hall,
    centres: &'a Space<'a>,
    near: &'a [u32],
}

impl WithSimd for Homes<'_> {
    type Output = Vec<u32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { hall, centres, near } = self;
        let mut least = vec![[f32::INFINITY; LEAF]; hall.panels()];
        let mut homes = vec![[near[0]; LEAF]; hall.panels()];
        for group in near.chunks(LEAF) {
            hall.admit(simd, centres, group);
            for (panel, (least, homes)) in least.iter_mut().zip(&mut homes).enumerate() {
                for (squares, &cell) in hall.squares(simd, panel).iter().zip(group) {
                    let best = S::as_mut_simd_f32s(least).0.iter_mut();
                    let best = best.zip(S::as_mut_simd_u32s(homes).0);
                    for ((least, home), &square) in best.zip(S::as_simd_f32s(squares).0) {
                        let nearer = simd.less_than_f32s(square, *least);
                        *least = simd.select_f32s(nearer, square, *least);
                        *home = simd.select_u32s(nearer, simd.splat_u32s(cell), *home);
                    }
                }
            }
        }
        homes.as_flattened()[..hall.seated()].to_vec()
    }
}
