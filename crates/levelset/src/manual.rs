//! The manual's Rust blocks, as doctests.

#[doc = include_str!("../../../docs/extending.md")]
struct Extending;

#[doc = include_str!("../../../docs/guides/rust.md")]
struct Guide;

#[doc = include_str!("../../../docs/library.md")]
struct Library;

#[doc = include_str!("../../../docs/scores.md")]
struct Scores;
