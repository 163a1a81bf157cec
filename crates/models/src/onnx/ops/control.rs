//! Operators that run a graph of their own.

use levelset_core::Result;

use super::Operator::{self, Prepared};
use super::{Call, Kernel};
use crate::onnx::engine::{Tensor, position, sizes};
use crate::onnx::program::Program;
use crate::onnx::proto::Node;
use crate::onnx::subgraphs;
use crate::onnx::wiring::Wiring;

const MAX_STEPS: usize = crate::onnx::limit(17);

pub fn find(name: &str) -> Option<Operator> {
    Some(Prepared(match name {
        "If" => branch,
        "Scan" => scan,
        _ => return None,
    }))
}

pub fn check_steps(steps: usize) -> Result<()> {
    ensure!((1..=MAX_STEPS).contains(&steps), "it has {steps} steps, but must have 1 to 2^17");
    Ok(())
}

/// The graph in the attribute `name`. It takes the node's own inputs, less the first `withheld`.
fn body(node: &Node, name: &str, withheld: usize, opset: i64) -> Result<Program> {
    let graph = node.find(name).and_then(|attribute| attribute.g.as_ref());
    let graph = graph.ok_or_else(|| fault!("the attribute {name} is missing"))?;
    let wiring = Wiring::new(graph, graph.output.iter())?;
    let fits = wiring.inputs.len() + withheld == node.input.len()
        && wiring.outputs.len() == node.output.len()
        && !node.input.iter().any(String::is_empty);
    ensure!(fits, "the inputs or outputs of its {name} do not fit it");
    Program::new(&wiring, opset)
}

fn branch(node: &Node, opset: i64) -> Result<Kernel> {
    let (yes, no) = (body(node, "then_branch", 1, opset)?, body(node, "else_branch", 1, opset)?);
    Ok(Box::new(move |c| {
        (if c.x()?.item()? != 0.0 { &yes } else { &no }).run(c.run, &c.all()[1..])
    }))
}

/// The axis and direction of the scanned input or output number `index`, among `rank` axes.
fn course(c: &Call, side: &str, index: usize, rank: usize) -> Result<(usize, bool)> {
    let setting =
        |name| c.node.ints(&format!("scan_{side}_{name}")).get(index).copied().unwrap_or(0);
    Ok((position(setting("axes"), rank)?, setting("directions") != 0))
}

/// The inputs are the states, then those that are scanned, then those that the body captures.
fn scan(node: &Node, opset: i64) -> Result<Kernel> {
    ensure!(opset >= 9, "the Scan of opset 8 is not supported");
    let (program, scanned) =
        (body(node, "body", 0, opset)?, sizes(&[node.required_int("num_scan_inputs")?])?[0]);
    let captured = sizes(&[node.int(subgraphs::CAPTURED).unwrap_or(0)])?[0];
    let states = node.input.len().checked_sub(scanned + captured);
    let states = states.filter(|&states| scanned > 0 && states <= node.output.len());
    let states = states.ok_or_else(|| fault!("num_scan_inputs does not fit its inputs"))?;
    Ok(Box::new(move |c| {
        let (mut inputs, first) = (c.all(), c.input(states)?);
        let steps = first.shape()[course(c, "input", 0, first.rank())?.0];
        check_steps(steps)?;
        let mut gathered = vec![Vec::new(); c.node.output.len() - states];
        for step in 0..steps {
            for index in 0..scanned {
                let whole = c.input(states + index)?;
                let (axis, reversed) = course(c, "input", index, whole.rank())?;
                let at = Tensor::scalar(if reversed { -1 - step as i64 } else { step as i64 });
                inputs[states + index] = super::indexing::gather(c.run, whole, axis, &at)?;
            }
            let before = c.run.evaluated_nodes();
            let outputs = program.run(c.run, &inputs)?;
            if step == 0 {
                c.run.foresee_nodes((c.run.evaluated_nodes() - before) * (steps - 1))?;
            }
            inputs[..states].clone_from_slice(&outputs[..states]);
            for (slices, slice) in gathered.iter_mut().zip(&outputs[states..]) {
                slices.push(slice.clone());
            }
        }
        inputs.truncate(states);
        for (index, mut slices) in gathered.into_iter().enumerate() {
            let (axis, reversed) = course(c, "output", index, slices[0].rank() + 1)?;
            if reversed {
                slices.reverse();
            }
            let (before, after) = slices[0].shape().split_at(axis);
            let shape = [before, &[1], after].concat();
            let slices = slices.iter().map(|slice| slice.reshape(&shape));
            inputs.push(c.run.concat(&slices.collect::<Result<Vec<_>>>()?, axis)?);
        }
        Ok(inputs)
    }))
}
