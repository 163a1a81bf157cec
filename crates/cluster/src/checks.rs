//! The refusals that several methods share.

use levelset_core::{Error, Result};

/// A search holds something for every start.
const MOST_STARTS: usize = 100_000;

pub(crate) fn check_at_least(name: &str, value: usize, least: usize) -> Result<()> {
    if value >= least {
        return Ok(());
    }
    Err(Error::parameter(name, value, format!("at least {least}")))
}

pub(crate) fn check_n_init(n_init: usize) -> Result<()> {
    check_at_least("n_init", n_init, 1)?;
    if n_init > MOST_STARTS {
        return Err(Error::parameter("n_init", n_init, format!("at most {MOST_STARTS}")));
    }
    Ok(())
}
