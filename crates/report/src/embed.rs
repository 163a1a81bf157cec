//! The page of an embedding, or of its distortion.

use levelset_core::Result;
use serde::Serialize;

use crate::cloud::Plot;
use crate::curve::Chart;
use crate::page::render;
use crate::{Cloud, Curve};

/// What the page of `embed` or `distortion` shows. Empty parts are left out.
#[derive(Debug, Clone, Default)]
pub struct EmbedReport {
    /// The heading.
    pub title: String,
    /// The line below it.
    pub subtitle: String,
    /// The findings, as paragraphs.
    pub verdict: Vec<String>,
    /// What was skipped, repaired or assumed.
    pub notes: Vec<String>,
    /// Each setting's name, its value, and how it was chosen.
    pub settings: Vec<[String; 3]>,
    /// The rows of the input. If the scatter has fewer, the page calls it a sample.
    pub total_rows: usize,
    /// The embedded points.
    pub scatter: Cloud,
    /// Such as the spectrum, and the curves of bandwidth and dimension.
    pub curves: Vec<Curve>,
}

#[derive(Serialize)]
struct Content<'a> {
    title: &'a str,
    subtitle: &'a str,
    verdict: &'a [String],
    notes: &'a [String],
    settings: &'a [[String; 3]],
    plot: Option<Plot>,
    charts: Vec<Chart<'a>>,
}

impl EmbedReport {
    /// The page.
    ///
    /// # Errors
    /// If the parts of the scatter disagree in size.
    pub fn render(&self) -> Result<String> {
        let Self { title, subtitle, verdict, notes, settings, .. } = self;
        let plot = self.scatter.plot(self.total_rows)?;
        let charts = self.curves.iter().map(Curve::chart).collect();
        render("embed.html", Content { title, subtitle, verdict, notes, settings, plot, charts })
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use levelset_core::Matrix;
    use sha2::{Digest, Sha256};

    use super::*;
    use crate::{ColourValues, Colouring};

    fn report(text: &str, points: usize, axes: usize) -> EmbedReport {
        let text = || text.to_owned();
        let scatter = Cloud {
            axes: vec![text(); axes],
            coordinates: Matrix::from_shape_fn((points, axes), |(i, j)| 1e8 + (i * (j + 1)) as f64),
            rows: (0..points).collect(),
            colours: vec![Colouring {
                name: text(),
                values: ColourValues::Text(vec![text(); points]),
            }],
            hover: Vec::new(),
            ellipses: vec![(0, Matrix::eye(axes))],
        };
        let series = vec![(text(), vec![[1.0, 2.0]]); 2];
        let curve =
            Curve { title: text(), caption: text(), x_label: text(), series, ..Curve::default() };
        EmbedReport {
            title: text(),
            subtitle: text(),
            verdict: vec![text()],
            notes: vec![text()],
            settings: vec![[text(), text(), text()]],
            total_rows: points,
            scatter,
            curves: vec![curve],
        }
    }

    fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
        page.split_once(start).unwrap().1.split_once(end).unwrap().0
    }

    #[test]
    fn the_policy_allows_the_one_script_and_text_stays_text() {
        let page = report("</script><!--\"><img src=x>", 3, 2).render().unwrap();
        let hash = BASE64_STANDARD.encode(Sha256::digest(between(&page, "<script>", "</script>")));
        assert_eq!(between(&page, "script-src ", "\""), format!("'sha256-{hash}'"));
        assert_eq!(page.matches("</script>").count(), 2);
        assert!(!page.contains("<img") && !page.contains("<!--"));
    }

    #[test]
    fn an_offset_does_not_blur_the_coordinates() {
        let page = report("a", 3, 1).render().unwrap();
        let bytes = BASE64_STANDARD
            .decode(between(&page, "\"values\":", ",").trim_matches([' ', '"', '}']));
        let expected: Vec<u8> = [-1_f32, 0.0, 1.0].into_iter().flat_map(f32::to_le_bytes).collect();
        assert_eq!(bytes.unwrap(), expected);
        assert!(!page.contains("A sample of"));
    }

    #[test]
    fn a_large_sample_is_named_and_stays_small() {
        let mut report = EmbedReport { total_rows: 1_000_000, ..report("a", 20_000, 3) };
        let values = ColourValues::Numbers((0..20_000).map(|i| f64::from(i).sin()).collect());
        report.scatter.colours = vec![Colouring { name: "a".into(), values }; 60];
        report.scatter.coordinates[[5, 1]] = f64::NAN;
        let page = report.render().unwrap();
        assert!(page.contains("A sample of 20000 of the 1000000 rows. Rows without coordinates"));
        assert!(page.len() < 4_500_000, "{} bytes", page.len());
    }

    #[test]
    fn parts_may_be_absent_but_must_agree() {
        assert!(!EmbedReport::default().render().unwrap().contains("<figure"));
        let faults: [fn(&mut Cloud); 4] = [
            |cloud| cloud.rows.push(9),
            |cloud| cloud.colours[0].values = ColourValues::Angles(Vec::new()),
            |cloud| cloud.ellipses[0].0 = 3,
            |cloud| cloud.ellipses[0].1 = Matrix::eye(3),
        ];
        for fault in faults {
            let mut report = report("a", 3, 2);
            fault(&mut report.scatter);
            assert!(report.render().is_err());
        }
    }
}
