//! The constraint families of a dense witness.

use std::sync::Arc;

use levelset_check::certificate::{Checker, Dense, Family, Form, Target, Triangle, Witness};
use levelset_check::losses::SumOfSquares;
use levelset_core::{Context, Matrix, Partition, Result};

/// The gap that `families` prove for two pairs of points, with v = 0, F = 0 and y = 0.
fn gap(tau: f64, families: Vec<Family>) -> Result<Option<f64>> {
    let cx = Context::new(Arc::new(levelset_linalg::Faer));
    let loss = SumOfSquares::new(ndarray::array![[0.0], [1.0], [5.0], [6.0]])?;
    let checker = Checker::new(&loss, &Partition::new(vec![0, 0, 1, 1])?, &[], 0.0)?;
    let dense = Dense { tau, f: Matrix::zeros((4, 1)), y: vec![0.0; 4], families };
    let witness = Witness { target: Target::Clustering, v: 0.0, form: Form::Dense(dense) };
    Ok(checker.line(&witness, &cx)?.and_then(|line| checker.gap(&[line], 0.0)))
}

/// The `multiplier` on the entries that join each pair, where X is 0.5.
fn within_pairs(multiplier: f32) -> Family {
    let mut triangle = vec![0.0; 10];
    (triangle[1], triangle[8]) = (multiplier, multiplier);
    Family::Nonnegativity(triangle)
}

#[test]
fn the_families_add_up() {
    // X − B has the least eigenvalue 0.5 − |0.5 − b|, which τ must stay below. The gap is 2 − 2τ.
    assert_eq!(gap(0.4, vec![within_pairs(0.25)]).unwrap(), None);
    for families in [vec![within_pairs(0.5)], vec![within_pairs(0.25), within_pairs(0.25)]] {
        let proved = gap(0.4, families).unwrap().unwrap();
        assert!((1.2..1.2 + 1e-12).contains(&proved), "{proved}");
    }
}

#[test]
fn every_family_is_checked_for_its_signs_and_its_size() {
    for faulty in [within_pairs(-0.25), within_pairs(f32::NAN), Family::Nonnegativity(vec![0.0; 9])]
    {
        assert!(gap(0.1, vec![within_pairs(0.5), faulty]).is_err());
    }
}

#[test]
fn nonnegativity_is_stored_under_the_key_b() {
    for (b, expected) in [("", vec![]), ("AACAPw==", vec![1.0])] {
        let text =
            format!(r#"{{"tau":0.5,"f":{{"v":1,"dim":[1,1],"data":[2.0]}},"y":[3.0],"b":"{b}"}}"#);
        let dense: Dense = serde_json::from_str(&text).unwrap();
        assert!(matches!(&dense.families[..], [Family::Nonnegativity(read)] if *read == expected));
        assert_eq!(serde_json::to_string(&dense).unwrap(), text);
    }
}

#[test]
fn a_triangle_needs_three_different_items_and_a_multiplier_that_is_not_negative() {
    let with = |items: [u16; 3], multiplier: f32| {
        gap(0.1, vec![within_pairs(0.5), Family::Triangles(vec![Triangle { items, multiplier }])])
    };
    assert!(with([0, 1, 2], 0.01).unwrap().is_some());
    let faulty = [
        ([0, 1, 4], 0.01),
        ([0, 1, 1], 0.01),
        ([1, 1, 2], 0.01),
        ([0, 1, 2], -0.01),
        ([0, 1, 2], f32::NAN),
    ];
    assert!(faulty.into_iter().all(|(items, multiplier)| with(items, multiplier).is_err()));
}

#[test]
fn every_weighted_clustering_meets_a_triangle_and_some_exactly() {
    let weights = ndarray::array![7.0_f64, 1.0, 30.0];
    let entries = Triangle { items: [0, 1, 2], multiplier: 1.0 }.entries(&weights.sqrt());
    // ⟨G, X⟩ is w₀ times 1/W for the cluster of item 0, if it is alone, and for that of 1 and 2, if they are apart from it.
    let known = [
        ([0, 0, 0], 0.0),
        ([0, 0, 1], 0.0),
        ([0, 1, 0], 0.0),
        ([0, 1, 2], 1.0),
        ([0, 1, 1], 1.0 + 7.0 / 31.0),
    ];
    for (labels, expected) in known {
        let x = |i: usize, j: usize| {
            let volume: f64 =
                (0..3).filter(|&own| labels[own] == labels[i]).map(|own| weights[own]).sum();
            f64::from(labels[i] == labels[j]) * (weights[i] * weights[j]).sqrt() / volume
        };
        let product: f64 =
            entries.iter().map(|&(i, j, g)| g * x(i, j) * if i == j { 1.0 } else { 2.0 }).sum();
        assert!((product - expected).abs() < 1e-12, "{labels:?}: {product}");
    }
}
