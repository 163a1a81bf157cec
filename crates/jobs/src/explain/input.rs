//! The table or trajectory that is explained.

use levelset_core::{Context, Message, Result, View, Within, message};
use levelset_explain::Molecule;
use levelset_io::{Dataset, positions, read_features, text_name};

use crate::job::{PreparationOptions, Rows, blamed, data_options, messages, refuse, side_options};
use crate::molecule::{TrajectoryOptions, is_trajectory};

pub(super) struct Input<'a> {
    pub(super) data: &'a levelset_io::Input,
    pub(super) options: &'a TrajectoryOptions,
    /// One for each feature.
    pub(super) names: Vec<String>,
    pub(super) notes: Vec<Message>,
    pub(super) rows: Rows,
    /// The features are made from the file's columns, and are none of them.
    pub(super) is_prepared: bool,
    /// If the rows are in order of time: the first row in the file of each run but the first.
    restarts: Option<Vec<usize>>,
    /// The columns that are angles, with their periods.
    pub(super) periods: Vec<(String, f64)>,
    /// Of the rows that are kept.
    contents: Contents,
}

enum Contents {
    /// The features and, if those were picked, all the file's numeric columns.
    Table(Dataset, Option<Dataset>),
    Frames(Molecule),
}

/// x0, x1 and so on, for the features of a table without a header. A counter that was set aside keeps its number.
fn numbered(table: &Dataset) -> Vec<String> {
    let is_numeric = |at: usize| {
        let aside = table.identifiers.iter().find(|own| own.name == text_name(at));
        aside.is_none_or(|own| {
            own.cells.iter().all(|cell| cell.is_empty() || cell.parse::<f64>().is_ok())
        })
    };
    let mut texts = (0..table.values.ncols() + table.identifiers.len())
        .filter(|&at| !is_numeric(at))
        .peekable();
    let mut passed = 0;
    let name = |at: usize| {
        passed += std::iter::from_fn(|| texts.next_if(|&text| text < at)).count();
        format!("x{}", at - passed)
    };
    positions(&table.identifiers, table.values.ncols()).map(name).collect()
}

/// If a column called time mostly rises, the rows at which it starts again.
fn restarts_of(rows: &Rows) -> Option<Vec<usize>> {
    let column = rows.identifiers.iter().find(|column| column.name.eq_ignore_ascii_case("time"))?;
    let times =
        column.cells.iter().map(|cell| cell.parse::<f64>().ok()).collect::<Option<Vec<_>>>()?;
    let restarts = Vec::from_iter((1..times.len()).filter(|&row| times[row] < times[row - 1]));
    (10 * restarts.len() < times.len()).then_some(restarts)
}

impl<'a> Input<'a> {
    /// With `drops`, the incomplete rows are dropped, and so are the `gaps` that other files have.
    #[allow(clippy::too_many_arguments, reason = "they are the options of one job")]
    pub(super) fn read(
        data: &'a levelset_io::Input,
        columns: &'a [String],
        options: &'a TrajectoryOptions,
        drops: bool,
        gaps: &[usize],
        preparation: &PreparationOptions,
        cx: &Context,
    ) -> Result<Self> {
        let is_prepared = !preparation.at_most_standardizes();
        if is_trajectory(data) {
            refuse(
                "a trajectory",
                &preparation
                    .given()
                    .map(|(name, is_given)| (name, is_given && name != "standardize")),
            )?;
            let (mut frames, mut notes) = options.frames(data, columns, None, cx)?;
            let mut rows = Rows::new(data.name(), frames.positions.nrows(), drops);
            rows.drop_rows(gaps.iter().copied())?;
            let (restarts, periods) = (Some(std::mem::take(&mut frames.restarts)), Vec::new());
            frames.positions = rows.keep(frames.positions);
            frames.cells = frames.cells.map(|cells| rows.keep(cells));
            let molecule = Molecule::new(&frames, &options.featurization, cx);
            let molecule =
                molecule.map_err(|error| rows.renumbered(error)).within(data.display())?;
            notes.extend(molecule.notes().iter().cloned().chain(messages(rows.note())));
            let (names, contents) = (molecule.featurizer().names(), Contents::Frames(molecule));
            return Ok(Self {
                data,
                options,
                names,
                notes,
                rows,
                is_prepared,
                restarts,
                periods,
                contents,
            });
        }
        options.check_unused(data)?;
        let reading = preparation.for_reader(data_options(columns, drops)).with_sparse_kept(false);
        let mut table =
            read_features(data, &reading.with_measurements_only(true).with_double_precision(), cx)?;
        let periods = table.periods.take();
        let (categories, mut table) = (std::mem::take(&mut table.categories), Dataset::from(table));
        let unnamed = numbered(&table);
        let mut rows = Rows::of(data.name(), &mut table, drops)?;
        rows.drop_rows(gaps.iter().copied())?;
        let restarts = restarts_of(&rows).or(periods.as_ref().map(|_| Vec::new()));
        let periods = periods.unwrap_or_default();
        let mut notes = messages(table.notes.drain(..).chain(rows.note()));
        // The other columns only add to the dictionary, so a fault in one is no reason to stop.
        let whole = ((!columns.is_empty() || !periods.is_empty()) && data.is_stored())
            .then(|| rows.read_beside(data, &side_options(&[]), cx));
        if let Some(Err(error)) = &whole {
            notes.push(message!["The other columns could not be read: ", error.message(), "."]);
        }
        let mut whole = whole.and_then(Result::ok);
        // The features were picked by their positions in the file, so the others go by theirs.
        if let Some(whole) = whole.as_mut().filter(|whole| whole.names.is_none()) {
            let places = positions(&whole.identifiers, whole.values.ncols());
            whole.names = Some(places.map(|at| format!("x{at}")).collect());
        }
        for table in whole.iter_mut().chain([&mut table]) {
            table.values = rows.keep(std::mem::take(&mut table.values));
        }
        let mut names = match table.names.is_none() && !columns.is_empty() {
            true => columns.iter().map(|position| format!("x{}", position.trim())).collect(),
            false => table.names.clone().unwrap_or(unnamed),
        };
        if is_prepared {
            let fitted = preparation.fit(table.values.clone().into(), categories, cx);
            let (x, recipe) =
                fitted.map_err(|error| blamed(rows.renumbered(error), data.display()))?;
            notes.push(recipe.describe(&names).into());
            whole = whole.or_else(|| {
                let mut own = table.clone();
                own.names = Some(names.clone());
                Some(own)
            });
            names = recipe.names(names.iter().map(|name| format!("prepared {name}")).collect());
            table.values = x.into_matrix();
        }
        Ok(Self {
            data,
            options,
            names,
            notes,
            rows,
            is_prepared,
            restarts,
            periods,
            contents: Contents::Table(table, whole),
        })
    }

    /// Among the kept rows, those that do not follow the one before in time. It is `None` unless the rows are known to
    /// be in order of time, or `are_timed`.
    pub(super) fn restarts(&self, are_timed: bool) -> Option<Vec<usize>> {
        let in_file = self.restarts.as_deref().or(are_timed.then_some(&[]))?;
        let mut restarts = Vec::from_iter(
            in_file.iter().chain(self.rows.dropped()).map(|&row| self.rows.among_kept(row)),
        );
        restarts.sort_unstable();
        restarts.dedup();
        Some(restarts)
    }

    /// Whether the feature `name` is one of the two that put an angle on its circle.
    pub(super) fn is_on_circle(&self, name: &str) -> bool {
        let angle = name.strip_prefix("cos_").or(name.strip_prefix("sin_"));
        self.periods.iter().any(|own| Some(&own.0[..]) == angle)
    }

    pub(super) fn features(&self) -> View<'_> {
        match &self.contents {
            Contents::Table(table, _) => table.values.view(),
            Contents::Frames(molecule) => molecule.features(),
        }
    }

    pub(super) fn molecule(&self) -> Option<&Molecule> {
        if let Contents::Frames(molecule) = &self.contents { Some(molecule) } else { None }
    }

    /// All the file's numeric columns, if only some are features.
    pub(super) fn whole(&self) -> Option<&Dataset> {
        if let Contents::Table(_, whole) = &self.contents { whole.as_ref() } else { None }
    }

    pub(super) fn has_header(&self) -> bool {
        !matches!(&self.contents, Contents::Table(table, _) if table.names.is_none())
    }
}
