//! Neighbour search, graphs, shortest paths, Laplacians and tangent spaces.

mod bridges;
mod components;
mod laplacian;
mod local_pca;
mod neighbors;
mod paths;
mod search;

pub use bridges::{Bridge, bridges};
pub use components::components;
pub use laplacian::{GraphLaplacian, KERNEL_REACH, Laplacian};
pub use local_pca::LocalPca;
pub use neighbors::Neighbors;
pub use paths::{map_shortest_paths, shortest_paths};
#[doc(hidden)]
pub use search::prefetch;
pub use search::{Distance, Found, Index, NeighborSearch, SearchMethod, unit_rows};
