//! The stored form of a network: plain lists, which do not depend on ndarray's own format.

use levelset_core::{Error, Matrix, Result};
use serde::{Deserialize, Serialize};

use super::{Activation, Mlp};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Network {
    activation: Activation,
    layers: Vec<Layer>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Layer {
    weights: Vec<Vec<f64>>,
    bias: Vec<f64>,
}

impl From<Mlp> for Network {
    fn from(network: Mlp) -> Self {
        let layers = network.layers.iter().map(|layer| Layer {
            weights: layer.weights.outer_iter().map(|row| row.to_vec()).collect(),
            bias: layer.bias.to_vec(),
        });
        Self { activation: network.activation, layers: layers.collect() }
    }
}

impl TryFrom<Network> for Mlp {
    type Error = Error;

    fn try_from(stored: Network) -> Result<Self> {
        let layers = stored.layers.into_iter().enumerate().map(|(index, Layer { weights, bias })| {
            if let Some(row) = weights.iter().position(|row| row.len() != bias.len()) {
                return Err(Error::input(format!(
                    "layer {index}: row {row} of the weights has {} numbers, but must have {}, one \
                     per bias",
                    weights[row].len(),
                    bias.len()
                )));
            }
            let shape = (weights.len(), bias.len());
            Ok((Matrix::from_shape_fn(shape, |(i, j)| weights[i][j]), bias.into()))
        });
        Self::from_layers(layers.collect::<Result<_>>()?, stored.activation)
    }
}
