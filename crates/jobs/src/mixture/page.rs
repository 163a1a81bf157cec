//! The page of a mixture.

use levelset_cluster::SphericalMixture;
use levelset_core::{Context, Result};
use levelset_io::Dataset;
use levelset_report::{Curve, Document, rounded_up};
use levelset_validate::mixture::{Component, CurvePoint};

use super::MixtureResult;
use super::summary::cells;
use crate::guarantee::{evidence, point_scatter, table, upper_bound};
use crate::job::summary::page;
use crate::runner::file_name;

/// The coordinates of a mean that a table shows.
const SHOWN: usize = 6;
const LEGEND: &str = "d_param is the largest difference between matched components: that of their weights, \
    plus that of their means and of their sigmas, both relative to sigma.";

impl MixtureResult {
    fn curves(&self) -> Vec<Curve> {
        let series = |name: &str, of: &dyn Fn(&CurvePoint) -> Option<f64>| {
            let points = self.curve.iter().filter_map(|point| Some([point.tv, of(point)?]));
            (name.to_owned(), points.collect())
        };
        let curve = |title, caption, y_label, series: Vec<_>| Curve {
            marked: vec![self.settings.tv],
            ..Curve::new([title, "assumed total variation", y_label, caption], series)
        };
        vec![
            curve(
                "The bound on d_param",
                "Where a line is absent there is no guarantee, or the assumption is refuted.",
                "d_param",
                vec![
                    series("K free, in the class", &|point| point.free_k),
                    series("K fixed, any mixture", &|point| point.fixed_k),
                ],
            ),
            curve(
                "The separation needed",
                "With K free, there is a guarantee wherever the class has more than is needed.",
                "separation",
                vec![
                    series("needed", &|point| point.separation_needed),
                    series("the class's", &|_| Some(self.class.separation)),
                ],
            ),
        ]
    }

    pub(super) fn page(
        &self,
        data: &Dataset,
        rows: &crate::job::Rows,
        mixture: &SphericalMixture,
        labels: &[u32],
        cx: &Context,
    ) -> Result<Document> {
        let component = |row: usize| labels[row].to_string();
        let scatter = point_scatter(
            data.values.view(),
            rows,
            data.names.as_deref(),
            mixture.means(),
            &[("component", &component)],
            cx,
        )?;
        let row = |(k, component): (usize, &Component)| {
            let mean =
                Vec::from_iter(component.mean.iter().take(SHOWN).map(|&value| rounded_up(value)));
            let more = if component.mean.len() > SHOWN { ", …" } else { "" };
            let [number, weight, sigma, size] = cells(k, component);
            [number, weight, sigma, size, mean.join(", ") + more]
        };
        let bounds =
            [("K free, in the class", &self.free_k), ("K fixed, any mixture", &self.fixed_k)];
        let bounds = bounds.map(|(name, bound)| {
            let cells = [
                bound.weight,
                bound.mean,
                bound.deviation,
                bound.distance,
                bound.separation_needed,
            ];
            let [weight, mean, sigma, distance, needed] = cells.map(upper_bound);
            [name.to_owned(), weight, mean, sigma, distance, needed]
        });
        let headings =
            ["Other mixtures", "Weight", "Mean", "Sigma", "d_param", "Separation needed"];
        let components = self.components.iter().enumerate().map(row);
        let tables = [
            table("The bounds", headings, bounds),
            table("The components", ["Component", "Weight", "Sigma", "Rows", "Mean"], components),
        ];
        let (k, dim) = mixture.means().dim();
        let titles = [
            format!("Mixture for {}", file_name(self.settings.data.name())),
            format!("{} points in {dim} dimensions, and {k} spherical Gaussians.", self.rows),
        ];
        let verdict = self.verdict.on_page(self.badge(), Some(LEGEND));
        Ok(page(titles, verdict, evidence(scatter, self.curves(), tables)))
    }
}
