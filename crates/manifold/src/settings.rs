use derive_setters::Setters;
use levelset_core::{Error, Message, Result, Seed, Setting, message};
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
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Components {
    /// Embed each part by itself if the graph was chosen automatically. Otherwise fail, naming the
    /// setting that would join it.
    #[default]
    Auto,
    /// Embed each component, and lay them out side by side.
    Each,
    /// Embed the largest. The other rows get no coordinates.
    Largest,
}

/// Embeds data. No setting is required, and the [`Findings`](crate::Findings) give each chosen value.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[serde(default)]
#[non_exhaustive]
#[setters(prefix = "with_")]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Embedder {
    /// How to embed.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().method, value_enum))]
    pub method: Method,
    /// Coordinates to return.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().n_components, value_name = "M"))]
    pub n_components: usize,
    /// Joins each row to this many nearest; UMAP counts the row itself. By default it is chosen.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, alias = "n-neighbours", value_name = "K"))]
    pub n_neighbors: Option<usize>,
    /// Joins rows up to this far apart, in place of the nearest.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "R"))]
    pub radius: Option<f64>,
    /// The h of the kernel exp(−d²/h²). Alone, it joins rows up to 3h apart. By default it is chosen.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "H"))]
    pub bandwidth: Option<f64>,
    /// The distance between points.
    #[cfg_attr(feature = "cli", arg(skip = Self::default().distance))]
    pub distance: Distance,
    /// What to do when the graph falls apart.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().components, value_enum))]
    pub components: Components,
    /// The data's dimension. By default it is estimated.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "D"))]
    pub intrinsic_dim: Option<usize>,
    /// The measures of dimension, metric and distortion, and the selection of coordinates.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().geometry))]
    pub geometry: bool,
    /// Selects independent eigenvectors in place of the first. By default, for Diffusion Maps only.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Tuning"))]
    pub selection: Option<bool>,
    /// Eigenvectors to select from. By default 20, or 10 past 50,000 rows, doubled while none suits.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    pub n_eigenvectors: Option<usize>,
    /// Steps of Riemannian relaxation towards an isometry, after the method. The flag alone takes 200.
    #[cfg_attr(feature = "cli", arg(default_value_t = Self::default().relaxation, long = "relax", value_name = "STEPS", num_args = 0..=1, default_missing_value = "200"))]
    pub relaxation: usize,
    /// The Laplacian of a spectral method, in place of its own.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Tuning"))]
    pub laplacian: Option<Laplacian>,
    /// The kernel of a spectral method, in place of its own.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, help_heading = "Tuning"))]
    pub kernel: Option<Kernel>,
    /// Isomap's landmarks; as many as the rows give the full method. By default 256 for each coordinate, unless the rows are few.
    #[setters(into)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", help_heading = "Tuning"))]
    pub landmarks: Option<usize>,
    /// LLE's ridge, as a share of a neighbourhood's trace.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().regularization, alias = "reg", help_heading = "Tuning"))]
    pub regularization: f64,
    /// UMAP's own settings.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub umap: Umap,
    /// How neighbours are found.
    #[cfg_attr(feature = "cli", arg(long, default_value_t = Self::default().search, value_enum))]
    pub search: SearchMethod,
    /// The eigensolver of a spectral method.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub eigensolver: SparseEigensolver,
    /// Decides every random choice.
    #[cfg_attr(feature = "cli", arg(from_global))]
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
            ("n_components", Some(self.n_components), 1),
            ("intrinsic_dim", self.intrinsic_dim, 1),
            ("n_eigenvectors", self.n_eigenvectors, self.n_components),
        ];
        for (name, count, least) in counts {
            if let Some(count) = count.filter(|count| !(least..=MOST_COORDINATES).contains(count)) {
                return Err(Error::parameter(
                    Setting::new(name),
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
            return Err(Error::parameter(Setting::new("n_neighbors"), k, expected));
        }
        if self.method.local().is_some() {
            local::check_neighbors(self.n_neighbors.unwrap_or(least))?;
        }
        for (name, length) in [("radius", self.radius), ("bandwidth", self.bandwidth)] {
            if let Some(length) = length.filter(|length| !(1e-100..=1e100).contains(length)) {
                let expected = "positive, from 1e-100 to 1e100";
                return Err(Error::parameter(Setting::new(name), length, expected));
            }
        }
        if self.radius.is_some() && self.n_neighbors.is_some() {
            return Err(Error::input(message![
                Setting::new("radius"),
                " and ",
                Setting::new("n_neighbors"),
                " each define the graph; give one"
            ]));
        }
        self.check_applicable()?;
        self.umap.check()
    }

    /// Fails if a setting is given that the method or its kernel does not use.
    fn check_applicable(&self) -> Result<()> {
        let method = self.method;
        let misplaced = |setting: Message, home: Message| {
            Err(Error::input(message![
                setting,
                " does not apply to {method} as it is set, only to ",
                home
            ]))
        };
        if self.bandwidth.is_some() && self.kernel_used() != Some(Kernel::Gaussian) {
            let cure =
                message!["; use ", Setting::new("radius"), " or ", Setting::new("n_neighbors")];
            let home = message!["a Gaussian kernel", cure.offered()];
            return misplaced(Setting::new("bandwidth").into(), home);
        }
        let not_spectral = !method.is_spectral();
        let unused = [
            ("laplacian", self.laplacian.is_some() && not_spectral, "a spectral method"),
            ("kernel", self.kernel.is_some() && not_spectral, "a spectral method"),
            ("n_eigenvectors", self.n_eigenvectors.is_some() && not_spectral, "a spectral method"),
            ("landmarks", self.landmarks.is_some() && method != Method::Isomap, "Isomap"),
        ];
        if let Some((name, _, home)) = unused.into_iter().find(|&(_, is_unused, _)| is_unused) {
            return misplaced(Setting::new(name).into(), message!["{home}; leave it out"]);
        }
        if self.umap != Umap::default() && method != Method::Umap {
            let home = Setting::new("method").at("umap");
            return misplaced("a setting of UMAP's layout".into(), home.into());
        }
        Ok(())
    }
}
