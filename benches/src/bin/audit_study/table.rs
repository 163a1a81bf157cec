//! The true dependency table of a problem, and the one that its user gives.

use levelset::disentangle::DependencyTable;
use levelset::{Random, Result};

use crate::kind::Kind;
use crate::problem::pick;

/// For each model, the factors that it depends on.
pub type Rows = Vec<Vec<usize>>;

pub fn factor_name(j: usize) -> String {
    format!("z{j}")
}

/// A ring of pairs or of triples, and perhaps a model of all factors or of one.
pub fn true_rows(kind: Kind, count: usize, random: &mut Random) -> Rows {
    let width = if count == 4 && random.index(3) == 0 { 3 } else { 2 };
    let thin = (kind == Kind::ThinTable).then(|| random.index(2));
    let mut rows = Vec::new();
    for first in 0..count {
        let mut row: Vec<usize> = (first..first + width).map(|j| j % count).collect();
        row.sort_unstable();
        let spare = thin.unwrap_or_else(|| pick(random, &[0, 1, 1, 1, 2, 2]));
        // An angle reaches a task as its cosine and sine, so it takes one model more, as classes and a block do.
        let further = usize::from(kind.has_wide_factor() && row.contains(&0));
        let count = if kind == Kind::Embeddings { 1 } else { width + spare + further };
        rows.extend(vec![row; count]);
    }
    if thin.is_none() && kind != Kind::Embeddings {
        rows.extend((random.index(2) == 0).then(|| (0..count).collect()));
        let gauge = kind == Kind::Gauge || (!kind.has_wide_factor() && random.index(5) == 0);
        rows.extend(gauge.then(|| vec![random.index(count)]));
    }
    rows
}

/// The first factor has this `dimension`.
fn identifiable(rows: &[Vec<usize>], count: usize, dimension: usize) -> Result<Vec<bool>> {
    let empty = DependencyTable::new((0..count).map(factor_name));
    let add = |table: DependencyTable, row: &Vec<usize>| {
        table.with_row("", row.iter().copied().map(factor_name))
    };
    let audit =
        rows.iter().fold(empty, add).audit_with_blocks(&[(factor_name(0), dimension)].into())?;
    Ok(audit.factors.iter().map(|factor| factor.identifiable).collect())
}

/// For each factor, whether it stays identifiable whichever one model is taken away.
pub fn testable(rows: &[Vec<usize>], count: usize, dimension: usize) -> Result<Vec<bool>> {
    let mut testable = identifiable(rows, count, dimension)?;
    for gone in 0..rows.len() {
        let rest = [&rows[..gone], &rows[gone + 1..]].concat();
        testable
            .iter_mut()
            .zip(identifiable(&rest, count, dimension)?)
            .for_each(|(all, own)| *all &= own);
    }
    Ok(testable)
}

/// One row changed so that the table still identifies every factor, if a hundred tries find a way.
pub fn with_wrong_row(rows: &Rows, count: usize, random: &mut Random) -> Result<Rows> {
    for _ in 0..100 {
        let (mut wrong, index) = (rows.clone(), random.index(rows.len()));
        wrong[index] =
            (0..count).filter(|j| rows[index].contains(j) != (random.index(3) == 0)).collect();
        let identifies = identifiable(&wrong, count, 1)?.into_iter().all(|own| own);
        if !wrong[index].is_empty() && wrong != *rows && identifies {
            return Ok(wrong);
        }
    }
    Ok(rows.clone())
}

/// The rows that the models really have, when the table says `given`: one model depends on a further
/// factor, or two stand under each other's names, or the table is right.
pub fn behind_thin_table(given: &Rows, count: usize, random: &mut Random) -> Rows {
    let (mut rows, index) = (given.clone(), random.index(given.len()));
    match random.index(3) {
        0 => {
            let ignored: Vec<usize> = (0..count).filter(|j| !given[index].contains(j)).collect();
            rows[index].push(pick(random, &ignored));
            rows[index].sort_unstable();
        }
        1 => {
            let unlike: Vec<usize> = (0..rows.len()).filter(|&i| rows[i] != rows[index]).collect();
            rows.swap(index, pick(random, &unlike));
        }
        _ => {}
    }
    rows
}
