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
    UnknownCells,
    NoTable,
    Classes,
    Block,
    Embeddings,
    Nuisance,
}

pub const KINDS: [(Kind, &str); 18] = [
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
    (Kind::UnknownCells, "unknown cells"),
    (Kind::NoTable, "no table"),
    (Kind::Classes, "classes"),
    (Kind::Block, "a block"),
    (Kind::Embeddings, "embeddings"),
    (Kind::Nuisance, "a shared nuisance"),
];

impl Kind {
    /// Whether the tasks see several variables of the first factor.
    pub fn has_wide_factor(self) -> bool {
        matches!(self, Self::Angle | Self::Classes | Self::Block)
    }
}
