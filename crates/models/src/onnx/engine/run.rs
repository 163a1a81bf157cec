//! One pass through a graph: its limits, and the tape for reverse-mode derivatives.

use std::cell::{Cell, RefCell};

use levelset_core::{Backend, Context, Result};

use super::element::Element;
use super::tensor::{Tensor, element_count};

/// Elements that a rehearsal may create in all. A real pass is held to it by its number of rows.
const MAX_CREATED: usize = crate::onnx::limit(29);
/// Nodes evaluated in one pass, with those of a `Scan` counted at every step. It bounds the depth.
const MAX_NODES: usize = crate::onnx::limit(22);

/// Maps the gradient of a result to that of one operand.
type Pullback = Box<dyn Fn(&Run, &Tensor) -> Result<Tensor>>;

struct Entry {
    shape: Vec<usize>,
    operands: Vec<(usize, Pullback)>,
}

pub struct Run<'a> {
    cx: Option<&'a Context>,
    tape: RefCell<Vec<Entry>>,
    reversing: Cell<bool>,
    created: Cell<usize>,
    skipped: Cell<usize>,
    nodes: Cell<usize>,
}

impl<'a> Run<'a> {
    pub fn new(cx: &'a Context) -> Self {
        Self { cx: Some(cx), ..Self::rehearsal() }
    }

    /// A pass without a backend, in which every product is zero. It finds shapes and faults.
    pub fn rehearsal() -> Self {
        Self {
            cx: None,
            tape: RefCell::default(),
            reversing: Cell::new(false),
            created: Cell::new(0),
            skipped: Cell::new(0),
            nodes: Cell::new(0),
        }
    }

    /// The backend. Without one, the caller leaves its product out.
    pub(super) fn backend(&self) -> Option<&'a dyn Backend> {
        self.skipped.set(self.skipped.get() + usize::from(self.cx.is_none()));
        self.cx.map(Context::backend)
    }

    pub fn skipped_products(&self) -> usize {
        self.skipped.get()
    }

    pub fn created_elements(&self) -> usize {
        self.created.get()
    }

    pub fn check_cancelled(&self) -> Result<()> {
        self.cx.map_or(Ok(()), Context::check_cancelled)
    }

    pub fn evaluated_nodes(&self) -> usize {
        self.nodes.get()
    }

    /// Fails unless the pass may evaluate `count` more nodes.
    pub fn foresee_nodes(&self, count: usize) -> Result<()> {
        let fits = self.nodes.get().saturating_add(count) <= MAX_NODES;
        ensure!(fits, "the model evaluates more than the limit of 2^22 nodes in one pass");
        Ok(())
    }

    /// Counts nodes that are about to be evaluated against the limit.
    pub fn reserve_nodes(&self, count: usize) -> Result<()> {
        self.foresee_nodes(count).map(|()| self.nodes.set(self.nodes.get() + count))
    }

    /// Counts a tensor that is about to be made against the limits, and returns its elements.
    pub fn reserve(&self, shape: &[usize]) -> Result<usize> {
        let count = element_count(shape)?;
        self.created.set(self.created.get().saturating_add(count));
        ensure!(
            self.cx.is_some() || self.created.get() <= MAX_CREATED,
            "the model computes more than the limit of 2^29 elements in one pass"
        );
        Ok(count)
    }

    pub fn zeros<T: Element>(&self, shape: &[usize]) -> Result<Vec<T>> {
        Ok(vec![T::default(); self.reserve(shape)?])
    }

    /// Puts `x` on the tape, so that what is computed from it can be differentiated.
    pub fn watch(&self, mut x: Tensor) -> Tensor {
        if x.is_real() && !x.is_tracked() {
            let mut tape = self.tape.borrow_mut();
            x.slot = Some(tape.len());
            tape.push(Entry { shape: x.shape.clone(), operands: Vec::new() });
        }
        x
    }

    /// Records that the new tensor `result` depends on `operand`.
    pub fn link(
        &self,
        result: Tensor,
        operand: &Tensor,
        pullback: impl Fn(&Run, &Tensor) -> Result<Tensor> + 'static,
    ) -> Tensor {
        let Some(from) = operand.slot.filter(|_| !self.reversing.get()) else { return result };
        let result = self.watch(result);
        if let Some(slot) = result.slot {
            self.tape.borrow_mut()[slot].operands.push((from, Box::new(pullback)));
        }
        result
    }

    /// The gradient of `Σ result·seed` for each of the watched `inputs`, or `None` where it is zero.
    pub fn gradients(
        &self,
        seeds: &[(&Tensor, Tensor)],
        inputs: &[Tensor],
    ) -> Result<Vec<Option<Tensor>>> {
        self.reversing.set(true);
        let tape = self.tape.borrow();
        let mut gradients: Vec<Option<Tensor>> = vec![None; tape.len()];
        let accumulate = |total: &mut Option<Tensor>, slot: usize, part: &Tensor| -> Result<()> {
            let part = part.reshape(&tape[slot].shape)?;
            *total = Some(match total {
                Some(total) => self.add(total, &part)?,
                None => part,
            });
            Ok(())
        };
        for (result, seed) in seeds {
            if let Some(slot) = result.slot {
                accumulate(&mut gradients[slot], slot, seed)?;
            }
        }
        for (slot, entry) in tape.iter().enumerate().rev() {
            let Some(gradient) = gradients[slot].take_if(|_| !entry.operands.is_empty()) else {
                continue;
            };
            self.check_cancelled()?;
            for (from, pullback) in &entry.operands {
                accumulate(&mut gradients[*from], *from, &pullback(self, &gradient)?)?;
            }
        }
        Ok(inputs.iter().map(|input| gradients[input.slot?].take()).collect())
    }
}
