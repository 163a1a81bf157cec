use std::collections::HashMap;
use std::hash::Hash;

use crate::{Error, Result};

/// A clustering: each item has a label in `0..K`, and no cluster is empty.
///
/// Equality compares labels, so two numberings of the same clusters differ.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    labels: Vec<u32>,
    n_clusters: usize,
}

impl Partition {
    /// The clustering with these labels, which keep their numbers.
    ///
    /// # Errors
    /// If a number below the largest label is unused.
    pub fn new(labels: Vec<u32>) -> Result<Self> {
        let n_clusters = labels.iter().max().map_or(0, |&largest| largest as usize + 1);
        // The first unused number is at most the count of items, however large the labels are.
        let mut used = vec![false; n_clusters.min(labels.len() + 1)];
        for &label in &labels {
            if let Some(used) = used.get_mut(label as usize) {
                *used = true;
            }
        }
        match used.iter().position(|used| !used) {
            None => Ok(Self { labels, n_clusters }),
            Some(empty) => Err(Error::input(format!(
                "cluster {empty} is empty, though the labels run to {}; number the clusters from 0 \
                 without gaps",
                n_clusters - 1
            ))),
        }
    }

    /// Groups equal names, numbering the clusters by first appearance. Also returns the name of
    /// each cluster.
    ///
    /// ```
    /// let (partition, names) = levelset_core::Partition::of(["b", "a", "b"]);
    /// assert_eq!((partition.labels(), &names[..]), (&[0, 1, 0][..], &["b", "a"][..]));
    /// ```
    pub fn of<T: Hash + Eq + Clone>(names: impl IntoIterator<Item = T>) -> (Self, Vec<T>) {
        let mut numbers = HashMap::new();
        let mut distinct = Vec::new();
        let number = |name| {
            *numbers.entry(name).or_insert_with_key(|name: &T| {
                distinct.push(name.clone());
                (distinct.len() - 1) as u32
            })
        };
        let labels = names.into_iter().map(number).collect();
        (Self { labels, n_clusters: distinct.len() }, distinct)
    }

    /// The cluster of each item.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The number of clusters, K.
    pub fn n_clusters(&self) -> usize {
        self.n_clusters
    }

    /// The number of items in each cluster.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.n_clusters];
        self.labels.iter().for_each(|&label| sizes[label as usize] += 1);
        sizes
    }

    /// The first item of each cluster.
    pub fn firsts(&self) -> Vec<usize> {
        let mut firsts = vec![0; self.n_clusters];
        for (item, &label) in self.labels.iter().enumerate().rev() {
            firsts[label as usize] = item;
        }
        firsts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_keep_their_numbers_and_gaps_are_named() {
        assert_eq!(Partition::new(vec![1, 0, 1]).unwrap().sizes(), [1, 2]);
        let error = Partition::new(vec![0, 1, u32::MAX]).unwrap_err().to_string();
        assert!(error.starts_with("cluster 2 is empty"), "{error}");
    }
}
