//! Recurrent layers.

use levelset_core::Result;

use super::Operator::{self, Many};
use super::activation::{clamp, elu, hard_sigmoid, leaky_relu, relu, softplus, softsign};
use super::{Call, unknown};
use crate::onnx::decode::texts;
use crate::onnx::engine::{Run, Tensor};

pub fn find(name: &str) -> Option<Operator> {
    Some(Many(match name {
        "RNN" => |c| unroll(c, 1, &["Tanh"], plain),
        "GRU" => |c| unroll(c, 3, &["Sigmoid", "Tanh"], gru),
        "LSTM" => |c| unroll(c, 4, &["Sigmoid", "Tanh", "Tanh"], lstm),
        _ => return None,
    }))
}

type Activation = Box<dyn Fn(&Run, &Tensor) -> Result<Tensor>>;

/// The hidden state, and the memory that only an LSTM changes.
type State = [Tensor; 2];

/// The activations of all directions. Those that have parameters consume them in order.
fn activations(c: &Call, defaults: &[&str], directions: usize) -> Result<Vec<Activation>> {
    let (named, count) = (texts(c.node.strings("activations")), defaults.len() * directions);
    let mut names: Vec<&str> = named.iter().map(String::as_str).collect();
    if names.is_empty() {
        names = defaults.repeat(directions);
    }
    ensure!(names.len() >= count, "{count} activations are needed");
    let mut stored = ["activation_alpha", "activation_beta"].map(|name| c.node.floats(name).iter());
    let mut next = |which: usize, default| stored[which].next().map_or(default, |&p| f64::from(p));
    let activation = |name: &str| -> Result<Activation> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "sigmoid" => Box::new(|run, x| run.logistic(x)),
            "tanh" => Box::new(|run, x| run.tanh(x)),
            "relu" => Box::new(relu),
            "softplus" => Box::new(softplus),
            "softsign" => Box::new(softsign),
            "leakyrelu" => {
                let alpha = next(0, 0.01);
                Box::new(move |run, x| leaky_relu(run, x, alpha))
            }
            "elu" => {
                let alpha = next(0, 1.0);
                Box::new(move |run, x| elu(run, x, alpha))
            }
            "hardsigmoid" => {
                let (alpha, beta) = (next(0, 0.2), next(1, 0.5));
                Box::new(move |run, x| hard_sigmoid(run, x, alpha, beta))
            }
            _ => return Err(unknown("activation", name)),
        })
    };
    names.into_iter().take(count).map(activation).collect()
}

/// One direction of a layer. The gates lie side by side, each with `hidden` columns.
struct Cell<'a> {
    call: &'a Call<'a>,
    hidden: usize,
    weights: Tensor,
    bias: Tensor,
    peepholes: Option<Tensor>,
    activations: &'a [Activation],
}

impl Cell<'_> {
    fn gate(&self, gates: &Tensor, index: usize) -> Result<Tensor> {
        self.call.run.narrow(
            gates,
            gates.rank() - 1,
            index * self.hidden..(index + 1) * self.hidden,
        )
    }

    /// What the hidden state adds to every gate.
    fn feedback(&self, state: &Tensor) -> Result<Tensor> {
        self.call.run.add(&self.call.run.product(state, false, &self.weights, true)?, &self.bias)
    }

    fn activate(&self, which: usize, x: &Tensor) -> Result<Tensor> {
        let (run, limit) = (self.call.run, self.call.node.float("clip", f32::INFINITY));
        let clipped = if limit.is_finite() { clamp(run, x, -limit, limit)? } else { x.clone() };
        self.activations[which](run, &clipped)
    }
}

fn plain(cell: &Cell, input: &Tensor, [state, memory]: State) -> Result<State> {
    Ok([cell.activate(0, &cell.call.run.add(input, &cell.feedback(&state)?)?)?, memory])
}

/// The gates are update, reset and candidate.
fn gru(cell: &Cell, input: &Tensor, [state, memory]: State) -> Result<State> {
    let (run, feedback) = (cell.call.run, cell.feedback(&state)?);
    let gates = run.add(input, &feedback)?;
    let update = cell.activate(0, &cell.gate(&gates, 0)?)?;
    let reset = cell.activate(0, &cell.gate(&gates, 1)?)?;
    let recalled = if cell.call.node.flag("linear_before_reset", false) {
        run.mul(&reset, &cell.gate(&feedback, 2)?)?
    } else {
        cell.gate(&cell.feedback(&run.mul(&reset, &state)?)?, 2)?
    };
    let candidate = cell.activate(1, &run.add(&cell.gate(input, 2)?, &recalled)?)?;
    Ok([run.add(&candidate, &run.mul(&update, &run.sub(&state, &candidate)?)?)?, memory])
}

/// The gates are input, output, forget and candidate.
fn lstm(cell: &Cell, input: &Tensor, [state, memory]: State) -> Result<State> {
    let run = cell.call.run;
    let gates = run.add(input, &cell.feedback(&state)?)?;
    let open = |index, memory: &Tensor| {
        let mut gate = cell.gate(&gates, index)?;
        if let Some(peepholes) = &cell.peepholes {
            gate = run.add(&gate, &run.mul(&cell.gate(peepholes, index)?, memory)?)?;
        }
        cell.activate(0, &gate)
    };
    let admit = open(0, &memory)?;
    let coupled = cell.call.node.flag("input_forget", false);
    let keep = if coupled { run.sub(&admit.like(1.0), &admit)? } else { open(2, &memory)? };
    let candidate = cell.activate(1, &cell.gate(&gates, 3)?)?;
    let memory = run.add(&run.mul(&keep, &memory)?, &run.mul(&admit, &candidate)?)?;
    Ok([run.mul(&open(1, &memory)?, &cell.activations[2](run, &memory)?)?, memory])
}

fn unroll(
    c: &Call,
    gates: usize,
    default_activations: &[&str],
    step: fn(&Cell, &Tensor, State) -> Result<State>,
) -> Result<Vec<Tensor>> {
    let (run, rows_first) = (c.run, c.node.flag("layout", false));
    let swap = |x: &Tensor| if rows_first { run.transpose(x, &[1, 0, 2]) } else { Ok(x.clone()) };
    let x = swap(c.x()?)?;
    let ([length, rows, features], [_, _, hidden]) = (x.dims()?, c.input(2)?.dims()?);
    super::control::check_steps(length)?;
    let full = c.list("sequence_lens", 4)?.iter().all(|&own| own == length as i64);
    ensure!(full, "sequences of different lengths are not supported");
    let reversed: &[bool] = match c.node.text("direction", "forward")? {
        "forward" => &[false],
        "reverse" => &[true],
        "bidirectional" => &[false, true],
        other => return Err(unknown("direction", other)),
    };
    let activations = activations(c, default_activations, reversed.len())?;
    let (width, mut histories, mut last) = (gates * hidden, Vec::new(), [Vec::new(), Vec::new()]);
    for (direction, activations) in activations.chunks(default_activations.len()).enumerate() {
        let own = |all: Option<&Tensor>, shape: &[usize]| match all {
            Some(all) => run.narrow(all, all.axis(0)?, direction..direction + 1)?.reshape(shape),
            None => run.expand(&x.like(0.0), shape),
        };
        let biases = own(c.optional(3), &[2 * width])?;
        let cell = Cell {
            call: c,
            hidden,
            weights: own(c.optional(2), &[width, hidden])?,
            bias: run.narrow(&biases, 0, width..2 * width)?,
            peepholes: c.optional(7).map(|all| own(Some(all), &[3 * hidden])).transpose()?,
            activations,
        };
        let initial =
            |index| own(c.optional(index).map(swap).transpose()?.as_ref(), &[rows, hidden]);
        let (weights, bias) =
            (own(Some(c.input(1)?), &[width, features])?, run.narrow(&biases, 0, 0..width)?);
        let (mut state, mut history) = ([initial(5)?, initial(6)?], Vec::new());
        for count in 0..length {
            let time = if reversed[direction] { length - 1 - count } else { count };
            let now = run.narrow(&x, 0, time..time + 1)?.reshape(&[rows, features])?;
            state =
                step(&cell, &run.add(&run.product(&now, false, &weights, true)?, &bias)?, state)?;
            history.push(state[0].reshape(&[1, 1, rows, hidden])?);
        }
        if reversed[direction] {
            history.reverse();
        }
        histories.push(run.concat(&history, 0)?);
        for (last, part) in last.iter_mut().zip(state) {
            last.push(part.reshape(&[1, rows, hidden])?);
        }
    }
    let all = run.concat(&histories, 1)?;
    let all = if rows_first { run.transpose(&all, &[2, 0, 1, 3])? } else { all };
    Ok(vec![all, swap(&run.concat(&last[0], 0)?)?, swap(&run.concat(&last[1], 0)?)?])
}
