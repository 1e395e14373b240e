//! What is proved of a learned order.

use std::fmt::{self, Display, Formatter};

/// The distribution that a certificate applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum Distribution {
    /// The one that the oracle draws from, if its draws are independent.
    Oracle,
    /// The training samples' own, since they were drawn again with replacement.
    Data,
}

/// The guarantee for a learned order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "snake_case", tag = "kind")
)]
#[non_exhaustive]
pub enum Guarantee {
    /// Theorem 1: with probability 1 − δ, every climb was a gain, and no one move gains more than ε.
    LocalOptimum {
        /// ε
        epsilon: f64,
        /// δ
        delta: f64,
        /// The distribution over which accuracies are measured.
        distribution: Distribution,
    },
    /// With probability 1 − δ, no order at all is more than ε better.
    GlobalOptimum {
        /// ε
        epsilon: f64,
        /// δ
        delta: f64,
        /// The distribution over which accuracies are measured.
        distribution: Distribution,
    },
    /// No order scores higher on the training samples, unless it raises an error.
    Exact,
    /// It is the best that the search found on the training samples.
    BestFound,
    /// It is the earlier order, with only the statistically significant moves.
    /// Some other order scores slightly higher on the training samples.
    FewestMoves,
    /// Not certified: the sample source was exhausted.
    RanDry,
    /// Not certified: the caller, or the time limit, stopped the run.
    Stopped,
}

impl Guarantee {
    /// Whether anything is proved of the order.
    pub fn is_certified(self) -> bool {
        matches!(self, Self::LocalOptimum { .. } | Self::GlobalOptimum { .. } | Self::Exact)
    }
}

impl Display for Guarantee {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (claim, epsilon, delta, distribution) = match *self {
            Self::LocalOptimum { epsilon, delta, distribution } => {
                ("moving no one hypothesis gains", epsilon, delta, distribution)
            }
            Self::GlobalOptimum { epsilon, delta, distribution } => {
                ("no other order gains", epsilon, delta, distribution)
            }
            Self::Exact => {
                return f.write_str("exact: no order scores higher on the training samples");
            }
            Self::BestFound => return f.write_str(
                "the best order found on the training samples; not proved to be the best there is",
            ),
            Self::FewestMoves => {
                return f.write_str(
                    "the earlier order, with only the moves that the samples clearly call for",
                );
            }
            Self::RanDry => {
                return f.write_str(
                    "not certified: the samples ran out, and this is the best order so far",
                );
            }
            Self::Stopped => {
                return f.write_str(
                    "not certified: the run was stopped, and this is the best order so far",
                );
            }
        };
        let distribution_name = match distribution {
            Distribution::Oracle => "the oracle's distribution",
            Distribution::Data => "the training samples' own distribution",
        };
        write!(
            f,
            "with probability at least 1 - {delta}, {claim} more than {epsilon} over {distribution_name}"
        )
    }
}
