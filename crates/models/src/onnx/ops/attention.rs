//! The two operators of transformers: attention, and the rotation that encodes a token's position.

use levelset_core::Result;

use super::Call;
use super::Operator::{self, Many, One};
use super::activation::softmax;
use super::indexing::gather;
use crate::onnx::engine::{Kind, Run, Tensor, sizes};

/// Swaps the axes of tokens and of heads.
const SWAPPED: [usize; 4] = [0, 2, 1, 3];

pub fn find(name: &str) -> Option<Operator> {
    Some(match name {
        "Attention" => Many(attention),
        "RotaryEmbedding" => One(rotary_embedding),
        _ => return None,
    })
}

/// The input `index` as (rows, heads, tokens, size). With three axes, `attribute` gives its heads.
fn by_head(c: &Call, index: usize, attribute: &str) -> Result<Tensor> {
    let x = c.input(index)?;
    let Ok([rows, tokens, width]) = x.dims() else { return x.reshape(&x.dims::<4>()?) };
    let heads = sizes(&[c.node.required_int(attribute)?])?[0];
    c.run.transpose(&x.reshape(&[rows, tokens, heads, width / heads.max(1)])?, &SWAPPED)
}

/// `y`, which is laid out [`by_head`], with as many axes as the first input.
fn like_first(c: &Call, y: Tensor) -> Result<Tensor> {
    let [rows, heads, tokens, size] = y.dims()?;
    match c.x()?.rank() {
        3 => c.run.transpose(&y, &SWAPPED)?.reshape(&[rows, tokens, heads * size]),
        _ => Ok(y),
    }
}

/// Which keys each query may see by their positions, as (rows, 1, queries, keys), unless that is all.
fn visible(c: &Call, queries: usize, keys: usize, past: usize) -> Result<Option<Tensor>> {
    let reach = |side: &str| c.node.int(side).filter(|&size| size >= 0);
    let left = reach("left_window_size");
    let right = if c.node.flag("is_causal", false) { Some(0) } else { reach("right_window_size") };
    let lengths = c.optional(6).map(Tensor::values::<i64>).transpose()?;
    if left.or(right).is_none() && lengths.is_none() {
        return Ok(None);
    }
    let shape = [lengths.map_or(1, <[i64]>::len), 1, queries, keys];
    let mut seen = Vec::with_capacity(c.run.reserve(&shape)?);
    for row in 0..shape[0] {
        let length = lengths.map(|lengths| lengths[row].clamp(0, keys as i64));
        let first = length.map_or(past as i64, |length| length - queries as i64);
        for query in first..first + queries as i64 {
            seen.extend((0..keys as i64).map(|key| {
                length.is_none_or(|length| key < length)
                    && left.is_none_or(|left| query - key <= left)
                    && right.is_none_or(|right| key - query <= right)
            }));
        }
    }
    Tensor::new(&shape, seen).map(Some)
}

/// The `scores` with the input's mask, which is false or −∞ for any keys past its end.
fn masked(run: &Run, scores: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let (never, last) = (scores.like(f64::NEG_INFINITY), mask.axis(-1)?);
    let bias = match mask.kind() {
        Kind::Bool => run.select(mask, &scores.like(0.0), &never)?,
        _ => run.cast(mask, scores.kind())?,
    };
    let lacking = scores.shape()[3].saturating_sub(mask.shape()[last]);
    let beyond = run.expand(&never, &mask.shape_with(last, lacking))?;
    run.add(scores, &run.concat(&[bias, beyond], last)?)?.reshape(scores.shape())
}

/// The softmax over the keys. A query that sees none has weights of 0.
fn weights(run: &Run, scores: &Tensor) -> Result<Tensor> {
    let largest = run.extreme(&scores.detached(), &[3], true)?;
    let (is_blind, zero) =
        (compare!(run, &largest, &scores.like(f64::NEG_INFINITY), eq)?, scores.like(0.0));
    if !is_blind.values::<bool>()?.contains(&true) {
        return softmax(run, scores, 3);
    }
    run.select(&is_blind, &zero, &softmax(run, &run.select(&is_blind, &zero, scores)?, 3)?)
}

fn attention(c: &Call) -> Result<Vec<Tensor>> {
    let (run, queries) = (c.run, by_head(c, 0, "q_num_heads")?);
    let with_past = |own: usize, past: usize| {
        let own = by_head(c, own, "kv_num_heads")?;
        let Some(past) = c.optional(past) else { return Ok(own) };
        run.concat(&[past.reshape(&past.dims::<4>()?)?, own], 2)
    };
    let (keys, values) = (with_past(1, 4)?, with_past(2, 5)?);
    let ([rows, heads, count, size], [_, groups, total, _]) = (queries.dims()?, keys.dims()?);
    ensure!(
        groups > 0 && heads.is_multiple_of(groups),
        "{heads} heads cannot share {groups} of keys"
    );
    // Neighbouring heads share their keys, so their queries are stacked.
    let stacked = |x: &Tensor| x.reshape(&[rows, groups, heads / groups * count, x.shape()[3]]);
    let unstacked = |x: Tensor| x.reshape(&[rows, heads, count, x.shape()[3]]);

    let scale =
        c.node.find("scale").map_or((size as f64).sqrt().recip(), |_| c.node.float("scale", 1.0));
    let raw =
        unstacked(run.product(&stacked(&run.scale(&queries, scale)?)?, false, &keys, true)?)?;
    let capped = match c.node.float("softcap", 0.0) {
        cap if cap > 0.0 => run.scale(&run.tanh(&run.scale(&raw, cap.recip())?)?, cap)?,
        _ => raw.clone(),
    };
    let mut scores = c.optional(3).map_or(Ok(capped.clone()), |mask| masked(run, &capped, mask))?;
    if let Some(seen) = visible(c, count, total, c.optional(4).map_or(0, |past| past.shape()[2]))? {
        scores = run.select(&seen, &scores, &scores.like(f64::NEG_INFINITY))?;
    }
    let weights = weights(run, &scores)?;
    let y = like_first(c, unstacked(run.matmul(&stacked(&weights)?, &values)?)?)?;
    let stage = match c.node.int("qk_matmul_output_mode").unwrap_or(0) {
        0 => raw,
        1 => capped,
        2 => scores,
        _ => weights,
    };
    Ok(vec![y, keys, values, stage])
}

/// Each pair (a, b) of a head's numbers turns by its token's angle.
fn rotary_embedding(c: &Call) -> Result<Tensor> {
    let (run, x) = (c.run, by_head(c, 0, "num_heads")?);
    let [rows, heads, tokens, size] = x.dims()?;
    let turned = sizes(&[c.node.int("rotary_embedding_dim").unwrap_or(0)])?[0];
    let pairs = if turned == 0 { size / 2 } else { turned / 2 };
    let of_tokens = |index: usize| {
        let table = c.input(index)?;
        let own =
            c.optional(3).map_or(Ok(table.clone()), |at| gather(run, table, table.axis(0)?, at))?;
        let [rows, tokens, _] = own.dims()?;
        match c.node.flag("interleaved", false) {
            true => own.reshape(&[rows, 1, tokens, pairs, 1]),
            false => own.reshape(&[rows, 1, tokens, 1, pairs]),
        }
    };
    let (cos, sin) = (of_tokens(1)?, of_tokens(2)?);
    let (axis, split) =
        if c.node.flag("interleaved", false) { (4, [pairs, 2]) } else { (3, [2, pairs]) };
    let paired =
        run.narrow(&x, 3, 0..2 * pairs)?.reshape(&[rows, heads, tokens, split[0], split[1]])?;
    let (a, b) = (run.narrow(&paired, axis, 0..1)?, run.narrow(&paired, axis, 1..2)?);
    let first = run.sub(&run.mul(&a, &cos)?, &run.mul(&b, &sin)?)?;
    let second = run.add(&run.mul(&a, &sin)?, &run.mul(&b, &cos)?)?;
    let turned = run.concat(&[first, second], axis)?.reshape(&[rows, heads, tokens, 2 * pairs])?;
    like_first(c, run.concat(&[turned, run.narrow(&x, 3, 2 * pairs..size)?], 3)?)
}
