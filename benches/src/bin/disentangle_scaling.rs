//! Time and peak memory of the main job from 10⁴ to 10⁶ rows of 20 features, with default settings.

use std::time::Instant;

use levelset::Result;
use levelset::disentangle::Disentangler;
use levelset_benches::{paired_networks, peak_megabytes};

fn main() -> Result<()> {
    println!(
        "| Rows | Seconds | Microseconds per row | Peak MB | Trusted |\n|---:|---:|---:|---:|---:|"
    );
    // Sizes ascend, so the process's peak is that of the latest.
    for rows in [10_000, 30_000, 100_000, 300_000, 1_000_000] {
        let (x, tasks) = paired_networks(rows)?;
        let start = Instant::now();
        let fit = Disentangler::default().fit(x.view(), &tasks, &levelset::context())?;
        let seconds = start.elapsed().as_secs_f64();
        let trusted = fit.findings.factors.iter().filter(|factor| factor.trusted).count();
        let peak = peak_megabytes().map_or("unknown".into(), |peak| format!("{peak:.0}"));
        println!(
            "| {rows} | {seconds:.2} | {:.1} | {peak} | {trusted} of 3 |",
            1e6 * seconds / rows as f64
        );
    }
    Ok(())
}
