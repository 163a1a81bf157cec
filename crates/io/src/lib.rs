//! Files in and out of levelset.
