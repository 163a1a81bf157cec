//! The table's audit against linear algebra, and its plan against enumeration.

use levelset_core::{Matrix, Seed};
use levelset_disentangle::DependencyTable;

use crate::world::context;

fn table(factors: usize, rows: &[usize]) -> DependencyTable {
    let names = |row: usize| (0..factors).filter(move |j| row >> j & 1 == 1).map(|j| j.to_string());
    let add = |table: DependencyTable, (i, &row): (usize, &usize)| {
        table.with_row(format!("m{i}"), names(row))
    };
    rows.iter().enumerate().fold(DependencyTable::new(names(usize::MAX)), add)
}

/// The rank of a random matrix with this pattern.
fn generic_rank(factors: usize, rows: impl Iterator<Item = usize>) -> usize {
    let rows: Vec<usize> = rows.chain([0]).collect();
    let pattern = Matrix::from_shape_fn((rows.len(), factors), |(i, j)| (rows[i] >> j & 1) as f64);
    let generic = pattern * Seed::new(1).random().normal_matrix(rows.len(), factors);
    context()
        .backend()
        .svd(generic.view())
        .unwrap()
        .values
        .iter()
        .filter(|&&value| value > 1e-9)
        .count()
}

fn confounders(factors: usize, rows: &[usize], j: usize) -> Vec<usize> {
    let rank = |k: usize, mask: usize| {
        generic_rank(factors, rows.iter().filter(|&row| row >> k & 1 == 0).map(|row| row & mask))
    };
    (0..factors).filter(|&k| k != j && rank(k, usize::MAX) == rank(k, !(1 << j))).collect()
}

fn identifies_all(factors: usize, rows: &[usize]) -> bool {
    (0..factors).all(|k| {
        generic_rank(factors, rows.iter().copied().filter(|row| row >> k & 1 == 0)) == factors - 1
    })
}

fn some_addition_works(factors: usize, rows: &[usize], count: usize, from: usize) -> bool {
    if count == 0 {
        return identifies_all(factors, rows);
    }
    (from..1 << factors)
        .any(|row| some_addition_works(factors, &[rows, &[row]].concat(), count - 1, row))
}

fn mask(names: &[String]) -> usize {
    names.iter().map(|name| 1 << name.parse::<usize>().unwrap()).sum()
}

#[test]
fn confounders_fixes_and_plans_agree_with_generic_linear_models() {
    let mut random = Seed::new(0).random();
    for _ in 0..120 {
        let factors = 2 + random.index(3);
        let rows: Vec<usize> = (0..random.index(8)).map(|_| random.index(1 << factors)).collect();
        let audit = table(factors, &rows).audit().unwrap();
        for (j, factor) in audit.factors.iter().enumerate() {
            let expected = confounders(factors, &rows, j);
            assert_eq!(
                mask(&factor.confounded_with),
                expected.iter().map(|k| 1 << k).sum::<usize>(),
                "{rows:?}"
            );
            assert_eq!(factor.identifiable, expected.is_empty());
            if let Some(others) = &factor.fix_may_depend_on {
                let fixed = [&rows[..], &[mask(others) | 1 << j]].concat();
                assert!(confounders(factors, &fixed, j).is_empty(), "{rows:?}");
            }
        }
        for plan in [&audit.plan.models].into_iter().chain(&audit.plan.mixed_models) {
            let added: Vec<usize> = plan.iter().map(|model| mask(model)).collect();
            assert!(identifies_all(factors, &[&rows[..], &added].concat()), "{rows:?}");
        }
        assert!(audit.plan.minimal);
        let count = audit.plan.models.len();
        assert!(count == 0 || !some_addition_works(factors, &rows, count - 1, 1), "{rows:?}");
    }
}

#[test]
fn tested_factors_are_those_that_generic_linear_models_identify_without_any_one() {
    let (mut random, mut seen) = (Seed::new(1).random(), [0, 0]);
    for _ in 0..150 {
        let factors = 2 + random.index(3);
        let rows: Vec<usize> =
            (0..3 + random.index(12)).map(|_| random.index(1 << factors)).collect();
        // Each 0 without whose row the factor is confounded, by its column.
        let needed = |rows: &[usize], j: usize| -> Vec<usize> {
            let without = |gone: usize| [&rows[..gone], &rows[gone + 1..]].concat();
            (0..rows.len()).flat_map(|gone| confounders(factors, &without(gone), j)).collect()
        };
        for (j, factor) in table(factors, &rows).audit().unwrap().factors.iter().enumerate() {
            let mut needed_here = needed(&rows, j);
            assert_eq!(factor.testing.tested, Some(needed_here.is_empty()), "{rows:?}");
            if factor.identifiable {
                seen[usize::from(needed_here.is_empty())] += 1;
                needed_here.sort_unstable();
                let cells = factor.testing.rests_on.iter().map(|cell| cell.factor.parse().unwrap());
                assert_eq!(cells.collect::<Vec<usize>>(), needed_here, "{rows:?}");
                let added = factor.testing.test_with.iter().map(|model| mask(model));
                assert!(needed(&Vec::from_iter(rows.iter().copied().chain(added)), j).is_empty());
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 40), "{seen:?}");
}

#[test]
fn a_wide_table_gets_a_plan_that_works() {
    let rows: Vec<usize> = (0..20).map(|j| 1 << j | 1 << ((j + 1) % 20)).collect();
    let plan = table(20, &rows).audit().unwrap().plan;
    let added: Vec<usize> = plan.models.iter().map(|model| mask(model)).collect();
    assert!(identifies_all(20, &[rows, added].concat()));
}

#[test]
fn a_lone_factor_needs_one_model() {
    assert_eq!(table(1, &[]).audit().unwrap().plan.models, [["0"]]);
    let once = table(1, &[1]).audit().unwrap().factors.swap_remove(0);
    assert!(once.identifiable && once.testing.test_with == [["0"]]);
    assert_eq!(table(1, &[1, 1]).audit().unwrap().factors[0].testing.tested, Some(true));
}
