//! The certificate on rows that are held in parts.

use levelset_validate::certificate::PartitionedClaims;

use super::summary::{Terms, statement};

/// What a `PartitionedCertifier` proved, as one sentence to quote.
pub fn statement_of_parts(claims: &PartitionedClaims) -> String {
    let (rows, k) = (claims.sizes.iter().sum(), claims.sizes.len());
    statement(&claims.bound, &Terms::of_kmeans(false), rows, k, claims.slack)
}
