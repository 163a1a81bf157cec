use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use levelset_core::stats::spearman;
use levelset_core::{Differentiable, Error, Seed, TrainedModel};
use levelset_disentangle::{Disentangler, Factors, Method, Model, Route, Task, Tasks};
use levelset_models::FiniteDifference;
use ndarray::s;

use crate::world::*;

#[test]
fn noisy_models_give_every_factor_on_new_rows_too() {
    let x = data(2000);
    let fit = fit(x.slice(s![..1200, ..]), &tasks(&rows(0.05)));
    let new = fit.model.eval(x.slice(s![1200.., ..]), &context()).unwrap();
    for j in 0..3 {
        assert!(fit.findings.factors[j].trusted);
        // The noise alone costs about 0.002.
        assert!(spearman(new.column(j), x.slice(s![1200.., j])).powi(2) > 0.99);
    }
}

#[test]
fn rows_beyond_the_sample_are_mapped_and_threads_change_nothing() {
    let x = data(3000);
    let on = |threads: usize| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let settings = Disentangler::default().with_fit_rows(1500);
        pool.install(|| settings.fit(x.view(), &tasks(&rows(0.05)), &context()).unwrap())
    };
    let fit = on(1);
    assert_eq!((fit.findings.rows, fit.findings.fit_rows), (3000, 1500));
    assert!(agreement(&fit, x.view(), 2) > 0.99);
    assert_eq!(fit.values, on(3).values);
}

#[test]
fn the_stored_model_is_the_same_map_and_a_damaged_one_is_refused() {
    let x = data(400);
    let fit = fit(x.view(), &tasks(&rows(0.05)));
    let json = serde_json::to_string(&fit.model).unwrap();
    let stored: Factors = serde_json::from_str(&json).unwrap();
    assert_eq!(stored.eval(x.view(), &context()).unwrap(), fit.values);
    let damaged = json.replacen("\"columns\":[0,1,2]", "\"columns\":[0,1,99]", 1);
    assert!(
        serde_json::from_str::<Factors>(&damaged).unwrap_err().to_string().contains("do not match")
    );
}

#[test]
fn the_jacobian_matches_differences_on_every_route() {
    let x = data(400);
    let split = tasks(&rows(0.05)[3..]);
    let paper = levelset_disentangle::Aux2samp::default().with_pairs(200).with_steps(50);
    let settings = Disentangler::default().with_paper(paper).with_assume_independent(["a"]);
    let mut fit = settings.fit(x.view(), &split, &context()).unwrap();
    let routes: Vec<Route> = fit.findings.factors.iter().map(|factor| factor.method).collect();
    assert_eq!(routes, [Route::Independence, Route::Paper, Route::Joint]);
    let labels: Vec<(usize, f64)> = (0..30).map(|row| (row, x[[row, 1]].exp())).collect();
    fit.calibrate("b", &labels, None, &context()).unwrap();
    let at = x.slice(s![..40, ..]).to_owned() + 0.01;
    let (_, exact) = fit.model.jacobian(at.view(), &context()).unwrap();
    let (_, differences) =
        FiniteDifference::new(Arc::new(fit.model)).jacobian(at.view(), &context()).unwrap();
    // The maps are piecewise smooth, so a few steps straddle a kink.
    let misses = (exact - differences).iter().filter(|miss| miss.abs() > 1e-4).count();
    assert!(misses <= 12, "{misses} of 1440 entries differ");
}

#[test]
fn gradients_undo_a_fold_that_outputs_cannot() {
    // (p + q, (p − q)²) cannot tell (p, q) from (q, p), but its Jacobian has full rank.
    let x = data(1500);
    let folded: Vec<_> = PAIRS
        .iter()
        .flat_map(|&[p, q]| {
            [format!("{p} + {q}"), format!("({p} - {q})^2")].map(|text| (text, vec![p, q]))
        })
        .collect();
    let with = fit(x.view(), &tasks(&folded));
    let values_only = folded.iter().fold(Tasks::new(FACTORS), |tasks, (text, row)| {
        tasks.with(Task::new(Model::new(text, Arc::new(formula(text))), row.clone()))
    });
    let without = fit(x.view(), &values_only);
    for j in 0..3 {
        assert_eq!(with.findings.factors[j].method, Route::JointGradient);
        assert!(agreement(&with, x.view(), j) > 0.98);
        assert!(agreement(&without, x.view(), j) > 0.8 || !without.findings.factors[j].trusted);
    }
}

#[test]
fn an_angle_is_found_unasked_and_given_in_the_declared_period() {
    let mut x = data(1500);
    let mut random = Seed::new(3).random();
    x.column_mut(0).mapv_inplace(|_| random.uniform(0.0, TAU));
    let mut circular = rows(0.02)[6..].to_vec();
    for (i, (other, shift)) in
        ["b", "c"].into_iter().flat_map(|other| [0.0, 1.0, 2.0].map(|s| (other, s))).enumerate()
    {
        circular
            .push((format!("exp(0.3*{other}) * cos(a - {shift}) + 0.02*n{i}"), vec!["a", other]));
    }
    // The length of the mean of e^{i(θ ± a)} is 1 for a rotation or a reflection.
    let coherence = |values: &levelset_core::Matrix, period: f64| {
        let length = |sign: f64| {
            let gaps = &values.column(0) * (TAU / period) + sign * &x.column(0);
            gaps.sin().sum().hypot(gaps.cos().sum()) / 1500.0
        };
        length(1.0).max(length(-1.0))
    };
    let found = fit(x.view(), &tasks(&circular));
    assert_eq!(found.model.periods(), [Some(TAU), None, None]);
    assert!(coherence(&found.values, TAU) > 0.99 && found.findings.factors[0].trusted);

    let declared = Disentangler::default().with_periodic("a", 360.0).fit(
        x.view(),
        &tasks(&circular),
        &context(),
    );
    let mut declared = declared.unwrap();
    assert!(coherence(&declared.values, 360.0) > 0.99);
    let labels: Vec<(usize, f64)> = (0..20).map(|row| (row, x[[row, 0]].to_degrees())).collect();
    declared.calibrate("a", &labels, None, &context()).unwrap();
    let misses = (&declared.values.column(0) - &x.column(0).to_degrees())
        .mapv(|d| d - 360.0 * (d / 360.0).round());
    assert!(misses.pow2().mean().unwrap().sqrt() < 5.0);

    let straight = Disentangler::default().with_detect_periodic(false);
    assert!(
        !straight.fit(x.view(), &tasks(&circular), &context()).unwrap().findings.factors[0].trusted
    );
}

#[test]
fn independence_recovers_the_length_of_a_rectangle() {
    let x = data(2000);
    let (length, width) = ("(6 + tanh(a))", "(1 + 0.5*tanh(b))");
    let tasks = Tasks::new(["a", "b"])
        .with(Task::new(formula(&format!("{length} * {width}")), ["a", "b"]))
        .with(Task::new(formula(width), ["b"]));
    let fit = Disentangler::default()
        .with_assume_independent(["a"])
        .fit(x.view(), &tasks, &context())
        .unwrap();
    let [length, width] = &fit.findings.factors[..] else { panic!("two factors") };
    assert!(agreement(&fit, x.view(), 0) > 0.98);
    assert!(!length.identifiable && !length.trusted && length.confounded_with == ["b"]);
    assert!(width.is_right_if_the_table_is() && width.closest_output.as_ref().unwrap().as_good);
}

#[test]
fn bad_tasks_and_data_are_named() {
    let message = |x: levelset_core::View, tasks: &Tasks, settings: Disentangler| {
        settings.fit(x, tasks, &context()).unwrap_err().to_string()
    };
    let (x, good, default) = (data(200), tasks(&rows(0.0)), Disentangler::default);
    let with = |text: &str| good.clone().with(Task::new(formula(text), ["a"]));
    let dead = tasks(&rows(0.0)[..3]).with(Task::new(formula("0*c + 3"), ["c"]));
    assert!(message(x.view(), &dead, default()).contains("0*c + 3 gives the same value"));
    let row = x.column(0).iter().position(|&a| a < 0.0).unwrap();
    assert!(
        message(x.view(), &with("log(a)"), default())
            .contains(&format!("log(a) gives NaN for row {row} "))
    );
    assert!(
        message(x.slice(s![.., ..5]), &good, default())
            .contains("reads 12 columns, but the data has 5")
    );
    assert!(message(x.slice(s![..10, ..]), &good, default()).contains("at least 30"));
    assert!(message(x.slice(s![..0, ..]), &good, default()).contains("at least 30"));
    assert!(message(x.view(), &good, default().with_factors(["d"])).contains("no factor 'd'"));
    assert!(
        message(x.view(), &tasks(&rows(0.0)[..3]), default()).contains("no model depends on c")
    );
    assert!(
        message(x.view(), &good, default().with_periodic("a", f64::NAN)).contains("period of a")
    );
    let opaque = good.clone().with(Task::new(Model::new("opaque", Arc::new(formula("a"))), ["a"]));
    assert!(
        message(x.view(), &opaque, default().with_method(Method::Paper))
            .contains("opaque has no gradients")
    );
}

#[test]
fn a_set_flag_cancels() {
    let cx = context().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    let result = Disentangler::default().fit(data(200).view(), &tasks(&rows(0.0)), &cx);
    assert!(matches!(result, Err(Error::Cancelled)));
}

#[test]
fn a_noisy_view_counts_for_less() {
    let (x, mut mixed) = (data(1500), rows(0.02));
    mixed[..3].clone_from_slice(&rows(0.5)[..3]);
    // With equal weights a quarter of the noisy view's error stays, which is about 0.03.
    let found = agreement(&fit(x.view(), &tasks(&mixed)), x.view(), 0);
    assert!(found > 0.99, "{found}");
}

#[test]
fn the_levels_of_a_grid_keep_their_order() {
    for seed in 0..6 {
        let mut x = data(600);
        let levels = levelset_core::Seed::new(seed).random().normal_matrix(600, 3);
        let level = |value: &f64| ((value.abs() * 1e6) as u64 % 5) as f64 / 2.0 - 1.0;
        x.slice_mut(ndarray::s![.., ..3]).assign(&levels.map(level));
        let fit = fit(x.view(), &tasks(&rows(0.04)));
        // Five tied levels cap the squared rank correlation at 0.96, and one swap costs 0.18.
        assert!((0..3).all(|j| agreement(&fit, x.view(), j) > 0.9), "seed {seed}");
    }
}
