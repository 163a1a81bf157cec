//! From a point cloud to its loops, its spectrum and the parts of a field on it.

use derive_setters::Setters;
use levelset_core::batch::check_shape;
use levelset_core::{Context, Error, Matrix, Partition, Points, Result, Seed, View, with_points};
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use crate::complex::{Complex, MAX_TRIANGLES};
use crate::field::{Transfer, check_vectors, folds};
use crate::helmholtzian::{MOST_EIGENVALUES, check_strength};
use crate::landmarks::Landmarks;
use crate::network::Network;
use crate::topology::{Filtration, Gaps};
use crate::{FieldFit, Helmholtzian, Loops, Spectrum, Topology};

/// The bounds on the number of landmarks that is chosen, which is otherwise half of the rows.
const USUAL_LANDMARKS: [usize; 2] = [100, 2000];
/// Following the holes takes a bit for each pair of landmarks.
pub(crate) const MOST_LANDMARKS: usize = 50_000;
/// The edges over which holes are followed: at least so many in all, and so many for each landmark.
const FOLLOWED_EDGES: [usize; 2] = [1_000_000, 50];
/// With fewer rows for each landmark, the gaps of a random sample lower the eigenvalues of curls.
const ROWS_FOR_SPECTRUM: usize = 5;
/// A scale that gives a landmark more neighbours than this calls for fewer landmarks.
const CROWDED: usize = 60;

/// The topology of a point cloud, and the Helmholtz-Hodge decomposition of a field on it.
///
/// The points are thinned to evenly spread landmarks. Those within one `scale` are joined, and the
/// triangles filled. By default the holes are followed over all scales, and those that last far
/// longer than the rest are kept. With m landmarks it takes O(m² + n log m) time on a manifold of
/// low dimension, and O(nm) at worst.
///
/// ```
/// use std::sync::Arc;
///
/// use levelset_core::{Context, Matrix, Seed};
/// use levelset_flow::FlowAnalysis;
///
/// let cx = Context::new(Arc::new(levelset_linalg::Faer));
/// let mut random = Seed::new(0).random();
/// let angles: Vec<f64> = (0..300).map(|_| random.uniform(0.0, std::f64::consts::TAU)).collect();
/// let circle = Matrix::from_shape_fn((300, 2), |(i, k)| [angles[i].cos(), angles[i].sin()][k]);
/// let turning = Matrix::from_shape_fn((300, 2), |(i, k)| [-angles[i].sin(), angles[i].cos()][k]);
/// let fit = FlowAnalysis::default().fit(circle.view().into(), Some(turning.view()), &cx)?;
/// assert_eq!(fit.helmholtzian.betti_1(), 1);
/// assert!((fit.loops.loops[0].length - std::f64::consts::TAU).abs() < 0.1);
/// assert!(fit.field.unwrap().energy.harmonic > 0.9);
/// # Ok::<(), levelset_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct FlowAnalysis {
    /// The points to keep, evenly spread; more show smaller holes and eddies. By default half of the rows, and at
    /// most 2,000. The limit is 50,000.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Points"))]
    pub landmarks: Option<usize>,
    /// The longest edge; every hole at this scale counts. By default, one at which the holes are stable.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LENGTH", help_heading = "Points"))]
    pub scale: Option<f64>,
    /// The dimension of the manifold. By default it is estimated at the scale.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "D", help_heading = "Points"))]
    pub intrinsic_dim: Option<usize>,
    /// The strength α of the smoothing, a squared length; 0 for none. By default it is cross-validated.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "ALPHA"))]
    pub smoothing: Option<f64>,
    /// The eigenvalues to find beyond the zeros; 0 for no spectrum.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().n_eigenvalues, value_name = "N", help_heading = "Points"))]
    pub n_eigenvalues: usize,
    /// A complex with more triangles is refused before it is built. Each takes about 100 bytes.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().max_triangles, value_name = "N"))]
    pub max_triangles: usize,
    /// Decides the first landmark, the folds and the starting vectors.
    #[cfg_attr(feature = "cli", arg(from_global))]
    pub seed: Seed,
}

/// What a [`FlowAnalysis`] found. The nodes of the complex are the landmarks.
#[derive(Debug)]
#[non_exhaustive]
pub struct FlowFit {
    /// The row of each landmark.
    pub landmarks: Vec<usize>,
    /// The nearest landmark of each row.
    pub nearest: Vec<u32>,
    /// No row is farther from a landmark, so smaller holes and eddies are not seen.
    pub resolution: f64,
    /// The dimension used.
    pub intrinsic_dim: usize,
    /// The holes, and the scale.
    pub topology: Topology,
    /// The operator at that scale, with the Betti number.
    pub helmholtzian: Helmholtzian,
    /// The shortest loop round each hole.
    pub loops: Loops,
    /// The smallest eigenvalues, unless none were asked for or there are over 100 holes.
    pub spectrum: Option<Spectrum>,
    /// The landmarks that it is of. By default they are a fifth of the rows at most, if those show the same holes, and
    /// its flows are then carried over to this complex.
    pub spectrum_landmarks: usize,
    /// The parts of the field, if one was given.
    pub field: Option<FieldFit>,
}

impl Default for FlowAnalysis {
    fn default() -> Self {
        Self {
            landmarks: None,
            scale: None,
            intrinsic_dim: None,
            smoothing: None,
            n_eigenvalues: 8,
            max_triangles: MAX_TRIANGLES,
            seed: Seed::default(),
        }
    }
}

impl FlowAnalysis {
    /// Analyses `points` and, if given, the `vectors` at them. A vector with a NaN is unknown, and
    /// is filled in.
    ///
    /// # Errors
    /// If there are fewer than three distinct points, a point is not finite, the vectors have another
    /// shape, a setting is out of range, or the complex would pass `max_triangles`.
    pub fn fit(&self, points: Points, vectors: Option<View>, cx: &Context) -> Result<FlowFit> {
        self.run(points, vectors, None, cx)
    }

    /// As [`fit`](Self::fit), for the `velocities` of some `tracks`. The rows of a track share their
    /// errors, so whole tracks are held out to choose the smoothing, if there are 10 or more. Tracks
    /// leave wider gaps than independent rows do, so a hole must last longer to count.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if there is not one track for each row.
    pub fn fit_tracks(
        &self,
        points: Points,
        velocities: View,
        tracks: &Partition,
        cx: &Context,
    ) -> Result<FlowFit> {
        check_shape("the column of tracks", (tracks.len(), 1), (points.nrows(), 1))?;
        self.run(points, Some(velocities), Some(tracks), cx)
    }

    fn run(
        &self,
        points: Points,
        vectors: Option<View>,
        tracks: Option<&Partition>,
        cx: &Context,
    ) -> Result<FlowFit> {
        self.check()?;
        self.check_points(points)?;
        vectors
            .map_or(Ok(()), |vectors| check_vectors(vectors, (points.nrows(), points.ncols())))?;
        let (landmarks, topology, network, gaps) = self.network(points, tracks.is_some(), cx)?;
        let complex = Complex::new(network, &gaps.open)?;
        let Landmarks { rows, points: sites, owners, radius } = landmarks;
        let helmholtzian = Helmholtzian::of_points(
            sites,
            complex,
            &gaps.weak,
            topology.scale,
            self.intrinsic_dim,
            cx,
        )?;
        let loops = helmholtzian.loops(cx)?;
        let mut fit = FlowFit {
            spectrum_landmarks: rows.len(),
            landmarks: rows,
            nearest: owners,
            resolution: radius,
            intrinsic_dim: helmholtzian.frames.as_ref().map_or(1, |frames| frames.dim),
            topology,
            spectrum: None,
            helmholtzian,
            loops,
            field: None,
        };
        if self.n_eigenvalues > 0 && fit.loops.flows.is_some() {
            self.add_spectrum(&mut fit, points, tracks, cx)?;
        }
        if let Some(vectors) = vectors {
            let transfer = fit.transfer(points)?;
            let folds = folds(points.nrows(), tracks, self.seed.split(2));
            let field = FieldFit::new(
                &fit.helmholtzian,
                &fit.loops.loops,
                &transfer,
                vectors,
                self.smoothing,
                &folds,
                cx,
            )?;
            fit.field = Some(field);
        }
        Ok(fit)
    }

    fn add_spectrum(
        &self,
        fit: &mut FlowFit,
        points: Points,
        tracks: Option<&Partition>,
        cx: &Context,
    ) -> Result<()> {
        let fewer = (points.nrows() / ROWS_FOR_SPECTRUM).max(USUAL_LANDMARKS[0]);
        let is_free = self.landmarks.is_none() && self.scale.is_none();
        let thinner = Self {
            landmarks: Some(fewer),
            intrinsic_dim: Some(fit.intrinsic_dim),
            n_eigenvalues: 0,
            ..self.clone()
        };
        // A curve has no curls.
        let thinner = (is_free && fit.intrinsic_dim > 1 && fewer < fit.landmarks.len())
            .then(|| thinner.run(points, None, tracks, cx));
        let shape =
            |fit: &FlowFit| (fit.helmholtzian.betti_1(), fit.helmholtzian.pieces().n_clusters());
        let Some(thinner) =
            thinner.and_then(Result::ok).filter(|thinner| shape(thinner) == shape(fit))
        else {
            fit.spectrum =
                Some(fit.helmholtzian.spectrum(self.n_eigenvalues, self.seed.split(1), cx)?);
            return Ok(());
        };
        let mut spectrum =
            thinner.helmholtzian.spectrum(self.n_eigenvalues, self.seed.split(1), cx)?;
        let (transfer, weights) =
            (thinner.transfer(points)?, ArrayView1::from(fit.helmholtzian.edge_weights()));
        let mut flows = Matrix::zeros((weights.len(), spectrum.values.len()));
        for (mut carried, flow) in flows.columns_mut().into_iter().zip(spectrum.flows.columns()) {
            let vectors = transfer.spread_to(
                &fit.landmarks,
                &thinner.helmholtzian.vectors(flow, cx)?,
                &cx.silent(),
            )?;
            let flow = fit.helmholtzian.integrate(vectors.view())?;
            carried.assign(&(&flow / flow.pow2().dot(&weights).sqrt().max(f64::MIN_POSITIVE)));
        }
        spectrum.flows = flows;
        (fit.spectrum, fit.spectrum_landmarks) = (Some(spectrum), thinner.landmarks.len());
        Ok(())
    }

    /// Fails if a setting is out of range, whatever the data.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if let Some(count) = self.landmarks.filter(|count| !(3..=MOST_LANDMARKS).contains(count)) {
            return Err(Error::parameter("landmarks", count, format!("3 to {MOST_LANDMARKS}")));
        }
        if let Some(scale) = self.scale.filter(|scale| !(1e-100..=1e100).contains(scale)) {
            return Err(Error::parameter("the scale", scale, "from 1e-100 to 1e100"));
        }
        if self.n_eigenvalues > MOST_EIGENVALUES {
            let expected = format!("at most {MOST_EIGENVALUES}");
            return Err(Error::parameter("n_eigenvalues", self.n_eigenvalues, expected));
        }
        check_strength(self.smoothing)
    }

    fn check_points(&self, points: Points) -> Result<()> {
        let (n, width) = (points.nrows(), points.ncols());
        if !(3..=u32::MAX as usize).contains(&n) || width == 0 {
            return Err(Error::input(format!(
                "the points are {n} × {width}, but need at least 3 rows and 1 column"
            )));
        }
        if let Some(dim) = self.intrinsic_dim.filter(|dim| !(1..=width).contains(dim)) {
            return Err(Error::parameter("intrinsic_dim", dim, format!("1 to {width}")));
        }
        points.check_finite("the data")?;
        fn size(value: impl Into<f64>) -> f64 {
            value.into().abs()
        }
        let largest = with_points!(points, x => x.fold(0.0, |most: f64, &v| most.max(size(v))));
        if largest != 0.0 && !(1e-60..=1e60).contains(&largest) {
            let expected = "from 1e-60 to 1e60 in size; change the units";
            return Err(Error::parameter(
                "the largest coordinate",
                format!("{largest:e}"),
                expected,
            ));
        }
        Ok(())
    }

    fn network(
        &self,
        points: Points,
        in_tracks: bool,
        cx: &Context,
    ) -> Result<(Landmarks, Topology, Network, Gaps)> {
        let [fewest, most] = USUAL_LANDMARKS;
        let mut count = self.landmarks.unwrap_or((points.nrows() / 2).clamp(fewest, most));
        loop {
            let landmarks = Landmarks::choose(points, count, self.seed.split(0), cx)?;
            count = landmarks.rows.len();
            if count < 3 {
                return Err(Error::input(format!(
                    "the data has {count} distinct point(s), but needs at least 3"
                )));
            }
            let budget =
                FOLLOWED_EDGES[0].max(FOLLOWED_EDGES[1] * count).max(self.max_triangles / 10);
            let filtration = Filtration::new(&landmarks.points, budget.min(20_000_000), cx)?;
            let (topology, gaps) =
                Topology::find(&filtration, &landmarks, self.scale, in_tracks, cx)?;
            let degree = 2 * filtration.edges_within(topology.scale) / count;
            if self.landmarks.is_none() && degree > CROWDED && count > fewest {
                count = (count * CROWDED / degree * 3 / 4).max(fewest);
                continue;
            }
            let network = filtration.at(topology.scale, self.max_triangles, cx)?;
            return Ok((landmarks, topology, network, gaps));
        }
    }
}

impl FlowFit {
    fn transfer<'a, 'b: 'a>(&'a self, points: Points<'b>) -> Result<Transfer<'a>> {
        let Helmholtzian { network, frames, .. } = &self.helmholtzian;
        let frames = frames.as_ref().expect("it was made from points");
        let shape = (self.nearest.len(), frames.points.ncols());
        check_shape("the fitted data", (points.nrows(), points.ncols()), shape)?;
        let (points, weights) = (points.slice(0..shape.0), self.helmholtzian.edge_weights());
        Ok(Transfer::new(points, frames, network, weights, &self.nearest))
    }

    /// A flow, such as an eigenflow or that round a loop, as a vector at each of the fitted `points`.
    ///
    /// # Errors
    /// If the points or the flow have another shape.
    pub fn vectors(&self, points: Points, flow: ArrayView1<f64>, cx: &Context) -> Result<Matrix> {
        self.transfer(points)?.spread(&self.helmholtzian.vectors(flow, cx)?, cx)
    }
}
