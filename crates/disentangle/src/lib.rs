//! Recovers named factors from models that are already trained, with no labels, and says how far to
//! trust each.
//!
//! Describe the models as [`Tasks`], and pass them with the data to a [`Disentangler`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use levelset_core::{Context, Seed, stats::spearman};
//! use levelset_disentangle::{Disentangler, Model, Task, Tasks};
//!
//! let cx = Context::new(Arc::new(levelset_linalg::Faer));
//! let x = Seed::new(0).random().normal_matrix(500, 3);
//! let factors = ["a", "b", "c"].map(String::from);
//! let mut tasks = Tasks::new(&factors);
//! for [p, q] in [["a", "b"], ["a", "c"], ["b", "c"]] {
//!     for formula in [format!("{p} + {q}"), format!("{p} - 2*{q}"), format!("3*{p} - {q}")] {
//!         tasks = tasks.with(Task::new(Model::formula(&formula, &factors)?, [p, q]));
//!     }
//! }
//! let fit = Disentangler::default().fit(x.view(), &tasks, &cx)?;
//! assert!(fit.findings.factors.iter().all(|factor| factor.trusted));
//! assert!(spearman(fit.values.column(0), x.column(0)).abs() > 0.999);
//! # Ok::<(), levelset_core::Error>(())
//! ```

mod audit;
mod calibrate;
mod choices;
mod design;
mod distinct;
mod export;
mod extent;
mod factors;
mod findings;
mod fit;
mod head;
mod joint;
mod kind;
mod latent;
mod model;
mod observed;
mod paper;
mod quantiles;
mod recover;
mod regression;
mod run;
mod search;
pub mod selector;
mod settings;
mod settle;
mod signals;
mod table;
mod task;

pub use export::Precision;
pub use factors::Factors;
pub use findings::{
    Calibration, Checks, Class, ClosestOutput, Cross, Doubt, FactorFindings, Findings, Kind,
    Limits, Output, OutputKind, Repair, Route, Training,
};
pub use fit::DisentanglerFit;
pub use model::Model;
pub use paper::{Aux2samp, InputScale, LevelSetSampler};
pub use regression::smooth_r2;
pub use settings::{Disentangler, Method};
pub use settle::{Decision, Rival, TableFindings};
pub use table::{Cell, DependencyTable, Identification, Plan, TableAudit, TableRow, Testing};
pub use task::{Reading, Task, Tasks};
