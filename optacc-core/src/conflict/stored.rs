//! The serialised form of a [`Conflict`]. The index and the fields of a variant never change, so that old evidence
//! files still load.

use optacc_compiler::program::HypothesisId;
use serde::{Deserialize, Serialize};

use super::{ArgumentGraph, Conflict, InstanceId, StagedConflict};

#[derive(Serialize, Deserialize)]
pub enum StoredConflict {
    FirstMatch(Vec<(HypothesisId, u32)>),
    /// Version 1 of the format, in which no instance has conditions.
    Unconditional(Vec<HypothesisId>, Vec<(Vec<InstanceId>, u32)>, Vec<Vec<InstanceId>>),
    ArgumentGraph(Box<ArgumentGraph>),
    Staged(Box<StagedConflict>),
}

impl From<StoredConflict> for Conflict {
    fn from(stored: StoredConflict) -> Self {
        match stored {
            StoredConflict::FirstMatch(rules) => Self::FirstMatch(rules),
            StoredConflict::Unconditional(instances, explanations, conflicts) => {
                Self::ArgumentGraph(Box::new(ArgumentGraph {
                    instances,
                    explanations,
                    conflicts,
                    supports: Vec::new(),
                }))
            }
            StoredConflict::ArgumentGraph(graph) => Self::ArgumentGraph(graph),
            StoredConflict::Staged(staged) => Self::Staged(staged),
        }
    }
}

impl From<Conflict> for StoredConflict {
    fn from(conflict: Conflict) -> Self {
        match conflict {
            Conflict::FirstMatch(rules) => Self::FirstMatch(rules),
            Conflict::ArgumentGraph(graph) => Self::ArgumentGraph(graph),
            Conflict::Staged(staged) => Self::Staged(staged),
        }
    }
}
