//! Terms, which a page explains where each first appears.

/// A term and what it means, as a phrase that can follow it.
pub type Term = (&'static str, &'static str);

/// Whether `text` has `term` as a whole word, in any case, or with the ending of a plural.
fn mentions(text: &str, term: &str) -> bool {
    let (text, term) = (text.to_lowercase(), term.to_lowercase());
    text.match_indices(&term).any(|(at, _)| {
        let rest = &text[at + term.len()..];
        let after = rest.strip_prefix('s').unwrap_or(rest).chars().next();
        [text[..at].chars().next_back(), after]
            .iter()
            .flatten()
            .all(|c| !c.is_alphanumeric() && *c != '_')
    })
}

/// Takes from the `unexplained` terms those that `text` mentions, and those that their meanings do.
pub(crate) fn first_used(unexplained: &mut Vec<Term>, text: &str) -> Vec<Term> {
    let mut used = Vec::from_iter(unexplained.extract_if(.., |(term, _)| mentions(text, term)));
    for (_, meaning) in used.clone() {
        used.extend(first_used(unexplained, meaning));
    }
    used
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_explained_once_and_brings_those_of_its_meaning() {
        let mut terms = vec![("rival", "has a lower loss"), ("loss", "a sum"), ("gap", "a ratio")];
        assert_eq!(first_used(&mut terms, "An arrival in Singapore, at a loss_1."), []);
        assert_eq!(
            first_used(&mut terms, "Rivals."),
            [("rival", "has a lower loss"), ("loss", "a sum")]
        );
        assert_eq!(first_used(&mut terms, "The loss of a rival."), []);
    }
}
