//! Changes one value of a JSON document.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use levelset::Random;
use serde_json::{Value, json};

use super::{bytes, integer, list, one_of, protobuf, real};

/// The values of the stored formats' enums.
const WORDS: &str = "kmeans ncut correlation block_model preference_frame clustering loss indicator \
                     euclidean cosine precomputed aligned angles distances";

pub fn change(value: &mut Value, random: &mut Random) {
    let stay = random.index(10) == 0;
    match value {
        Value::Object(array) if array.contains_key("dim") && random.index(3) == 0 => {
            reshape(value, random);
        }
        Value::Object(fields) if !fields.is_empty() => {
            let children: Vec<&mut Value> = fields.values_mut().collect();
            change(weighted(children, random), random);
        }
        Value::Array(items) if items.is_empty() => items.push(integer(0, random).into()),
        Value::Array(items) if stay || random.index(5) == 0 => list(items, random),
        Value::Array(items) => {
            let at = random.index(items.len());
            change(&mut items[at], random);
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(_) if stay && random.index(4) == 0 => *value = Value::Null,
        Value::Number(number) => {
            *value = match number.as_i64() {
                Some(whole) => (integer(whole, random) as u64).into(),
                None => real(number.as_f64().unwrap_or(0.0), random).into(),
            }
        }
        Value::String(text) => match STANDARD.decode(&text).ok().filter(|bytes| bytes.len() > 16) {
            Some(old) => *text = STANDARD.encode(binary(old, random)),
            None if stay => *value = json!({"cluster": random.index(4)}),
            None if random.index(2) == 0 => {
                *text = one_of(&Vec::from_iter(WORDS.split(' ')), random).into();
            }
            None => *text = String::from_utf8_lossy(&bytes(text.as_bytes())).into(),
        },
        _ => *value = one_of(&[json!(0), json!(1), json!(0.0), json!(0.1)], random),
    }
}

/// Favours the children with more structure, but not those with merely more numbers.
fn weighted<'a>(mut children: Vec<&'a mut Value>, random: &mut Random) -> &'a mut Value {
    fn weight(value: &Value) -> usize {
        match value {
            Value::Object(fields) => 1 + fields.values().map(weight).sum::<usize>(),
            Value::Array(items) => 3 + 2 * items.first().map_or(0, weight),
            _ => 1,
        }
    }
    let mut left = random.index(children.iter().map(|child| weight(child)).sum());
    let at = children
        .iter()
        .position(|child| left.checked_sub(weight(child)).map(|rest| left = rest).is_none());
    children.swap_remove(at.unwrap())
}

/// Gives one of ndarray's arrays another shape, and as many numbers as that needs.
fn reshape(array: &mut Value, random: &mut Random) -> Option<()> {
    let mut shape: Vec<u64> = serde_json::from_value(array["dim"].clone()).ok()?;
    let axis = random.index(shape.len().max(1));
    *shape.get_mut(axis)? = integer(*shape.get(axis)? as i64, random) as u64;
    let count = shape.iter().try_fold(1, |count: u64, &size| count.checked_mul(size));
    let count = count.filter(|&count| count < 2000)?;
    array.get_mut("data")?.as_array_mut()?.resize(count as usize, json!(0.5));
    array["dim"] = shape.into();
    Some(())
}

/// Base64 holds an ONNX model, or single-precision numbers.
fn binary(mut old: Vec<u8>, random: &mut Random) -> Vec<u8> {
    if let Some(new) = (old[0] == 8).then(|| protobuf::change(&old, random)).flatten() {
        return new;
    }
    if random.index(8) == 0 {
        return bytes(&old);
    }
    let numbers = old.as_chunks_mut::<4>().0;
    let at = random.index(numbers.len());
    numbers[at] = (real(f32::from_le_bytes(numbers[at]).into(), random) as f32).to_le_bytes();
    old
}
