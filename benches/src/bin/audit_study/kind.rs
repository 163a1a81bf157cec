//! The groups of problems that the study reports on.

/// What a problem changes from a plain one, which has a right table and mildly noisy models.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Noisy,
    Correlated,
    WrongTable,
    Classifiers,
    Sites,
    Subjects,
    ThinTable,
    ZeroInflated,
    FewLevels,
    NoiseOutputs,
    Gauge,
    Angle,
}

pub const KINDS: [(Kind, &str); 12] = [
    (Kind::Noisy, "noisy models"),
    (Kind::Correlated, "correlated factors"),
    (Kind::WrongTable, "a wrong row"),
    (Kind::Classifiers, "classifiers"),
    (Kind::Sites, "several sites"),
    (Kind::Subjects, "repeated subjects"),
    (Kind::ThinTable, "thin tables"),
    (Kind::ZeroInflated, "zero-inflated"),
    (Kind::FewLevels, "few levels"),
    (Kind::NoiseOutputs, "noise outputs"),
    (Kind::Gauge, "a model of one factor"),
    (Kind::Angle, "an angle"),
];
