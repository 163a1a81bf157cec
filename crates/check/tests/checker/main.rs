//! What an audit of the checker relies on. Its claims are compared with enumeration in `validate`.

mod families;
mod reading_order;
