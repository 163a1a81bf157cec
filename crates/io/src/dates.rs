//! The times of a track's rows, from text.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use levelset_core::{Error, Result, Row, Setting, message};
use rayon::prelude::*;

use crate::TextColumn;

/// A date that ends in its whole year, and has a month's name or the points of the day-first order.
fn with_year_last(text: &str) -> Option<NaiveDateTime> {
    let formats = ["%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y"];
    let parse = |format| NaiveDate::parse_and_remainder(text, format).ok();
    let (date, clock) = formats
        .into_iter()
        .find_map(parse)
        .filter(|found| (1000..=9999).contains(&found.0.year()))?;
    moment(&format!("{date}{clock}"))
}

/// A date that cannot be misread. Without a zone it is taken as UTC.
fn moment(text: &str) -> Option<NaiveDateTime> {
    if !text.as_bytes().get(..4)?.iter().all(u8::is_ascii_digit) {
        return with_year_last(text);
    }
    let text = text.trim_end_matches("UTC").trim_end().replace('T', " ").replace('/', "-");
    let with_clock = |format: &str| {
        let zoned = || DateTime::parse_from_str(&text, &format!("{format}%#z"));
        NaiveDateTime::parse_from_str(&text, format).or_else(|_| Ok(zoned()?.naive_utc()))
    };
    let midnight = |_| Ok(NaiveDate::parse_from_str(&text, "%F")?.and_time(NaiveTime::MIN));
    let parsed: chrono::ParseResult<_> = with_clock("%F %T%.f").or_else(|_| with_clock("%F %R"));
    parsed.or_else(midnight).map_err(|_: chrono::ParseError| ()).ok()
}

/// Days from the first row.
pub fn days(column: &TextColumn) -> Result<Vec<f64>> {
    let moments: Vec<_> = column.cells.par_iter().map(|cell| moment(cell)).collect();
    if let Some(row) = moments.iter().position(Option::is_none) {
        let text: String = column.cells[row].chars().take(40).collect();
        return Err(Error::input(message![
            "row ",
            Row(row),
            " (counting from 0), column '",
            &column.name,
            "': {text:?} is neither a number nor a date that cannot be misread; write times as \
             2024-01-31 or 2024-01-31T18:00:00, or take the rows in their order with ",
            Setting::new("no_time")
        ]));
    }
    let moments: Vec<_> = moments.into_iter().flatten().collect();
    Ok(moments.iter().map(|&moment| (moment - moments[0]).as_seconds_f64() / 86_400.0).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days_of(cells: &[&str]) -> Result<Vec<f64>> {
        days(&TextColumn::new("date", cells.iter().map(|&cell| cell.to_owned()).collect()))
    }

    #[test]
    fn dates_are_read_with_and_without_clocks_and_zones() {
        let cells = [
            "2024-02-28",
            "2024/03/01",
            "2024-02-28 06:00",
            "2024-02-28T12:00:00Z",
            "2024-02-28T20:00:00.000+02:00",
            "2024-02-29 00:00:00 UTC",
            "01.03.2024 06:00",
            "2 Mar 2024",
            "March 3, 2024",
        ];
        assert_eq!(days_of(&cells).unwrap(), [0.0, 2.0, 0.25, 0.5, 0.75, 1.0, 2.25, 3.0, 4.0]);
    }

    #[test]
    fn a_date_that_could_be_misread_is_refused() {
        for cell in ["01/02/2024", "01-02-24", "01.02.24", "2023-02-29", ""] {
            assert!(days_of(&["2024-01-01", cell]).unwrap_err().to_string().contains("row 1"));
        }
    }
}
