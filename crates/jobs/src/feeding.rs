//! Which columns of a table a model is fed: those that its inputs name, or else all of them in order.

use levelset_core::{Context, Error, Result};
use levelset_io::{Input, ReadOptions, read_dataset};
use levelset_models::{ColumnMatch, NamedInput, list_names};

/// The column for each number that a model with these `inputs` takes, or `None` if it takes them
/// in order. Columns that the user has `listed` may stand in for inputs of other names.
pub(crate) fn columns_for(
    inputs: &[NamedInput],
    names: &[String],
    listed: bool,
) -> Result<Option<Vec<usize>>> {
    let matched = ColumnMatch::new(inputs, names)?;
    match matched.places() {
        Err(_) if listed && matched.agrees_with_order() => Ok(None),
        Ok(None) if inputs.len() > 1 && !matched.agrees_with_order() => Err(Error::input(format!(
            "the model reads {}, but the data has the columns {}; name them after the inputs",
            list_names(inputs.iter().map(|input| &input.name)),
            list_names(names)
        ))),
        places => places,
    }
}

/// Whether a model with these inputs may read only some of a table's columns.
pub(crate) fn may_pick_columns(inputs: &[NamedInput]) -> bool {
    inputs.iter().any(|input| input.width == 1)
}

/// `options`, narrowed to the columns that `wanted` picks from the header of the table in `input`.
/// A gap in another column is then no error, and a column such as `store_id` can be read.
pub(crate) fn narrowed(
    options: ReadOptions,
    input: &Input,
    cx: &Context,
    wanted: impl FnOnce(&[String]) -> Option<Vec<usize>>,
) -> Result<ReadOptions> {
    // A pipe can be read only once.
    if !input.is_stored() {
        return Ok(options);
    }
    let lenient = options.clone().with_missing_allowed(true).with_text_sufficient();
    let table = read_dataset(input, &lenient, cx)?;
    let Some(mut header) = table.names else { return Ok(options) };
    header.extend(table.identifiers.into_iter().map(|column| column.name));
    let Some(places) = wanted(&header) else { return Ok(options) };
    let names: Vec<String> = places.into_iter().map(|place| header[place].clone()).collect();
    // The reader trims the names that it is asked for, and a frame's may end in a space.
    let can_ask = names.iter().all(|name| name.trim() == name);
    Ok(if can_ask { options.with_columns(names) } else { options })
}

/// Says in which order `models` with these `inputs` got the columns, which have `names` or are
/// `listed` by position.
pub(crate) fn order_note(
    models: &str,
    inputs: &[NamedInput],
    names: Option<&[String]>,
    listed: &[String],
) -> String {
    let order = match (names, listed) {
        (Some(names), _) => format!("in this order: {}", list_names(names)),
        (None, []) => "in the data's own order, since it has no header".to_owned(),
        (None, _) => format!("in this order: {}", list_names(listed)),
    };
    let inputs = match inputs {
        [] | [_] => String::new(),
        _ => format!(" The inputs are {}.", list_names(inputs.iter().map(|input| &input.name))),
    };
    format!("The columns could not be matched to {models} by name, and were fed {order}.{inputs}")
}
