use levelset_core::Seed;
use levelset_validate::misclassification;

use super::*;

#[test]
fn the_matching_is_the_best_of_all() {
    let permutations: Vec<_> =
        labellings(6, 6).filter(|p| (0..6).all(|k| p.contains(&k))).collect();
    for case in 0..360 {
        let mut random = Seed::new(case as u64).random();
        let a = random_partition(30, 1 + case % 6, &mut random);
        let b = random_partition(30, 1 + case / 6 % 6, &mut random);
        let weighted = case >= 180;
        let weight = |_| if weighted { random.normal().exp() } else { 1.0 };
        let weights: Vec<f64> = (0..30).map(weight).collect();
        let outside = |partner: &dyn Fn(usize) -> Option<u32>| -> Vec<f64> {
            let items = (0..30).filter(|&i| partner(b.labels()[i] as usize) != Some(a.labels()[i]));
            items.map(|i| weights[i] / weights.iter().sum::<f64>()).collect()
        };
        let distance = |p: &Vec<usize>| outside(&|l| Some(p[l] as u32)).iter().sum();
        let least = permutations.iter().map(distance).fold(1.0, f64::min);

        let found = misclassification(&a, &b, weighted.then_some(&weights)).unwrap();
        let lost = outside(&|l| found.matching[l]);
        assert!((found.distance - least).abs() < 1e-14, "case {case}");
        assert!((lost.iter().sum::<f64>() - least).abs() < 1e-14 && lost.len() == found.moved);
        let partners: std::collections::HashSet<_> = found.matching.iter().flatten().collect();
        assert_eq!(partners.len(), a.n_clusters().min(b.n_clusters()));
    }
}

#[test]
fn renaming_many_clusters_moves_nothing() {
    let a = random_partition(5000, 1000, &mut Seed::new(0).random());
    let found = misclassification(&a, &Partition::of(a.labels()).0, None).unwrap();
    assert_eq!((found.distance, found.moved), (0.0, 0));
}

#[test]
fn bad_input_is_named() {
    let [none, two, many] = [0, 2, 5000].map(|n| Partition::of(0..n).0);
    assert_refused(misclassification(&two, &many, None), "2 labels and the other 5000");
    assert_refused(misclassification(&many, &many, None), "limit");
    assert_refused(misclassification(&none, &none, None), "total weight");
    assert_refused(misclassification(&two, &two, Some(&[1.0])), "one per item");
    assert_refused(misclassification(&two, &two, Some(&[1.0, f64::NAN])), "weight 1 is NaN");
}
