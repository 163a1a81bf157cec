//! Small static pictures of a cloud: one for each colouring, and the one that stands in where scripts are off.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::colouring::Column;
use super::packed::ends;
use super::palette::colour;

const POINTS: usize = 2500;
const WIDTH: f64 = 300.0;
/// The points by which two axes are rated.
const RATED_POINTS: usize = 1000;

#[derive(Serialize)]
pub(super) struct Still {
    height: f64,
    paths: Vec<(&'static str, String)>,
    /// A move to each point in turn, from which the script marks a selection.
    places: String,
    caption: String,
}

/// The points that still pictures draw, of those that have coordinates.
pub(super) struct Sample<'a> {
    pub(super) points: Vec<usize>,
    axes: &'a [Column],
    /// Each axis's middle, and half its length.
    extents: Vec<[f64; 2]>,
    is_stretched: bool,
}

impl<'a> Sample<'a> {
    pub(super) fn new(axes: &'a [Column], placed: &[usize], is_stretched: bool) -> Self {
        let points = placed.iter().copied().step_by(placed.len().div_ceil(POINTS).max(1)).collect();
        let extent = |axis: &Column| {
            let [low, high] = ends(&axis.numbers).map(|end| end / 2.0);
            [low + high, high - low]
        };
        Self { points, axes, extents: axes.iter().map(extent).collect(), is_stretched }
    }

    fn centred(&self, axis: usize, point: usize) -> f64 {
        self.axes[axis].numbers[point] - self.extents[axis][0]
    }

    /// The points whose colour is not the commonest in their cell of a coarse grid.
    fn mixing(&self, axes: [usize; 2], colours: &Column) -> usize {
        let mut cells = BTreeMap::<[u8; 2], BTreeMap<&str, usize>>::new();
        for &point in self.points.iter().step_by(self.points.len() / RATED_POINTS + 1) {
            let cell =
                axes.map(|k| (3.0 + 3.0 * self.centred(k, point) / self.extents[k][1]) as u8);
            *cells.entry(cell).or_default().entry(colours.rough_colour(point)).or_default() += 1;
        }
        let others = |counts: &BTreeMap<_, usize>| {
            counts.values().sum::<usize>() - counts.values().max().unwrap_or(&0)
        };
        cells.values().map(others).sum()
    }

    /// The picture on the two axes that show these `colours` best.
    pub(super) fn best(&self, colours: &Column) -> Still {
        let pairs = (1..self.axes.len()).flat_map(|y| (0..y).map(move |x| [x, y]));
        let axes = pairs.min_by_key(|&pair| self.mixing(pair, colours));
        self.picture(axes.expect("a plot has two axes"), Some(colours))
    }

    pub(super) fn picture(&self, [x, y]: [usize; 2], colours: Option<&Column>) -> Still {
        let own = [x, y].map(|axis| self.extents[axis][1]);
        let halves = if self.is_stretched { own } else { [own[0].max(own[1]); 2] };
        let [across, up] = halves.map(|half| if half > 0.0 { WIDTH / 2.0 / half } else { 0.0 });
        let height = (2.0 * own[1] * up).ceil();
        let (mut paths, mut places) = (BTreeMap::<_, String>::new(), String::new());
        for &point in &self.points {
            let left = WIDTH / 2.0 + self.centred(x, point) * across;
            let place = format!("M{left:.0} {:.0}", height / 2.0 - self.centred(y, point) * up);
            let fill = colours.map_or(colour(0), |colours| colours.rough_colour(point));
            let _ = write!(paths.entry(fill).or_default(), "{place}h0");
            places += &place;
        }
        let name = colours.map_or("The rows", |colours| &colours.name);
        let caption = format!("{name}, on {} and {}", self.axes[x].name, self.axes[y].name);
        Still { height, paths: paths.into_iter().collect(), places, caption }
    }
}
