//! Tensors, and the few primitives that have a hand-written derivative.
//!
//! Operators are composed of these primitives, so they need no derivatives of their own.

#[macro_use]
mod element;
#[macro_use]
mod elementwise;
mod convolution;
mod layout;
mod movement;
mod pooling;
mod product;
mod run;
mod spectrum;
mod tensor;
mod unfold;
mod window;

pub use element::{Element, Kind, Real};
pub use elementwise::{map, map3};
pub use layout::{Layout, broadcast_shape};
pub use movement::places_along;
pub use run::Run;
pub use tensor::{Tensor, element_count, position, sizes};
pub use window::{Window, WindowAxis};
