//! Compares the rows of each cell with those that visit it. Each product serves both of its rows.
//!
//! Cells host in batches of a fixed size, against the lists as the batch found them, and their
//! offers are taken in order. So the number of threads leaves no trace.

use levelset_core::{Context, Result};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::cells::Cells;
use super::descent::Candidates;
use super::hall::Hall;
use super::join::{Offers, accept};
use super::kernel::{Hits, at_most, prefetch};
use super::keys::Key;
use super::space::Space;
use super::tree::LEAF;

const BATCH: usize = 64;

/// What one cell's turn has found.
#[derive(Default)]
struct Findings {
    /// The new lists of its members.
    lists: Vec<Key>,
    /// The offers to its visitors, for each run of `2^shift` places.
    offers: Vec<Offers>,
}

/// Introduces the members of each cell to its `visitors`, or without those to each other.
pub(super) fn host(
    candidates: &mut Candidates,
    space: &Space,
    cells: &Cells,
    visitors: Option<&[Vec<u32>]>,
    cx: &Context,
) -> Result<()> {
    let (width, shift) = (candidates.width, candidates.shift());
    let mut findings: Vec<Findings> = (0..BATCH).map(|_| Findings::default()).collect();
    for first in (0..cells.len()).step_by(BATCH) {
        let batch = &cells.members[first..cells.len().min(first + BATCH)];
        let turns = findings.par_iter_mut().zip(batch).enumerate();
        turns.with_max_len(2).try_for_each_init(
            Hall::default,
            |hall, (at, (found, members))| {
                hall.seat(space, members, cells.centres.row(first + at));
                found.offers.resize(space.len().div_ceil(1 << shift), Vec::new());
                found.offers.iter_mut().for_each(Vec::clear);
                let visitors = visitors.map(|visitors| &visitors[first + at][..]);
                Arch::new().dispatch(Turn {
                    hall,
                    space,
                    candidates,
                    members,
                    visitors,
                    found,
                    shift,
                });
                cx.check_cancelled()
            },
        )?;
        let parts = candidates.keys.par_chunks_mut(width << shift).with_max_len(1);
        parts.enumerate().for_each(|(part, lists)| {
            for (found, members) in findings.iter().zip(batch) {
                for (list, &place) in found.lists.chunks(width).zip(members) {
                    if place as usize >> shift == part {
                        let start = (place as usize - (part << shift)) * width;
                        lists[start..][..width].copy_from_slice(list);
                    }
                }
            }
            for found in &findings[..batch.len()] {
                accept(lists, width, part << shift, &found.offers[part]);
            }
        });
    }
    Ok(())
}

struct Turn<'a> {
    hall: &'a mut Hall,
    space: &'a Space<'a>,
    candidates: &'a Candidates,
    members: &'a [u32],
    visitors: Option<&'a [u32]>,
    found: &'a mut Findings,
    shift: u32,
}

impl WithSimd for Turn<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { hall, space, candidates, members, visitors, found, shift } = self;
        let (width, guests) = (candidates.width, visitors.unwrap_or(members));
        let mut limits = vec![[0.0; LEAF]; hall.panels()];
        found.lists.clear();
        for (limit, &member) in limits.as_flattened_mut().iter_mut().zip(members) {
            found.lists.extend_from_slice(candidates.keys_of(member));
            *limit = candidates.limit(member);
        }
        let mut hits = Hits::default();
        for (number, group) in guests.chunks(LEAF).enumerate() {
            hall.admit(simd, space, group);
            let mut their_limits = [0.0; LEAF];
            for (limit, &guest) in their_limits.iter_mut().zip(group) {
                *limit = candidates.limit(guest);
            }
            let next = guests.chunks(LEAF).nth(number + 1).unwrap_or_default();
            let mut ahead = next.chunks(LEAF.div_ceil(hall.panels()));
            for (panel, limits) in limits.iter_mut().enumerate() {
                for &guest in ahead.next().unwrap_or_default() {
                    space.prefetch(guest);
                    prefetch(&candidates.keys_of(guest)[width - 1..]);
                }
                let (taken, seated) = (hall.taken(panel), &members[panel * LEAF..]);
                let squares = hall.squares(simd, panel);
                for (r, squares) in squares.iter().enumerate() {
                    let itself = u32::from(visitors.is_none() && number == panel) << r;
                    hits.add(r, at_most(simd, squares, limits, 0.0) & taken & !itself);
                }
                for (r, lane) in hits.drain() {
                    let list = &mut found.lists[(panel * LEAF + lane) * width..][..width];
                    Key::new(squares[r][lane], group[r]).enter_once(simd, list);
                    limits[lane] = list[width - 1].squared();
                }
                if visitors.is_none() {
                    continue;
                }
                for (r, squares) in squares.iter().enumerate() {
                    hits.add(r, at_most(simd, squares, &[0.0; LEAF], their_limits[r]) & taken);
                }
                for (r, lane) in hits.drain() {
                    let offer = (group[r], Key::new(squares[r][lane], seated[lane]));
                    found.offers[group[r] as usize >> shift].push(offer);
                }
            }
        }
    }
}
