//! The kinds of value that options take, beyond numbers, names and choices.

use std::ops::RangeInclusive;

pub(crate) use levelset_validate::analysis::parse_share as share;

/// A name, and the period of the angle that it stands for.
pub(crate) type Period = (String, f64);

/// A name, and a whole number that it may go without.
pub(crate) type Count = (String, Option<usize>);

/// A name and a whole number.
pub(crate) type Dimension = (String, usize);

/// How much worse a rival may be: in units of the loss, or as a share of it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Slack {
    pub(crate) units: f64,
    pub(crate) share: f64,
}

/// Both ends count.
pub(crate) fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text
        .split_once("..")
        .map_or((text, text), |(first, last)| (first, last.trim_start_matches('=')));
    let number = |text: &str| {
        text.trim().parse().map_err(|_| "write a whole number, or a range such as 2..8".to_owned())
    };
    Ok(number(first)?..=number(last)?)
}

pub(crate) fn slack(text: &str) -> Result<Slack, &'static str> {
    share(text).map(|value| match text.ends_with('%') {
        true => Slack { units: 0.0, share: value },
        false => Slack { units: value, share: 0.0 },
    })
}

pub(crate) fn count(text: &str) -> Result<Count, String> {
    let Some((name, count)) = text.rsplit_once('=') else { return Ok((text.to_owned(), None)) };
    let count = count.trim().parse().map_err(|_| format!("'{count}' is not a whole number"))?;
    Ok((name.trim().to_owned(), Some(count)))
}

pub(crate) fn dimension(text: &str) -> Result<Dimension, String> {
    let (name, count) = count(text)?;
    Ok((name.clone(), count.ok_or_else(|| format!("give its dimension too, as in {name}=2"))?))
}

/// A name alone is an angle in radians.
pub(crate) fn period(text: &str) -> Result<Period, String> {
    let Some((name, period)) = text.rsplit_once('=') else {
        return Ok((text.to_owned(), std::f64::consts::TAU));
    };
    Ok((
        name.to_owned(),
        period.parse().map_err(|_| format!("the period '{period}' is not a number"))?,
    ))
}
