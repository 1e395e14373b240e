//! The binary format of evidence.

use optacc_core::view::Categories;

use super::{Case, Evidence, Tally};
use crate::{Error, ErrorKind, Result};

/// The prefix of serialized evidence. A format version byte follows it.
const MAGIC: &[u8] = b"optacc evidence ";
/// Version 2 adds new kinds of replay record, and the checksums.
const FORMAT_VERSION: u8 = 2;

impl Evidence {
    /// Serializes the evidence.
    ///
    /// # Errors
    ///
    /// Some sample has no replay record, and must be proved again under each order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_extend(&(&self.hypothesis_names, self.utility_range, Vec::from_iter(&self.cases), self.checksums), [MAGIC, &[FORMAT_VERSION]].concat())
            .map_err(|_| Error::new(ErrorKind::Data, "some samples have too many explanations to be stored; learn from them where they were gathered"))
    }

    /// Deserializes the output of [`Evidence::to_bytes`].
    ///
    /// # Errors
    ///
    /// `bytes` are corrupt, or are from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        type Serialized = (Vec<String>, (f64, f64), Vec<(Case, [Tally; 2])>);
        let is_valid =
            |((hypothesis_names, (min_utility, max_utility), cases), _): &(Serialized, _)| {
                let is_valid_tally = |tally: &Tally| {
                    [tally.weight, tally.squared_weight]
                        .iter()
                        .all(|sum| sum.is_finite() && *sum >= 0.0)
                        && tally.count.max(tally.limited_count) < 1 << 48
                };
                min_utility < max_utility
                    && (max_utility - min_utility).is_finite()
                    && cases.iter().all(|(case, tallies)| {
                        case.is_valid(hypothesis_names.len()) && tallies.iter().all(is_valid_tally)
                    })
            };
        let deserialized = bytes
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::split_first)
            .and_then(|(&version, bytes)| match version {
                1 => Some((crate::serialization::deserialize_exact(bytes)?, None)),
                FORMAT_VERSION => crate::serialization::deserialize_exact(bytes),
                _ => None,
            })
            .filter(is_valid);
        let ((hypothesis_names, utility_range, cases), checksums) =
            deserialized.ok_or_else(|| {
                Error::new(
                    ErrorKind::Data,
                    "this is not evidence that this release can read; gather it again",
                )
            })?;
        Ok(Self {
            hypothesis_names,
            utility_range,
            checksums,
            cases: cases.into_iter().collect(),
            classes: None,
            categories: Categories::default(),
            is_partial: false,
        })
    }
}
