//! Unsupervised learning that you can check.
//!
//! This crate is the front door. It gathers the methods, and runs whole jobs from files as the
//! `levelset` command does. The crates beneath it are its parts. Only what this reference shows,
//! and that of `levelset-properties`, is stable.
//!
//! ```
//! use levelset::disentangle::{Disentangler, Model, Task, Tasks};
//! use levelset::{Representation, Seed, TrainedModel};
//!
//! let cx = levelset::context();
//! let x = Seed::new(0).random().normal_matrix(400, 3);
//! let columns = ["u", "v", "w"].map(String::from);
//! let mut tasks = Tasks::new(["a", "b", "c"]);
//! for (formula, factors) in [
//!     ("u + v", ["a", "b"]), ("u - v", ["a", "b"]),
//!     ("u + w", ["a", "c"]), ("u - w", ["a", "c"]),
//!     ("v + w", ["b", "c"]), ("v - w", ["b", "c"]),
//! ] {
//!     tasks = tasks.with(Task::new(Model::formula(formula, &columns)?, factors));
//! }
//! let fit = Disentangler::default().fit(x.view(), &tasks, &cx)?;
//! assert_eq!(fit.model.names(), ["a", "b", "c"]);
//! assert_eq!(fit.model.eval(x.view(), &cx)?, fit.values);
//! # Ok::<(), levelset::Error>(())
//! ```

pub mod certify;
pub mod disentangle;
pub mod embed;
pub mod explain;
pub mod flow;
#[cfg(doctest)]
mod manual;
pub mod mixture;
pub mod molecule;

pub use levelset_core::{
    Backend, Context, Csr, Differentiable, Eigh, Error, Event, LinearOperator, Matrix, Observer,
    Partition, PointCloud, Points, Random, Representation, Result, Sampler, Samples, Seed, Solved,
    Solver, Stop, Svd, TrainedModel, Vector, View, ViewMut,
};
pub use levelset_jobs::{
    BackendKind, BenchJob, BenchResult, Destination, DominantColumn, Example, StoredModel,
    TableFormat, Timing, TransformJob, TransformResult, Verdict, context,
};
pub use ndarray;

/// Making clusterings. [`certify`] proves things about them.
pub mod cluster {
    pub use levelset_cluster::{
        Affinity, KMeans, KMeansFit, SpectralClustering, SpectralFit, inliers, normalized_cut,
        outliers, sum_of_squares,
    };
}

/// Neighbour search, Laplacians and shortest paths.
pub mod graph {
    pub use levelset_graph::{
        Distance, Found, GraphLaplacian, Laplacian, NeighborSearch, Neighbors, SearchMethod,
        components, shortest_paths,
    };
}

/// Reading tables and arrays.
pub mod io {
    pub use levelset_io::{
        Contents, Dataset, Input, PointTable, ReadOptions, TextColumn, read_dataset, read_points,
        read_sparse,
    };
}

/// Functions with derivatives: closures, formulas, networks and ONNX files.
pub mod models {
    pub use levelset_models::{
        Activation, Closure, DifferentiableClosure, FiniteDifference, Formula, FunctionalRank, Mlp,
        NamedInput, OnnxModel, OnnxOutput, RankTest,
    };
}

/// General solvers, and the problems that they solve.
pub mod optim {
    pub use levelset_optim::{
        Adam, Amg, ConjugateGradient, Eigenproblem, GaussNewton, GradientDescent, GroupLasso,
        GroupLassoProblem, GroupLassoSolution, GroupSelection, Lbfgs, LinearSystem, Lobpcg,
        Objective, Preconditioner, Projection, Regressions, SparseEigenpairs, SparseEigenproblem,
        SparseEigensolver,
    };
}

/// Scores for anyone's results.
pub mod validate {
    pub use levelset_validate::{
        Dci, Misclassification, Preservation, Preserved, Rival, RivalSearch, Rivals, Scores,
        Scoring, misclassification,
    };
}

/// What the command, the Python package and the benchmarks need beyond the API. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use levelset_core::Given;
    pub use levelset_io::MemoryFolder;
    pub use levelset_jobs::{best_time, save_result, statement_of_parts};
    pub use levelset_models::ColumnMatch;
    pub use levelset_validate::certificate::{
        PartAnswer, PartRequest, PartitionedCertifier, PartitionedClaims,
    };
}
