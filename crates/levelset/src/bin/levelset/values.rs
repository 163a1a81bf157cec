//! The kinds of value that options take.

use std::ops::RangeInclusive;

/// Both ends count.
pub fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text
        .split_once("..")
        .map_or((text, text), |(first, last)| (first, last.trim_start_matches('=')));
    let number = |text: &str| {
        text.trim().parse().map_err(|_| "write a whole number, or a range such as 2..8".to_owned())
    };
    Ok(number(first)?..=number(last)?)
}

pub fn share(text: &str) -> Result<f64, String> {
    let (number, unit) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    number
        .trim()
        .parse::<f64>()
        .map(|number| number / unit)
        .map_err(|_| "write a number, or a percentage such as 1%".to_owned())
}

pub fn periodic(text: &str) -> Result<(String, f64), String> {
    let Some((name, period)) = text.rsplit_once('=') else {
        return Ok((text.to_owned(), std::f64::consts::TAU));
    };
    Ok((
        name.to_owned(),
        period.parse().map_err(|_| format!("the period '{period}' is not a number"))?,
    ))
}

/// Declares the values of an option, and the library's enum with the same variants.
macro_rules! choices {
    ($name:ident => $target:ty { $($(#[$meta:meta])* $variant:ident,)* }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name { $($(#[$meta])* $variant,)* }

        impl From<$name> for $target {
            fn from(choice: $name) -> Self {
                #[allow(unused_doc_comments)]
                match choice { $($(#[$meta])* $name::$variant => Self::$variant,)* }
            }
        }
    };
}

pub(crate) use choices;
