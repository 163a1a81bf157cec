//! Which rows are joined, and which connected pieces that makes.

mod apart;
mod kept;
pub(crate) mod kernel;
mod shortcuts;
pub(crate) mod widening;

use std::borrow::Cow;
use std::cmp::Ordering;

use levelset_core::stats::quantile;
use levelset_core::{Context, Error, Partition, Result, Setting, message};
use levelset_graph::{KERNEL_REACH, Neighbors};

use crate::survey::{Distinct, SURVEYED};
use crate::{Components, Embedder, Findings, Kernel, Method};
use kept::Kept;
use kernel::Widths;

/// A row whose tenth neighbour is this many times farther than its neighbours' is an outlier.
const OUTLYING: f64 = 3.0;
/// A component of fewer rows, and of under a twentieth of all, is a clump of outliers.
const CLUMP: usize = 20;

/// The graph that a method works on.
pub(crate) struct Wiring {
    /// The neighbours within each piece, numbered by their place in it.
    pub(crate) lists: Vec<Neighbors>,
    /// The bandwidths of a Gaussian kernel.
    pub(crate) widths: Option<Widths>,
    /// The rows of each piece to fit, largest first, each in an order that keeps neighbours close.
    pub(crate) pieces: Vec<Vec<usize>>,
    /// The rows to place on the pieces afterwards.
    pub(crate) aside: Vec<usize>,
    /// The rows of the pieces that are not wanted.
    pub(crate) unwanted: Vec<usize>,
}

/// The neighbours that a method takes if it is told nothing.
fn usual_neighbors(settings: &Embedder) -> usize {
    let usual = match settings.method {
        Method::Diffusion | Method::Isomap => 10,
        Method::Umap => 14,
        _ => 12,
    };
    usual.max(settings.least_neighbors() * 3 / 2 + 1)
}

/// The neighbours to search for before anything is known of the data.
pub(crate) fn first_search(settings: &Embedder) -> usize {
    let own = settings.n_neighbors.map(|k| k - settings.method.counts_itself());
    own.filter(|&k| !settings.geometry && k <= SURVEYED).unwrap_or(SURVEYED)
}

fn outliers(lists: &Neighbors) -> Vec<bool> {
    let tenth = |i: usize| lists.row(i).1.get(9).copied();
    let outlying = |i: usize| {
        let around = lists.entries(i).take(10).filter_map(|(j, _)| tenth(j));
        tenth(i).is_some_and(|own| around.filter(|&theirs| own > OUTLYING * theirs).count() >= 3)
    };
    (0..lists.len()).map(outlying).collect()
}

/// The lists that a graph is cut from.
struct Candidates<'a> {
    lists: Cow<'a, Neighbors>,
    /// Every row keeps at least so many.
    least: usize,
    bandwidth: Option<f64>,
}

impl Candidates<'_> {
    fn graph(&self, settings: &Embedder, least: usize) -> (Kept<'_>, Option<Widths>) {
        let Some(bandwidth) = self.bandwidth else {
            return (Kept::nearest(&self.lists, least), None);
        };
        let widths = match settings.radius_used() {
            Some(radius) => Widths::fixed(bandwidth, radius),
            None if settings.bandwidth.is_some() => {
                Widths::fixed(bandwidth, longest_edges(&self.lists, 0.5))
            }
            None => Widths::adapted(&self.lists, bandwidth, least),
        };
        let radius = |i: usize| settings.radius.unwrap_or(KERNEL_REACH * widths.of(i));
        (Kept::within(&self.lists, radius), Some(widths))
    }
}

fn candidates<'a>(
    settings: &Embedder,
    distinct: &mut Distinct,
    surveyed: &'a Neighbors,
    findings: &mut Findings,
    cx: &Context,
) -> Result<Candidates<'a>> {
    let (n, gaussian) = (distinct.len(), findings.kernel == Some(Kernel::Gaussian));
    if let Some(radius) = settings.radius_used() {
        let bandwidth = gaussian.then(|| settings.bandwidth.unwrap_or(radius / KERNEL_REACH));
        findings.radius = Some(radius);
        return Ok(Candidates {
            lists: Cow::Owned(distinct.within(radius, cx)?),
            least: usize::MAX,
            bandwidth,
        });
    }
    let given = settings.n_neighbors.map(|k| k - settings.method.counts_itself());
    if let Some(k) = settings.n_neighbors.filter(|_| given >= Some(n)) {
        let most = n - 1 + settings.method.counts_itself();
        return Err(Error::parameter(
            Setting::new("n_neighbors"),
            k,
            format!("at most {most}, for {n} distinct rows"),
        ));
    }
    let least = given.unwrap_or_else(|| usual_neighbors(settings)).min(n - 1);
    let most = given.unwrap_or(match findings.intrinsic_dim {
        Some(dim) if gaussian => kernel::affordable_neighbors(n, dim),
        _ => least.max(SURVEYED),
    });
    let mut lists = match most.cmp(&first_search(settings)) {
        Ordering::Less => Cow::Owned(surveyed.truncated(|_| most)),
        Ordering::Equal => Cow::Borrowed(surveyed),
        Ordering::Greater => Cow::Owned(distinct.nearest(most, cx)?),
    };
    if given.is_none() {
        let outlying = outliers(surveyed);
        if outlying.contains(&true) {
            lists = Cow::Owned(lists.filtered(|i, j| !outlying[i] && !outlying[j]));
        }
    }
    findings.n_neighbors = Some(most.min(n - 1));
    let mut gap = f64::INFINITY;
    if let Some(dim) =
        findings.intrinsic_dim.filter(|_| gaussian && given.is_none() && most > SURVEYED)
    {
        let (kept, width) = shortcuts::without_shortcuts(&lists, dim, cx)?;
        (lists, gap) = (Cow::Owned(kept), width);
    }
    let choose =
        || kernel::choose_bandwidth(distinct.points(), &lists, gap, settings.seed, findings, cx);
    let bandwidth = gaussian.then(|| settings.bandwidth.map_or_else(choose, Ok)).transpose()?;
    Ok(Candidates { lists, least, bandwidth })
}

/// One graph that was cut from the candidates.
struct Attempt<'a> {
    least: usize,
    kept: Kept<'a>,
    widths: Option<Widths>,
    parts: Partition,
    /// The parts that are large enough to embed.
    large: usize,
    /// All rows, with neighbours near each other.
    order: Vec<usize>,
}

/// Builds the graph, and records how.
pub(crate) fn wire(
    settings: &Embedder,
    distinct: &mut Distinct,
    surveyed: &Neighbors,
    findings: &mut Findings,
    cx: &Context,
) -> Result<Wiring> {
    let (n, given) = (distinct.len(), settings.graph_is_given());
    let candidates = candidates(settings, distinct, surveyed, findings, cx)?;
    let least_rows = settings.least_rows().max(if given { 0 } else { CLUMP.min(n / 20) });
    let attempt = |least: usize| {
        let (kept, widths) = candidates.graph(settings, least);
        let (parts, order) = rayon::join(|| kept.components(), || kept.breadth_first());
        let large = parts.sizes().partition_point(|&size| size >= least_rows);
        Attempt { least, kept, widths, parts, large, order }
    };
    let mut found = attempt(candidates.least);
    // A random sample of a curve has gaps by chance, which a few more neighbours step over.
    if !given && found.large > 1 {
        let wider =
            [2 * candidates.least, SURVEYED].into_iter().filter(|&k| k <= SURVEYED && 10 * k <= n);
        if let Some(joined) = wider.map(attempt).find(|wider| wider.large == 1) {
            let (tried, kept) = (found.least, joined.least);
            findings.notes.push(message!["The graph fell apart with {tried} neighbours a row, so each row kept at least {kept}."]);
            found = joined;
        }
    }
    let Attempt { least, ref widths, ref parts, large, .. } = found;
    if large == 0 || (given && parts.n_clusters() > 1 && settings.components == Components::Auto) {
        return Err(apart::explain(settings, distinct, parts, large > 0, cx));
    }
    match widths {
        Some(widths) => {
            (findings.bandwidth, findings.widened_rows) = (Some(widths.bandwidth), widths.widened())
        }
        None if findings.radius.is_none() => {
            findings.n_neighbors = Some(least + settings.method.counts_itself())
        }
        None => {}
    }
    Ok(divide(settings, found))
}

fn divide(
    settings: &Embedder,
    Attempt { kept, widths, parts, large, order, .. }: Attempt,
) -> Wiring {
    let wanted = if settings.components == Components::Largest { 1 } else { large };
    // The user's own graph has no outliers, only components.
    let unwanted_up_to = if settings.components == Components::Largest && settings.graph_is_given()
    {
        usize::MAX
    } else {
        large
    };
    let (mut pieces, mut aside, mut unwanted) = (vec![Vec::new(); wanted], Vec::new(), Vec::new());
    for row in order {
        match parts.labels()[row] as usize {
            part if part < wanted => pieces[part].push(row),
            part if part < unwanted_up_to => unwanted.push(row),
            _ => aside.push(row),
        }
    }
    Wiring { lists: kept.divided(&pieces), widths, pieces, aside, unwanted }
}

/// The length that a `share` of the rows' longest edges stay below.
pub(crate) fn longest_edges(lists: &Neighbors, share: f64) -> f64 {
    quantile((0..lists.len()).filter_map(|i| lists.row(i).1.last().copied()), share)
}
