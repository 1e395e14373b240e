//! The operations that a traced procedure has in addition to those of a fast one.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use super::{Block, Expr, StoreId};
use crate::trace::ReadKind;
use crate::{ErrorKind, Type, id};

id! {
    /// An index into [`Procedure::rules`](super::Procedure::rules).
    SourceId
}

/// The *notes* are the values that the current rule has read so far. An insertion keeps them for the trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TraceOp {
    /// Adds a note. It does not fail if the value is missing.
    Note(Note),
    ClearNotes,
    /// Runs a nested block, and then discards the notes that it added.
    Branch(Block),
    /// Sets the location of any evaluation error that follows.
    Locate(Site),
    /// Initializes the first store with the values of the second.
    Copy(StoreId, StoreId),
    /// Ends the run with an error.
    Fail(ErrorKind, Template),
    Report(Report),
    /// Starts the examination of a rule, within a [`Report`].
    Examine(SourceId),
    /// Records, with the notes, that this condition of the examined rule does not hold.
    Unmet(SmolStr),
    /// Records, with the notes, the value that the examined rule concludes.
    Conclude(Expr, Type),
}

/// A text with values in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Template {
    /// Each value, after the text that precedes it. One with no type is an index or a text that is written as it is.
    pub arguments: Vec<(SmolStr, Expr, Option<Type>)>,
    pub suffix: SmolStr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub name: Template,
    pub kind: ReadKind,
    pub value_type: Type,
    pub value: NoteValue,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum NoteValue {
    Missing,
    Expr(Expr),
    /// The values of a store. The rule's provenance says which of them it depends on.
    Store(StoreId),
    /// The values of a store, all of which the rule depends on.
    WholeStore(StoreId),
    /// The note itself is not listed. If the store has a value, the notes of its insertion are listed instead.
    Cause(StoreId),
}

/// The location of a built-in in the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// The offsets of its start and its end.
    pub span: [usize; 2],
    /// Its file and line.
    pub location: SmolStr,
}

/// The statement that inserts a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FiringSource {
    pub rule: SourceId,
    /// The path to the record that the claim is about. It is empty for the input itself.
    pub subject: Template,
    /// `None` unless the claim gives a value.
    pub value_type: Option<Type>,
    /// It gives a value to a declared decision, which has its own entry in a trace.
    pub is_declared: bool,
}

/// Records the final values of one decision about one record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The path to the decision from the input.
    pub name: Template,
    pub value_type: Type,
    pub is_required: bool,
    pub store: Option<StoreId>,
    /// As [`Output::abstention`](super::Output::abstention).
    pub abstention: Option<StoreId>,
    /// Examines each rule for the decision. It runs only if the result is needed.
    pub examinations: Block,
    /// Some rule is not among the `examinations`.
    pub is_abridged: bool,
}

impl Template {
    #[must_use]
    pub fn with_text(mut self, text: &str) -> Self {
        self.suffix = smol_str::format_smolstr!("{}{text}", self.suffix);
        self
    }

    #[must_use]
    pub fn with_argument(mut self, value: Expr, value_type: Option<Type>) -> Self {
        self.arguments.push((std::mem::take(&mut self.suffix), value, value_type));
        self
    }

    /// Appends `other`.
    #[must_use]
    pub fn with_template(mut self, other: Self) -> Self {
        for (text, value, value_type) in other.arguments {
            self = self.with_text(&text).with_argument(value, value_type);
        }
        self.with_text(&other.suffix)
    }

    /// The path to the field `name` of the record at this path.
    #[must_use]
    pub fn with_field(self, name: &str) -> Self {
        let separator = if self.suffix.is_empty() { "" } else { "." };
        self.with_text(separator).with_text(name)
    }
}
