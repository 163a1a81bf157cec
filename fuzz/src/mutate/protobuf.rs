//! Changes one field of a protobuf message, at any depth, and corrects the lengths around it.

use levelset::Random;
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

use super::{bytes, integer, list, one_of, real};

#[derive(Clone)]
enum Field {
    Varint(u64),
    Float(f32),
    Bytes(Vec<u8>),
}

/// ONNX has no field of 64 bits outside packed lists.
fn decode(mut message: &[u8]) -> Option<Vec<(u32, Field)>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let (tag, wire_type) = decode_key(&mut message).ok()?;
        let field = match wire_type {
            WireType::Varint => Field::Varint(decode_varint(&mut message).ok()?),
            WireType::ThirtyTwoBit => {
                Field::Float(f32::from_le_bytes(message.split_off(..4)?.try_into().ok()?))
            }
            WireType::LengthDelimited => {
                let length = decode_varint(&mut message).ok()? as usize;
                Field::Bytes(message.split_off(..length)?.to_vec())
            }
            _ => return None,
        };
        fields.push((tag, field));
    }
    Some(fields).filter(|fields| !fields.is_empty())
}

fn encode(fields: Vec<(u32, Field)>) -> Vec<u8> {
    let mut message = Vec::new();
    for (tag, field) in fields {
        match field {
            Field::Varint(value) => {
                encode_key(tag, WireType::Varint, &mut message);
                encode_varint(value, &mut message);
            }
            Field::Float(value) => {
                encode_key(tag, WireType::ThirtyTwoBit, &mut message);
                message.extend(value.to_le_bytes());
            }
            Field::Bytes(value) => {
                encode_key(tag, WireType::LengthDelimited, &mut message);
                encode_varint(value.len() as u64, &mut message);
                message.extend(value);
            }
        }
    }
    message
}

pub fn change(message: &[u8], random: &mut Random) -> Option<Vec<u8>> {
    let mut fields = decode(message)?;
    if random.index(16) == 0 {
        list(&mut fields, random);
        return Some(encode(fields));
    }
    // Of a few fields drawn, the longest: names matter less than what nests.
    let size = |at: &usize| match &fields[*at].1 {
        Field::Bytes(value) => value.len().min(64),
        _ => 8,
    };
    let drawn = (0..1 + random.index(4)).map(|_| random.index(fields.len())).max_by_key(size)?;
    match &mut fields[drawn].1 {
        Field::Varint(value) => *value = integer(*value as i64, random) as u64,
        Field::Float(value) => *value = real((*value).into(), random) as f32,
        Field::Bytes(value) => {
            *value = change(value, random).unwrap_or_else(|| leaf(value.clone(), random));
        }
    }
    Some(encode(fields))
}

/// A name, a tensor's raw numbers or a packed list.
fn leaf(mut old: Vec<u8>, random: &mut Random) -> Vec<u8> {
    if old.first().is_some_and(u8::is_ascii_uppercase) && old.iter().all(u8::is_ascii_alphanumeric)
    {
        return one_of(&operators(), random).into();
    }
    if let (numbers @ [_, ..], []) = old.as_chunks_mut::<8>() {
        let at = random.index(numbers.len());
        numbers[at] = integer(i64::from_le_bytes(numbers[at]), random).to_le_bytes();
        return old;
    }
    if old.is_empty() || random.index(2) == 0 {
        return bytes(&old);
    }
    let (at, mut varint) = (random.index(old.len()), Vec::new());
    encode_varint(integer(old[at].into(), random) as u64, &mut varint);
    old.splice(at..=at, varint);
    old
}

/// The names in the manual's table of operators.
fn operators() -> Vec<&'static str> {
    let (_, section) = include_str!("../../../docs/onnx.md").split_once("## Operators").unwrap();
    let rows = section.lines().skip_while(|line| !line.starts_with("|-")).skip(1);
    rows.map_while(|row| row.split('|').nth(2)).flat_map(str::split_whitespace).collect()
}
