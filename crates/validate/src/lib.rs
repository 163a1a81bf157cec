//! Scores and checks for anyone's results.
