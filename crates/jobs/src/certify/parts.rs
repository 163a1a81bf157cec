//! The certificate on rows that are held in parts.

use levelset_validate::certificate::PartitionedClaims;

use super::subject::Reading;
use super::summary::statement;

/// What a `PartitionedCertifier` proved, as one sentence to quote.
pub fn statement_of_parts(claims: &PartitionedClaims) -> String {
    let (rows, k) = (claims.sizes.iter().sum(), claims.sizes.len());
    statement(&claims.bound, &Reading::default(), rows, k, claims.slack)
}
