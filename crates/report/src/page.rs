use base64::prelude::{BASE64_STANDARD, Engine};
use levelset_core::{Error, Result};
use minijinja::Environment;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::printable_lines;

// The names end in .html, which is what turns escaping on.
const TEMPLATES: &[(&str, &str)] = &[
    ("audit.html", include_str!("../templates/audit.html")),
    ("factors.html", include_str!("../templates/factors.html")),
    ("embed.html", include_str!("../templates/embed.html")),
    ("explain.html", include_str!("../templates/explain.html")),
    ("figures.html", include_str!("../templates/figures.html")),
    ("interactive.html", include_str!("../templates/interactive.html")),
    ("certify.html", include_str!("../templates/certify.html")),
    ("flow.html", include_str!("../templates/flow.html")),
    ("guarantee.html", include_str!("../templates/guarantee.html")),
    ("ticks.html", include_str!("../templates/ticks.html")),
    ("page.html", include_str!("../templates/page.html")),
    ("scatter.html", include_str!("../templates/scatter.html")),
    ("disentangle.html", include_str!("../templates/disentangle.html")),
];

fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    // No "-0.00".
    if text.parse() == Ok(0.0) { text.replace('-', "") } else { text }
}

pub(crate) fn render(template: &str, content: impl Serialize) -> Result<String> {
    let rendered = || {
        let mut environment = Environment::new();
        environment.add_filter("fixed", fixed);
        environment.add_filter("up", |bound: Option<f64>| {
            bound.map_or("none".to_owned(), crate::rounded_up)
        });
        environment.add_filter("down", crate::rounded_down);
        // A browser hashes the script after it has turned CRLF into LF.
        let script = include_str!("../templates/cloud.js").replace('\r', "");
        environment.add_global("script_hash", BASE64_STANDARD.encode(Sha256::digest(&script)));
        environment.add_global("script", script);
        environment.add_global("version", env!("CARGO_PKG_VERSION"));
        for &(name, source) in TEMPLATES {
            environment.add_template(name, source)?;
        }
        environment.get_template(template)?.render(minijinja::value::Serde(content))
    };
    rendered().map(|page| printable_lines(&page)).map_err(|error| Error::External(Box::new(error)))
}
