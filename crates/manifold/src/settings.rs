use levelset_core::{Error, Result, Seed, setters};
use levelset_graph::{Distance, KERNEL_REACH, Laplacian, SearchMethod};
use levelset_optim::SparseEigensolver;
use serde::{Deserialize, Serialize};

use crate::Umap;
use crate::methods::local::{self, Kind};

/// The most coordinates, and the most eigenvectors to choose them from.
const MOST_COORDINATES: usize = 500;

/// A way to embed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Diffusion Maps: eigenvectors of the renormalised Laplacian of a Gaussian kernel.
    #[default]
    Diffusion,
    /// Laplacian eigenmaps: eigenvectors of the random walk on the plain neighbour graph.
    Laplacian,
    /// Classical scaling of shortest paths.
    Isomap,
    /// Locally linear embedding.
    Lle,
    /// Local tangent space alignment.
    Ltsa,
    /// Hessian eigenmaps.
    Hessian,
    /// Uniform manifold approximation and projection.
    Umap,
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Diffusion => "Diffusion Maps",
            Self::Laplacian => "Laplacian eigenmaps",
            Self::Isomap => "Isomap",
            Self::Lle => "LLE",
            Self::Ltsa => "LTSA",
            Self::Hessian => "Hessian eigenmaps",
            Self::Umap => "UMAP",
        })
    }
}

impl Method {
    pub(crate) fn is_spectral(self) -> bool {
        matches!(self, Self::Diffusion | Self::Laplacian)
    }

    pub(crate) fn local(self) -> Option<Kind> {
        match self {
            Self::Lle => Some(Kind::Lle),
            Self::Ltsa => Some(Kind::Ltsa),
            Self::Hessian => Some(Kind::Hessian),
            _ => None,
        }
    }

    /// 1 if the method's number of neighbours counts the row itself.
    pub(crate) fn counts_itself(self) -> usize {
        usize::from(self == Self::Umap)
    }
}

/// The weight of an edge of length d.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kernel {
    /// exp(−d²/h²), with 1 from each row to itself.
    Gaussian,
    /// ½ for each end that lists the other, and nothing from a row to itself.
    Connectivity,
}

/// What to do when the graph falls apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Components {
    /// As [`Each`](Self::Each) if the graph was chosen automatically. Otherwise fail, naming the
    /// setting that would join it.
    #[default]
    Auto,
    /// Embed each component, and lay them out side by side.
    Each,
    /// Embed the largest. The other rows get no coordinates.
    Largest,
}

/// Embeds data. No setting is required, and the [`Findings`](crate::Findings) give each chosen value.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Embedder {
    /// Diffusion Maps by default.
    pub method: Method,
    /// Coordinates to return; 2 by default.
    pub n_components: usize,
    /// Joins each row to this many nearest. UMAP counts the row itself, as umap-learn does.
    pub n_neighbors: Option<usize>,
    /// Joins rows up to this far apart. It excludes `n_neighbors`.
    pub radius: Option<f64>,
    /// The h of the Gaussian kernel. Alone, it joins rows up to 3h apart.
    pub bandwidth: Option<f64>,
    /// The distance between points.
    pub distance: Distance,
    /// What to do when the graph falls apart.
    pub components: Components,
    /// The data's dimension, if it is known.
    pub intrinsic_dim: Option<usize>,
    /// Measures the dimension, the metric and the distortion, and selects coordinates; on by default.
    pub geometry: bool,
    /// Selects independent eigenvectors in place of the first. By default, for Diffusion Maps only.
    pub selection: Option<bool>,
    /// Eigenvectors to select from. By default 20, or 10 past 50,000 rows, doubled while none suits.
    pub n_eigenvectors: Option<usize>,
    /// Steps of Riemannian relaxation after the method; none by default.
    pub relaxation: usize,
    /// The Laplacian of a spectral method, in place of its own.
    pub laplacian: Option<Laplacian>,
    /// The kernel of a spectral method, in place of its own.
    pub kernel: Option<Kernel>,
    /// Isomap's landmarks. By default it is exact on small data.
    pub landmarks: Option<usize>,
    /// LLE's ridge, as a share of a neighbourhood's trace; 0.001 by default.
    pub regularization: f64,
    /// UMAP's own settings.
    pub umap: Umap,
    /// How neighbours are found.
    pub search: SearchMethod,
    /// The eigensolver of a spectral method.
    pub eigensolver: SparseEigensolver,
    /// Decides every random choice.
    pub seed: Seed,
}

impl Default for Embedder {
    fn default() -> Self {
        Self {
            method: Method::default(),
            n_components: 2,
            n_neighbors: None,
            radius: None,
            bandwidth: None,
            distance: Distance::default(),
            components: Components::default(),
            intrinsic_dim: None,
            geometry: true,
            selection: None,
            n_eigenvectors: None,
            relaxation: 0,
            laplacian: None,
            kernel: None,
            landmarks: None,
            regularization: 1e-3,
            umap: Umap::default(),
            search: SearchMethod::default(),
            eigensolver: SparseEigensolver::default(),
            seed: Seed::default(),
        }
    }
}

impl Embedder {
    setters! {
        with_method method: Method,
        with_n_components n_components: usize,
        with_distance distance: Distance,
        with_components components: Components,
        with_geometry geometry: bool,
        with_relaxation relaxation: usize,
        with_regularization regularization: f64,
        with_umap umap: Umap,
        with_search search: SearchMethod,
        with_eigensolver eigensolver: SparseEigensolver,
        with_seed seed: Seed,
    }

    levelset_core::optional_setters! {
        with_n_neighbors n_neighbors: usize,
        with_radius radius: f64,
        with_bandwidth bandwidth: f64,
        with_intrinsic_dim intrinsic_dim: usize,
        with_selection selection: bool,
        with_n_eigenvectors n_eigenvectors: usize,
        with_laplacian laplacian: Laplacian,
        with_kernel kernel: Kernel,
        with_landmarks landmarks: usize,
    }

    pub(crate) fn kernel_used(&self) -> Option<Kernel> {
        let plain = self.method == Method::Laplacian && self.bandwidth.is_none();
        let own = if plain { Kernel::Connectivity } else { Kernel::Gaussian };
        self.method.is_spectral().then(|| self.kernel.unwrap_or(own))
    }

    pub(crate) fn laplacian_used(&self) -> Laplacian {
        let own = if self.method == Method::Laplacian {
            Laplacian::RandomWalk
        } else {
            Laplacian::Renormalized
        };
        self.laplacian.unwrap_or(own)
    }

    pub(crate) fn selects(&self) -> bool {
        self.geometry
            && self.method.is_spectral()
            && self.selection.unwrap_or(self.method == Method::Diffusion)
    }

    /// The radius of the graph, if it has one.
    pub(crate) fn radius_used(&self) -> Option<f64> {
        self.radius
            .or(self.bandwidth.filter(|_| self.n_neighbors.is_none()).map(|h| KERNEL_REACH * h))
    }

    pub(crate) fn graph_is_given(&self) -> bool {
        self.n_neighbors.is_some() || self.radius_used().is_some()
    }

    /// The fewest other rows that the method can work with in a neighbourhood.
    pub(crate) fn least_neighbors(&self) -> usize {
        self.method.local().map_or(1, |kind| local::least_neighbors(kind, self.n_components))
    }

    /// The fewest rows that the method can embed.
    pub(crate) fn least_rows(&self) -> usize {
        (self.n_components + 2).max(self.least_neighbors() + 1)
    }

    /// Fails if a setting is out of range, or does not go with another.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let counts = [
            ("--n-components", Some(self.n_components), 1),
            ("--intrinsic-dim", self.intrinsic_dim, 1),
            ("--n-eigenvectors", self.n_eigenvectors, self.n_components),
        ];
        for (name, count, least) in counts {
            if let Some(count) = count.filter(|count| !(least..=MOST_COORDINATES).contains(count)) {
                return Err(Error::parameter(
                    name,
                    count,
                    format!("{least} to {MOST_COORDINATES}"),
                ));
            }
        }
        let least = self.least_neighbors() + self.method.counts_itself();
        if let Some(k) = self.n_neighbors.filter(|&k| k < least) {
            let expected = format!(
                "at least {least} for {} with {} coordinates",
                self.method, self.n_components
            );
            return Err(Error::parameter("--n-neighbors", k, expected));
        }
        if self.method.local().is_some() {
            local::check_neighbors(self.n_neighbors.unwrap_or(least))?;
        }
        for (name, length) in [("--radius", self.radius), ("--bandwidth", self.bandwidth)] {
            if let Some(length) = length.filter(|length| !(1e-100..=1e100).contains(length)) {
                return Err(Error::parameter(name, length, "positive, from 1e-100 to 1e100"));
            }
        }
        if self.radius.is_some() && self.n_neighbors.is_some() {
            return Err(Error::input("--radius and --n-neighbors each define the graph; give one"));
        }
        let (spectral, gaussian) =
            (self.method.is_spectral(), self.kernel_used() == Some(Kernel::Gaussian));
        let misplaced = [
            (
                self.bandwidth.is_some() && !gaussian,
                "--bandwidth",
                "a Gaussian kernel; use --radius or --n-neighbors",
            ),
            (
                self.laplacian.is_some() && !spectral,
                "--laplacian",
                "a spectral method; leave it out",
            ),
            (self.kernel.is_some() && !spectral, "--kernel", "a spectral method; leave it out"),
            (
                self.n_eigenvectors.is_some() && !spectral,
                "--n-eigenvectors",
                "a spectral method; leave it out",
            ),
            (
                self.landmarks.is_some() && self.method != Method::Isomap,
                "--landmarks",
                "Isomap; leave it out",
            ),
            (
                self.umap != Umap::default() && self.method != Method::Umap,
                "a setting of UMAP's layout",
                "--method umap",
            ),
        ];
        match misplaced.iter().find(|fault| fault.0) {
            Some((_, name, home)) => Err(Error::input(format!(
                "{name} does not apply to {} as it is set, only to {home}",
                self.method
            ))),
            None => self.umap.check(),
        }
    }
}
