//! The page for a certified clustering.

use levelset_core::Result;
use levelset_validate::certificate::{Claims, SlackPoint, TierResult};
use serde::Serialize;

use crate::colouring::DISTINCT;
use crate::page::render;
use crate::scatter::{Frame, tick};

const BINS: usize = 30;

/// What the page shows.
#[derive(Debug, Serialize)]
pub struct CertifyReport<'a> {
    /// The data's name.
    pub data: &'a str,
    /// What is proved.
    pub claims: &'a Claims,
    /// What a reader must know beside that.
    pub doubts: &'a [String],
    /// Two clusters do not stand out from a single one, so a guarantee is no good news.
    pub is_indistinct: bool,
    /// What is proved, in one sentence.
    pub statement: &'a str,
    /// What else a reader should know.
    pub remarks: &'a [String],
    /// What was skipped, repaired or assumed.
    pub notes: &'a [String],
    /// Rows of the data.
    pub rows: usize,
    /// Each cluster.
    pub clusters: Vec<ClusterRow>,
    /// Each tier that ran.
    pub tiers: &'a [TierResult],
    /// ε against slack.
    pub by_slack: &'a [SlackPoint],
    /// ε against K, if several were tried.
    pub by_k: Vec<KRow>,
    /// A sample of the rows.
    #[serde(skip)]
    pub dots: &'a [Dot],
    /// What their two coordinates are.
    pub axes: [&'a str; 2],
    /// The rows have more than two coordinates.
    pub projected: bool,
    /// The separation statistics.
    pub separation: Vec<Histogram>,
}

/// One cluster.
#[derive(Debug, Serialize)]
pub struct ClusterRow {
    /// Its label.
    pub name: String,
    /// Its rows.
    pub size: usize,
    /// Its share of the rows or of the volume.
    pub share: f64,
}

/// One number of clusters.
#[derive(Debug, Serialize)]
pub struct KRow {
    /// The number.
    pub k: usize,
    /// Its guarantee.
    pub epsilon: Option<f64>,
    /// Its gap.
    pub gap: Option<f64>,
    /// Its smallest cluster's share.
    pub p_min: f64,
    /// ε is below that.
    pub stable: bool,
    /// Its neighbouring clusters stand out from a single one.
    pub distinct: bool,
}

/// One row of the data.
#[derive(Debug)]
pub struct Dot {
    /// Where it is drawn.
    pub place: [f64; 2],
    /// Its cluster.
    pub cluster: usize,
    /// A rival may move it.
    pub movable: bool,
    /// It was removed before certifying.
    pub removed: bool,
}

/// Counts of positive values, from 0 to their 99% point.
#[derive(Debug, Serialize)]
pub struct Histogram {
    title: String,
    /// As shares of the tallest.
    heights: Vec<f64>,
    end: String,
    median: String,
}

impl Histogram {
    /// Values past the end are counted in the last bin.
    pub fn new(title: &str, values: &[f64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let at = |percent: usize| sorted.get(sorted.len() * percent / 100).copied().unwrap_or(0.0);
        let mut counts = vec![0.0; BINS];
        values.iter().for_each(|value| {
            counts[((value / at(99) * BINS as f64) as usize).min(BINS - 1)] += 1.0
        });
        let tallest = counts.iter().copied().fold(1.0, f64::max);
        Self {
            title: title.to_owned(),
            heights: counts.iter().map(|count| count / tallest).collect(),
            end: tick(at(99)),
            median: format!("{:.2}", at(50)),
        }
    }
}

#[derive(Serialize)]
struct Content<'a> {
    #[serde(flatten)]
    report: &'a CertifyReport<'a>,
    colours: &'static [&'static str],
    frame: Frame,
    plotted: usize,
    cluster_paths: Vec<String>,
    movable_path: String,
    removed_path: String,
}

impl CertifyReport<'_> {
    /// The page.
    pub fn html(&self) -> Result<String> {
        let frame = Frame::around(self.dots.iter().map(|dot| dot.place));
        let path = |keep: &dyn Fn(&Dot) -> bool| {
            frame.path(self.dots.iter().filter(|dot| keep(dot)).map(|dot| dot.place))
        };
        let cluster_paths = (0..self.clusters.len())
            .map(|k| path(&|dot| dot.cluster == k && !dot.removed))
            .collect();
        let (movable_path, removed_path) = (path(&|dot| dot.movable), path(&|dot| dot.removed));
        render(
            "certify.html",
            Content {
                report: self,
                colours: &DISTINCT,
                frame,
                plotted: self.dots.len(),
                cluster_paths,
                movable_path,
                removed_path,
            },
        )
    }
}
