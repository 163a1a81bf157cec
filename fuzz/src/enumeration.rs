//! The truth about a small problem, from every clustering of it. It shares no code with the checker.

use levelset::ndarray::Axis;
use levelset::{Matrix, Partition};

/// A loss, each by its definition.
pub enum Loss {
    /// Of these points.
    SumOfSquares(Matrix),
    /// Of this matrix of weights, as are the rest.
    NormalizedCut(Matrix),
    Correlation(Matrix, f64),
    Network {
        weights: Matrix,
        degree_corrected: bool,
        block_model: bool,
    },
}

impl Loss {
    /// What each row counts for in a distance.
    pub fn volumes(&self) -> Vec<f64> {
        match self {
            Self::NormalizedCut(weights)
            | Self::Network { weights, degree_corrected: true, .. } => {
                weights.sum_axis(Axis(1)).to_vec()
            }
            Self::SumOfSquares(x) | Self::Correlation(x, _) | Self::Network { weights: x, .. } => {
                vec![1.0; x.nrows()]
            }
        }
    }

    pub fn of(&self, partition: &Partition) -> f64 {
        let (labels, volumes) = (partition.labels(), self.volumes());
        let (n, k) = (labels.len(), partition.n_clusters());
        let volume =
            |i: usize| (0..n).filter(|&j| labels[j] == labels[i]).map(|j| volumes[j]).sum();
        let volume: Vec<f64> = (0..n).map(volume).collect();
        let over_pairs = |term: &dyn Fn(usize, usize, bool) -> f64| -> f64 {
            let pairs = (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
            pairs.map(|(i, j)| term(i, j, labels[i] == labels[j])).sum()
        };
        match self {
            Self::SumOfSquares(x) => over_pairs(&|i, j, together| {
                let square: f64 = x.row(i).iter().zip(x.row(j)).map(|(a, b)| (a - b).powi(2)).sum();
                f64::from(together) * square / volume[i]
            }),
            Self::NormalizedCut(weights) => over_pairs(&|i, j, together| {
                f64::from(!together) * weights[[i, j]] * (1.0 / volume[i] + 1.0 / volume[j])
            }),
            Self::Correlation(weights, threshold) => over_pairs(&|i, j, together| {
                ((weights[[i, j]] - threshold) * if together { -1.0 } else { 1.0 }).max(0.0)
            }),
            Self::Network { weights, block_model, .. } => {
                let l = Matrix::from_shape_fn((n, n), |(i, j)| {
                    weights[[i, j]] / (volumes[i] * volumes[j]).sqrt()
                });
                let y = Matrix::from_shape_fn((n, k), |(i, cluster)| {
                    f64::from(labels[i] as usize == cluster) * (volumes[i] / volume[i]).sqrt()
                });
                misfit(&l, &y, *block_model)
            }
        }
    }
}

/// As in `docs/networks.md`. A preference frame whose clusters do not lead is taken as no rival.
fn misfit(l: &Matrix, y: &Matrix, block_model: bool) -> f64 {
    let yb = y.dot(&y.t().dot(l).dot(y));
    if block_model {
        return (l - &yb.dot(&y.t())).pow2().sum();
    }
    let sizes = |x: Matrix| levelset::context().backend().svd(x.view()).unwrap().values;
    let rest = Matrix::eye(l.nrows()) - y.dot(&y.t());
    let leads = sizes(yb.clone())[y.ncols() - 1] > sizes(rest.dot(l).dot(&rest))[0];
    if leads { sizes(l.dot(y) - yb)[0] } else { f64::INFINITY }
}

/// Every clustering into exactly `k` clusters with its loss, the best first.
pub fn ranked(loss: &Loss, k: u32) -> Vec<(Partition, f64)> {
    let mut all = vec![vec![0_u32]];
    for _ in 1..loss.volumes().len() {
        let grow = |labels: Vec<u32>| {
            let choices = 0..k.min(labels.iter().max().unwrap() + 2);
            choices.map(move |next| [&labels[..], &[next]].concat())
        };
        all = all.into_iter().flat_map(grow).collect();
    }
    let whole = all.into_iter().filter(|labels| labels.contains(&(k - 1)));
    let partitions = whole.map(|labels| Partition::new(labels).unwrap());
    let mut ranked =
        Vec::from_iter(partitions.map(|partition| (partition.clone(), loss.of(&partition))));
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    ranked
}
