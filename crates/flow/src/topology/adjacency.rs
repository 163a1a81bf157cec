//! Which nodes of a growing graph are joined.

/// A matrix of bits.
pub(super) struct Adjacency {
    words: usize,
    bits: Vec<u64>,
    /// The words of a set of nodes that are not zero, each with its place.
    unvisited: Vec<(usize, u64)>,
    frontier: Vec<(usize, u64)>,
}

impl Adjacency {
    pub fn new(nodes: usize) -> Self {
        let words = nodes.div_ceil(64);
        Self { words, bits: vec![0; nodes * words], unvisited: Vec::new(), frontier: Vec::new() }
    }

    pub fn insert(&mut self, i: usize, j: usize) {
        self.bits[i * self.words + j / 64] |= 1 << (j % 64);
        self.bits[j * self.words + i / 64] |= 1 << (i % 64);
    }

    pub fn share_a_neighbour(&self, i: usize, j: usize) -> bool {
        let row = |node: usize| &self.bits[node * self.words..][..self.words];
        row(i).iter().zip(row(j)).any(|(a, b)| a & b != 0)
    }

    /// One node from each connected group of the common neighbours of `i` and `j`. Two that are
    /// joined span a tetrahedron with the edge, so the triangle on one says all that the other would.
    pub fn one_of_each_group(&mut self, i: usize, j: usize, found: &mut Vec<usize>) {
        let Self { words, bits, unvisited, frontier } = self;
        let row = |node: usize| &bits[node * *words..][..*words];
        let take = |set: &mut Vec<(usize, u64)>| {
            let (place, word) = set.pop()?;
            let rest = word & (word - 1);
            if rest != 0 {
                set.push((place, rest));
            }
            Some(place * 64 + word.trailing_zeros() as usize)
        };
        found.clear();
        let common = row(i).iter().zip(row(j)).map(|(a, b)| a & b);
        unvisited.extend(common.enumerate().filter(|entry| entry.1 != 0));
        while let Some(first) = take(unvisited) {
            found.push(first);
            frontier.clear();
            let mut next = Some(first);
            while let Some(node) = next.filter(|_| !unvisited.is_empty()) {
                let neighbours = row(node);
                unvisited.retain_mut(|(place, word)| {
                    let reached = *word & neighbours[*place];
                    if reached != 0 {
                        frontier.push((*place, reached));
                    }
                    *word ^= reached;
                    *word != 0
                });
                next = take(frontier);
            }
        }
    }
}
