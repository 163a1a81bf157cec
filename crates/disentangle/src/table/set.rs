use std::ops::{BitAnd, BitOr, BitXor, Sub};

/// A set of factors, by their positions in the table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FactorSet(u64);

impl FactorSet {
    pub(crate) const CAPACITY: usize = u64::BITS as usize;

    pub(crate) fn first(count: usize) -> Self {
        (0..count).collect()
    }

    pub(crate) fn contains(self, factor: usize) -> bool {
        self.0 >> factor & 1 == 1
    }

    pub(crate) fn with(self, factor: usize) -> Self {
        Self(self.0 | 1 << factor)
    }

    pub(crate) fn without(self, factor: usize) -> Self {
        Self(self.0 & !(1 << factor))
    }

    pub(crate) fn flipped(self, factor: usize) -> Self {
        Self(self.0 ^ 1 << factor)
    }

    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        (self - other).is_empty()
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)))
            .take_while(|&rest| rest != 0)
            .map(|rest| rest.trailing_zeros() as usize)
    }

    /// Every subset that is not empty.
    pub(crate) fn subsets(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.0), move |subset| Some(subset.wrapping_sub(1) & self.0))
            .take_while(|&subset| subset != 0)
            .map(Self)
    }

    pub(crate) fn names(self, names: &[String]) -> Vec<String> {
        self.iter().map(|factor| names[factor].clone()).collect()
    }
}

impl FromIterator<usize> for FactorSet {
    fn from_iter<I: IntoIterator<Item = usize>>(factors: I) -> Self {
        factors.into_iter().fold(Self::default(), Self::with)
    }
}

impl BitAnd for FactorSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for FactorSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitXor for FactorSet {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl Sub for FactorSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
