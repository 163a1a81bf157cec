//! Scores and checks for anyone's results. Everything here takes plain arrays.

pub mod analysis;
pub mod certificate;
mod distance;
mod distinct;
mod dominant_column;
pub mod mixture;
pub mod network;
mod orientation;
pub mod parts;
pub mod population;
mod preservation;
mod rivals;
pub mod scores;
mod stability;

pub use distance::{Misclassification, misclassification};
pub use distinct::{indistinct_in_graph, indistinct_in_points};
pub use dominant_column::DominantColumn;
pub use levelset_check::population::{Dependence, dependence};
pub use preservation::{Preservation, Preserved};
pub use rivals::{Rival, RivalSearch, Rivals};
pub use scores::{Dci, Scores, Scoring};
pub use stability::{Reclustering, Resampling, RowScorer, Stability, StabilityOfParts};
