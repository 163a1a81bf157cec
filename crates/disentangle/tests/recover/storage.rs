//! What a stored model holds, and what it knows of new rows.

use levelset_core::{Matrix, TrainedModel};
use levelset_disentangle::Factors;
use ndarray::{Axis, s};
use serde_json::Value;

use crate::predictions::*;
use crate::world::{self, context};

fn objects_with<'a>(key: &str, value: &'a Value) -> Vec<&'a Value> {
    let children: Vec<&Value> = match value {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|child| objects_with(key, child));
    value.get(key).map(|_| value).into_iter().chain(below).collect()
}

#[test]
fn no_landmark_is_a_row_and_no_knot_a_value() {
    let mut problem = Problem::ring(normal(300, 3, 0), 3, 0.05, 0);
    problem.outputs[0].0.mapv_inplace(|value| (2.0 * value).exp());
    let (fit, x) = (problem.fit(), problem.x());
    let stored = serde_json::to_value(&fit.model).unwrap();
    let signals = fit.outputs(x.view(), &context()).unwrap();
    let bases = objects_with("landmarks", &stored);
    assert_eq!(bases.len(), 6);
    for basis in bases {
        let matrix = |key: &str| serde_json::from_value::<Matrix>(basis[key].clone()).unwrap();
        let columns: Vec<usize> = serde_json::from_value(basis["columns"].clone()).unwrap();
        let own = signals.select(Axis(1), &columns);
        let rows = (&own - own.mean_axis(Axis(0)).unwrap()).dot(&matrix("whitening"));
        for landmark in matrix("landmarks").columns() {
            assert!(
                (&rows - &landmark).pow2().sum_axis(Axis(1)).iter().all(|&square| square > 1e-6)
            );
        }
    }
    let maps = objects_with("knots", &stored);
    let knots = maps.iter().flat_map(|map| map["knots"].as_array().unwrap());
    let knots: Vec<f64> = knots.map(|knot| knot[0].as_f64().unwrap()).collect();
    assert!(maps.len() > 3 && x.iter().all(|value| !knots.contains(value)));
}

#[test]
fn the_model_grows_in_step_with_the_factors() {
    let size = |count: usize| {
        let problem = Problem::ring(normal(320, count, 1), 3, 0.02, 1);
        let fit = problem.fit();
        assert_eq!(trusted(&fit), vec![true; count]);
        assert!((0..count).all(|j| problem.score(fit.values.column(j), j) > 0.98));
        let json = serde_json::to_string(&fit.model).unwrap();
        let stored: Factors = serde_json::from_str(&json).unwrap();
        assert_eq!(stored.eval(problem.x().view(), &context()).unwrap(), fit.values);
        json.len()
    };
    let (ten, fifty) = (size(10), size(50));
    assert!(fifty < 6 * ten && fifty < 5_000_000, "{ten} {fifty}");
}

#[test]
fn rows_in_other_units_are_far_and_fresh_rows_are_not() {
    let (data, predictions) = (world::data(4000), Problem::ring(normal(4000, 3, 2), 3, 0.05, 2));
    let of_data = world::fit(data.slice(s![..2000, ..]), &world::tasks(&world::rows(0.05)));
    let fitted = |(output, row): &(levelset_core::Vector, Vec<usize>)| {
        (output.slice(s![..2000]).to_owned(), row.clone())
    };
    let outputs = predictions.outputs.iter().map(fitted).collect();
    let of_predictions = Problem { outputs, ..Problem::new(normal(2000, 3, 2), 2) }.fit();
    for (fit, x) in [(of_data, data), (of_predictions, predictions.x())] {
        let fresh = x.slice(s![2000.., ..]);
        let far = |x: Matrix| fit.model.place(x.view(), &context()).unwrap().1.unwrap();
        assert!(far(fresh.to_owned()).len() <= 20);
        for changed in [&fresh * 10.0, &fresh * 255.0, &fresh / 255.0, &fresh + 32.0] {
            let count = far(changed).len();
            assert!(count >= 1980, "{count}");
        }
        let mut one_slip = fresh.slice(s![..5, ..]).to_owned();
        one_slip[[3, 1]] += 50.0;
        assert_eq!(far(one_slip), [3]);
    }
}
