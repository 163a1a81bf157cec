//! The fewest further models that identify every factor.
//!
//! All factors are identifiable exactly when each view V_k has the rank of all factors but k. A new row raises the rank
//! of V_k when it leaves k out and meets a factor that V_k does not determine.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::structure::Matching;
use super::{FactorSet, Structure};

/// Rows tried before the exact search gives way to the greedy answer.
const SEARCH_BUDGET: usize = 300_000;
/// With more factors, listing the candidate rows would use up the budget.
const MAX_EXACT_FACTORS: usize = 14;

/// Models to add. Each is given as the factors that it must depend on, and on no others.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The shortest list found. It is empty when every factor is identifiable.
    pub models: Vec<Vec<String>>,
    /// No shorter list exists. If false, the search was cut short.
    pub minimal: bool,
    /// A list in which every model mixes factors, when `models` has one of a single factor: that
    /// one would need labels of the factor itself.
    pub mixed_models: Option<Vec<Vec<String>>>,
}

impl Plan {
    pub(super) fn search(structure: &Structure, names: &[String]) -> Self {
        let named = |rows: Vec<FactorSet>| rows.iter().map(|row| row.names(names)).collect();
        if structure.factors() == 1 {
            let missing = structure.dimension_of(structure.all()) - structure.rank();
            return Self {
                models: named(vec![structure.all(); missing]),
                minimal: true,
                mixed_models: None,
            };
        }
        let (mut rows, minimal) = shortest(structure, 1);
        let mut mixed_models = None;
        // With two factors a model of both is in neither view.
        if structure.factors() > 2 && rows.iter().any(|row| row.len() == 1) {
            let (mixed, _) = shortest(structure, 2);
            if mixed.len() <= rows.len() {
                rows = mixed;
            } else {
                mixed_models = Some(named(mixed));
            }
        }
        Self { models: named(rows), minimal, mixed_models }
    }
}

/// The views' matchings as rows are added.
#[derive(Clone)]
struct Views<'a>(Vec<Matching>, &'a Structure);

impl Views<'_> {
    fn with(&self, row: FactorSet) -> Self {
        let mut views = self.clone();
        for (_, view) in views.0.iter_mut().enumerate().filter(|(k, _)| !row.contains(*k)) {
            self.1.add(view, row);
        }
        views
    }

    /// The view that lacks the most rank, and how much.
    fn neediest(&self) -> (usize, usize) {
        let lacks = |k: usize| (k, self.1.dimension_of(self.others(k)) - self.0[k].rank());
        let views = (0..self.0.len()).map(lacks);
        views.min_by_key(|&(_, lack)| Reverse(lack)).expect("there are factors")
    }

    fn others(&self, k: usize) -> FactorSet {
        FactorSet::first(self.0.len()).without(k)
    }

    fn undetermined(&self, k: usize) -> FactorSet {
        self.others(k) - self.1.determined_by(&self.0[k])
    }
}

/// The shortest list of rows with at least `width` factors each, and whether that is proved.
fn shortest(structure: &Structure, width: usize) -> (Vec<FactorSet>, bool) {
    let views = Views((0..structure.factors()).map(|k| structure.view(k)).collect(), structure);
    let greedy = greedy(views.clone(), width);
    let at_least =
        views.neediest().1.max(structure.dimension_of(structure.all()) - structure.rank());
    let mut budget = if structure.factors() <= MAX_EXACT_FACTORS { SEARCH_BUDGET } else { 0 };
    for length in at_least..greedy.len() {
        if let Some(rows) = exact(&views, width, length, &mut budget) {
            return (rows, true);
        }
        if budget == 0 {
            return (greedy, false);
        }
    }
    (greedy, true)
}

/// Adds the row of exactly `width` factors (one or two) that raises the most views, until done.
fn greedy(mut views: Views, width: usize) -> Vec<FactorSet> {
    let mut rows = Vec::new();
    while let (k, 1..) = views.neediest() {
        let open: Vec<FactorSet> = (0..views.0.len()).map(|k| views.undetermined(k)).collect();
        let raised = |row: FactorSet| {
            (0..open.len()).filter(|&k| !row.contains(k) && !(row & open[k]).is_empty()).count()
        };
        let others = views.others(k);
        let row = open[k]
            .iter()
            .flat_map(|a| others.iter().map(move |b| FactorSet::from_iter([a, b])))
            .filter(|row| row.len() == width)
            .min_by_key(|&row| Reverse(raised(row)))
            .expect("a view that lacks rank leaves a factor undetermined");
        views = views.with(row);
        rows.push(row);
    }
    rows
}

/// Any solution holds a row that raises the neediest view now, so only those rows are tried.
fn exact(views: &Views, width: usize, length: usize, budget: &mut usize) -> Option<Vec<FactorSet>> {
    let (k, lack) = views.neediest();
    if lack == 0 {
        return Some(Vec::new());
    }
    if lack > length || *budget == 0 {
        return None;
    }
    let open = views.undetermined(k);
    views
        .others(k)
        .subsets()
        .filter(|row| row.len() >= width && !(*row & open).is_empty())
        .find_map(|row| {
            *budget = budget.checked_sub(1)?;
            let mut rows = exact(&views.with(row), width, length - 1, budget)?;
            rows.insert(0, row);
            Some(rows)
        })
}
