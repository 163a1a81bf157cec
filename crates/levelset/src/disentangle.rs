//! Recovering named factors from trained models.
//!
//! [`Disentangler`] works on arrays and models in memory. [`DisentangleJob`] and [`AuditJob`] work
//! on files, as the command does.

pub use levelset_disentangle::{
    Aux2samp, Calibration, Cell, Checks, Class, ClosestOutput, Cross, Decision, DependencyTable,
    Disentangler, DisentanglerFit, Doubt, FactorFindings, Factors, Findings, Identification,
    InputScale, Kind, LevelSetSampler, Limits, Method, Model, Output, OutputKind, Plan, Precision,
    Reading, Repair, Rival, Route, TableAudit, TableFindings, TableRow, Task, Tasks, Testing,
    Training,
};
pub use levelset_jobs::disentangle::*;
