use std::sync::Arc;

use levelset_core::Result;

use super::element::{Data, Element, Kind};

const MAX_RANK: usize = 16;
const MAX_ELEMENTS: usize = crate::onnx::limit(27);

/// A row-major array. Clones share their values.
#[derive(Clone)]
pub struct Tensor {
    pub(super) shape: Vec<usize>,
    data: Arc<Data>,
    /// Where the values start in `data`, which may be a longer buffer.
    start: usize,
    /// The place on the tape, if a derivative flows through these values.
    pub(super) slot: Option<usize>,
    /// The ONNX type of integers that were stored or cast. Quantising takes its range from it.
    pub integer_type: Option<i32>,
}

/// The elements of a shape that is within the limits. No product of its sizes can then overflow.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, "a tensor has {} axes; the limit is {MAX_RANK}", shape.len());
    let bound = shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
    ensure!(bound <= MAX_ELEMENTS, "the shape {shape:?} is past the limit of 2^27 elements");
    Ok(shape.iter().product())
}

/// Integers that stand for sizes or counts.
pub fn sizes(values: &[i64]) -> Result<Vec<usize>> {
    let size = |&value: &i64| {
        let size = usize::try_from(value).ok().filter(|&size| size <= MAX_ELEMENTS);
        size.ok_or_else(|| fault!("a size is {value}, but must be from 0 to the limit of 2^27"))
    };
    values.iter().map(size).collect()
}

/// An index or axis among `count`. Negative ones count from the end.
pub fn position(index: i64, count: usize) -> Result<usize> {
    let from_start = if index < 0 { index + count as i64 } else { index };
    let inside = usize::try_from(from_start).ok().filter(|&at| at < count);
    inside
        .ok_or_else(|| fault!("the index or axis {index} is out of range, since there are {count}"))
}

impl Tensor {
    pub fn new<T: Element>(shape: &[usize], values: Vec<T>) -> Result<Self> {
        let found = values.len();
        ensure!(element_count(shape)? == found, "{found} values do not fit the shape {shape:?}");
        Ok(Self {
            shape: shape.to_vec(),
            data: Arc::new(T::wrap(values)),
            start: 0,
            slot: None,
            integer_type: None,
        })
    }

    /// The part of a `buffer` from `start`, which must be long enough.
    pub fn in_buffer(shape: &[usize], buffer: Vec<f32>, start: usize) -> Self {
        let data = Arc::new(Data::F32(buffer));
        Self { shape: shape.to_vec(), data, start, slot: None, integer_type: None }
    }

    pub fn vector<T: Element>(values: &[T]) -> Result<Self> {
        Self::new(&[values.len()], values.to_vec())
    }

    pub fn scalar<T: Element>(value: T) -> Self {
        Self {
            shape: Vec::new(),
            data: Arc::new(T::wrap(vec![value])),
            start: 0,
            slot: None,
            integer_type: None,
        }
    }

    /// A scalar of this tensor's type.
    pub fn like(&self, value: f64) -> Self {
        with_any!(self.kind(), Self::scalar(T::of(value)))
    }

    pub fn kind(&self) -> Kind {
        match *self.data {
            Data::Bool(_) => Kind::Bool,
            Data::Int(_) => Kind::Int,
            Data::F32(_) => Kind::F32,
            Data::F64(_) => Kind::F64,
        }
    }

    pub fn is_real(&self) -> bool {
        self.kind() >= Kind::F32
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The shape, which must have `N` axes.
    pub fn dims<const N: usize>(&self) -> Result<[usize; N]> {
        let shape = self.shape();
        shape.try_into().map_err(|_| fault!("{N} axes are needed, but the shape is {shape:?}"))
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn axis(&self, axis: i64) -> Result<usize> {
        position(axis, self.rank())
    }

    /// The elements before, along and after `axis`.
    pub fn around(&self, axis: usize) -> [usize; 3] {
        let (before, after) = (&self.shape[..axis], &self.shape[axis + 1..]);
        [before.iter().product(), self.shape[axis], after.iter().product()]
    }

    /// The shape with `axis` given another size.
    pub fn shape_with(&self, axis: usize, size: usize) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[axis] = size;
        shape
    }

    pub fn values<T: Element>(&self) -> Result<&[T]> {
        T::peek(&self.data).map(|all| &all[self.start..][..self.count()]).ok_or_else(|| {
            fault!(
                "{} values are needed, but these are {:?}",
                std::any::type_name::<T>(),
                self.kind()
            )
        })
    }

    /// The buffer, if it is of single precision and no other tensor shares it.
    pub fn into_buffer(self) -> Option<Vec<f32>> {
        if let Data::F32(values) = Arc::into_inner(self.data)? { Some(values) } else { None }
    }

    pub fn to_f64(&self) -> Result<Vec<f64>> {
        Ok(with_any!(self.kind(), self.values::<T>()?.iter().map(|value| value.as_f64()).collect()))
    }

    /// The only value.
    pub fn item(&self) -> Result<f64> {
        ensure!(self.count() == 1, "one value is needed, but the shape is {:?}", self.shape);
        Ok(self.to_f64()?[0])
    }

    /// The same values in another shape. The tape ignores shapes, so this is no step on it.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let fits = element_count(shape)? == self.count();
        ensure!(fits, "the shape {:?} cannot become {shape:?}", self.shape);
        Ok(Self { shape: shape.to_vec(), data: self.data.clone(), ..*self })
    }

    pub fn flat(&self) -> Self {
        Self { shape: vec![self.count()], data: self.data.clone(), ..*self }
    }

    #[must_use]
    pub fn of_integer_type(self, code: i32) -> Self {
        Self { integer_type: (self.kind() == Kind::Int).then_some(code), ..self }
    }

    /// Whether both are one array, and not merely equal.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.data, &other.data) && self.shape == other.shape
    }

    pub fn has_nan(&self) -> bool {
        self.is_real()
            && self.to_f64().is_ok_and(|values| values.iter().any(|value| value.is_nan()))
    }

    pub fn is_tracked(&self) -> bool {
        self.slot.is_some()
    }

    /// The same values as a constant.
    pub fn detached(&self) -> Self {
        Self { slot: None, ..self.clone() }
    }
}
