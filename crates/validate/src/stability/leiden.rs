//! Communities of high modularity, by the Leiden algorithm (Traag, Waltman and van Eck, 2019).
//!
//! With all weights scaled to a total of 1, modularity at the resolution γ is Σ (inner weight − γ·volume²) over the
//! communities. Moving a node of degree d into one gains in proportion to its links there, less γ·d·volume.

use std::collections::VecDeque;

use levelset_core::{Context, Csr, Partition, Random, Result, Seed};

/// The most times that the whole algorithm is run, each from the communities of the last.
const ITERATIONS: usize = 4;
/// Another iteration follows only if modularity has risen by this much.
const PROGRESS: f64 = 5e-4;

/// A weighted graph whose degrees add up to 1. Loops count in the degrees, but are not listed.
pub(super) struct Graph {
    starts: Vec<usize>,
    links: Vec<(u32, f32)>,
    degrees: Vec<f64>,
}

/// Sums of weights by community, which are cleared in the time that it took to fill them.
struct Sums {
    values: Vec<f64>,
    touched: Vec<u32>,
}

impl Sums {
    fn new(size: usize) -> Self {
        Self { values: vec![0.0; size], touched: Vec::new() }
    }

    /// `weight` must be positive.
    #[inline]
    fn add(&mut self, community: u32, weight: f32) {
        if self.values[community as usize] == 0.0 {
            self.touched.push(community);
        }
        self.values[community as usize] += f64::from(weight);
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.touched.drain(..).map(|own| (own, std::mem::take(&mut self.values[own as usize])))
    }
}

/// `labels`, numbered from 0 without gaps, and how many there are.
fn compact(labels: &[u32]) -> (Vec<u32>, usize) {
    let numbered = Partition::of(labels).0;
    (numbered.labels().to_vec(), numbered.n_clusters())
}

pub(super) fn shuffled(count: usize, random: &mut Random) -> Vec<u32> {
    let mut order = Vec::from_iter(0..count as u32);
    (1..count).rev().for_each(|last| order.swap(last, random.index(last + 1)));
    order
}

impl Graph {
    /// The graph whose node i has the links and the degree that `row` gives.
    fn from_rows(nodes: usize, mut row: impl FnMut(usize, &mut Vec<(u32, f32)>) -> f64) -> Self {
        let (mut starts, mut links, mut degrees) = (vec![0], Vec::new(), Vec::new());
        for node in 0..nodes {
            degrees.push(row(node, &mut links));
            starts.push(links.len());
        }
        Self { starts, links, degrees }
    }

    /// From a symmetric matrix of weights.
    pub(super) fn of(matrix: &Csr) -> Self {
        let degree = |node: usize| matrix.row(node).1.iter().sum::<f64>();
        let total: f64 = (0..matrix.shape().0).map(degree).sum();
        Self::from_rows(matrix.shape().0, |node, links| {
            let scaled =
                matrix.entries(node).map(|(other, weight)| (other as u32, (weight / total) as f32));
            links.extend(scaled.filter(|&(other, weight)| other as usize != node && weight > 0.0));
            degree(node) / total
        })
    }

    /// The ends of all its edges.
    pub(super) fn ends(&self) -> usize {
        self.links.len()
    }

    fn len(&self) -> usize {
        self.degrees.len()
    }

    fn links(&self, node: u32) -> &[(u32, f32)] {
        &self.links[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// The graph on some of the `nodes`, with the edges between them.
    pub(super) fn among(&self, nodes: &[usize]) -> Self {
        let mut places = vec![None; self.len()];
        nodes.iter().zip(0..).for_each(|(&node, place)| places[node] = Some(place));
        let mut graph = Self::from_rows(nodes.len(), |place, links| {
            let mut degree = self.degrees[nodes[place]];
            for &(other, weight) in self.links(nodes[place] as u32) {
                match places[other as usize] {
                    Some(other) => links.push((other, weight)),
                    None => degree -= f64::from(weight),
                }
            }
            degree.max(0.0)
        });
        let total = graph.degrees.iter().sum::<f64>().max(1e-30);
        graph.degrees.iter_mut().for_each(|degree| *degree /= total);
        graph.links.iter_mut().for_each(|link| link.1 /= total as f32);
        graph
    }

    fn volumes(&self, labels: &[u32]) -> Vec<f64> {
        let mut volumes = vec![0.0; self.len()];
        labels
            .iter()
            .zip(&self.degrees)
            .for_each(|(&label, degree)| volumes[label as usize] += degree);
        volumes
    }

    pub(super) fn modularity(&self, labels: &[u32], resolution: f64) -> f64 {
        let leaving = |node: u32| {
            let links = self
                .links(node)
                .iter()
                .filter(|link| labels[link.0 as usize] != labels[node as usize]);
            links.map(|link| f64::from(link.1)).sum::<f64>()
        };
        let expected: f64 = self.volumes(labels).iter().map(|volume| volume * volume).sum();
        1.0 - (0..self.len() as u32).map(leaving).sum::<f64>() - resolution * expected
    }

    /// Moves nodes to their best communities, and visits again the neighbours that a move leaves behind.
    fn move_nodes(&self, labels: &mut [u32], resolution: f64, random: &mut Random) {
        let (mut volumes, mut sums) = (self.volumes(labels), Sums::new(self.len()));
        let mut sizes = vec![0_u32; self.len()];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        let mut unused: Vec<u32> =
            (0..self.len() as u32).filter(|&own| sizes[own as usize] == 0).collect();
        let (mut queue, mut is_queued) =
            (VecDeque::from(shuffled(self.len(), random)), vec![true; self.len()]);
        while let Some(node) = queue.pop_front() {
            let (own, degree) = (labels[node as usize], self.degrees[node as usize]);
            is_queued[node as usize] = false;
            volumes[own as usize] -= degree;
            sizes[own as usize] -= 1;
            self.links(node)
                .iter()
                .for_each(|&(other, weight)| sums.add(labels[other as usize], weight));
            let gain = |(community, link): (u32, f64)| {
                (community, link - resolution * degree * volumes[community as usize])
            };
            // A move must gain more than rounding, or two could undo each other for ever.
            let stay = (own, gain((own, sums.values[own as usize])).1 + 1e-9 * degree);
            let alone =
                unused.last().filter(|_| sizes[own as usize] > 0).map(|&empty| (empty, 0.0));
            let (best, _) = sums
                .drain()
                .map(gain)
                .chain(alone)
                .fold(stay, |best, own| if own.1 > best.1 { own } else { best });
            volumes[best as usize] += degree;
            sizes[best as usize] += 1;
            if best == own {
                continue;
            }
            labels[node as usize] = best;
            unused.pop_if(|empty| *empty == best);
            unused.extend((sizes[own as usize] == 0).then_some(own));
            for &(other, _) in self.links(node) {
                if labels[other as usize] != best
                    && !std::mem::replace(&mut is_queued[other as usize], true)
                {
                    queue.push_back(other);
                }
            }
        }
    }

    /// Connected parts of the communities: each node that is still alone joins the part that gains most by it.
    fn refine(&self, labels: &[u32], resolution: f64, random: &mut Random) -> Vec<u32> {
        let (mut parts, mut volumes) = (Vec::from_iter(0..self.len() as u32), self.degrees.clone());
        let (mut sums, mut is_alone) = (Sums::new(self.len()), vec![true; self.len()]);
        for node in shuffled(self.len(), random) {
            if !is_alone[node as usize] {
                continue;
            }
            let inner = self
                .links(node)
                .iter()
                .filter(|link| labels[link.0 as usize] == labels[node as usize]);
            inner.for_each(|&(other, weight)| sums.add(parts[other as usize], weight));
            let degree = self.degrees[node as usize];
            let gains = sums
                .drain()
                .map(|(part, link)| (part, link - resolution * degree * volumes[part as usize]));
            let (best, _) =
                gains.fold((node, 0.0), |best, own| if own.1 > best.1 { own } else { best });
            if best != node {
                (parts[node as usize], is_alone[node as usize], is_alone[best as usize]) =
                    (best, false, false);
                volumes[best as usize] += degree;
            }
        }
        parts
    }

    /// The graph with one node for each of `count` `parts`.
    fn merged(&self, parts: &[u32], count: usize) -> Self {
        let mut nodes = Vec::from_iter(0..self.len() as u32);
        nodes.sort_by_key(|&node| parts[node as usize]);
        let mut members = nodes.chunk_by(|&a, &b| parts[a as usize] == parts[b as usize]);
        let mut sums = Sums::new(count);
        Self::from_rows(count, |part, links| {
            let members = members.next().expect("no part is empty");
            for &(other, weight) in members.iter().flat_map(|&node| self.links(node)) {
                sums.add(parts[other as usize], weight);
            }
            links.extend(
                sums.drain()
                    .filter(|link| link.0 as usize != part)
                    .map(|(other, sum)| (other, sum as f32)),
            );
            members.iter().map(|&node| self.degrees[node as usize]).sum()
        })
    }

    /// One iteration from `labels`: moves, refinement, and the same on the graph of the parts.
    fn improve(
        &self,
        mut labels: Vec<u32>,
        resolution: f64,
        random: &mut Random,
        cx: &Context,
    ) -> Result<Vec<u32>> {
        cx.check_cancelled()?;
        self.move_nodes(&mut labels, resolution, random);
        let (parts, count) = compact(&self.refine(&labels, resolution, random));
        // Merging that gains almost nothing would go on for as many levels as there are nodes.
        let (parts, count) =
            if 20 * count > 19 * self.len() { compact(&labels) } else { (parts, count) };
        if count == self.len() {
            return Ok(labels);
        }
        let mut start = vec![0; count];
        parts.iter().zip(&labels).for_each(|(&part, &label)| start[part as usize] = label);
        let found =
            self.merged(&parts, count).improve(compact(&start).0, resolution, random, cx)?;
        Ok(parts.iter().map(|&part| found[part as usize]).collect())
    }

    /// The community of each node.
    pub(super) fn leiden(&self, resolution: f64, seed: Seed, cx: &Context) -> Result<Vec<u32>> {
        let (mut labels, mut random, mut reached) =
            (Vec::from_iter(0..self.len() as u32), seed.random(), f64::NEG_INFINITY);
        for _ in 0..ITERATIONS {
            labels = self.improve(labels, resolution, &mut random, cx)?;
            let before = std::mem::replace(&mut reached, self.modularity(&labels, resolution));
            if reached < before + PROGRESS {
                break;
            }
        }
        Ok(labels)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use levelset_cluster::Affinity;

    use super::*;

    /// Cliques of five in a ring have the modularity 10/11 − 1/m singly, and 21/22 − 2/m in pairs, which win from m = 24.
    #[test]
    fn a_ring_of_cliques_has_its_known_communities() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        for (cliques, resolution, pairs) in [(12, 1.0, false), (40, 1.0, true), (40, 3.0, false)] {
            let nodes = 5 * cliques;
            let inner = (0..nodes).flat_map(|i| (i / 5 * 5..i).map(move |j| (i, j, 1.0)));
            let edges: Vec<_> =
                inner.chain((0..cliques).map(|c| (5 * c, (5 * c + 6) % nodes, 1.0))).collect();
            let graph = Graph::of(Affinity::from_edges(nodes as usize, &edges).unwrap().matrix());
            let found = graph.leiden(resolution, Seed::new(1), &cx).unwrap();
            let singly = 10.0 / 11.0 - resolution / f64::from(cliques);
            let gain = graph.modularity(&found, resolution) - singly;
            assert!(found.chunks(5).all(|clique| clique.iter().all(|&label| label == clique[0])));
            assert!(if pairs { gain > 0.015 } else { gain.abs() < 1e-6 }, "{cliques} {gain}");
        }
    }
}
