//! The analyses on arrays, with a criterion whose own clustering is poor.

use std::sync::atomic::{AtomicUsize, Ordering};

use levelset_cluster::GaussianMixture;
use levelset_core::{Context, Error, Partition, Result, Stop};
use levelset_validate::analysis::{
    ClusterAnalysis, ClusterRequest, Clustering, Clusters, Criterion, Items, RivalRequest,
    SeparationRatios,
};
use levelset_validate::certificate::{Certifier, Relaxation, SumOfSquares};
use levelset_validate::mixture::MixtureAnalysis;
use levelset_validate::{Rival, Rivals};

use crate::{blobs, column, context, partition};

/// K-means that puts row 0 in the next row's cluster, and is cancelled after some clusterings.
struct Careless {
    loss: SumOfSquares,
    clusterings_left: AtomicUsize,
}

impl Careless {
    fn new(clusterings: usize) -> Self {
        Self {
            loss: SumOfSquares::new(blobs(60, 3, 0.3, 0)).unwrap(),
            clusterings_left: clusterings.into(),
        }
    }
}

impl Criterion for Careless {
    fn name(&self) -> String {
        self.loss.name()
    }

    fn relaxation(&self) -> &dyn Relaxation {
        &self.loss
    }

    fn items(&self) -> Items<'_> {
        self.loss.items()
    }

    fn cluster(&self, request: &ClusterRequest, cx: &Context) -> Result<(Partition, Stop)> {
        if self.clusterings_left.fetch_sub(1, Ordering::Relaxed) == 0 {
            return Err(Error::Cancelled);
        }
        let mut labels = self.loss.cluster(request, cx)?.0.labels().to_vec();
        labels[0] = labels[1];
        Ok((Partition::new(labels)?, Stop::Converged))
    }

    fn rivals(
        &self,
        partition: &Partition,
        request: &RivalRequest,
        cx: &Context,
    ) -> Result<Rivals> {
        self.loss.rivals(partition, request, cx)
    }
}

#[test]
fn only_untrimmed_labels_that_the_analysis_made_give_way_to_better_ones() {
    let (criterion, cx) = (Careless::new(2), context());
    let made = ClusterAnalysis::default().run(&criterion, Clusters::Sought(3..=3), &cx).unwrap();
    assert!(made.certified.certificate.claims().bound.optimal);

    let trimming =
        ClusterAnalysis::default().with_clustering(Clustering::default().with_remove_inliers(0.1));
    let trimmed = trimming.run(&criterion, Clusters::Sought(3..=3), &cx).unwrap();
    assert_eq!(trimmed.rivals.better.unwrap().moved, 1);

    let poor = trimmed.labelled.partition;
    let given =
        ClusterAnalysis::default().run(&criterion, Clusters::Given(poor.clone()), &cx).unwrap();
    assert_eq!(given.labelled.partition, poor);
    assert_eq!(given.rivals.better.unwrap().moved, 1);
}

#[test]
fn a_cancelled_comparison_keeps_the_numbers_of_clusters_that_it_tried() {
    let run = |clusterings| {
        ClusterAnalysis::default().run(
            &Careless::new(clusterings),
            Clusters::Sought(2..=6),
            &context(),
        )
    };
    let choice = run(2).unwrap().labelled.choice_of_k.unwrap();
    assert_eq!(Vec::from_iter(choice.tried.iter().map(|one| one.k)), [2, 3]);
    assert!(matches!(run(0), Err(Error::Cancelled)));
}

#[test]
fn impossible_ranges_and_mismatched_labels_are_refused() {
    let run = |clusters| ClusterAnalysis::default().run(&Careless::new(1), clusters, &context());
    for (first, last) in [(0, 3), (1, 1), (4, 2), (2, 200), (2, usize::MAX)] {
        assert!(matches!(run(Clusters::Sought(first..=last)), Err(Error::Parameter { .. })));
    }
    let refusal = run(Clusters::Given(partition(&[0, 1, 0]))).unwrap_err();
    assert!(refusal.to_string().contains("3 labels for 60 rows"), "{refusal}");
}

#[test]
fn a_rival_takes_the_numbers_of_the_clusters_that_it_matches() {
    let given = partition(&[0, 0, 0, 1, 1]);
    let rival = Rival::new(&given, &partition(&[1, 1, 0, 0, 0]), 2.0, None).unwrap();
    assert_eq!((rival.partition.labels(), rival.moved), (&[0, 0, 1, 1, 1][..], 1));
    assert!(Rival::new(&given, &partition(&[0, 1, 2, 2, 2]), 2.0, None).is_err());
}

#[test]
fn the_separation_ratios_are_those_of_the_distances_to_the_centres() {
    // The centres are 0 and 10, and every point is 1 from its own.
    let x = column(&[-1.0, 1.0, 9.0, 11.0]);
    let quantiles = SeparationRatios::of(x.view(), &partition(&[0, 0, 1, 1])).unwrap().quantiles();
    assert_eq!(quantiles.own_over_separation, [0.1; 3]);
    assert_eq!(quantiles.second_over_own, [9.0, 11.0, 11.0]);
}

#[test]
fn a_fitted_mixture_is_not_tested_on_another_number_of_rows() {
    let (analysis, cx) = (MixtureAnalysis::new(0.1), context());
    let candidate =
        analysis.fit(&GaussianMixture::new(2), blobs(600, 2, 0.3, 0).view(), &cx).unwrap();
    let refusal = analysis.run(&candidate, blobs(50, 2, 0.3, 0).view(), &cx).unwrap_err();
    assert!(refusal.to_string().contains("the number of rows is 50"), "{refusal}");
}

#[test]
fn trimmed_numbers_of_clusters_are_compared_on_the_kept_rows() {
    let mut x = blobs(100, 3, 0.3, 0);
    x[[7, 4]] = 500.0;
    let trimming = Clustering::default().with_remove_outliers(0.01);
    // A share of the loss would be mostly the outlier's, so the slack is given in units.
    let search = Certifier::default().with_slack(1.0);
    let analysis = ClusterAnalysis::default().with_clustering(trimming).with_certifier(search);
    let found = analysis.run(&SumOfSquares::new(x).unwrap(), Clusters::Sought(2..=4), &context());
    let choice = found.unwrap().labelled.choice_of_k.unwrap();
    assert_eq!((choice.suggested, choice.kept_rows_only), (Some(3), true));
}
