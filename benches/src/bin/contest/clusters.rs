use std::path::Path;

use levelset::Context;
use levelset::certify::{Certifier, SumOfSquares};
use levelset::cluster::KMeans;
use ndarray::array;

use crate::{Turn, read, timed};

pub fn kmeans(folder: &Path, clusters: &str, cx: &Context) -> Turn {
    let (x, settings) = (read(folder, "x.npy")?, KMeans::new(clusters.parse()?));
    timed(|| Ok(array![[settings.fit(x.view(), cx)?.loss]]))
}

pub fn certify(folder: &Path, clusters: &str, cx: &Context) -> Turn {
    let (x, settings) = (read(folder, "x.npy")?, KMeans::new(clusters.parse()?));
    timed(|| {
        let labels = settings.fit(x.view(), cx)?.partition;
        let found = Certifier::default().certify(&SumOfSquares::new(x.clone())?, &labels, cx)?;
        let claims = found.certificate.claims();
        Ok(array![[claims.loss, claims.bound.epsilon.unwrap_or(1.0)]])
    })
}
