//! What to tell a user whose graph falls apart.

use levelset_core::{Context, Error, Message, Partition, Result, Setting, message};
use levelset_graph::{KERNEL_REACH, bridges};

use crate::Embedder;
use crate::survey::Distinct;

const SIZES_SHOWN: usize = 8;

/// Three digits, rounded up so that the printed value is enough.
fn enough(length: f64) -> f64 {
    let step = 10_f64.powf(length.log10().floor() - 2.0);
    format!("{:.2e}", length + 0.5001 * step).parse().unwrap_or(length)
}

fn joining_setting(
    settings: &Embedder,
    distinct: &Distinct,
    parts: &Partition,
    cx: &Context,
) -> Result<Message> {
    let Some(points) = distinct.points() else {
        return Ok("Give distances between them, or allow longer or more edges".into());
    };
    let bridges = bridges(points, parts, cx)?;
    let gap = bridges.iter().map(|bridge| bridge.distance).fold(0.0, f64::max);
    let k = bridges.iter().map(|bridge| bridge.rank).max().unwrap_or(0)
        + settings.method.counts_itself();
    let mut cures = Vec::new();
    if settings.n_neighbors.is_some_and(|given| given < k) {
        cures.push(Setting::new("n_neighbors").at(k));
    }
    match (settings.radius, settings.bandwidth) {
        (Some(_), _) => cures.push(Setting::new("radius").at(enough(gap))),
        (None, Some(h)) if KERNEL_REACH * h < gap => {
            cures.push(Setting::new("bandwidth").at(enough(gap / KERNEL_REACH)))
        }
        _ => {}
    }
    if cures.is_empty() {
        // An approximate search missed the joining edge, or the graph was chosen automatically.
        cures.push(Setting::new("radius").at(enough(gap)));
    }
    let cure = message![", and ", Message::join(cures, " with "), " would join them"];
    Ok(message![format!("The widest gap is {}", enough(gap)), cure.offered()])
}

/// Names the components, and the setting that would join them. `usable` says that one can be embedded.
pub(super) fn explain(
    settings: &Embedder,
    distinct: &Distinct,
    parts: &Partition,
    usable: bool,
    cx: &Context,
) -> Error {
    let mut sizes = vec![0; parts.n_clusters()];
    distinct
        .groups
        .labels()
        .iter()
        .for_each(|&row| sizes[parts.labels()[row as usize] as usize] += 1);
    let shown: Vec<String> = sizes.iter().take(SIZES_SHOWN).map(usize::to_string).collect();
    let more = if sizes.len() > SIZES_SHOWN { ", …" } else { "" };
    let going_on = if usable {
        let (each, largest) =
            (Setting::new("components").at("each"), Setting::new("components").at("largest"));
        message![". ", each, " embeds them side by side, and ", largest, " the first alone"]
            .offered()
    } else {
        let (least, method) = (settings.least_rows(), settings.method);
        message![". None has the {least} distinct rows that {method} needs"]
    };
    let (count, shown) = (sizes.len(), shown.join(", "));
    match joining_setting(settings, distinct, parts, cx) {
        Err(error) => error,
        Ok(cure) => Error::input(message![
            "the graph is disconnected: it has {count} components, of {shown}{more} rows. ",
            cure,
            going_on
        ]),
    }
}
