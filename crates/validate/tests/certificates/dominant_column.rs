//! Clusters that are about one column.

use levelset_core::{Partition, Seed};
use levelset_validate::DominantColumn;

#[test]
fn clusters_that_are_the_values_of_one_column_are_said_to_be_about_it() {
    let names = ["year", "a", "b"].map(String::from);
    let years = Partition::new((0..300).map(|row| row % 3).collect()).unwrap();
    let mut x = Seed::new(0).random().normal_matrix(300, 3) * 0.3;
    (0..300).for_each(|row| x[[row, 0]] += (2019 + row % 3) as f64);
    // A measurement with the same share of the variance is an ordinary feature.
    assert_eq!(DominantColumn::of_clusters(x.view(), &names, &years), None);

    (0..300).for_each(|row| x[[row, 0]] = (2019 + row % 3) as f64);
    let found = DominantColumn::of_clusters(x.view(), &names, &years).unwrap();
    // Its variance is 2/3, beside two of 0.09.
    assert!(found.name == "year" && (found.share - 0.787).abs() < 0.03, "{found:?}");
}
