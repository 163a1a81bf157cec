//! Recovering named factors from trained models.
//!
//! [`Disentangler`] works on arrays and models in memory. [`DisentangleJob`] and [`AuditJob`] work
//! on files, as the command does.

pub use levelset_disentangle::{
    Aux2samp, Calibration, Cell, Checks, ClosestOutput, Cross, DependencyTable, Disentangler,
    DisentanglerFit, Doubt, FactorFindings, Factors, Findings, Identification, InputScale,
    LevelSetSampler, Limits, Method, Model, Output, OutputKind, Plan, Reading, Repair, Route,
    TableAudit, TableRow, Task, Tasks, Testing, Training,
};
pub use levelset_jobs::disentangle::*;
