//! Which columns of a table a model is fed: those that its inputs name, or else all of them in order.

use levelset_core::{Error, Result};

use crate::{ColumnMatch, NamedInput, OnnxModel, list_names};

/// The column for each number that a model with these `inputs` takes, or `None` if it takes them
/// in order. Columns that the user has `listed` may stand in for inputs of other names.
pub fn columns_for(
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
pub fn may_pick_columns(inputs: &[NamedInput]) -> bool {
    inputs.iter().any(|input| input.width == 1) && inputs.iter().all(|input| input.width > 0)
}

/// Says in which order `models` with these `inputs` got the columns, which have `names` or are
/// `listed` by position.
pub fn order_note(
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

/// Says which outputs of the `model` of this `name` are left out, if any.
pub fn random_note(name: &str, model: &OnnxModel) -> Option<String> {
    let random = model.random_outputs();
    (!random.is_empty()).then(|| {
        format!(
            "{name} draws {} at random, so that is left out of its outputs.",
            list_names(random)
        )
    })
}
