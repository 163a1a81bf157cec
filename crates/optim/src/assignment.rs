//! The linear assignment problem.

/// The column of each row in the assignment of least cost, for `rows` ≤ `columns`.
///
/// Each row is added along a shortest augmenting path (Jonker and Volgenant, 1987). Prices on the
/// columns keep the lengths of the steps from being negative.
///
/// ```
/// let costs = [[1.0, 2.0], [1.0, 5.0]];
/// assert_eq!(levelset_optim::assign(2, 2, |row, column| costs[row][column]), [1, 0]);
/// ```
///
/// # Panics
/// If there are more rows than columns.
pub fn assign(rows: usize, columns: usize, cost: impl Fn(usize, usize) -> f64) -> Vec<usize> {
    let (mut column_of, mut row_of) = (vec![0; rows], vec![None; columns]);
    let mut prices = vec![0.0; columns];
    for new in 0..rows {
        let mut lengths: Vec<f64> = (0..columns).map(|j| cost(new, j) - prices[j]).collect();
        let mut reached_from = vec![new; columns];
        let (mut open, mut closed): (Vec<usize>, _) = ((0..columns).collect(), Vec::new());
        let free = loop {
            // Among equals a free column ends the path at once.
            let rank = |at: usize| (lengths[open[at]], row_of[open[at]].is_some());
            let nearest = (1..open.len()).fold(0, |a, b| if rank(b) < rank(a) { b } else { a });
            let column = open.swap_remove(nearest);
            let Some(row) = row_of[column] else { break column };
            closed.push(column);
            let so_far = lengths[column] - (cost(row, column) - prices[column]);
            for &j in &open {
                let length = so_far + cost(row, j) - prices[j];
                if length < lengths[j] {
                    (lengths[j], reached_from[j]) = (length, row);
                }
            }
        };
        closed.into_iter().for_each(|j| prices[j] += lengths[j] - lengths[free]);
        let mut column = free;
        loop {
            let row = reached_from[column];
            row_of[column] = Some(row);
            std::mem::swap(&mut column_of[row], &mut column);
            if row == new {
                break;
            }
        }
    }
    column_of
}
