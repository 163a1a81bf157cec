//! A mixture as a table: a row for each component, with its weight, its sigma and its mean.

use levelset_cluster::SphericalMixture;
use levelset_core::{Context, Error, Matrix, Result, Within};
use levelset_io::{Dataset, Input, OutputFile, ReadOptions, read_dataset};
use ndarray::Axis;

use crate::job::{column_names, notes_on};

const PREFIX: &str = "mean_";

/// The mixture in `input`, with its means in the order of the columns of `data`. They are matched by
/// name, and by position only if no name matches.
pub(super) fn read(
    input: &Input,
    data: &Dataset,
    notes: &mut Vec<String>,
    cx: &Context,
) -> Result<SphericalMixture> {
    let table = read_dataset(input, &ReadOptions::default(), cx)?;
    notes.extend(notes_on(input.name(), &table.notes));
    let names = table.names.as_deref().unwrap_or_default();
    let mut mixture = || {
        let find = |name: &str| names.iter().position(|own| own.eq_ignore_ascii_case(name));
        let (Some(weight), Some(sigma)) = (find("weight"), find("sigma")) else {
            return Err(Error::input(
                "it needs the numeric columns weight and sigma, then one for each coordinate of the mean",
            ));
        };
        let features = column_names(data.names.as_deref(), data.values.ncols());
        let mut means: Vec<usize> =
            (0..names.len()).filter(|&c| c != weight && c != sigma).collect();
        let named = |feature: &String| {
            let mut columns = means.iter().copied();
            columns
                .find(|&c| names[c] == *feature || names[c].strip_prefix(PREFIX) == Some(feature))
        };
        let matched: Vec<usize> = features.iter().filter_map(named).collect();
        if matched.len() == features.len() {
            means = matched;
        } else if means.len() != features.len() || (data.names.is_some() && !matched.is_empty()) {
            let own: Vec<&str> = means.iter().map(|&c| names[c].as_str()).collect();
            return Err(Error::input(format!(
                "its means have the columns {}, but the data has {}; give one for each",
                own.join(", "),
                features.join(", ")
            )));
        } else {
            notes.push(format!(
                "The means in {} are matched to the data's columns by position.",
                input.display()
            ));
        }
        let column = |c: usize| table.values.column(c).to_vec();
        SphericalMixture::new(column(weight), table.values.select(Axis(1), &means), column(sigma))
    };
    mixture().within(input.display())
}

/// A table that [`read`] accepts.
pub(super) fn table(mixture: &SphericalMixture, data: &Dataset) -> OutputFile {
    let features = column_names(data.names.as_deref(), data.values.ncols());
    let means = features.iter().map(|name| format!("{PREFIX}{name}"));
    let names: Vec<String> =
        ["weight", "sigma"].map(String::from).into_iter().chain(means).collect();
    let values = Matrix::from_shape_fn((mixture.weights().len(), names.len()), |(k, c)| match c {
        0 => mixture.weights()[k],
        1 => mixture.deviations()[k],
        _ => mixture.means()[[k, c - 2]],
    });
    OutputFile::table(names, values)
}
