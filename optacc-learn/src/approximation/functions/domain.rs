//! The metadata that `approximable!` generates for each generic function and its versions.

#![allow(missing_docs, reason = "only generated code names these")]

use super::Approximation;
use super::evaluator::Evaluator;
use crate::Result;

/// The type that `approximable!` declares. Its methods are the functions, under one approximate theory.
///
/// It counts its calls, so it is `Send` but not `Sync`. Make one for each thread.
pub trait Domain: Sized {
    /// The first is the entry point.
    #[doc(hidden)]
    const FUNCTIONS: &'static [Function];

    #[doc(hidden)]
    fn from_evaluator(evaluator: Evaluator) -> Self;

    #[doc(hidden)]
    fn evaluator(&self) -> &Evaluator;

    /// The functions as written, with no assumption.
    fn exact() -> Self {
        Self::from_evaluator(Evaluator::exact(Self::FUNCTIONS))
    }

    /// The functions under an approximate theory. Those that it does not reach are exact.
    ///
    /// # Errors
    ///
    /// The theory is for other functions, or makes an assumption that these do not have.
    fn with(approximation: &Approximation) -> Result<Self> {
        approximation.build_evaluator(Self::FUNCTIONS).map(Self::from_evaluator)
    }

    /// The calls made so far. Each outcome that an expectation visits counts as one.
    fn calls(&self) -> u64 {
        self.evaluator().call_count()
    }

    /// Every assumption that some version makes, in words.
    fn assumptions() -> Vec<&'static str> {
        Self::FUNCTIONS
            .iter()
            .flat_map(|function| function.assumptions)
            .map(|assumption| assumption.description)
            .collect()
    }
}

pub struct Function {
    pub name: &'static str,
    /// The number of by-value arguments. The first `argument_count` assumptions are invariance in each of them.
    pub argument_count: usize,
    pub assumptions: &'static [Assumption],
    /// The first is exact.
    pub versions: &'static [Version],
}

pub struct Assumption {
    /// Its identifier in stored approximations.
    pub key: &'static str,
    pub description: &'static str,
}

#[derive(Clone, Copy)]
pub struct Version {
    /// A bit set of the assumptions that it makes, and all that those imply.
    pub implied: u64,
    /// The subset of `implied` that is displayed and stored.
    pub stated: u64,
    pub body: Body,
    /// The functions that it calls.
    pub callees: &'static [usize],
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    /// A constant for each value of the arguments that it still depends on.
    Table,
    /// A user-written body, by index.
    Written(u32),
}

/// How a body combines its calls, if that is all that it does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Other,
    Sum,
    Product,
}

impl Function {
    /// Returns the bit set of the arguments in which `version` is invariant.
    pub(super) fn invariant_mask(&self, version: &Version) -> u64 {
        version.implied & ((1 << self.argument_count) - 1)
    }

    /// Whether `version` has constants that are fitted from examples.
    pub(super) fn is_fitted(&self, version: &Version) -> bool {
        version.body == Body::Table || self.invariant_mask(version) != 0
    }

    fn assumes_more(&self, a: usize, b: usize) -> bool {
        let (a, b) = (self.versions[a].implied, self.versions[b].implied);
        a != b && a & b == b
    }

    /// The paper's PRIMITIVE-REFINEMENT: returns the maximal versions among those that satisfy `is_usable` and assume
    /// strictly less than `parent`. With no `parent`, returns the simplest versions.
    pub(super) fn find_refinements(
        &self,
        parent: Option<usize>,
        is_usable: impl Fn(&Version) -> bool,
    ) -> Vec<usize> {
        let is_weaker = |&other: &usize| {
            is_usable(&self.versions[other])
                && parent.is_none_or(|parent| self.assumes_more(parent, other))
        };
        let weaker: Vec<usize> = (0..self.versions.len()).filter(is_weaker).collect();
        weaker
            .iter()
            .copied()
            .filter(|&version| !weaker.iter().any(|&other| self.assumes_more(other, version)))
            .collect()
    }
}
