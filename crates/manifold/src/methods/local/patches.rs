//! The rows that each row's form ties together.

use levelset_core::{Message, Result, message};
use levelset_graph::{Neighbors, components};

use super::Kind;

/// Each row's patch, and notes on those that had to grow.
///
/// A patch is the row's neighbours, and under LLE the row itself, last. Two faults would leave rows
/// free, and so put false vectors in the null space. A patch with fewer than `least` neighbours grows
/// along the graph. A row that no chain of patches ties to its own neighbours, such as one that is
/// nobody's neighbour, joins its own patch.
pub(super) fn of(
    neighbors: &Neighbors,
    kind: Kind,
    least: usize,
) -> Result<(Vec<Vec<u32>>, Vec<Message>)> {
    let (n, mut notes) = (neighbors.len(), Vec::new());
    let mut patches: Vec<Vec<u32>> = (0..n).map(|i| neighbors.row(i).0.to_vec()).collect();
    let short: Vec<usize> = (0..n).filter(|&i| patches[i].len() < least).collect();
    if !short.is_empty() {
        let graph = neighbors.graph()?;
        for &i in &short {
            let (patch, mut expanded) = (&mut patches[i], 0);
            patch.insert(0, i as u32);
            while patch.len() <= least && expanded < patch.len() {
                let mut next: Vec<_> = graph.entries(patch[expanded] as usize).collect();
                next.retain(|edge| !patch.contains(&(edge.0 as u32)));
                next.sort_by(|a, b| a.1.total_cmp(&b.1));
                patch.extend(next.iter().take(least + 1 - patch.len()).map(|edge| edge.0 as u32));
                expanded += 1;
            }
            patch.rotate_left(1);
        }
        let count = short.len();
        notes.push(message![
            "{count} of the rows had fewer than {least} neighbours, and took more along the graph \
             where there were any."
        ]);
    }

    let ties =
        patches.iter().flat_map(|patch| patch.iter().map(|&j| (patch[0] as usize, j as usize)));
    let groups = (kind != Kind::Lle).then(|| components(n, ties));
    let mut joined = 0;
    for (i, patch) in patches.iter_mut().enumerate() {
        let loose = groups.as_ref().map(|g| g.labels()[i] != g.labels()[patch[0] as usize]);
        if loose.unwrap_or(patch.last() != Some(&(i as u32))) {
            patch.push(i as u32);
            joined += usize::from(loose.is_some());
        }
    }
    if joined > 0 {
        notes.push(message![
            "No neighbourhood tied {joined} of the rows to their neighbours, so each was added to \
             its own."
        ]);
    }
    Ok((patches, notes))
}
