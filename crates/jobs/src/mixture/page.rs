//! The page of a mixture.

use levelset_cluster::SphericalMixture;
use levelset_core::{Context, Result};
use levelset_io::Dataset;
use levelset_report::{Block, Curve, Document, Figure, rounded_up};
use levelset_validate::mixture::CurvePoint;

use super::MixtureResult;
use super::summary::cells;
use crate::guarantee::{groups_table, numbers, table, upper_bound};
use crate::job::clusters::Clusters;
use crate::job::{Drawn, Page, Shown, column_names, terms};
use crate::runner::file_name;

/// The coordinates of a mean that a table shows.
const SHOWN: usize = 6;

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
        shown: &Shown,
        mixture: &SphericalMixture,
        labels: &[u32],
        cx: &Context,
    ) -> Result<Document> {
        let (x, (k, dim)) = (data.values.view(), mixture.means().dim());
        let (drawn, names) = (Drawn::new(x.nrows(), &[]), numbers(k));
        let clusters =
            Clusters::new(x, column_names(data.names.as_deref(), dim), labels, k, &drawn);
        let mut cloud = clusters.cloud(clusters.features(), cx)?;
        cloud.colours.push(drawn.groups("component", &names, |row| labels[row]));
        let figures = |k: usize| {
            let component = &self.components[k];
            let mean =
                Vec::from_iter(component.mean.iter().take(SHOWN).map(|&value| rounded_up(value)));
            let more = if component.mean.len() > SHOWN { ", …" } else { "" };
            let [_, weight, sigma, size] = cells(k, component);
            [weight, sigma, size, mean.join(", ") + more]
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
        let step = match self.badge() {
            Some(_) => {
                "The guarantee rests on the total variation that you assumed. The curves below show how far it can grow before the bound is lost."
            }
            None => {
                "Look whether the components are round and well apart. The curves below show at which total variation there would be a guarantee."
            }
        };
        let page = Page {
            title: format!("Mixture for {}", file_name(self.settings.data.name())),
            subtitle: format!(
                "{} points in {dim} dimensions, and {k} spherical Gaussians.",
                self.rows
            ),
            picture: vec![shown.explorer(&drawn, cloud).into()],
            next: vec![step.into(), shown.advice(true)],
            key: Some(groups_table(
                "Component",
                &names,
                (["Weight", "Sigma", "Rows", "Mean"], figures),
                Some(&clusters),
            )),
            body: vec![
                Block::section("What the bound depends on", [Figure::Curves(self.curves())]),
                table("The bounds", headings, bounds),
            ],
            terms: terms::MIXTURES.into(),
        };
        Ok(page.around(self.verdict.on_page(self.badge())))
    }
}
