//! Margin refinement for rows that are held in parts.
//!
//! The parts count their moves by [`cells`], and the budget rule runs on the counts. Where that stalls, a pass
//! sums the matrix of the [spread](super::spread). Once the rows that can still move are no more than a part
//! holds, they are gathered, and refinement goes on as it does in memory.

mod cells;
mod propose;

use levelset_core::{Context, Error, Event, Matrix, Result, View};

use super::spread::Weights;
use super::{MAX_ROUNDS, MULTIPLIERS, Move, PROGRESS, Refinement, State};
pub(crate) use cells::{Frame, Query, Reply};
use cells::{Wanted, worst_move};

/// The most passes for the spread's matrix, and the most rows that it may have.
const MAX_LOADS: usize = 12;
const MAX_ORDER: usize = 512;
/// The most moves of the rows that are gathered: 160 MB.
const MAX_GATHERED_MOVES: usize = 4_000_000;
/// The values of κ with which a matrix that passed its test is used.
const DEALT: [f64; 2] = [0.65, 0.85];

/// Weights u with Σ u·τ²/4 ≤ `level`·Σ n_k|z_k|², over all moves and for all z.
struct Load {
    weights: Weights,
    level: f64,
}

struct Census<'a> {
    /// It lists no move. Its t, count and energy hold for every rival.
    state: State<'a>,
    /// The worst move of each cell that is not ruled out, and the number of moves there.
    cells: Vec<(Move, f64)>,
}

impl Census<'_> {
    fn room(&self, m: &Move) -> f64 {
        1.0 / self.state.t[m.pair()]
    }

    /// A bound on Σ `gain` over any moves with Σ `cost` ≤ `budget`, where `budget` ≥ 0. For every μ ≥ 0, that
    /// sum is at most μ·budget + Σ (gain − μ·cost)₊ over all the moves.
    fn most(&self, gain: impl Fn(&Move) -> f64, cost: impl Fn(&Move) -> f64, budget: f64) -> f64 {
        let up = self.state.up;
        let item = |(m, copies): &(Move, f64)| [up * gain(m).max(0.0), cost(m), *copies];
        let items: Vec<[f64; 3]> = self.cells.iter().map(item).collect();
        let mu = propose::multiplier(&items, budget);
        if !(0.0..f64::INFINITY).contains(&mu)
            || !items.as_flattened().iter().all(|x| x.is_finite())
        {
            return f64::INFINITY;
        }
        let excess = items.iter().map(|[gain, cost, copies]| copies * (gain - mu * cost).max(0.0));
        up * (mu * budget + excess.sum::<f64>())
    }

    /// Tightens the state, given that each rival has Σ `cost` ≤ `budget`, with `budget` ≥ 0.
    fn spend(&mut self, cost: impl Fn(&Move) -> f64, budget: f64) {
        let refund: f64 = self.cells.iter().map(|(m, copies)| copies * (-cost(m)).max(0.0)).sum();
        let allowed = self.state.up * (budget + refund);
        self.cells.retain(|(m, _)| cost(m) <= allowed || (cost(m) + allowed).is_nan());
        let (count, room) =
            (self.most(|_| 1.0, &cost, budget), self.most(|m| self.room(m), &cost, budget));
        let state = &mut self.state;
        state.t *= (state.up * room).min(1.0);
        state.count = (state.count as f64).min(count).min(state.largest_t()) as usize;
        self.cells.retain(|(m, _)| state.t[m.pair()] >= 1.0);
    }

    /// Tightens the state, given that each rival has E ≤ Σ `share`.
    fn charge(&mut self, share: impl Fn(&Move) -> f64) {
        let (slack, up) = (self.state.slack, self.state.up);
        self.spend(|m| m.margin - share(m), slack);
        // E ≤ Σ e and E ≥ Σ m − α give E ≤ να + Σ ((1 + ν)e − νm), and Σ 1/t ≤ 1.
        for nu in MULTIPLIERS {
            let term = |m: &Move| up * (1.0 + nu) * share(m) - nu * m.margin;
            let energy = up * (nu * slack + self.most(term, |m| self.room(m), 1.0));
            self.state.energy = self.state.energy.min(energy);
        }
        self.spend(|m| m.margin, (slack + self.state.energy) * up);
    }

    /// Each move's part of E by the spread, for κ = `dealt`. Its h is that of the present t.
    fn spread<'b>(&self, load: &'b Load, dealt: f64) -> Option<impl Fn(&Move) -> f64 + use<'b>> {
        let (now, up) = (self.state.deal(dealt)?, self.state.up);
        let scale = (1.0 - dealt) / (up * load.level);
        Some(move |m: &Move| up / (1.0 / now.h(m) + scale * load.weights.u(m)))
    }

    /// Repeats the steps that need no pass, until t hardly shrinks.
    fn tighten(&mut self, load: Option<&Load>, cx: &Context) -> Result<()> {
        let start = self.state.count;
        for _ in 0..MAX_ROUNDS {
            cx.step(Event::new("refining by margins", start - self.state.count, start))?;
            let (before, state) = (self.state.largest_t(), &self.state);
            let fewest = state.sizes_without(&vec![state.count; state.sizes.len()]);
            self.charge(state.shares(&fewest));
            for dealt in DEALT {
                if let Some(part) = load.and_then(|load| self.spread(load, dealt)) {
                    self.charge(part);
                }
            }
            if self.state.count == 0 || self.state.largest_t() >= PROGRESS * before {
                break;
            }
        }
        Ok(())
    }

    /// For each pair of clusters, the largest margin of a cell that is left.
    fn limits(&self) -> Matrix {
        let mut limits = Matrix::from_elem(self.state.t.dim(), f64::MIN);
        self.cells.iter().for_each(|(m, _)| limits[m.pair()] = limits[m.pair()].max(m.margin));
        limits
    }
}

/// What is refined, and how far.
pub(crate) struct Task {
    pub(crate) frame: Frame,
    /// A true bound on the gap at this slack.
    pub(crate) gap: f64,
    pub(crate) slack: f64,
    /// How much nearer another mean can seem to a row of a settled rival.
    pub(crate) tie: f64,
    pub(crate) refinement: Refinement,
    /// The most rows that may be gathered.
    pub(crate) part_rows: usize,
}

/// The most rows that a rival moves. `ask` gives the reply of all the parts. `None` if the numbers are out of range.
pub(crate) fn most_moved(
    task: &Task,
    ask: &dyn Fn(Query) -> Result<Reply>,
    cx: &Context,
) -> Result<Option<usize>> {
    let Frame { means, sizes, noise, .. } = &task.frame;
    let ask = |wanted: Wanted| ask(Query { frame: task.frame.clone(), wanted });
    let no_points = Matrix::zeros((0, means.ncols()));
    let mut state =
        State::without_moves(no_points.view(), means.clone(), *noise, sizes, task.gap, task.slack);
    if !state.is_in_range() || !(0.0..1.0).contains(&task.gap) {
        return Ok(None);
    }
    let rows = state.count;
    state.count = state.largest_t() as usize;
    let counted = |(cell, copies)| (worst_move(cell, *noise), copies as f64);
    let all: Vec<(Move, f64)> = ask(Wanted::Counts)?.counts.into_iter().map(counted).collect();
    let cells = all.iter().filter(|(m, _)| state.t[m.pair()] >= 1.0).copied().collect();
    let mut census = Census { state, cells };
    census.tighten(None, cx)?;

    let most_rows = task.part_rows.min(MAX_GATHERED_MOVES / sizes.len());
    let can_gather = |census: &Census| {
        let limits = census.limits();
        let wanted = all.iter().filter(|(m, _)| m.margin <= limits[m.pair()]);
        rows.min(wanted.map(|(_, copies)| *copies as usize).sum()) <= most_rows
    };
    let mut guide = propose::Guide::new(sizes.len());
    for _ in 0..MAX_LOADS {
        if census.state.count == 0 || means.len() > MAX_ORDER || can_gather(&census) {
            break;
        }
        let Some(weights) = guide.weights(&census) else { break };
        let w = ask(Wanted::Load(weights.clone()))?.load;
        let level = guide.level(&w, cx)?;
        if level > 0.0 && census.state.is_below(&w, level, cx)? {
            census.tighten(Some(&Load { weights, level }), cx)?;
        }
    }
    if census.state.count == 0 || !can_gather(&census) {
        return Ok(Some(census.state.count));
    }

    let Reply { points, labels, .. } = ask(Wanted::Rows(census.limits()))?;
    let points = View::from_shape((labels.len(), means.ncols()), &points)
        .map_err(|_| Error::input("the parts answered different questions"))?;
    let State { t, count, energy, .. } = census.state;
    let whole = State::without_moves(points, means.clone(), *noise, sizes, task.gap, task.slack);
    let state = State { t, count, energy, ..whole }.with_moves(&labels);
    let refined = state.finish(task.refinement, task.tie, cx)?;
    let is_optimal = task.slack == 0.0 && refined.settled.moved == 0;
    Ok(Some(if is_optimal { 0 } else { refined.moved }))
}
