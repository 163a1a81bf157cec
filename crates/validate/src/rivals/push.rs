//! Pushes a clustering away from the given one, by the cheapest moves that the level allows.

use levelset_cluster::landscape::Landscape;
use levelset_core::{Context, Result};
use rayon::prelude::*;

use super::{Contest, Rival, TIE};

const CHUNK_ITEMS: usize = 4096;

/// The moves that a push begins with. Once they run out, it takes any.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    Any,
    OneWay(usize, usize),
    Between(usize, usize),
}

impl Route {
    fn leaves(self, cluster: usize) -> bool {
        match self {
            Self::Any => true,
            Self::OneWay(a, _) => cluster == a,
            Self::Between(a, b) => cluster == a || cluster == b,
        }
    }

    fn enters(self, cluster: usize) -> bool {
        match self {
            Self::Any => true,
            Self::OneWay(_, b) => cluster == b,
            Self::Between(a, b) => cluster == a || cluster == b,
        }
    }
}

#[derive(Clone, Copy)]
struct Move {
    item: usize,
    to: usize,
    change: f64,
    /// The change per unit of distance gained. A strayed item that resettles gains none, and goes first.
    price: f64,
}

/// A clustering within the level, whose clusters are numbered to match the given ones.
pub(super) struct Push<'a, L: Landscape> {
    contest: &'a Contest<'a, L>,
    k: usize,
    labels: Vec<u32>,
    sums: L::Sums,
    /// The weight of given cluster a that now lies in b, at a·K + b.
    overlaps: Vec<f64>,
    /// The loss that may still be added.
    room: f64,
}

impl<'a, L: Landscape> Push<'a, L> {
    pub fn new(contest: &'a Contest<'a, L>, start: &Rival) -> Self {
        let (k, labels) = (contest.given.n_clusters(), start.partition.labels().to_vec());
        let sums = contest.landscape.sums(&labels, k);
        // Half of the allowance for ties is left for the rounding in the running loss.
        let room = contest.level * (1.0 + TIE / 2.0) - start.loss;
        let mut push = Self { contest, k, labels, sums, overlaps: vec![0.0; k * k], room };
        for item in 0..push.labels.len() {
            let cell = push.home(item) * k + push.labels[item] as usize;
            push.overlaps[cell] += push.weight(item);
        }
        push
    }

    fn home(&self, item: usize) -> usize {
        self.contest.given.labels()[item] as usize
    }

    fn weight(&self, item: usize) -> f64 {
        self.contest.landscape.weights().map_or(1.0, |weights| weights[item])
    }

    /// The pairs of clusters between which a move is affordable, the cheapest first.
    pub fn boundaries(&self) -> Vec<(usize, usize)> {
        let mut moves = self.scan(Route::Any);
        moves.sort_by(|a, b| a.price.total_cmp(&b.price));
        let mut seen = std::collections::HashSet::new();
        let pairs = moves.iter().map(|step| (self.home(step.item), step.to));
        pairs.filter(|&(a, b)| seen.insert((a.min(b), a.max(b)))).collect()
    }

    /// Returns the labels reached.
    ///
    /// Prices change with every move, but a scan for each would take quadratic time. So a scan pays
    /// for a batch: enough moves to cover all the items, or spend the room, in the passes allowed.
    pub fn run(mut self, mut route: Route, cx: &Context) -> Result<Vec<u32>> {
        let passes = self.contest.passes;
        let growth = (self.labels.len() as f64).powf(1.5 / passes as f64) - 1.0;
        let (mut changes, mut pushed, mut most_room) = (vec![0.0; self.k], 0, self.room);
        for pass in 0..passes {
            cx.check_cancelled()?;
            let mut moves = self.scan(route);
            moves.par_sort_by(|a, b| a.price.total_cmp(&b.price));
            most_room = most_room.max(self.room);
            let allowance = self.room.min(2.0 * most_room / passes as f64);
            let quota = pushed + 1 + (growth * pushed as f64) as usize;
            let (mut spent, mut any) = (0.0, false);
            for Move { item, change, .. } in moves {
                let (is_last, is_dear) = (pass + 1 == passes, spent + change > allowance);
                if pushed >= quota && is_dear && !is_last {
                    break;
                }
                let Some(step) = self.best_move(item, route, &mut changes) else { continue };
                pushed += usize::from(self.labels[item] as usize == self.home(item));
                spent += step.change.max(0.0);
                self.apply(step);
                any = true;
            }
            if !any && std::mem::replace(&mut route, Route::Any) == Route::Any {
                break;
            }
        }
        Ok(self.labels)
    }

    /// The best move of each item that has one.
    fn scan(&self, route: Route) -> Vec<Move> {
        let n = self.labels.len();
        let scan_chunk = |chunk: usize| {
            let items = chunk * CHUNK_ITEMS..n.min((chunk + 1) * CHUNK_ITEMS);
            let mut changes = vec![0.0; self.k];
            items.filter_map(move |item| self.best_move(item, route, &mut changes))
        };
        (0..n.div_ceil(CHUNK_ITEMS)).into_par_iter().flat_map_iter(scan_chunk).collect()
    }

    /// For an item at home, its cheapest way out; for a strayed one, a better place away from home.
    fn best_move(&self, item: usize, route: Route, changes: &mut [f64]) -> Option<Move> {
        let (home, weight) = (self.home(item), self.weight(item));
        let strayed = self.labels[item] as usize != home;
        if !strayed && !route.leaves(home) {
            return None;
        }
        self.contest.landscape.changes(&self.sums, &self.labels, item, changes);
        let limit =
            if strayed { -TIE * self.contest.loss.max(f64::MIN_POSITIVE) } else { self.room };
        let is_open = |&to: &usize| {
            changes[to] <= limit.min(f64::MAX)
                && to != home
                && (strayed || route.enters(to))
                && self.keeps_matching(item, to)
        };
        let to = (0..self.k).filter(is_open).min_by(|&a, &b| changes[a].total_cmp(&changes[b]))?;
        let price = if strayed { f64::NEG_INFINITY } else { changes[to] / weight };
        Some(Move { item, to, change: changes[to], price })
    }

    /// Past the point where two clusters are better matched the other way round, a move between
    /// them would shorten the distance.
    fn keeps_matching(&self, item: usize, to: usize) -> bool {
        let (home, overlap) = (self.home(item), |a: usize, b: usize| self.overlaps[a * self.k + b]);
        let lead = overlap(home, home) + overlap(to, to) - overlap(home, to) - overlap(to, home);
        lead >= self.weight(item)
    }

    fn apply(&mut self, Move { item, to, change, .. }: Move) {
        let (row, weight) = (self.home(item) * self.k, self.weight(item));
        self.overlaps[row + self.labels[item] as usize] -= weight;
        self.overlaps[row + to] += weight;
        self.contest.landscape.shift(&mut self.sums, &mut self.labels, item, to);
        self.room -= change;
    }
}
