//! Its manifest turns on each feature that the command, the Python package or the tests ask of a shared
//! dependency. Cargo would otherwise compile most of the workspace once for each of them.
