//! Clusterings of points and of graphs. This crate makes them and proves nothing about them.

mod affinity;

pub use affinity::Affinity;
