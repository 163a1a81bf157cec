//! A document as one HTML page.

use base64::prelude::{BASE64_STANDARD, Engine};
use levelset_core::{Error, Message, Result, Spelling};
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use sha2::{Digest, Sha256};

use crate::figure::colour;
use crate::terms::first_used;
use crate::{
    Block, Cell, Document, Look, Paragraph, Rating, Table, Term, Words, fixed, printable_lines,
};

/// The page's one script.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../templates/script/basics.js"),
    include_str!("../templates/script/column.js"),
    include_str!("../templates/script/selection.js"),
    include_str!("../templates/script/view.js"),
    include_str!("../templates/script/layers.js"),
    include_str!("../templates/script/explorer.js"),
    include_str!("../templates/script/gestures.js"),
    include_str!("../templates/script/links.js"),
    include_str!("../templates/script/start.js"),
);

/// The template of the page or of a figure, filled with `content`.
pub(crate) fn render(template: &'static str, content: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.add_filter("fixed", fixed);
    // The name ends in .html, which is what turns escaping on.
    let rendered = environment.render_named_str("levelset.html", template, content);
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
        let mut page = Page { spelling, unexplained: self.terms.clone(), said: String::new() };
        let verdict = page.blocks(&self.verdict)?;
        let rest =
            page.blocks(self.opening.iter().chain([&notes]).chain(&self.body).chain([&settings]))?;
        // A browser hashes the script after it has turned CRLF into LF.
        let script = SCRIPT.replace('\r', "");
        let content = context! {
            title => self.title.spelled(spelling),
            subtitle => self.subtitle.spelled(spelling),
            footer => page.words(&self.footer),
            version => env!("CARGO_PKG_VERSION"),
            script_hash => BASE64_STANDARD.encode(Sha256::digest(&script)),
            style => include_str!("../templates/page.css"),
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
    unexplained: Vec<Term>,
    /// The words since terms were last sought.
    said: String,
}

impl Page<'_> {
    fn words(&mut self, words: &Words) -> Vec<Value> {
        self.said += &(words.spelled(self.spelling) + " ");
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

    /// The terms that have just been used for the first time.
    fn terms(&mut self) -> Value {
        Serde(first_used(&mut self.unexplained, &std::mem::take(&mut self.said))).into()
    }

    fn table(&mut self, table: &Table) -> Value {
        let is_number = |column| !table.word_columns.contains(&column);
        let heading = |(column, words)| context! { words => self.words(words), is_number => is_number(column) };
        let headings = Value::from_iter(table.headings.iter().enumerate().map(heading));
        let row = |(at, cells): (usize, &Vec<Cell>)| {
            let mut next = 0;
            let cells = Value::from_iter(cells.iter().map(|&Cell { ref words, is_marked, columns, bar }| {
                let is_number = columns == 1 && is_number(next);
                next += columns;
                context! { words => self.words(words), is_number, is_marked, columns, bar => Serde(bar) }
            }));
            context! { cells, selection => Serde(table.selections.get(at)) }
        };
        let rows = Value::from_iter(table.rows.iter().enumerate().map(row));
        context! { headings, rows, terms => self.terms() }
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
                    Paragraph::Headline => ("blockquote", "headline"),
                    Paragraph::Answer | Paragraph::Statement => ("blockquote", ""),
                    Paragraph::Remark => ("ul", ""),
                    Paragraph::Advice => ("", "advice"),
                    Paragraph::Aside => ("", "faint"),
                    Paragraph::Plain | Paragraph::Line => ("", ""),
                };
                let words = self.words(words);
                (!words.is_empty())
                    .then(|| context! { words, within, class, terms => self.terms() })
            }
            Block::Gap => None,
            Block::Table(table) => (!table.rows.is_empty()).then(|| self.table(table)),
            Block::Ratings(ratings) => {
                let rating = |Rating { name, status, grounds }: &Rating| {
                    context! { name, status => self.words(status), grounds => self.words(grounds) }
                };
                let ratings = Vec::from_iter(ratings.iter().map(rating));
                (!ratings.is_empty()).then(|| context! { ratings, terms => self.terms() })
            }
            Block::Figure(figure) => figure.html()?.map(|markup| {
                self.said += &figure.words();
                context! { figure => Value::from_safe_string(markup), terms => self.terms() }
            }),
            Block::Section(heading, inner) => {
                let heading = heading.spelled(self.spelling);
                self.said = format!("{heading} ");
                let inner = self.blocks(inner)?;
                self.said.clear();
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
    use crate::{Cloud, ColourValues, Colouring, Curve, Figure, Layer, Marks, Selection};

    const HOSTILE: &str = "</script><!--\"><img src=x>";

    fn cloud(text: &str, points: usize, axes: usize) -> Cloud {
        let values = ColourValues::Text(vec![text.into(); points]);
        Cloud {
            axes: vec![text.into(); axes],
            coordinates: Matrix::from_shape_fn((points, axes), |(i, j)| 1e8 + (i * (j + 1)) as f64),
            rows: (0..points).collect(),
            colours: vec![Colouring::new(text, values)],
            layers: vec![Layer::new(text, text, Marks::Ellipses(vec![(0, Matrix::eye(axes))]))],
            ..Cloud::default()
        }
    }

    fn page(text: &str, cloud: Cloud) -> Result<String> {
        let curve = Curve::new([text; 4], vec![(text, vec![[1.0, 2.0]]); 2]);
        let rating =
            Rating { name: text.into(), status: Look::Good.of(text), grounds: text.into() };
        let table =
            Table::new([text], [[text]]).selecting([Selection::Group(text.into(), text.into())]);
        let document = Document {
            title: text.into(),
            subtitle: text.into(),
            verdict: vec![Paragraph::Headline.of(text), Block::Ratings(vec![rating])],
            notes: vec![text.into()],
            opening: vec![cloud.into(), table.into()],
            body: vec![Block::section(text, [Figure::Curves(vec![curve])])],
            terms: vec![("img", "an image")],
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
        assert_eq!(page.matches("an image").count(), 1);
    }

    #[test]
    fn the_most_points_leave_out_spare_columns_and_stay_small() {
        let count = Cloud::POINTS;
        let mut cloud = Cloud { total_rows: 1_000_000, ..cloud("a", count, 12) };
        let numbers =
            |k: i32| Colouring::numbers(k.to_string(), (0..count).map(|i| (i as f64).sin()));
        (cloud.colours, cloud.spare) =
            ((0..4).map(numbers).collect(), (4..44).map(numbers).collect());
        cloud.neighbours = ndarray::Array2::from_elem((count, 10), count as u32 - 1);
        cloud.coordinates[[5, 1]] = f64::NAN;
        let page = page("a", cloud).unwrap();
        assert!(
            page.contains("A sample of 100000 of the 1000000 rows")
                && page.contains("not drawn (1)")
        );
        assert!(page.contains("no room for 40 more columns"));
        assert!(page.len() < 8_000_000, "{} bytes", page.len());
    }

    #[test]
    fn parts_may_be_absent_but_must_agree() {
        let empty =
            Document { body: vec![Block::section("a", [Cloud::default()])], ..Document::default() };
        assert!(
            ["<figure", "<h2"].iter().all(|part| !between(
                &empty.html(FLAGS).unwrap(),
                "<body>",
                "</body>"
            )
            .contains(part))
        );
        let faults: [fn(&mut Cloud); 5] = [
            |cloud| cloud.rows.push(9),
            |cloud| cloud.colours[0].values = ColourValues::Angles(Vec::new()),
            |cloud| cloud.layers[0].marks = Marks::Rings(vec![3]),
            |cloud| cloud.layers[0].marks = Marks::Ellipses(vec![(0, Matrix::eye(3))]),
            |cloud| cloud.neighbours = ndarray::Array2::from_elem((3, 1), 3),
        ];
        for fault in faults {
            let mut cloud = cloud("a", 3, 2);
            fault(&mut cloud);
            assert!(page("a", cloud).is_err());
        }
    }
}
