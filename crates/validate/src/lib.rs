//! Scores and checks for anyone's results. Everything here takes plain arrays.

pub mod scores;

pub use scores::{Dci, Scores, Scoring};
