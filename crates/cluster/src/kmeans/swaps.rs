//! Out of a local optimum: merging two clusters to split a third.
//!
//! Single moves cannot carry a centre from where two share a group of points to where one covers
//! two groups, and with many clusters nearly every start has some such fault.

use rayon::prelude::*;

use super::{Centroids, Optimum, least_but};
use crate::points::Points;

/// Rounds in which a cut through a cluster's centre turns, and then those in which it also slides.
const TURNS: usize = 5;
const SLIDES: usize = 3;

/// A cluster in two halves.
struct Split {
    /// How far the loss falls.
    gain: f64,
    means: [Vec<f64>; 2],
}

/// Two-means on the `members` of the cluster about `centre`, from the direction of the farthest.
fn split(points: &Points, members: &[usize], centre: &[f64]) -> Option<Split> {
    let from_centre = |i: usize| points.distance(points.row(i), centre);
    let farthest = members.iter().map(|&i| (from_centre(i), i)).max_by(|a, b| a.0.total_cmp(&b.0));
    let mut means = [points.row(farthest?.1).to_vec(), centre.to_vec()];
    let mut gain = 0.0;
    for round in 0..TURNS + SLIDES {
        let lean = |row: &[f64]| points.distance(row, &means[0]) - points.distance(row, &means[1]);
        // A cut halfway to the farthest point would leave it alone on its side.
        let cut = if round < TURNS { lean(centre) } else { 0.0 };
        let (mut sums, mut masses) = ([vec![0.0; points.dim], vec![0.0; points.dim]], [0.0; 2]);
        for &i in members {
            let (row, weight) = (points.row(i), points.weight(i));
            let side = usize::from(lean(row) > cut);
            sums[side].iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
            masses[side] += weight;
        }
        if masses.contains(&0.0) {
            return None;
        }
        for (sums, mass) in sums.iter_mut().zip(masses) {
            sums.iter_mut().for_each(|sum| *sum /= mass);
        }
        gain = ward(masses[0], masses[1], points.distance(&sums[0], &sums[1]));
        means = sums;
    }
    Some(Split { gain, means })
}

/// What the loss rises by when two clusters of these masses become one.
fn ward(a: f64, b: f64, squared_distance: f64) -> f64 {
    a / (a + b) * b * squared_distance
}

/// The centres of `optimum` after every swap that lowers its loss, if there is one.
pub(super) fn swapped(points: &Points, optimum: &Optimum, k: usize) -> Option<Vec<f64>> {
    let Centroids { centres, masses, .. } = Centroids::of(points, &optimum.labels, k);
    let span = |cluster: usize| cluster * points.dim..(cluster + 1) * points.dim;
    let mut members = vec![Vec::new(); k];
    optimum.labels.iter().enumerate().for_each(|(i, &label)| members[label as usize].push(i));

    let splits = (0..k).into_par_iter();
    let splits = splits.filter_map(|c| Some((c, split(points, &members[c], &centres[span(c)])?)));
    let mut splits: Vec<_> = splits.collect();
    splits.sort_by(|a, b| b.1.gain.total_cmp(&a.1.gain));
    let cheapest_merger = |a: usize| {
        let mut costs = vec![0.0; k];
        points.distances(&centres[span(a)], &centres, &mut costs);
        costs.iter_mut().zip(&masses).for_each(|(cost, &b)| *cost = ward(masses[a], b, *cost));
        let (b, cost) = least_but(&costs, a);
        (cost, a, b)
    };
    let mut mergers: Vec<_> = (0..k).into_par_iter().map(cheapest_merger).collect();
    mergers.sort_by(|a, b| a.0.total_cmp(&b.0));

    let (mut moved, mut used) = (centres.clone(), vec![false; k]);
    for (c, Split { gain, means }) in splits {
        let mut paying = mergers.iter().take_while(|merger| merger.0 < gain);
        let free = paying.find(|&&(_, a, b)| a != c && b != c && !(used[a] || used[b] || used[c]));
        let Some(&(_, a, b)) = free else { continue };
        let share = masses[b] / (masses[a] + masses[b]);
        let pairs = moved[span(a)].iter_mut().zip(&centres[span(b)]);
        pairs.for_each(|(merged, other)| *merged += share * (other - *merged));
        moved[span(b)].copy_from_slice(&means[0]);
        moved[span(c)].copy_from_slice(&means[1]);
        (used[a], used[b], used[c]) = (true, true, true);
    }
    used.contains(&true).then_some(moved)
}
