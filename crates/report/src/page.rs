//! A document as one HTML page.

use base64::prelude::{BASE64_STANDARD, Engine};
use levelset_core::{Error, Message, Result, Spelling};
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::figure::colour;
use crate::{Block, Cell, Document, Look, Paragraph, Rating, Table, Words, fixed, printable_lines};

/// The template of the page or of a figure, filled with `content`.
pub(crate) fn render(template: &'static str, content: impl Serialize) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_filter("fixed", fixed);
    // The name ends in .html, which is what turns escaping on.
    let rendered = environment.render_named_str("levelset.html", template, Serde(content));
    rendered.map_err(|error| Error::External(Box::new(error)))
}

impl Document {
    /// The page, with settings written by `spelling`.
    ///
    /// # Errors
    /// If the parts of a [`Cloud`](crate::Cloud) disagree in size.
    pub fn html(&self, spelling: Spelling) -> Result<String> {
        let setting = |[name, value, origin]: &[Message; 3]| {
            [name.into(), value.into(), Look::Faint.of(origin)]
        };
        let settings = Table::new(
            ["Setting", "Value", "How it was chosen"],
            self.settings.iter().map(setting),
        );
        let notes = Block::section("Notes", Paragraph::Remark.each(&self.notes));
        let settings = Block::section("Settings", [settings.with_word_columns(0..3)]);
        let mut page = Page { spelling, needs_script: false };
        let verdict = page.blocks(&self.verdict)?;
        let rest = page.blocks([&notes].into_iter().chain(&self.body).chain([&settings]))?;
        // A browser hashes the script after it has turned CRLF into LF.
        let script =
            page.needs_script.then(|| include_str!("../templates/cloud.js").replace('\r', ""));
        let content = context! {
            title => self.title.spelled(spelling),
            subtitle => self.subtitle.spelled(spelling),
            footer => page.words(&self.footer),
            version => env!("CARGO_PKG_VERSION"),
            script_hash => script.as_ref().map(|script| BASE64_STANDARD.encode(Sha256::digest(script))),
            script,
            verdict,
            rest,
        };
        render(include_str!("../templates/page.html"), content).map(|page| printable_lines(&page))
    }
}

/// Turns blocks into the values that the page's template reads.
struct Page<'a> {
    spelling: Spelling<'a>,
    /// An interactive figure has been drawn.
    needs_script: bool,
}

impl Page<'_> {
    fn words(&self, words: &Words) -> Vec<Value> {
        let span = |(look, text): (Look, String)| match look {
            Look::Plain => context! { text },
            Look::Strong => context! { text, tag => "strong" },
            Look::Code => context! { text, tag => "code" },
            Look::Faint => context! { text, tag => "span", class => "faint" },
            Look::Below => context! { text, tag => "span", class => "below" },
            Look::Failing => context! { text, tag => "span", class => "fails" },
            Look::Badge => context! { text, tag => "span", class => "badge" },
            Look::Good => context! { text, tag => "span", class => "badge good" },
            Look::Bad => context! { text, tag => "span", class => "badge bad" },
            Look::Colour(index) => context! { text, tag => "strong", colour => colour(index) },
        };
        words.pieces(self.spelling).map(span).collect()
    }

    fn table(&self, table: &Table) -> Value {
        let is_number = |column| !table.word_columns.contains(&column);
        let heading = |(column, words)| context! { words => self.words(words), is_number => is_number(column) };
        let row = |cells: &Vec<Cell>| {
            let mut next = 0;
            Value::from_iter(cells.iter().map(|&Cell { ref words, is_marked, columns, bar }| {
                let is_number = columns == 1 && is_number(next);
                next += columns;
                context! { words => self.words(words), is_number, is_marked, columns, bar => Serde(bar) }
            }))
        };
        context! {
            headings => Value::from_iter(table.headings.iter().enumerate().map(heading)),
            rows => Value::from_iter(table.rows.iter().map(row)),
            is_unbroken => table.is_unbroken,
        }
    }

    /// Those of the `blocks` that show anything.
    fn blocks<'b>(&mut self, blocks: impl IntoIterator<Item = &'b Block>) -> Result<Vec<Value>> {
        blocks.into_iter().filter_map(|block| self.block(block).transpose()).collect()
    }

    fn block(&mut self, block: &Block) -> Result<Option<Value>> {
        Ok(match block {
            Block::Paragraph(kind, words) => {
                // Neighbours that are within the same kind of element share one.
                let (within, class) = match kind {
                    Paragraph::Headline | Paragraph::Answer | Paragraph::Statement => {
                        ("blockquote", "")
                    }
                    Paragraph::Remark => ("ul", ""),
                    Paragraph::Advice => ("", "advice"),
                    Paragraph::Aside => ("", "faint"),
                    Paragraph::Plain | Paragraph::Line => ("", ""),
                };
                let words = self.words(words);
                (!words.is_empty()).then(|| context! { words, within, class })
            }
            Block::Gap => None,
            Block::Table(table) => (!table.rows.is_empty()).then(|| self.table(table)),
            Block::Ratings(ratings) => {
                let rating = |Rating { name, status, grounds }: &Rating| {
                    context! { name, status => self.words(status), grounds => self.words(grounds) }
                };
                (!ratings.is_empty())
                    .then(|| context! { ratings => Value::from_iter(ratings.iter().map(rating)) })
            }
            Block::Figure(figure) => figure.html()?.map(|markup| {
                self.needs_script |= figure.is_interactive();
                context! { figure => Value::from_safe_string(markup) }
            }),
            Block::Section(heading, inner) => {
                let (heading, inner) = (heading.spelled(self.spelling), self.blocks(inner)?);
                (!inner.is_empty()).then(|| context! { heading, inner })
            }
            Block::Beside([left, right]) => {
                Some(context! { sides => [self.blocks(left)?, self.blocks(right)?] })
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use levelset_core::{FLAGS, Matrix};

    use super::*;
    use crate::{Cloud, ColourValues, Colouring, Curve, Figure};

    const HOSTILE: &str = "</script><!--\"><img src=x>";

    fn cloud(text: &str, points: usize, axes: usize) -> Cloud {
        let values = ColourValues::Text(vec![text.into(); points]);
        Cloud {
            axes: vec![text.into(); axes],
            coordinates: Matrix::from_shape_fn((points, axes), |(i, j)| 1e8 + (i * (j + 1)) as f64),
            rows: (0..points).collect(),
            colours: vec![Colouring { name: text.into(), values }],
            ellipses: vec![(0, Matrix::eye(axes))],
            ..Cloud::default()
        }
    }

    fn page(text: &str, cloud: Cloud) -> Result<String> {
        let curve = Curve::new([text; 4], vec![(text, vec![[1.0, 2.0]]); 2]);
        let rating =
            Rating { name: text.into(), status: Look::Good.of(text), grounds: text.into() };
        let document = Document {
            title: text.into(),
            subtitle: text.into(),
            verdict: vec![Paragraph::Headline.of(text), Block::Ratings(vec![rating])],
            notes: vec![text.into()],
            body: vec![Block::section(text, [Figure::Cloud(cloud), Figure::Curves(vec![curve])])],
            settings: vec![[text; 3].map(Into::into)],
            footer: text.into(),
        };
        document.html(FLAGS)
    }

    fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
        page.split_once(start).unwrap().1.split_once(end).unwrap().0
    }

    #[test]
    fn the_policy_allows_the_one_script_and_text_stays_text() {
        let page = page(HOSTILE, cloud(HOSTILE, 3, 2)).unwrap();
        let hash = BASE64_STANDARD.encode(Sha256::digest(between(&page, "<script>", "</script>")));
        assert_eq!(between(&page, "script-src ", "\""), format!("'sha256-{hash}'"));
        assert_eq!(page.matches("</script>").count(), 2);
        assert!(!page.contains("<img") && !page.contains("<!--"));
    }

    #[test]
    fn an_offset_does_not_blur_the_coordinates() {
        let page = page("a", cloud("a", 3, 1)).unwrap();
        let bytes = BASE64_STANDARD
            .decode(between(&page, "\"values\":", ",").trim_matches([' ', '"', '}']));
        let expected: Vec<u8> = [-1_f32, 0.0, 1.0].into_iter().flat_map(f32::to_le_bytes).collect();
        assert_eq!(bytes.unwrap(), expected);
        assert!(!page.contains("A sample of"));
    }

    #[test]
    fn a_large_sample_is_named_and_stays_small() {
        let mut cloud = Cloud { total_rows: 1_000_000, ..cloud("a", 20_000, 3) };
        let values = ColourValues::Numbers((0..20_000).map(|i| f64::from(i).sin()).collect());
        cloud.colours = vec![Colouring { name: "a".into(), values }; 60];
        cloud.coordinates[[5, 1]] = f64::NAN;
        let page = page("a", cloud).unwrap();
        assert!(page.contains("A sample of 20000 of the 1000000 rows. Rows without coordinates"));
        assert!(page.len() < 4_500_000, "{} bytes", page.len());
    }

    #[test]
    fn parts_may_be_absent_but_must_agree() {
        let empty = Document {
            body: vec![Block::section("a", [Figure::Cloud(Cloud::default())])],
            ..Document::default()
        };
        assert!(
            ["<figure", "<h2", "<script"].iter().all(|part| !between(
                &empty.html(FLAGS).unwrap(),
                "<body>",
                "</body>"
            )
            .contains(part))
        );
        let faults: [fn(&mut Cloud); 4] = [
            |cloud| cloud.rows.push(9),
            |cloud| cloud.colours[0].values = ColourValues::Angles(Vec::new()),
            |cloud| cloud.ellipses[0].0 = 3,
            |cloud| cloud.ellipses[0].1 = Matrix::eye(3),
        ];
        for fault in faults {
            let mut cloud = cloud("a", 3, 2);
            fault(&mut cloud);
            assert!(page("a", cloud).is_err());
        }
    }
}
