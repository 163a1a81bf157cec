//! Its manifest turns on the features that the Python package and the benchmarks ask of shared
//! dependencies. Cargo would otherwise compile most of the workspace once with them and once without.
