//! The page of a mixture.

use levelset_cluster::SphericalMixture;
use levelset_core::{Context, Result};
use levelset_io::Dataset;
use levelset_report::{Curve, GuaranteeReport, GuaranteeTable, rounded_up};
use levelset_validate::mixture::{Component, CurvePoint};

use super::MixtureResult;
use crate::guarantee::point_scatter;

/// The coordinates of a mean that a table shows.
const SHOWN: usize = 6;

impl MixtureResult {
    fn curves(&self) -> Vec<Curve> {
        let series = |name: &str, of: &dyn Fn(&CurvePoint) -> Option<f64>| {
            let points = self.curve.iter().filter_map(|point| Some([point.tv, of(point)?]));
            (name.to_owned(), points.collect())
        };
        let curve = |title: &str, caption: &str, y_label: &str, series| Curve {
            title: title.into(),
            caption: caption.into(),
            x_label: "assumed total variation".into(),
            y_label: y_label.into(),
            series,
            marked: vec![self.settings.tv],
            ..Curve::default()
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
    ) -> Result<String> {
        let component = |row: usize| labels[row].to_string();
        let scatter = point_scatter(
            data.values.view(),
            rows,
            data.names.as_deref(),
            mixture.means(),
            &[("component", &component)],
            cx,
        )?;
        let row = |(k, own): (usize, &Component)| {
            let mean: Vec<String> =
                own.mean.iter().take(SHOWN).map(|&value| rounded_up(value)).collect();
            let more = if own.mean.len() > SHOWN { ", …" } else { "" };
            [
                k.to_string(),
                format!("{:.4}", own.weight),
                rounded_up(own.sigma),
                own.size.to_string(),
                mean.join(", ") + more,
            ]
        };
        let bounds =
            [("K free, in the class", &self.free_k), ("K fixed, any mixture", &self.fixed_k)].map(
                |(name, bound)| {
                    let cells = [
                        bound.weight,
                        bound.mean,
                        bound.deviation,
                        bound.distance,
                        bound.separation_needed,
                    ];
                    let [weight, mean, sigma, distance, needed] =
                        cells.map(|cell| cell.map_or("none".to_owned(), rounded_up));
                    [name.to_owned(), weight, mean, sigma, distance, needed]
                },
            );
        let (k, dim) = mixture.means().dim();
        GuaranteeReport {
            subtitle: format!(
                "{} points in {dim} dimensions, and {k} spherical Gaussians.",
                self.rows
            ),
            total_rows: self.rows,
            scatter,
            curves: self.curves(),
            tables: vec![
                GuaranteeTable::new(
                    "The bounds",
                    ["Other mixtures", "Weight", "Mean", "Sigma", "d_param", "Separation needed"],
                    bounds,
                ),
                GuaranteeTable::new(
                    "The components",
                    ["Component", "Weight", "Sigma", "Rows", "Mean"],
                    self.components.iter().enumerate().map(row),
                ),
            ],
            legend: Some(
                "d_param is the largest difference between matched components: that of their weights, \
                 plus that of their means and of their sigmas, both relative to sigma."
                    .into(),
            ),
            ..self.verdict.report("Mixture", self.settings.data.name(), self.badge())
        }
        .render()
    }
}
