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
#[cfg(feature = "cli")]
mod command;
pub mod disentangle;
pub mod edit;
pub mod embed;
pub mod explain;
pub mod flow;
#[cfg(doctest)]
mod manual;
pub mod mixture;
pub mod molecule;

pub use levelset_core::{
    Backend, Context, Csr, Differentiable, Eigh, Error, Event, LinearOperator, Matrix, Message,
    Observer, Partition, PointCloud, Points, Random, Representation, Result, Sampler, Samples,
    Seed, Solved, Solver, Stop, Svd, TrainedModel, Vector, View, ViewMut,
};
pub use levelset_examples::Example;
pub use levelset_jobs::{
    BackendKind, BenchJob, BenchResult, Destination, DominantColumn, ExportJob, ExportResult,
    Outcome, StoredModel, TableFormat, Timing, TransformJob, TransformResult, Verdict, context,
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
        Categories, Column, Contents, Dataset, EdgeList, Encoding, Input, OutputFile, PointTable,
        ReadOptions, SeekableFile, Table, TableReader, TextColumn, read_dataset, read_edges,
        read_features, read_points, read_sparse,
    };
}

/// What is done to rows before distances are taken, such as standardising and principal components.
pub mod prepare {
    pub use levelset_core::Features;
    pub use levelset_prepare::{Preparation, Prepared};
}

/// Functions with derivatives: closures, formulas, networks and ONNX files.
pub mod models {
    pub use levelset_models::{
        Activation, Closure, DifferentiableClosure, FiniteDifference, Formula, FunctionalRank, Mlp,
        NamedInput, OnnxModel, OnnxOutput, RankTest, RowLayout,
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

/// A result in words, tables and figures, as terminal text or as one offline page.
///
/// Every job's result gives a [`Document`](report::Document) through [`Summarized`](report::Summarized),
/// and a method of your own can build one.
///
/// ```
/// use levelset::report::{Block, Curve, Document, FLAGS, Figure, Paragraph, Setting, Table, message};
///
/// let losses = Table::new(["K", "Loss"], [["2", "8.25"], ["3", "1.5"]]);
/// let line = ("loss", vec![[2.0, 8.25], [3.0, 1.5]]);
/// let chart = Curve::new(["The loss", "K", "loss", "Lower is better."], [line]);
/// let document = Document {
///     title: "My clustering".into(),
///     verdict: vec![Paragraph::Headline.of("There are 3 clusters.")],
///     notes: vec![message!["For more, raise ", Setting::new("max_k"), "."]],
///     body: vec![losses.into(), Block::section("Charts", [Figure::Curves(vec![chart])])],
///     ..Document::default()
/// };
/// let text = "There are 3 clusters.\nNote: For more, raise --max-k.\n  K  Loss\n  2  8.25\n  3   1.5\n";
/// assert_eq!(document.text(FLAGS), text);
///
/// let page = document.html(&|setting| Some(setting.name.to_string()))?;
/// assert!(page.contains("raise <code>max_k</code>.") && page.contains("<svg"));
/// # Ok::<(), levelset::Error>(())
/// ```
pub mod report {
    pub use levelset_core::{FLAGS, Message, Part, Row, Setting, Spelling, Suggested, message};
    pub use levelset_jobs::Summarized;
    pub use levelset_report::{
        Block, Cell, Cloud, ColourValues, Colouring, Curve, Document, Figure, Histogram, Layer,
        Look, Marks, Paragraph, Picture, Rating, Scatter, Selection, Structure, Table, Term, Words,
        rounded_down, rounded_up,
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
    #[cfg(feature = "cli")]
    pub use crate::command::command;
    pub use levelset_jobs::{best_time, certified_parts, verify_parts};
    pub use levelset_models::ColumnMatch;
    pub use levelset_validate::certificate::Certifier;
    pub use levelset_validate::{Resampling, RowScorer, parts};
}
