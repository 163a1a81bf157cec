//! Recover named factors from trained models, and audit the answer.
