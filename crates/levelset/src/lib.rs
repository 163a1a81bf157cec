//! Unsupervised learning that you can check.
