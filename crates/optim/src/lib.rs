//! General solvers for levelset.
