//! Rows whose true neighbours are known, by which the approximate search is planned and judged.

use levelset_core::Result;
use rayon::prelude::*;

use super::approximate::Approximate;
use super::collect::Nearest;
use super::descent::Candidates;
use super::plan::Planner;

const SAMPLE: usize = 500;
/// So many of them tell what a plan costs.
const FEW: usize = 64;

/// The mean of the rows' shares of true neighbours, and its standard error.
pub(super) struct Recall {
    pub mean: f64,
    error: f64,
}

impl Recall {
    fn of(shares: &[f64]) -> Self {
        let mean = shares.iter().sum::<f64>() / shares.len() as f64;
        let squares: f64 = shares.iter().map(|share| (share - mean).powi(2)).sum();
        Self { mean, error: squares.sqrt() / shares.len() as f64 }
    }

    /// What the recall over all rows is unlikely to fall below.
    pub fn assured(&self) -> f64 {
        self.mean - 2.0 * self.error
    }
}

pub(super) struct Sample {
    places: Vec<u32>,
    /// For each, the places of its true neighbours, and the distance to the last.
    truth: Vec<(Vec<u32>, f64)>,
}

impl Sample {
    pub fn new(search: &Approximate) -> Result<Self> {
        let Approximate { exact, rows, k, seed, cx, .. } = *search;
        let (order, mut random) = (&exact.tree.rows, seed.random());
        let places = random.distinct(order.len(), SAMPLE);
        let chosen: Vec<u32> = places.iter().map(|&place| order[place]).collect();
        let lists = exact.nearest(rows, (rows, &chosen), k, true, &cx.silent())?;
        let mut place_of = vec![0; rows.len()];
        for (&first, place) in order.iter().zip(0..) {
            exact.copies.of(first).for_each(|row| place_of[row as usize] = place);
        }
        let truth = (0..places.len()).map(|i| {
            (lists.entries(i).map(|(row, _)| place_of[row]).collect(), lists.row(i).1[k - 1])
        });
        Ok(Self { truth: truth.collect(), places: places.iter().map(|&at| at as u32).collect() })
    }

    /// A few of the places.
    pub fn few(&self) -> Vec<u32> {
        self.places.iter().copied().step_by(self.places.len().div_ceil(FEW)).collect()
    }

    /// The least depth of visits that assures a recall of `target`, or infinity if none does.
    pub fn needed_depth(&self, planner: &Planner, target: f64) -> f32 {
        let depths = self.places.par_iter().zip(&self.truth).map(|(&place, (others, _))| {
            others.iter().map(|&other| planner.meeting_depth(place, other)).collect()
        });
        let depths: Vec<Vec<f32>> = depths.collect();
        let falls_short = |&depth: &f32| {
            let share = |own: &Vec<f32>| {
                own.iter().filter(|&&own| own <= depth).count() as f64 / own.len() as f64
            };
            Recall::of(&depths.iter().map(share).collect::<Vec<_>>()).assured() < target
        };
        let mut all = depths.concat();
        all.sort_unstable_by(f32::total_cmp);
        // Rounding must not put the last visit out of reach.
        all.get(all.partition_point(falls_short)).map_or(f32::INFINITY, |depth| depth + 1e-4)
    }

    /// Counts the neighbours that would be returned now which are no farther than the true k-th.
    pub fn recall(&self, search: &Approximate, candidates: &Candidates) -> Recall {
        let Approximate { exact, k, .. } = *search;
        let share = |(&place, &(_, farthest)): (&u32, &(Vec<u32>, f64))| {
            let (mut indices, mut distances) = (vec![0; k], vec![f64::INFINITY; k]);
            let lists = (&mut indices[..], &mut distances[..]);
            let nearest = Nearest::new(lists, exact.tree.rows[place as usize], &exact.copies);
            search.measure(place as usize, candidates, &mut [nearest]);
            distances.iter().filter(|&&distance| distance <= farthest).count() as f64 / k as f64
        };
        Recall::of(&self.places.par_iter().zip(&self.truth).map(share).collect::<Vec<_>>())
    }
}
