//! Finding the columns of a table that a model's inputs are named after.

use std::collections::HashMap;

use levelset_core::{Error, Result};

/// The names that a message lists.
const LISTED: usize = 12;

/// An input of a model.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NamedInput {
    /// Its name in the model.
    pub name: String,
    /// The numbers that it takes from each row.
    pub width: usize,
}

impl NamedInput {
    /// An input that takes the one column `name`.
    pub fn column(name: impl Into<String>) -> Self {
        Self { name: name.into(), width: 1 }
    }
}

/// The first few of `names`, for a message.
pub fn list_names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter();
    let start = Vec::from_iter(names.by_ref().take(LISTED).map(|name| format!("'{name}'")));
    match names.count() {
        0 => start.join(", "),
        more => format!("{} and {more} more", start.join(", ")),
    }
}

/// `name` as skl2onnx spells an input: `sepal length (cm)` is `sepal_length__cm_`, and `2nd` is `_2nd`.
fn exported(name: &str) -> String {
    let start = name.starts_with(|letter: char| letter.is_ascii_digit()).then_some('_');
    let kept = |letter: char| if letter.is_alphanumeric() || letter == '+' { letter } else { '_' };
    start.into_iter().chain(name.chars().map(kept)).collect()
}

/// How a model may have spelled a column's name.
#[derive(Clone, Copy)]
struct Spelling {
    respell: fn(&str) -> String,
    ignores_case: bool,
}

impl Spelling {
    fn folded(self, name: String) -> String {
        if self.ignores_case { name.to_lowercase() } else { name }
    }
}

/// From the closest to the loosest. The third is LightGBM's.
const SPELLINGS: [Spelling; 5] = [
    Spelling { respell: str::to_owned, ignores_case: false },
    Spelling { respell: exported, ignores_case: false },
    Spelling { respell: |name| name.replace(' ', "_"), ignores_case: false },
    Spelling { respell: str::to_owned, ignores_case: true },
    Spelling { respell: exported, ignores_case: true },
];

/// A table's columns under each of some [`SPELLINGS`].
struct Header<'a> {
    columns: &'a [String],
    places: Vec<HashMap<String, Vec<usize>>>,
}

impl<'a> Header<'a> {
    fn new(columns: &'a [String], spellings: usize) -> Self {
        let places = SPELLINGS[..spellings].iter().map(|spelling| {
            let mut places: HashMap<String, Vec<usize>> = HashMap::new();
            for (place, name) in columns.iter().enumerate() {
                places.entry(spelling.folded((spelling.respell)(name))).or_default().push(place);
            }
            places
        });
        Self { columns, places: places.collect() }
    }

    fn column(&self, name: &str) -> Result<Option<usize>> {
        let mut spellings = self.places.iter().zip(SPELLINGS);
        let found = spellings.find_map(|(places, own)| places.get(&own.folded(name.to_owned())));
        match found.map(Vec::as_slice) {
            None => Ok(None),
            Some(&[place]) => Ok(Some(place)),
            Some(places) => Err(Error::input(format!(
                "the model's input '{name}' could be any of the columns {}; rename or leave out \
                 those that it is not",
                list_names(places.iter().map(|&place| &self.columns[place]))
            ))),
        }
    }

    /// The column of that name or, for a wider input `v`, all of `v_0`, `v_1` and so on.
    fn columns(&self, input: &NamedInput) -> Result<Option<Vec<usize>>> {
        if input.width == 1 {
            return Ok(self.column(&input.name)?.map(|place| vec![place]));
        }
        let part = |number: usize| self.column(&format!("{}_{number}", input.name));
        // A longer run of such columns is some other vector.
        if part(input.width)?.is_some() { Ok(None) } else { (0..input.width).map(part).collect() }
    }
}

/// What the names of a model's inputs say about a table's columns.
#[derive(Debug, Clone)]
pub struct ColumnMatch<'a> {
    inputs: &'a [NamedInput],
    columns: &'a [String],
    /// For each input, its columns.
    found: Vec<Option<Vec<usize>>>,
}

impl<'a> ColumnMatch<'a> {
    /// Looks for each input among the `columns`: spelled exactly, or else as exporters respell
    /// names, or else in another letter case.
    ///
    /// # Errors
    /// If an input could be either of two columns, or two inputs would read the same one.
    pub fn new(inputs: &'a [NamedInput], columns: &'a [String]) -> Result<Self> {
        // Exporters call a lone input `X` whatever it holds, so it must not find a column `x`.
        let is_placeholder = matches!(inputs, [only] if only.name == "X");
        let header = Header::new(columns, if is_placeholder { 1 } else { SPELLINGS.len() });
        let found: Vec<_> = inputs.iter().map(|own| header.columns(own)).collect::<Result<_>>()?;
        let mut readers = HashMap::new();
        for (input, places) in inputs.iter().zip(&found) {
            for &place in places.iter().flatten() {
                if let Some(other) = readers.insert(place, &input.name) {
                    return Err(Error::input(format!(
                        "the model's inputs '{other}' and '{}' both match the column '{}'; give \
                         each a column with exactly its name",
                        input.name, columns[place]
                    )));
                }
            }
        }
        Ok(Self { inputs, columns, found })
    }

    /// The column for each number that the model takes, or `None` if no input names a column.
    ///
    /// # Errors
    /// If only some inputs name a column.
    pub fn places(&self) -> Result<Option<Vec<usize>>> {
        let names = |is_found: bool| {
            let inputs = self.inputs.iter().zip(&self.found);
            inputs.filter(move |own| own.1.is_some() == is_found).map(|own| &own.0.name)
        };
        if names(true).next().is_none() {
            return Ok(None);
        }
        if names(false).next().is_none() {
            return Ok(Some(self.found.iter().flatten().flatten().copied().collect()));
        }
        Err(Error::input(format!(
            "the model reads {} by name, but the data lacks {}; its columns are {}. Add or rename \
             columns so that every input has its own",
            list_names(names(true)),
            list_names(names(false)),
            list_names(self.columns)
        )))
    }

    /// Whether the columns can be fed as they stand: there are as many as the model takes, and each
    /// that an input names is in that input's place.
    pub fn agrees_with_order(&self) -> bool {
        let mut end = 0;
        let in_place = self.inputs.iter().zip(&self.found).all(|(input, places)| {
            let own = end..end + input.width;
            end = own.end;
            places.as_ref().is_none_or(|places| places.iter().copied().eq(own))
        });
        in_place && end == self.columns.len()
    }
}
