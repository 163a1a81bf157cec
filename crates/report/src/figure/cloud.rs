//! The interactive scatter plot: the data of `cloud.html` and `cloud.js`.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use levelset_core::batch::check_shape;
use levelset_core::{Error, Matrix, Result};
use ndarray::s;
use serde::Serialize;

use super::colouring::{Colouring, DISTINCT, GREY, MISSING, Packed, STEPS};

/// The coordinates that a page holds.
const AXES: usize = 12;
/// The points of the picture that stands in where scripts are off, and its width.
const STILL_POINTS: usize = 4000;
const STILL_WIDTH: f64 = 300.0;
/// The colourings that get a small picture of their own.
const PANELS: usize = 12;
/// The points by which two axes are rated for such a picture.
const RATED_POINTS: usize = 1000;

/// Points for an interactive scatter plot. About 20,000 keep it smooth, and 65,535 are the limit.
#[derive(Debug, Clone, Default)]
pub struct Cloud {
    /// The name of each coordinate. The first 12 are shown.
    pub axes: Vec<String>,
    /// One row per point. A point with a coordinate that is not finite is not drawn.
    pub coordinates: Matrix,
    /// Each point's row in the input.
    pub rows: Vec<usize>,
    /// The choices of colour, of which the first is shown at first.
    pub colours: Vec<Colouring>,
    /// What else a point's tooltip shows.
    pub hover: Vec<Colouring>,
    /// A point's index here, and the dual metric H at it, which is I where nothing is distorted.
    pub ellipses: Vec<(usize, Matrix)>,
    /// The rows of the input. If the points are fewer, the page calls them a sample.
    pub total_rows: usize,
    /// Whether each of the first 12 colourings, if there are several, also gets a small picture.
    pub has_panels: bool,
}

#[derive(Serialize)]
pub(super) struct Plot {
    data: Data,
    shown: usize,
    still: Still,
    remarks: Vec<String>,
    panels: Vec<(String, Still)>,
}

#[derive(Serialize)]
struct Data {
    axes: Vec<PackedAxis>,
    /// Whether the axes have scales of their own: a single coordinate stands against the row.
    stretched: bool,
    rows: Vec<usize>,
    colours: Vec<Packed>,
    hover: Vec<Packed>,
    missing: u16,
    grey: &'static str,
    steps: usize,
    ellipses: Vec<usize>,
    metrics: String,
    metric_size: usize,
    /// The median of √(largest diagonal entry of H), which sets the one scale of all ellipses.
    typical_radius: f64,
}

/// A coordinate is `middle + unit * value`, so single precision suits any offset and scale.
#[derive(Serialize)]
struct PackedAxis {
    name: String,
    middle: f64,
    unit: f64,
    /// The largest size of a value.
    half: f64,
    values: String,
}

#[derive(Serialize)]
struct Still {
    height: f64,
    paths: Vec<(&'static str, String)>,
    caption: String,
}

struct Axis {
    name: String,
    values: Vec<f64>,
    middle: f64,
    half: f64,
}

impl Axis {
    fn new(name: &str, values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.collect();
        let end = |pick: fn(f64, f64) -> f64| values.iter().copied().reduce(pick);
        let [low, high] = [f64::min, f64::max].map(|pick| end(pick).filter(|end| end.is_finite()));
        let (low, high) = (low.unwrap_or(0.0) / 2.0, high.unwrap_or(0.0) / 2.0);
        Self { name: name.to_owned(), values, middle: low + high, half: high - low }
    }

    fn pack(&self, unit: f64) -> PackedAxis {
        let values = singles(self.values.iter().map(|value| (value - self.middle) / unit));
        PackedAxis {
            name: self.name.clone(),
            middle: self.middle,
            unit,
            half: self.half / unit,
            values,
        }
    }
}

fn singles(values: impl Iterator<Item = f64>) -> String {
    BASE64_STANDARD
        .encode(values.flat_map(|value| (value as f32).to_le_bytes()).collect::<Vec<_>>())
}

impl Cloud {
    /// The plot, or `None` without points.
    pub(super) fn plot(&self) -> Result<Option<Plot>> {
        if self.coordinates.is_empty() {
            return Ok(None);
        }
        let colours: Vec<Packed> = self.colours.iter().map(Colouring::pack).collect();
        let hover: Vec<Packed> = self.hover.iter().map(Colouring::pack).collect();
        self.check(&colours).and_then(|()| self.check(&hover))?;
        let (count, width) = (self.rows.len(), self.axes.len().min(AXES));
        let coordinates = self.coordinates.slice(s![.., ..width]);
        let drawn: Vec<bool> =
            coordinates.outer_iter().map(|row| row.iter().all(|value| value.is_finite())).collect();
        let axis = |k: usize| {
            let value = |i| if drawn[i] { coordinates[[i, k]] } else { f64::NAN };
            Axis::new(&self.axes[k], (0..count).map(value))
        };
        let mut axes: Vec<Axis> = (0..width).map(axis).collect();
        let stretched = width == 1;
        let largest = axes.iter().map(|axis| axis.half).fold(0.0, f64::max);
        let unit = if largest > 0.0 { largest } else { 1.0 };
        if stretched {
            axes.push(Axis::new("row", self.rows.iter().map(|&row| row as f64)));
        }

        let finite =
            |(i, metric): &&(usize, Matrix)| drawn[*i] && metric.iter().all(|v| v.is_finite());
        let ellipses: Vec<_> = self.ellipses.iter().filter(finite).collect();
        let metrics = || ellipses.iter().map(|(_, metric)| metric.slice(s![..width, ..width]));
        let radii =
            metrics().map(|metric| metric.diag().fold(0.0, |most: f64, &h| most.max(h)).sqrt());
        let mut radii: Vec<f64> = radii.filter(|&radius| radius > 0.0).collect();
        radii.sort_by(f64::total_cmp);

        let remarks = self.remarks(&drawn, !ellipses.is_empty());
        let still = Still::new([&axes[0], &axes[1]], stretched, colours.first(), &drawn);
        let panelled = if self.has_panels && colours.len() > 1 { PANELS } else { 0 };
        let panels =
            colours.iter().take(panelled).map(|colours| panel(&axes, stretched, colours, &drawn));
        let panels = panels.collect();
        let units = [unit; AXES].into_iter().take(width).chain([1.0]);
        let data = Data {
            axes: axes.iter().zip(units).map(|(axis, unit)| axis.pack(unit)).collect(),
            stretched,
            rows: self.rows.clone(),
            colours,
            hover,
            missing: MISSING,
            grey: GREY,
            steps: STEPS,
            ellipses: ellipses.iter().map(|(i, _)| *i).collect(),
            metrics: singles(metrics().flatten().copied()),
            metric_size: width,
            typical_radius: radii.get(radii.len() / 2).copied().unwrap_or(1.0),
        };
        Ok(Some(Plot { data, shown: count, still, remarks, panels }))
    }

    fn check(&self, colours: &[Packed]) -> Result<()> {
        let (count, width) = (self.rows.len(), self.axes.len());
        check_shape("the plot's array of coordinates", self.coordinates.dim(), (count, width))?;
        if count > usize::from(MISSING) {
            return Err(Error::parameter(
                "the number of plotted points",
                count,
                format!("at most {MISSING}"),
            ));
        }
        for Packed { name, codes, .. } in colours {
            check_shape(&format!("the colouring {name}"), (codes.len(), 1), (count, 1))?;
        }
        for (point, metric) in &self.ellipses {
            check_shape("the metric of an ellipse", metric.dim(), (width, width))?;
            if *point >= count {
                return Err(Error::parameter(
                    "the point of an ellipse",
                    point,
                    format!("below {count}"),
                ));
            }
        }
        Ok(())
    }

    fn remarks(&self, drawn: &[bool], has_ellipses: bool) -> Vec<String> {
        let (count, width, total_rows) = (drawn.len(), self.axes.len(), self.total_rows);
        let hidden = drawn.iter().filter(|&&drawn| !drawn).count();
        let ellipses = "Each ellipse is the image of an equal small circle in the data: it is long \
                        where the picture stretches them.";
        let remarks = [
            (total_rows > count, format!("A sample of {count} of the {total_rows} rows.")),
            (hidden > 0, format!("Rows without coordinates are not drawn ({hidden}).")),
            (width > AXES, format!("The first {AXES} of the {width} coordinates.")),
            (has_ellipses, ellipses.to_owned()),
        ];
        remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
    }
}

/// A static picture in one colouring, on the two axes that show it best, with its caption.
fn panel(axes: &[Axis], stretched: bool, colours: &Packed, drawn: &[bool]) -> (String, Still) {
    let sample = (0..drawn.len()).step_by(drawn.len().div_ceil(RATED_POINTS));
    let sample: Vec<_> =
        sample.filter(|&i| drawn[i]).map(|i| (i, colours.rough_colour(i))).collect();
    let pairs = (1..axes.len()).flat_map(|y| (0..y).map(move |x| [&axes[x], &axes[y]]));
    let [x, y] = pairs.min_by_key(|&pair| mixing(pair, &sample)).expect("a plot has two axes");
    let caption = format!("{}, on {} and {}", colours.name, x.name, y.name);
    (caption, Still::new([x, y], stretched, Some(colours), drawn))
}

/// The points whose colour is not the commonest in their cell of a coarse grid.
fn mixing(axes: [&Axis; 2], sample: &[(usize, &str)]) -> usize {
    let mut cells = BTreeMap::<[u8; 2], BTreeMap<&str, usize>>::new();
    for &(i, colour) in sample {
        let cell = axes.map(|axis| (3.0 + 3.0 * (axis.values[i] - axis.middle) / axis.half) as u8);
        *cells.entry(cell).or_default().entry(colour).or_default() += 1;
    }
    sample.len() - cells.values().filter_map(|counts| counts.values().max()).sum::<usize>()
}

impl Still {
    fn new(
        [x, y]: [&Axis; 2],
        stretched: bool,
        colouring: Option<&Packed>,
        drawn: &[bool],
    ) -> Self {
        let halves = if stretched { [x.half, y.half] } else { [x.half.max(y.half); 2] };
        let [across, up] =
            halves.map(|half| if half > 0.0 { STILL_WIDTH / 2.0 / half } else { 0.0 });
        let height = (2.0 * y.half * up).ceil();
        let mut paths = BTreeMap::<_, String>::new();
        let points = (0..drawn.len()).step_by(drawn.len().div_ceil(STILL_POINTS));
        for i in points.filter(|&i| drawn[i]) {
            let colour = colouring.map_or(DISTINCT[0], |colouring| colouring.rough_colour(i));
            let left = STILL_WIDTH / 2.0 + (x.values[i] - x.middle) * across;
            let top = height / 2.0 - (y.values[i] - y.middle) * up;
            let _ = write!(paths.entry(colour).or_default(), "M{left:.1} {top:.1}h0");
        }
        let colour = colouring.map(|colouring| format!(" Colour: {}.", colouring.name));
        let caption = format!(
            "Across: {}. Up: {}.{} Allow scripts to see every point, the legend and any ellipses.",
            x.name,
            y.name,
            colour.unwrap_or_default()
        );
        Self { height, paths: paths.into_iter().collect(), caption }
    }
}
