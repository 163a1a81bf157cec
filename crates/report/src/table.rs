//! Rows of cells under headings.

use serde::Serialize;

use crate::Words;

/// A table. One without rows is left out of its document.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) headings: Vec<Words>,
    pub(crate) rows: Vec<Vec<Cell>>,
    pub(crate) word_columns: Vec<usize>,
    pub(crate) spacing: Vec<(usize, usize)>,
    pub(crate) selections: Vec<Selection>,
}

/// The points of the page's [explorer](crate::Cloud) that a row of a table stands for.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Selection {
    /// Those that have, in the colouring of this name, this category.
    Group(String, String),
    /// These rows of the input.
    Rows(Vec<usize>),
}

impl Table {
    /// A table whose first column holds words, and the others numbers. It may have no headings.
    pub fn new(
        headings: impl IntoIterator<Item: Into<Words>>,
        rows: impl IntoIterator<Item: IntoIterator<Item: Into<Cell>>>,
    ) -> Self {
        Self {
            headings: headings.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()).collect(),
            word_columns: vec![0],
            spacing: Vec::new(),
            selections: Vec::new(),
        }
    }

    /// Only these columns hold words, which are set to the left. Numbers are set to the right.
    #[must_use]
    pub fn with_word_columns(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { word_columns: columns.into_iter().collect(), ..self }
    }

    /// For a terminal, the spaces before each column and its least width. Without them a column
    /// follows two spaces, and is as wide as its widest cell.
    #[must_use]
    pub fn with_spacing(self, spacing: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self { spacing: spacing.into_iter().collect(), ..self }
    }

    /// Each row in turn selects these points when it is clicked, and says how many of them are selected.
    #[must_use]
    pub fn selecting(self, selections: impl IntoIterator<Item = Selection>) -> Self {
        Self { selections: selections.into_iter().collect(), ..self }
    }
}

/// A cell of a [`Table`]. Anything that makes [`Words`] makes one.
#[derive(Debug, Clone)]
pub struct Cell {
    pub(crate) words: Words,
    pub(crate) is_marked: bool,
    pub(crate) columns: usize,
    pub(crate) bar: Option<[Option<f64>; 2]>,
}

impl<T: Into<Words>> From<T> for Cell {
    fn from(words: T) -> Self {
        Self { words: words.into(), is_marked: false, columns: 1, bar: None }
    }
}

impl Cell {
    /// For the page, a bar and a line across its track. Both are shares of the track's length.
    pub fn bar(length: Option<f64>, line: Option<f64>) -> Self {
        Self { bar: Some([length, line]), ..Self::from("") }
    }

    /// Whether it stands out on the page.
    #[must_use]
    pub fn marked(self, is_marked: bool) -> Self {
        Self { is_marked, ..self }
    }

    /// On the page it takes this many columns, and is set to the left.
    #[must_use]
    pub fn across(self, columns: usize) -> Self {
        Self { columns, ..self }
    }
}
