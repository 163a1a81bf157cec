//! The columns of a table as positions and a field.

use levelset_core::{
    Context, Error, Matrix, Message, Partition, Points, Result, Setting, Within, find_name, message,
};
use levelset_flow::{Globe, track_velocities};
use levelset_io::{Dataset, TextColumn, days, is_missing, positions, read_dataset, text_name};
use ndarray::Axis;

use super::FlowJob;
use crate::job::{Recipe, Rows, blamed, data_options, missing, refuse, side_options};

const TIMES: [&str; 7] = ["timestamp", "datetime", "time", "t", "step", "frame", "date"];
const LONGITUDES: [&str; 4] = ["longitude", "lon", "long", "lng"];
const LATITUDES: [&str; 2] = ["latitude", "lat"];

/// The points that were read, with their field.
pub(super) struct Cloud {
    /// As the file has them.
    pub(super) positions: Matrix,
    pub(super) names: Vec<String>,
    pub(super) globe: Option<Globe>,
    /// In the space of [`Cloud::points`].
    pub(super) vectors: Option<Matrix>,
    pub(super) tracks: Option<Partition>,
    pub(super) time: Option<String>,
    pub(super) rows: Rows,
    pub(super) notes: Vec<Message>,
}

impl Cloud {
    pub(super) fn points(&self) -> Points<'_> {
        self.globe.as_ref().map_or(self.positions.view(), Globe::points).into()
    }

    /// Vectors at the points, in the components that the file has.
    pub(super) fn components(&self, vectors: Matrix) -> Result<Matrix> {
        match &self.globe {
            Some(globe) => globe.east_north(vectors.view()),
            None => Ok(vectors),
        }
    }
}

/// The numbers that were read, with a name for every column.
struct Table {
    values: Matrix,
    names: Vec<String>,
    rows: Rows,
}

/// The track or the time of each row.
enum Column {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

impl Column {
    /// Drops the rows that have no value in it, or else fails at the first.
    fn require(&self, name: &str, rows: &mut Rows) -> Result<()> {
        let is_gap = |&row: &usize| match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Text(cells) => is_missing(&cells[row]),
        };
        let gaps: Vec<usize> = (0..rows.total()).filter(is_gap).collect();
        match (self, gaps.first()) {
            (_, None) => Ok(()),
            _ if rows.drops => rows.drop_rows(gaps),
            (Self::Text(cells), Some(&row)) => Err(missing(rows.path(), row, name, &cells[row])),
            (Self::Numbers(_), Some(&row)) => Err(missing(rows.path(), row, name, "")),
        }
    }

    fn into_text(self) -> Vec<String> {
        let cell = |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
        match self {
            Self::Numbers(values) => values.into_iter().map(cell).collect(),
            Self::Text(cells) => cells,
        }
    }

    /// The times of the kept rows.
    fn into_times(self, name: &str, rows: &Rows, notes: &mut Vec<Message>) -> Result<Vec<f64>> {
        let cells = match self {
            Self::Numbers(values) => return Ok(rows.keep_cells(values)),
            Self::Text(cells) => rows.keep_cells(cells),
        };
        // Whole numbers under a name such as `index` are read as text.
        cells.iter().map(|cell| cell.parse()).collect::<Result<_, _>>().or_else(|_| {
            notes.push("the times are dates, so velocities are per day".into());
            days(&TextColumn::new(name, cells))
        })
    }
}

/// Each kept row's place in its track. A dropped row leaves a longer step.
fn steps(tracks: &[String], rows: &Rows) -> Vec<f64> {
    let mut lengths = std::collections::HashMap::new();
    let step = |track| *lengths.entry(track).and_modify(|length| *length += 1.0).or_insert(0.0);
    rows.keep_cells(tracks.iter().map(step).collect())
}

impl Table {
    fn find(&self, name: &str) -> Option<usize> {
        find_name(&self.names, name.trim())
    }

    fn text(&self, name: &str) -> Option<&TextColumn> {
        let names: Vec<String> = self.rows.identifiers.iter().map(|own| own.name.clone()).collect();
        find_name(&names, name.trim())
            .or_else(|| find_name(&names, &text_name(name.trim())))
            .map(|at| &self.rows.identifiers[at])
    }

    /// The longitude and the latitude among these `columns`, by a word of their names.
    fn lon_lat(&self, columns: &[usize]) -> Option<[usize; 2]> {
        let first = |words: &[&str]| {
            columns.iter().copied().find(|&at| {
                let name = self.names[at].to_lowercase();
                name.split(|c: char| !c.is_alphabetic())
                    .any(|word| words.contains(&word) || word.ends_with(words[0]))
            })
        };
        Some([first(&LONGITUDES)?, first(&LATITUDES)?])
    }
}

impl FlowJob {
    pub(super) fn check_roles(&self) -> Result<()> {
        let [positions, vectors] = [self.position.len(), self.vector.len()];
        let fault = if vectors > 0 && self.track.is_some() {
            message![
                "give the field as ",
                Setting::new("vector"),
                " or as ",
                Setting::new("track"),
                ", not as both"
            ]
        } else if self.time.is_some() && self.track.is_none() {
            message![
                Setting::new("time"),
                " orders the rows of a track; add ",
                Setting::new("track"),
                " COLUMN"
            ]
        } else if self.time.is_some() && self.no_time {
            message!["give ", Setting::new("time"), " or ", Setting::new("no_time"), ", not both"]
        } else if self.lon_lat == Some(true)
            && !(matches!(positions, 0 | 2) && matches!(vectors, 0 | 2))
        {
            message![
                "with ",
                Setting::new("lon_lat"),
                ", ",
                Setting::new("position"),
                " is the longitude and the latitude, and ",
                Setting::new("vector"),
                " is the eastward and the northward component: two columns each"
            ]
        } else if let Some(name) = self.vector.iter().find(|name| self.position.contains(name)) {
            message![
                "column '{name}' is in both ",
                Setting::new("position"),
                " and ",
                Setting::new("vector"),
                "; take it out of one"
            ]
        } else {
            return Ok(());
        };
        Err(Error::input(fault))
    }

    /// Gaps are judged once each column has its role, since a vector may have them.
    fn table(&self, columns: Vec<String>, notes: &mut Vec<Message>, cx: &Context) -> Result<Table> {
        let options = data_options(&columns, true)
            .with_empty_rows_skipped(!self.reading.drop_incomplete)
            .with_codes_refused();
        let Dataset { values, names, identifiers, notes: own, empty_rows, .. } =
            read_dataset(&self.data, &options, cx)?;
        notes.extend(own.into_iter().map(Message::from));
        let numbered = || positions(&identifiers, values.ncols()).map(|k| k.to_string()).collect();
        let names = names.unwrap_or_else(|| if columns.is_empty() { numbered() } else { columns });
        let rows = Rows::new(self.data.name(), values.nrows(), self.reading.drop_incomplete);
        Ok(Table { values, names, rows: rows.with_table(identifiers, empty_rows) })
    }

    /// A column that may not be among those read.
    fn column(&self, table: &Table, name: &str, cx: &Context) -> Result<Column> {
        if let Some(text) = table.text(name) {
            return Ok(Column::Text(text.cells.clone()));
        }
        if let Some(at) = table.find(name) {
            return Ok(Column::Numbers(table.values.column(at).to_vec()));
        }
        let own = table.rows.read_beside(&self.data, &side_options(&[name.into()]), cx)?;
        Ok(Column::Numbers(own.values.into_iter().collect()))
    }

    /// The column of times, with its name.
    fn times(
        &self,
        table: &Table,
        notes: &mut Vec<Message>,
        cx: &Context,
    ) -> Result<Option<(String, Column)>> {
        Ok(Some(match &self.time {
            _ if self.no_time => return Ok(None),
            Some(name) => (name.clone(), self.column(table, name, cx)?),
            None => {
                let taken = self.position.iter().chain(&self.track);
                let free = |name: &&str| !taken.clone().any(|own| own.eq_ignore_ascii_case(name));
                let read = |name: &str| Some((name.to_owned(), self.column(table, name, cx).ok()?));
                let Some(found) = TIMES.into_iter().filter(free).find_map(read) else {
                    notes.push(message![
                        "took each track's rows in file order, one unit of time apart; ",
                        Setting::new("time"),
                        " names a column of times"
                    ]);
                    return Ok(None);
                };
                notes.push(format!("ordered each track by the column '{}'", found.0).into());
                found
            }
        }))
    }

    /// The places in `table` of the positions and of the vectors, and whether those are on the Earth.
    fn roles(&self, table: &Table, time: Option<&String>) -> Result<([Vec<usize>; 2], bool)> {
        let find = |name: &String| {
            table.find(name).ok_or_else(|| {
                let names = table.names[..table.names.len().min(12)].join(", ");
                Error::input(format!("there is no column of numbers '{name}', only {names}"))
            })
        };
        let vector: Vec<usize> = self.vector.iter().map(find).collect::<Result<_>>()?;
        let mut position: Vec<usize> = self.position.iter().map(find).collect::<Result<_>>()?;
        if position.is_empty() {
            let others = self.track.iter().chain(time).filter_map(|name| table.find(name));
            let taken: Vec<usize> = others.chain(vector.iter().copied()).collect();
            position = (0..table.names.len()).filter(|k| !taken.contains(k)).collect();
        }
        let named_so = table.lon_lat(&position).filter(|_| self.lon_lat != Some(false));
        let on_earth = self.lon_lat.unwrap_or(named_so.is_some());
        if let Some(pair) = named_so
            .filter(|_| self.position.is_empty() && (self.lon_lat.is_some() || position.len() == 2))
        {
            position = pair.to_vec();
        }
        let is_pixels = self.position.is_empty()
            && table.text("row").is_some()
            && ["col", "column"].iter().any(|name| table.find(name).is_some());
        let named = |columns: &[usize]| {
            let names: Vec<&str> = columns.iter().take(12).map(|&k| &*table.names[k]).collect();
            format!("{} column(s) ({})", columns.len(), names.join(", "))
        };
        let fault = if position.is_empty() {
            message![
                "no column is left for the positions; name them with ",
                Setting::new("position")
            ]
        } else if is_pixels {
            message![
                "column 'row' may number the rows or be a coordinate; name the positions with ",
                Setting::new("position")
            ]
        } else if on_earth && position.len() != 2 {
            message![
                "the positions have ",
                named(&position),
                "; name the longitude and the latitude alone with ",
                Setting::new("position"),
                ", or take them all as plain numbers with ",
                Setting::new("lon_lat").off()
            ]
        } else if on_earth && named_so == Some([position[1], position[0]]) {
            message![
                Setting::new("position"),
                " names the latitude first; put the longitude first, and the eastward component of ",
                Setting::new("vector")
            ]
        } else if !vector.is_empty() && vector.len() != position.len() {
            message![
                "the positions have ",
                named(&position),
                " but the vectors have ",
                named(&vector),
                "; give ",
                Setting::new("position"),
                " and ",
                Setting::new("vector"),
                " equally many columns, in the same order"
            ]
        } else {
            return Ok(([position, vector], on_earth));
        };
        Err(Error::input(fault))
    }

    pub(super) fn read(&self, cx: &Context) -> Result<Cloud> {
        let mut notes = Vec::new();
        let mut columns =
            if self.position.is_empty() { &self.reading.columns } else { &self.position }.clone();
        if !columns.is_empty() {
            let listed = columns.clone();
            columns.extend(self.vector.iter().filter(|name| !listed.contains(name)).cloned());
        }
        let table = self.table(columns, &mut notes, cx)?;
        let tracks =
            self.track.as_ref().map(|name| Ok::<_, Error>((name, self.column(&table, name, cx)?)));
        let tracks = tracks.transpose()?;
        let times = if tracks.is_some() { self.times(&table, &mut notes, cx)? } else { None };
        let time = times.as_ref().map(|times| times.0.clone());
        let ([position, vector], on_earth) =
            self.roles(&table, time.as_ref()).within(self.data.display())?;
        if on_earth && self.lon_lat.is_none() {
            notes.push(message![
                "took the positions for degrees on the Earth, by their names; ",
                Setting::new("lon_lat").off(),
                " takes them as a plane"
            ]);
        }

        let names: Vec<String> = position.iter().map(|&k| table.names[k].clone()).collect();
        let positions = table.values.select(Axis(1), &position).as_standard_layout().into_owned();
        let given = (!vector.is_empty()).then(|| table.values.select(Axis(1), &vector));
        let mut rows = table.rows;
        rows.require_all(self.data.name(), positions.view(), &names)?;
        given
            .iter()
            .try_for_each(|given| rows.drop_incomplete(given.view().into(), Some(&self.vector)))?;
        tracks.iter().try_for_each(|(name, column)| column.require(name, &mut rows))?;
        times.iter().try_for_each(|(name, column)| column.require(name, &mut rows))?;
        notes.extend(rows.note().map(Message::from));

        let (mut positions, mut names, mut given) =
            (rows.keep(positions), names, given.map(|own| rows.keep(own)));
        if !self.preparation.is_default() {
            let prepared = self.prepare(positions, given, on_earth, cx);
            let recipe;
            (positions, given, recipe) =
                prepared.map_err(|error| blamed(rows.renumbered(error), self.data.display()))?;
            names = recipe.names(names);
            notes.extend(
                recipe
                    .sentence()
                    .map(|own| message!["{own} Lengths and vectors are in those units."]),
            );
        }
        let (globe, vectors) = (None, None);
        let mut input = Cloud { positions, names, globe, vectors, tracks: None, time, rows, notes };
        let tracks = tracks.map(|(name, column)| TextColumn::new(name, column.into_text()));
        let filled = input.fill(on_earth, given, tracks, times);
        filled.map_err(|error| input.rows.renumbered(error)).within(self.data.display())?;
        Ok(input)
    }

    /// The prepared `positions`, and the `vectors` in the same coordinates.
    fn prepare(
        &self,
        positions: Matrix,
        vectors: Option<Matrix>,
        on_earth: bool,
        cx: &Context,
    ) -> Result<(Matrix, Option<Matrix>, Recipe)> {
        let given = self.preparation.given();
        self.preparation.refuse_distances()?;
        refuse("positions, which must be numbers", &given[..1])?;
        if on_earth {
            refuse("positions on the Earth", &given)?;
        }
        let (x, recipe) = self.preparation.fit(positions.into(), Vec::new(), cx)?;
        let (Some(vectors), Some(fitted)) = (vectors, &recipe.fitted) else {
            return Ok((x.into_matrix(), None, recipe));
        };
        let mapped = fitted.apply_to_vectors(vectors.view(), cx)?.ok_or_else(|| {
            Error::input(message![
                "given vectors do not carry over to normalised rows; leave out ",
                Setting::new(if self.preparation.normalize_counts {
                    "normalize_counts"
                } else {
                    "metric"
                })
            ])
        })?;
        Ok((x.into_matrix(), Some(mapped), recipe))
    }
}

impl Cloud {
    /// Adds the globe and the field. The tracks and the times have every row.
    fn fill(
        &mut self,
        lon_lat: bool,
        vectors: Option<Matrix>,
        tracks: Option<TextColumn>,
        times: Option<(String, Column)>,
    ) -> Result<()> {
        self.globe = lon_lat.then(|| Globe::new(self.positions.view())).transpose()?;
        if let Some(given) = vectors {
            let lifted = self.globe.as_ref().map(|globe| globe.lift(given.view())).transpose()?;
            self.vectors = Some(lifted.unwrap_or(given));
        }
        let Some(tracks) = tracks else { return Ok(()) };
        let times = match times {
            Some((name, column)) => Some(column.into_times(&name, &self.rows, &mut self.notes)?),
            None => self.rows.dropped().first().map(|_| steps(&tracks.cells, &self.rows)),
        };
        self.follow(tracks, times.as_deref())
    }

    fn follow(&mut self, column: TextColumn, times: Option<&[f64]>) -> Result<()> {
        let (tracks, _) =
            Partition::of(self.rows.kept().map(|row| column.cells[row].replace('\u{a0}', " ")));
        let velocities = track_velocities(self.points(), &tracks, times)?;
        let alone = velocities.column(0).iter().filter(|value| value.is_nan()).count();
        if alone == tracks.len() {
            return Err(Error::input(format!(
                "every track in column '{}' has a single point, so nothing moves; name the column \
                 that the rows of one track share",
                column.name
            )));
        }
        if alone > 0 {
            self.notes.push(message!["{alone} row(s) are tracks of one point: they add to the shape, but have no velocity"]);
        }
        (self.vectors, self.tracks) = (Some(velocities), Some(tracks));
        if self.rows.identifiers.iter().all(|own| own.cells != column.cells) {
            self.rows.identifiers.push(column);
        }
        Ok(())
    }
}
