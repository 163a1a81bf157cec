//! Hidden layers as outputs.

use levelset_core::stats::spearman;
use levelset_core::{Matrix, Seed, TrainedModel};
use levelset_disentangle::{Factors, Model, OutputKind, Task, Tasks};
use ndarray::{Axis, s};

use crate::predictions::{normal, trusted};
use crate::world::{FACTORS, PAIRS, context, fit};

const WIDTH: usize = 1500;

#[test]
fn one_wide_layer_for_each_pair_gives_the_factors_despite_dead_units_and_private_content() {
    // The three factors, and a variable for each layer alone.
    let (z, mut random) = (normal(1400, 6, 1), Seed::new(1).random());
    let (model, mut tasks, mut x) =
        (Model::predictions(3 * WIDTH), Tasks::new(FACTORS), Matrix::zeros((1400, 3 * WIDTH)));
    for (layer, inputs) in [[0, 1, 3], [0, 2, 4], [1, 2, 5]].into_iter().enumerate() {
        let mut shifts = random.normal_matrix(1, WIDTH);
        shifts.slice_mut(s![.., ..;5]).fill(-100.0);
        let sums = z.select(Axis(1), &inputs).dot(&random.normal_matrix(3, WIDTH)) + shifts;
        let columns = layer * WIDTH..(layer + 1) * WIDTH;
        x.slice_mut(s![.., columns.clone()]).assign(&sums.mapv(|sum| sum.max(0.0)));
        tasks = tasks.with(Task::new(model.clone(), PAIRS[layer]).with_columns(columns));
    }
    let fit = fit(x.slice(s![..1000, ..]), &tasks);
    assert_eq!(
        Vec::from_iter(fit.findings.outputs.iter().map(|output| output.kind)),
        [OutputKind::Embedding; 3]
    );
    assert_eq!(trusted(&fit), [true; 3]);
    let stored: Factors =
        serde_json::from_str(&serde_json::to_string(&fit.model).unwrap()).unwrap();
    let fresh = stored.eval(x.slice(s![1000.., ..]), &context()).unwrap();
    assert!((0..3).all(|j| spearman(fresh.column(j), z.slice(s![1000.., j])).powi(2) > 0.98));
}
