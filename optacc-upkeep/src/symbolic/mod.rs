//! Symbolic reasoning about all inputs.
//!
//! `rulebook` reads a theory's statements as rules that make claims, and `encoder` turns those into a `graph` of formulas
//! over the input. A question is one of those formulas. The `prover` shows that no input satisfies it, or `search` finds
//! one that does. `space` has the order in which they are tried.
//!
//! The graph over-approximates the theory: whatever is not modelled, such as a Rust function, may have any value. So if
//! the prover finds no model, there is no such input. An input that the search finds is only a candidate, and is checked
//! by running the theory before it is reported.

mod conclusion;
mod encoder;
mod fingerprint;
pub mod graph;
mod prover;
mod rulebook;
mod search;
mod space;

use std::fmt::{self, Display, Formatter};

use optacc_core::SourceLocation;
use serde::Serialize;

pub use encoder::{
    DecisionKey, EncodedClaim, EncodedDecision, EncodedRule, Encoder, Observation, UnanalyzedRule,
};

pub use rulebook::{DecisionKind, Rulebook};
pub use search::Assignment;
pub use space::{InputSpace, Question, SearchResult};

/// A question that could be neither proved nor shown by an example. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inconclusive {
    /// What is not known, such as "whether `big` can ever decide".
    pub question: String,
    /// The decision that the question is about, if it is about one.
    pub decision: Option<String>,
    /// The source text that could not be encoded exactly, such as a pattern or a call of a Rust function.
    /// `None` if there is no such text.
    pub cause: Option<String>,
    /// The location of that text, as `file:line:column`.
    pub place: Option<String>,
    /// If it is proved that there is no example with short lists, the number of items up to which that holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_list_length: Option<usize>,
}

/// Source text that the graph does not model exactly.
#[derive(Clone, Debug)]
pub struct Approximation {
    pub text: String,
    pub location: SourceLocation,
}

impl Inconclusive {
    pub(crate) fn new(question: String, approximation: Option<&Approximation>) -> Self {
        Self {
            question,
            decision: None,
            max_list_length: None,
            cause: approximation.map(|approximation| approximation.text.clone()),
            place: approximation.map(|approximation| approximation.location.to_string()),
        }
    }

    pub(crate) fn with_decision(self, decision: String) -> Self {
        Self { decision: Some(decision), ..self }
    }

    /// Notes the bound on lists, if the question `is_settled_for_short_lists`.
    pub(crate) fn with_list_bound(self, is_settled_for_short_lists: bool) -> Self {
        if is_settled_for_short_lists {
            Self { max_list_length: Some(graph::MAX_LIST_LENGTH), cause: None, place: None, ..self }
        } else {
            self
        }
    }
}

impl Display for Inconclusive {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "It is not known {}", self.question)?;
        match self.cause.as_ref().zip(self.place.as_ref()) {
            _ if let Some(length) = self.max_list_length => write!(
                f,
                ". It is proved that there is no example whose lists have up to {length} items."
            ),
            Some((cause, location)) => write!(f, ", because of `{cause}` at {location}."),
            None => f.write_str("."),
        }
    }
}
