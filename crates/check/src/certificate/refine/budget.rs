//! The budget rule: what follows when every rival's moves cost at most so much in all.

use rayon::prelude::*;

use super::{Move, State, by_point, least};

impl State<'_> {
    /// Tightens the state, given that each rival has Σ `cost` ≤ `budget`, with `budget` ≥ 0.
    pub(super) fn spend(&mut self, cost: impl Fn(&Move) -> f64 + Sync, budget: f64) {
        let (t, up) = (self.t.clone(), self.up);
        let t = |m: &Move| t[[m.from as usize, m.to as usize]];
        let cheapest = |moves: &[Move]| moves.iter().map(&cost).fold(f64::INFINITY, f64::min);
        let items = self.largest_t() as usize + 1;

        // A rival moves each point at most once.
        let costs = least(self.each_point(|moves| Some(cheapest(moves))), items, |&cost| cost);
        let refund = -up * costs.iter().take(self.count).filter(|&&cost| cost < 0.0).sum::<f64>();
        // A rival that makes one move has room for one refund fewer: the point's own, or the least.
        let least_refund =
            costs.iter().take(self.count).next_back().map_or(0.0, |cost| (-cost).max(0.0));
        let allowed = up * budget + (up - 1.0) * 2.0 * refund;
        let totals = costs.iter().take(self.count).scan(0.0, |total, cost| {
            *total += cost;
            Some(*total)
        });
        self.count = totals
            .enumerate()
            .filter(|(_, total)| *total <= allowed)
            .last()
            .map_or(0, |(index, _)| index + 1);

        // For any λ > 0, λ·Σ 1/t = Σ (λ/t − cost) + Σ cost. The best λ is the price at which a knapsack
        // fills; it is taken from the last affordable cost, at the largest t.
        let price =
            costs.get(self.count).or(costs.last()).map_or(0.0, |cost| cost * self.largest_t());
        let prices = [0.25, 0.5, 0.75, 1.0].map(|share| share * price);
        let gains = self.groups.par_iter_mut().map(|group| {
            let mut gains = [0.0; 4];
            let mut kept = Vec::with_capacity(group.len());
            for moves in by_point(group) {
                let mut best = [0.0_f64; 4];
                let own_refund = (-cheapest(moves)).max(0.0);
                for m in moves {
                    // Dropped if the refunds of all the other points cannot pay for it.
                    let (cost, t) = (cost(m), t(m));
                    let live = t >= 1.0
                        && cost <= allowed + (refund - own_refund.max(least_refund)).max(0.0);
                    kept.push(live);
                    if live && cost * t < up * price {
                        best = [0, 1, 2, 3].map(|i| best[i].max(up * prices[i] / t - cost));
                    }
                }
                gains = [0, 1, 2, 3].map(|i| gains[i] + best[i]);
            }
            let mut kept = kept.into_iter();
            group.retain(|_| kept.next() == Some(true));
            gains
        });
        let gains: Vec<[f64; 4]> = gains.collect();
        if price > 0.0 {
            let fill = |i: usize| {
                up * up * (budget + gains.iter().map(|gains| gains[i]).sum::<f64>()) / prices[i]
            };
            self.t *= (0..4).map(fill).fold(1.0, f64::min);
        }
        self.count = self.count.min(self.largest_t() as usize);
    }
}
