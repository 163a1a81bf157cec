//! The last step of a fitted factor: from the signals, or the data, to its value.

use levelset_core::{Context, Matrix, Result, View};
use levelset_models::writing::Value;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::joint::{Block, Circle, Classifier, Independent, Line};
use crate::kind::FactorKind;
use crate::paper::Network;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Head {
    Line(Line),
    Circle(Circle),
    Classes(Classifier),
    Block(Block),
    Independent(Box<Independent>),
    Network(Network),
}

impl Head {
    /// The factor's [columns](FactorKind::columns) for rows with data `x` and signals `y`. Classes have
    /// their confidence in a further one.
    pub(crate) fn values(&self, x: View, y: View, cx: &Context) -> Result<Matrix> {
        let column = match self {
            Self::Classes(classifier) => return classifier.values(y, cx),
            Self::Block(block) => return block.values(y, cx),
            Self::Line(line) => line.values(y, cx),
            Self::Circle(circle) => circle.values(y, cx),
            Self::Independent(independent) => independent.values(y, cx),
            Self::Network(network) => network.values(x, cx),
        };
        Ok(column?.insert_axis(Axis(1)))
    }

    /// The factor's columns, in a graph.
    pub(crate) fn written<'a>(&self, x: Value<'a>, y: Value<'a>) -> Value<'a> {
        match self {
            Self::Line(line) => line.written(y),
            Self::Circle(circle) => circle.written(y),
            Self::Classes(classifier) => classifier.written(y),
            Self::Block(block) => block.written(y),
            Self::Independent(independent) => independent.written(y),
            Self::Network(network) => network.written(x),
        }
    }

    /// The kind of its [`values`](Self::values).
    pub(crate) fn kind(&self) -> FactorKind {
        match self {
            Self::Circle(_) => FactorKind::RADIANS,
            Self::Classes(classifier) => {
                FactorKind::Classes { count: Some(classifier.shares.len()) }
            }
            Self::Block(block) => FactorKind::Block { dimension: block.dimension() },
            Self::Line(_) | Self::Independent(_) | Self::Network(_) => FactorKind::Line,
        }
    }

    pub(crate) fn is_sound(&self, inputs: usize, signals: usize) -> bool {
        match self {
            Self::Line(line) => line.is_sound(signals),
            Self::Circle(circle) => circle.is_sound(signals),
            Self::Classes(classifier) => classifier.is_sound(signals),
            Self::Block(block) => block.is_sound(signals),
            Self::Independent(independent) => independent.is_sound(signals),
            Self::Network(network) => network.is_sound(inputs),
        }
    }
}
