//! The backends, timed on this machine at the caller's sizes.

use std::path::Path;
use std::time::Instant;

use derive_setters::Setters;
use levelset_cluster::KMeans;
use levelset_core::{Context, Error, Event, Matrix, Message, Result, Seed, Setting, message};
use levelset_disentangle::{Disentangler, Model, Task, Tasks};
use levelset_io::Input;
use levelset_manifold::Embedder;
use levelset_report::{Block, Document, Paragraph, Table};
use levelset_validate::certificate::{Certifier, SumOfSquares, Tier};
use ndarray::s;
use serde::{Deserialize, Serialize};

use crate::BackendKind;
use crate::format::{Format, Stamp};
use crate::job::summary::Summarized;
use crate::runner::{Destination, Job, Outcome, Run};

const FORMAT: Format = Format {
    name: "levelset-bench-result",
    version: 1,
    description: "the result.json of levelset bench",
};

/// Short work is repeated for this long, and its best time is taken.
const REPEAT_SECONDS: f64 = 0.3;
/// The most numbers in the data: 4 GB.
const MAX_ENTRIES: usize = 500_000_000;
const MAX_ORDER: usize = 10_000;
/// Backends agree if their figures differ by less than this share.
const AGREEMENT: f64 = 1e-3;

/// Times kernels and whole methods on each backend, on synthetic data of the given sizes.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct BenchJob {
    /// Rows of the data.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().rows))]
    pub rows: usize,
    /// Its columns.
    #[serde(rename = "features")]
    #[cfg_attr(feature = "cli", arg(long, value_name = "D", default_value_t = Self::default().n_features))]
    pub n_features: usize,
    /// The side of the square matrices.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = Self::default().order))]
    pub order: usize,
    /// Decides the data.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
    /// Where the results are written.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub(crate) destination: Destination,
}

/// Timings vary, so another backend must take under this share of the default's time to be the fastest.
const CLEAR_LEAD: f64 = 0.9;

/// What a [`BenchJob`] measured. It displays as a table.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BenchResult {
    #[serde(flatten)]
    pub(crate) stamp: Stamp,
    /// The backends, in the order of each work's times.
    pub backends: Vec<String>,
    /// Each kernel and method.
    pub timings: Vec<Timing>,
    /// The backend whose methods took the least time in all. The default wins a tie, to within a tenth.
    pub fastest: String,
    /// The threads used.
    pub threads: usize,
    /// The settings used.
    pub settings: BenchJob,
    /// What became of other files in the destination.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Message>,
    /// The files written. Only their names are stored, so that a folder can be moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(serialize_with = "crate::runner::by_name")]
    pub files: Vec<std::path::PathBuf>,
}

/// One piece of work on every backend.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timing {
    /// What was done.
    pub work: String,
    /// Whether it is a whole method, and not a kernel.
    pub method: bool,
    /// The best time on each backend.
    pub seconds: Vec<f64>,
    /// Whether the backends' answers agree.
    pub agree: bool,
}

/// It returns one figure of its answer.
type Work<'a> = &'a dyn Fn(&Context) -> Result<f64>;

impl Default for BenchJob {
    fn default() -> Self {
        Self {
            rows: 20_000,
            n_features: 20,
            order: 400,
            seed: Seed::default(),
            destination: Destination::default(),
        }
    }
}

/// The least seconds that `work` takes when it is repeated for `seconds`, and its last answer.
pub fn best_time<T>(seconds: f64, mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let (mut best, first) = (f64::INFINITY, Instant::now());
    loop {
        let start = Instant::now();
        let answer = work()?;
        best = best.min(start.elapsed().as_secs_f64());
        if first.elapsed().as_secs_f64() >= seconds {
            return Ok((best, answer));
        }
    }
}

/// The sum and the difference of each pair of the first three columns.
fn tasks(features: usize) -> Result<Tasks> {
    let columns: Vec<String> = (0..features).map(|j| format!("x{j}")).collect();
    let mut pairs = [["x0", "x1"], ["x0", "x2"], ["x1", "x2"]]
        .into_iter()
        .flat_map(|pair| ["+", "-"].map(|sign| (pair, sign)));
    pairs.try_fold(Tasks::new(&columns[..3]), |all, (pair, sign)| {
        Ok(all.with(Task::new(Model::formula(&pair.join(sign), &columns)?, pair)))
    })
}

impl Job for BenchJob {
    type Result = BenchResult;

    const HAS_REPORT: bool = false;

    fn inputs(&self) -> Vec<&Input> {
        Vec::new()
    }

    fn check(&self) -> Result<()> {
        let ranges = [
            ("n_features", self.n_features, 3, MAX_ORDER),
            ("rows", self.rows, 200, MAX_ENTRIES / self.n_features.max(1)),
            ("order", self.order, 2, MAX_ORDER),
        ];
        match ranges.into_iter().find(|&(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, value, least, most)) => {
                Err(Error::parameter(name, value, format!("from {least} to {most}")))
            }
            None => Ok(()),
        }
    }

    /// Runs each piece of work on each backend. Of `cx`, the observer and the cancel flag count.
    fn compute(&self, _: &mut Run, cx: &Context) -> Result<Outcome<BenchResult>> {
        let mut random = self.seed.random();
        let (x, square) = (
            random.normal_matrix(self.rows, self.n_features),
            random.normal_matrix(self.order, self.order),
        );
        let (single, tasks) = (square.mapv(|value| value as f32), tasks(self.n_features)?);
        let positive = cx.backend().gram(square.view())? + Matrix::eye(self.order);
        let mut clusters = x.clone();
        (0..self.rows).for_each(|row| clusters[[row, row % 3]] += 6.0);
        let plane = Matrix::from_shape_simple_fn((self.rows, 2), || random.uniform(0.0, 1.0));
        let sheet = cx.product(plane.view(), x.slice(s![..2, ..]))?;

        let works: [(&str, bool, Work); 9] = [
            ("product", false, &|cx| Ok(cx.product(square.view(), square.view())?[[0, 0]])),
            ("product, single precision", false, &|cx| {
                let mut out = ndarray::Array2::zeros(single.dim());
                cx.backend().gemm_f32(1.0, single.view(), single.t(), 0.0, out.view_mut())?;
                Ok(out[[0, 0]].into())
            }),
            ("Gram matrix of the data", false, &|cx| Ok(cx.backend().gram(x.view())?[[0, 0]])),
            ("eigenpairs", false, &|cx| Ok(cx.backend().eigh(positive.view())?.values[0])),
            ("singular values", false, &|cx| Ok(cx.backend().svd(square.view())?.values[0])),
            ("Cholesky solve", false, &|cx| {
                let (right, mut out) = (square.slice(s![.., ..1]), Matrix::zeros((self.order, 1)));
                cx.backend().cholesky(positive.view())?.apply(right, out.view_mut(), cx)?;
                Ok(out.pow2().sum())
            }),
            ("disentangle", true, &|cx| {
                let fit = Disentangler::default().with_seed(self.seed).fit(x.view(), &tasks, cx)?;
                Ok(fit.values.column(0).dot(&x.column(0)).abs())
            }),
            ("certify", true, &|cx| {
                let labels =
                    KMeans::new(3).with_seed(self.seed).fit(clusters.view(), cx)?.partition;
                let settings =
                    Certifier::default().with_max_tier(Tier::Affine).with_seed(self.seed);
                Ok(settings
                    .certify(&SumOfSquares::new(clusters.clone())?, &labels, cx)?
                    .certificate
                    .claims()
                    .loss)
            }),
            ("embed", true, &|cx| {
                let embedding = Embedder::default().with_seed(self.seed).fit(sheet.clone(), cx)?;
                Ok(embedding.findings.pieces[0].eigenvalues[0])
            }),
        ];
        let contexts = BackendKind::ALL.iter().map(|kind| cx.silent().with_backend(kind.backend()));
        let contexts: Vec<Context> = contexts.collect();
        let mut timings = Vec::new();
        for (done, &(name, method, work)) in works.iter().enumerate() {
            cx.step(Event::new(name, done, works.len()))?;
            let (seconds, figures): (Vec<f64>, Vec<f64>) = contexts
                .iter()
                .map(|cx| {
                    best_time(REPEAT_SECONDS, || cx.check_cancelled().and_then(|()| work(cx)))
                })
                .collect::<Result<_>>()?;
            let agree = figures.iter().all(|figure| (figure / figures[0] - 1.0).abs() < AGREEMENT);
            timings.push(Timing { work: name.into(), method, seconds, agree });
        }
        let backends: Vec<String> = contexts.iter().map(|cx| cx.backend().name().into()).collect();
        let total = |place: &usize| {
            timings.iter().filter(|own| own.method).map(|own| own.seconds[*place]).sum::<f64>()
        };
        let least = (0..backends.len()).min_by(|a, b| total(a).total_cmp(&total(b)));
        let fastest = least.filter(|own| total(own) < CLEAR_LEAD * total(&0)).unwrap_or(0);
        let result = BenchResult {
            stamp: FORMAT.stamp(),
            fastest: backends[fastest].clone(),
            backends,
            timings,
            threads: rayon::current_num_threads(),
            settings: self.clone(),
            files: Vec::new(),
            notes: Vec::new(),
        };
        Ok(Outcome::new(result))
    }
}

impl BenchResult {
    /// Opens a `result.json` of this or any earlier release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.open(path.as_ref())
    }
}

impl Summarized for BenchResult {
    fn summary(&self) -> Document {
        let (BenchJob { rows, n_features, order, .. }, threads) = (&self.settings, self.threads);
        let heading = format!(
            "Milliseconds on {threads} thread(s), for {rows} × {n_features} data and {order} × {order} matrices:"
        );
        let rows = self.timings.iter().map(|timing| {
            let times = timing.seconds.iter().map(|seconds| format!("{:.2}", 1e3 * seconds));
            [timing.work.clone()]
                .into_iter()
                .chain(times)
                .chain((!timing.agree).then(|| "THE ANSWERS DIFFER".into()))
        });
        let spacing = [vec![(0, 26)], vec![(0, 11); self.backends.len()], vec![(3, 0)]].concat();
        let table =
            Table::new([&[String::new()], &self.backends[..]].concat(), rows).with_spacing(spacing);
        let fastest = Setting::new("backend").at(&self.fastest);
        let fastest = message![
            "To within a tenth, the methods are fastest with ",
            fastest,
            ". ndarray uses faer's decompositions."
        ];
        let verdict = vec![
            Paragraph::Line.of(heading),
            Block::Gap,
            table.into(),
            Block::Gap,
            Paragraph::Line.of(fastest),
        ];
        Document { verdict, notes: self.notes.clone(), ..Document::default() }
    }
}
