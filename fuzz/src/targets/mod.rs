//! Each target's first inputs, its mutations, and what must hold of any input.

pub mod certificates;
pub mod containers;
pub mod formulas;
pub mod graphs;
pub mod matrix_market;
pub mod models;
pub mod onnx;
pub mod tables;
pub mod trajectories;
