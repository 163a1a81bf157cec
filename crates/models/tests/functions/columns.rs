//! Inputs find the columns that they are named after.

use levelset_core::Result;
use levelset_models::{ColumnMatch, NamedInput};

fn find(inputs: &[NamedInput], columns: &[&str]) -> Result<Option<Vec<usize>>> {
    let columns = Vec::from_iter(columns.iter().map(|&name| name.to_owned()));
    ColumnMatch::new(inputs, &columns)?.places()
}

fn places(inputs: &[&str], columns: &[&str]) -> Result<Option<Vec<usize>>> {
    find(&Vec::from_iter(inputs.iter().copied().map(NamedInput::column)), columns)
}

#[test]
fn names_match_as_exporters_respell_them() {
    let columns = ["2nd", "sepal length (cm)", "Größe", "Na+ level", "petal (cm)"];
    let inputs = ["sepal_length__cm_", "_2nd", "größe", "Na+_level", "petal_(cm)"];
    assert_eq!(places(&inputs, &columns).unwrap(), Some(vec![1, 0, 2, 3, 4]));
    assert_eq!(places(&["a_b", "A_b"], &["a b", "A_b", "a_b"]).unwrap(), Some(vec![2, 1]));
}

#[test]
fn names_that_say_nothing_leave_the_order_alone() {
    assert_eq!(places(&["input_0", "input_1"], &["a", "b"]).unwrap(), None);
    assert_eq!(places(&["X"], &["x", "y"]).unwrap(), None);
    // Only the column's name is ever respelled.
    assert_eq!(places(&["t<5"], &["t>5"]).unwrap(), None);
}

#[test]
fn a_wide_input_takes_a_whole_run_of_numbered_columns() {
    let mut wide = NamedInput::column("v");
    wide.width = 2;
    let inputs = [wide, NamedInput::column("age")];
    assert_eq!(find(&inputs, &["age", "v_1", "v_0"]).unwrap(), Some(vec![2, 1, 0]));
    assert!(find(&inputs, &["age", "v_0", "v_1", "v_2"]).is_err());
    assert!(find(&inputs, &["age", "v_0", "w"]).is_err());
}

#[test]
fn a_partial_or_ambiguous_match_is_refused_with_its_cause() {
    for (inputs, columns, cause) in [
        (["a", "b"], ["b", "c"], "reads 'b' by name, but the data lacks 'a'"),
        (["a_b", "a_b1"], ["a b", "a-b"], "could be any of the columns 'a b', 'a-b'"),
        (["Age", "AGE"], ["age", "b"], "'Age' and 'AGE' both match the column 'age'"),
    ] {
        let message = places(&inputs, &columns).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
