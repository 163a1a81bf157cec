//! Stored tensors and attributes as values.

use half::{bf16, f16};
use levelset_core::Result;
use prost::bytes::Bytes;

use super::engine::{Tensor, element_count, sizes};
use super::proto::{self, data_type};

/// Little-endian values if the tensor has raw bytes, and otherwise those of its typed field.
fn stored<const N: usize, T>(
    tensor: &proto::Tensor,
    from_bytes: impl Fn([u8; N]) -> T,
    typed: impl Iterator<Item = T>,
) -> Result<Vec<T>> {
    if tensor.raw_data.is_empty() {
        return Ok(typed.collect());
    }
    let (words, rest) = tensor.raw_data.as_chunks::<N>();
    ensure!(rest.is_empty(), "its bytes end in the middle of a value");
    Ok(words.iter().map(|&word| from_bytes(word)).collect())
}

pub fn tensor(t: &proto::Tensor) -> Result<Tensor> {
    let shape = sizes(&t.dims)?;
    let count = element_count(&shape)?;
    let narrow = t.int32_data.iter().map(|&value| i64::from(value));
    let bits = t.int32_data.iter().map(|&value| value as u16);
    let unsigned = t.uint64_data.iter().map(|&value| value as i64);
    let integers = match t.data_type {
        data_type::FLOAT => {
            return Tensor::new(
                &shape,
                stored(t, f32::from_le_bytes, t.float_data.iter().copied())?,
            );
        }
        data_type::DOUBLE => {
            let values = stored(t, f64::from_le_bytes, t.double_data.iter().copied())?;
            return Tensor::new(&shape, values);
        }
        data_type::FLOAT16 => {
            let values = stored(t, f16::from_le_bytes, bits.map(f16::from_bits))?;
            return Tensor::new(&shape, values.into_iter().map(f16::to_f32).collect());
        }
        data_type::BFLOAT16 => {
            let values = stored(t, bf16::from_le_bytes, bits.map(bf16::from_bits))?;
            return Tensor::new(&shape, values.into_iter().map(bf16::to_f32).collect());
        }
        data_type::BOOL => {
            return Tensor::new(&shape, stored(t, |[byte]| byte != 0, narrow.map(|v| v != 0))?);
        }
        data_type::INT8 => stored(t, |word| i8::from_le_bytes(word).into(), narrow),
        data_type::UINT8 => stored(t, |word| u8::from_le_bytes(word).into(), narrow),
        data_type::INT16 => stored(t, |word| i16::from_le_bytes(word).into(), narrow),
        data_type::UINT16 => stored(t, |word| u16::from_le_bytes(word).into(), narrow),
        data_type::INT32 => stored(t, |word| i32::from_le_bytes(word).into(), narrow),
        data_type::UINT32 => stored(t, |word| u32::from_le_bytes(word).into(), unsigned),
        data_type::UINT64 => stored(t, i64::from_le_bytes, unsigned),
        data_type::INT64 => stored(t, i64::from_le_bytes, t.int64_data.iter().copied()),
        data_type::INT4 | data_type::UINT4 | data_type::INT2 | data_type::UINT2 => {
            unpacked(t, count)
        }
        data_type::STRING => Err(fault!("it holds text, which is supported only as class labels")),
        other => Err(fault!("its element type, number {other}, is not supported")),
    };
    Ok(Tensor::new(&shape, integers?)?.of_integer_type(t.data_type))
}

/// `count` integers of less than a byte, which fill each byte from its lowest bits.
fn unpacked(tensor: &proto::Tensor, count: usize) -> Result<Vec<i64>> {
    let (bits, is_signed) = data_type::narrow_integer(tensor.data_type).expect("it is narrow");
    let bytes = stored(tensor, |[byte]| byte, tensor.int32_data.iter().map(|&word| word as u8))?;
    let values = bytes.into_iter().flat_map(|byte| {
        (1..=8 / bits).map(move |place| match byte << (8 - place * bits) {
            highest if is_signed => i64::from(highest as i8 >> (8 - bits)),
            highest => i64::from(highest >> (8 - bits)),
        })
    });
    Ok(values.take(count).collect())
}

pub fn texts(strings: &[Bytes]) -> Vec<String> {
    strings.iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect()
}

/// Attributes by name. An absent list is an empty one.
impl proto::Node {
    pub fn find(&self, name: &str) -> Option<&proto::Attribute> {
        self.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.find(name).map(|attribute| attribute.i.unwrap_or(0))
    }

    pub fn required_int(&self, name: &str) -> Result<i64> {
        self.int(name).ok_or_else(|| fault!("the attribute {name} is missing"))
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.int(name).map_or(default, |value| value != 0)
    }

    pub fn float(&self, name: &str, default: f32) -> f64 {
        self.find(name).map_or(default, |attribute| attribute.f.unwrap_or(0.0)).into()
    }

    pub fn text<'a>(&'a self, name: &str, default: &'a str) -> Result<&'a str> {
        let Some(bytes) = self.find(name).and_then(|attribute| attribute.s.as_ref()) else {
            return Ok(default);
        };
        str::from_utf8(bytes).map_err(|_| fault!("the attribute {name} is not text"))
    }

    pub fn ints(&self, name: &str) -> &[i64] {
        self.find(name).map_or(&[], |attribute| &attribute.ints)
    }

    pub fn floats(&self, name: &str) -> &[f32] {
        self.find(name).map_or(&[], |attribute| &attribute.floats)
    }

    pub fn strings(&self, name: &str) -> &[Bytes] {
        self.find(name).map_or(&[], |attribute| &attribute.strings)
    }

    pub fn tensor(&self, name: &str) -> Result<Option<Tensor>> {
        self.find(name).and_then(|attribute| attribute.t.as_ref()).map(tensor).transpose()
    }

    /// The integer labels of a classifier or a ZipMap. The operators spell the name in two ways.
    pub fn integer_labels(&self) -> &[i64] {
        let found = self.find("classlabels_int64s").or_else(|| self.find("classlabels_ints"));
        found.map_or(&[], |attribute| &attribute.ints)
    }

    pub fn class_count(&self) -> usize {
        self.integer_labels().len().max(self.strings("classlabels_strings").len())
    }

    /// How an error names this node.
    pub fn title(&self) -> String {
        let name = if self.name.is_empty() { self.output.first() } else { Some(&self.name) };
        format!("{} node {:?}", self.op_type, name.map_or("", String::as_str))
    }
}
