//! Benchmarks and studies of levelset.
