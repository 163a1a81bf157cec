//! A faster way through a program, for single-precision values without derivatives.
//!
//! A layer and the steps that follow it are fused, so that the result is written once. Fusions are
//! found from the graph alone. Shapes and types are checked in each pass, and a step that does not
//! suit its fusion runs with its ordinary kernel, which also reports every fault.

mod channelwise;
mod images;
mod layers;
mod matching;
mod operators;
mod product;
mod spare;
mod stages;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

use levelset_core::Result;

use super::engine::{Kind, Run, Tensor};
use super::program::Program;
use layers::{Layer, staged};
use matching::Matcher;
pub use spare::Spare;
use stages::{Stage, Stages};
use values::{Order, Values};

/// Values that are copied before they go through their stages.
const COPIED_VALUES: usize = 1 << 12;

/// Steps that together take one value to another, and the stages that do the same.
struct Link {
    input: usize,
    output: usize,
    steps: Vec<usize>,
    stages: Vec<Stage>,
}

/// Links of which each alone reads the output of the one before.
struct Fusion {
    /// What the first link does before its stages.
    layer: Option<Arc<Layer>>,
    links: Vec<Link>,
}

impl Fusion {
    fn steps(&self) -> impl Iterator<Item = usize> {
        self.links.iter().flat_map(|link| link.steps.iter().copied())
    }

    fn apply(&self, program: &Program, values: &mut Values) -> Result<()> {
        let mut done = 0;
        while let Some(link) = self.links.get(done) {
            let layer = self.layer.as_deref().filter(|_| done == 0);
            let fused = fuse(layer, &self.links[done..], program, values)?;
            if fused == 0 {
                link.steps
                    .iter()
                    .try_for_each(|&step| operators::apply(&program.steps[step], values))?;
            }
            if done > 0 {
                values.release(link.input);
            }
            done += fused.max(1);
        }
        Ok(())
    }
}

/// Computes as many of the first `links` at once as their values allow, and returns their number.
fn fuse(
    layer: Option<&Layer>,
    links: &[Link],
    program: &Program,
    values: &mut Values,
) -> Result<usize> {
    let (place, step) = (links[0].input, &program.steps[links[0].steps[0]]);
    let x = values.stored(place).clone();
    let fitted = layer.and_then(|layer| Some((layer, layer.fit(step, place, values)?)));
    let mut stages = match &fitted {
        Some((_, fit)) => Stages::new(fit.shape.clone(), fit.order),
        None if layer.is_some() || x.kind() != Kind::F32 || x.rank() == 0 || x.count() == 0 => {
            return Ok(0);
        }
        None => Stages::new(x.shape().to_vec(), values.orders[place]),
    };
    values.run.reserve(stages.shape())?;
    let mut count = 0;
    while count < links.len() && stages.extend(&links[count].stages, values)? {
        count += 1;
    }
    let Some(last) = links[..count].last() else { return Ok(0) };
    let result = match fitted {
        Some((layer, fit)) => layer.apply(place, &fit, &stages, values)?,
        None => {
            let (source, width) = (x.values::<f32>()?, stages.width());
            staged(values, &stages, COPIED_VALUES.div_ceil(width), &|first, out| {
                out.copy_from_slice(&source[first * width..][..out.len()]);
            })?
        }
    };
    values.set(last.output, result, stages.order());
    Ok(count)
}

enum Work {
    Step(usize),
    Fusion(Fusion),
}

/// A program's steps with their fusions. It holds a packed copy of the weights of their layers.
pub struct Plan {
    /// Each piece of work, with the values that nothing later reads.
    schedule: Vec<(Work, Vec<usize>)>,
}

impl Plan {
    pub fn new(program: &Program) -> Self {
        let (mut matcher, count) = (Matcher::new(program), program.steps.len());
        let mut fusions = Vec::from_iter((0..count).map(|_| None));
        for fusion in (0..count).filter_map(|step| matcher.fuse(step)) {
            // By its last step, all that a fusion reads has been computed.
            let last = fusion.steps().max().expect("a fusion has a step");
            fusions[last] = Some(fusion);
        }
        let mut needed = vec![false; program.constants.len()];
        program.outputs.iter().for_each(|&place| needed[place] = true);
        let mut schedule = Vec::new();
        for (index, fusion) in fusions.into_iter().enumerate().rev() {
            let (steps, work) = match fusion {
                Some(fusion) => (fusion.steps().collect(), Work::Fusion(fusion)),
                None if matcher.is_fused(index) => continue,
                None => (vec![index], Work::Step(index)),
            };
            let read = steps.iter().flat_map(|&step| program.steps[step].inputs.iter().flatten());
            let unneeded = read.copied().filter(|&at| !std::mem::replace(&mut needed[at], true));
            schedule.push((work, unneeded.collect()));
        }
        schedule.reverse();
        Self { schedule }
    }

    pub fn has_convolutions(&self) -> bool {
        self.schedule.iter().any(|(work, _)| match work {
            Work::Fusion(Fusion { layer: Some(layer), .. }) => {
                matches!(**layer, Layer::Convolution { .. } | Layer::Depthwise { .. })
            }
            _ => false,
        })
    }

    /// What `program.run` gives, within rounding. The `inputs` must not be watched.
    pub fn run(
        &self,
        program: &Program,
        run: &Run,
        inputs: &[Tensor],
        spare: &mut Spare,
    ) -> Result<Vec<Tensor>> {
        let tensors = program.start(run, inputs)?;
        let orders = vec![Order::Plain; tensors.len()];
        let mut values = Values { run, opset: program.opset, spare, tensors, orders };
        for (work, releases) in &self.schedule {
            run.check_cancelled()?;
            match work {
                Work::Step(index) => operators::apply(&program.steps[*index], &mut values)?,
                Work::Fusion(fusion) => fusion.apply(program, &mut values)?,
            }
            releases.iter().for_each(|&place| values.release(place));
        }
        program.outputs.iter().map(|&place| values.plain(place)).collect()
    }
}
