//! The logs of simulations: PLUMED's COLVAR and GROMACS' `.xvg`. Their headers name the columns, the time and the angles.

use std::f64::consts::{PI, TAU};

use levelset_core::{Error, Result, find_name};

use crate::limits;
use crate::lines::Lines;
use crate::names::list;
use crate::source::Bytes;
use crate::table::{Column, Table};

pub const FIELDS: &str = "#! FIELDS";
const TIME: &str = "time";
/// The endings of the columns in which PLUMED prints a bias, which is no coordinate.
const BIASES: [&str; 5] = [".bias", ".rbias", ".rct", ".work", ".force2"];

/// Which of a log's columns are features.
pub struct Series {
    measured: Vec<String>,
    pub periods: Vec<(String, f64)>,
}

/// The two columns that put an angle on a circle.
fn on_circle(name: &str) -> [String; 2] {
    ["cos", "sin"].map(|part| format!("{part}_{name}"))
}

impl Series {
    /// The columns that are `listed`, or else the measured ones. If distances are taken, an angle goes on its circle.
    pub fn features(&self, listed: Vec<String>, for_distances: bool) -> Vec<String> {
        let angles = Vec::from_iter(self.periods.iter().map(|own| own.0.clone()));
        let placed = |name: String| match find_name(&angles, name.trim()).filter(|_| for_distances)
        {
            Some(at) => on_circle(&angles[at]).into(),
            None => vec![name],
        };
        if listed.is_empty() { self.measured.clone() } else { listed }
            .into_iter()
            .flat_map(placed)
            .collect()
    }
}

#[derive(Default)]
struct Header {
    /// From PLUMED's line of fields.
    fields: Option<Vec<String>>,
    /// PLUMED's constants, such as `min_phi`, and Grace's texts, such as that of `s0 legend`.
    settings: Vec<(String, String)>,
}

impl Header {
    fn add(&mut self, lines: &Lines) -> Result<()> {
        let line = lines.text.trim();
        if let Some(names) = line.strip_prefix(FIELDS) {
            let names = Vec::from_iter(names.split_whitespace().map(String::from));
            if *self.fields.get_or_insert_with(|| names.clone()) != names {
                return Err(lines
                    .fault("the fields differ from those of the first line; split the file here"));
            }
        } else if let Some((key, value)) =
            line.strip_prefix("#! SET").and_then(|rest| rest.trim().split_once(' '))
        {
            self.settings.push((key.into(), value.trim().into()));
        } else if let Some((key, value)) =
            line.strip_prefix('@').and_then(|rest| rest.split_once('"'))
        {
            self.settings.push((
                Vec::from_iter(key.split_whitespace()).join(" "),
                value.trim_end_matches('"').into(),
            ));
        }
        if self.settings.len() > limits::PREAMBLE_LINES {
            Err(limits::exceeded(limits::PREAMBLE_LINES, "settings"))
        } else {
            Ok(())
        }
    }

    fn names_and_periods(self, width: usize) -> Vec<(String, Option<f64>)> {
        let settings: std::collections::HashMap<_, _> = self.settings.into_iter().collect();
        let get = |key: &str| settings.get(key).filter(|value| !value.is_empty());
        if let Some(fields) = self.fields {
            let end = |key: String| match get(&key)?
                .strip_suffix("pi")
                .map(|times| times.trim_end_matches('*'))
            {
                Some("" | "+") => Some(PI),
                Some("-") => Some(-PI),
                Some(times) => Some(PI * times.parse::<f64>().ok()?),
                None => get(&key)?.parse().ok(),
            };
            let period =
                |name: &String| Some(end(format!("max_{name}"))? - end(format!("min_{name}"))?);
            return fields
                .iter()
                .map(|name| {
                    (name.clone(), period(name).filter(|own| own.is_normal() && *own > 0.0))
                })
                .collect();
        }
        let is_timed =
            get("xaxis label").is_none_or(|label| label.to_lowercase().starts_with(TIME));
        // These tools give torsions, in degrees. Their distributions have no time.
        let title = get("title").map(|title| title.to_lowercase()).unwrap_or_default();
        let are_angles = title.contains("ramachandran")
            || (is_timed && title.contains("dihedral") && !title.contains("correlation"));
        let name = |column: usize| match column {
            0 if is_timed => Some(TIME.to_owned()),
            0 => get("xaxis label").cloned(),
            _ => get(&format!("s{} legend", column - 1))
                .or(get("yaxis label").filter(|_| column == 1))
                .cloned(),
        };
        let period = |column: usize| (are_angles && (column > 0 || !is_timed)).then_some(360.0);
        (0..width)
            .map(|column| (name(column).unwrap_or_else(|| format!("x{column}")), period(column)))
            .collect()
    }
}

/// A column's cells, which are numbers if its first is.
enum Cells {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

pub fn read(text: Bytes) -> Result<Table> {
    let (mut lines, mut header, mut columns) = (Lines::new(text), Header::default(), Vec::new());
    let (mut cells, mut has_ended) = (0, false);
    while lines.advance()? {
        match lines.text.trim_start().chars().next() {
            None => continue,
            Some('#' | '@') => header.add(&lines)?,
            Some('&') => has_ended = true,
            Some(_) if has_ended => {
                return Err(
                    lines.fault("a second set of rows starts here; give each set its own file")
                );
            }
            Some(_) => {
                let words = Vec::from_iter(lines.text.split_whitespace());
                if columns.is_empty() {
                    let empty = |word: &&str| {
                        if word.parse::<f64>().is_ok() {
                            Cells::Numbers(Vec::new())
                        } else {
                            Cells::Text(Vec::new())
                        }
                    };
                    columns.extend(words.iter().map(empty));
                }
                let width = header.fields.as_ref().map_or(columns.len(), Vec::len);
                if words.len() != width || width != columns.len() || width > limits::COLUMNS {
                    return Err(lines.fault(format!(
                        "it has {} cells, and not {width}; remove a line that was cut short",
                        words.len()
                    )));
                }
                cells += width;
                limits::check_count::<f64>(3 * cells)?;
                for (column, word) in columns.iter_mut().zip(words) {
                    match column {
                        Cells::Numbers(values) => values.push(lines.value(word)?),
                        Cells::Text(cells) => cells.push(word.into()),
                    }
                }
            }
        }
    }
    if columns.is_empty()
        || header.fields.as_ref().is_some_and(|fields| fields.len() != columns.len())
    {
        return Err(Error::input("it has a header but no rows of data under it"));
    }
    table(header.names_and_periods(columns.len()), columns)
}

fn table(names: Vec<(String, Option<f64>)>, cells: Vec<Cells>) -> Result<Table> {
    let (mut series, mut biases) =
        (Series { measured: Vec::new(), periods: Vec::new() }, Vec::new());
    let (mut columns, mut circles) = (Vec::new(), Vec::new());
    for ((name, period), cells) in names.into_iter().zip(cells) {
        let values = match cells {
            Cells::Numbers(values) if name != TIME => values,
            Cells::Numbers(times) => {
                columns.push(Column::text(name, times.iter().map(f64::to_string).collect()));
                continue;
            }
            Cells::Text(cells) => {
                columns.push(Column::text(name, cells));
                continue;
            }
        };
        if let Some(period) = period {
            // On this circle a short step is as long as it is in the column's own unit.
            let radius = period / TAU;
            for (own, part) in on_circle(&name).into_iter().zip([f64::cos, f64::sin]) {
                circles.push(Column::numbers(
                    own,
                    values.iter().map(|value| radius * part(value / radius)).collect(),
                ));
            }
            series.periods.push((name.clone(), period));
        }
        if BIASES.iter().any(|ending| name.ends_with(ending)) {
            &mut biases
        } else {
            &mut series.measured
        }
        .push(name.clone());
        columns.push(Column::numbers(name, values));
    }
    let note = (!biases.is_empty()).then(|| {
        format!("these columns are biases, and are features only if named: {}", list(&biases))
    });
    columns.extend(circles);
    let mut table = Table::from_columns(columns)?.of_measurements().noting(note);
    table.series = Some(series);
    Ok(table)
}
