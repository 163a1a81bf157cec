//! Scores and checks for anyone's results. Everything here takes plain arrays.

pub mod certificate;
mod dependence;
mod distance;
mod distinct;
pub mod mixture;
pub mod network;
mod orientation;
pub mod population;
mod preservation;
mod rivals;
pub mod scores;

pub use dependence::{Dependence, dependence};
pub use distance::{Misclassification, misclassification};
pub use distinct::{indistinct_in_graph, indistinct_in_points};
pub use preservation::{Preservation, Preserved};
pub use rivals::{Rival, RivalSearch, Rivals};
pub use scores::{Dci, Scores, Scoring};
