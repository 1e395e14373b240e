//! Runs the operations of a traced procedure, and holds what they record.

use std::fmt::Write;

use super::tentative::TentativeStores;
use crate::procedure::Expr;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use smol_str::{SmolStr, SmolStrBuilder};

use super::stores::{Slot, StoreEntry};
use super::{Exit, Runner, TracedRunner};
use crate::procedure::datum::DatumRef;
use crate::procedure::functions::Signature;
use crate::procedure::ir::{
    Note, NoteValue, Provenance, Report, Site, SourceId, Template, TraceOp,
};
use crate::{Error, ErrorKind, Type, Value};

/// Reserving space in the arena is almost free, whereas growing a vector copies it.
const INITIAL_NOTE_CAPACITY: usize = 256;

/// The decisions whose rules a traced run examines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Examined<'a> {
    /// Those that are `required` and have no value.
    Required,
    /// Those that are not lists and have no value.
    Missing,
    All,
    /// This decision about the input itself. No other is reported.
    Field(&'a str),
}

/// Why a traced run has no result.
pub enum Failure {
    /// A decision depends on a built-in that has an evaluation error.
    Evaluation { site: Option<Site>, message: String, help: &'static str },
    /// A tie, a contradiction, a value out of range, or a `required` decision with no value.
    Error(Error),
    /// A limit was reached, or the input needs the prover.
    Inconclusive,
}

impl Failure {
    /// The error for a program that has no prover and no source text.
    pub fn into_error(self) -> Error {
        match self {
            Self::Evaluation { site, message, help } => {
                let location = site.map_or(String::new(), |site| format!("{}: ", site.location));
                Error::new(ErrorKind::BuiltIn, format!("{location}{message}; {help}"))
            }
            Self::Error(error) => error,
            Self::Inconclusive => Error::new(
                ErrorKind::Limit,
                "the rules compute over 32 MiB of text, or an integer beyond 64 bits; correct the input, or enable the feature `engine`",
            ),
        }
    }
}

/// The operations with an unknown result that led to the current one.
#[derive(Clone, Copy, Default)]
pub(super) struct Pending {
    /// Their number.
    pub depth: u32,
    /// The index of the evaluation error behind the last of them.
    pub error: u32,
}

/// The index of the last note of a chain. `None` if the chain is empty.
pub(super) type Notes = Option<u32>;

pub(super) struct RecordedNote<'a> {
    pub previous: Notes,
    pub note: &'a Note,
    pub arguments: &'a [DatumRef<'a>],
    pub value: Slot<'a>,
}

/// What a trace needs of a firing, in addition to its provenance.
pub(super) struct RecordedFiring<'a> {
    pub notes: Notes,
    pub subject: &'a [DatumRef<'a>],
    pub item: DatumRef<'a>,
}

pub(super) struct RecordedReport<'a> {
    pub report: &'a Report,
    pub arguments: &'a [DatumRef<'a>],
    pub values: Slot<'a>,
    pub abstention: Slot<'a>,
    /// Its range of [`Recorder::findings`]. `None` if its rules were not examined.
    pub findings: Option<std::ops::Range<usize>>,
}

/// One step in the examination of a rule.
pub(super) enum Finding<'a> {
    Rule(SourceId),
    Unmet(&'a SmolStr, Notes),
    Value(DatumRef<'a>, &'a Type, Notes),
}

pub(super) struct Recorder<'a> {
    pub pending: Pending,
    /// The pending depth at which each store was initialized, and the innermost list of rules and search began.
    pub store_depths: &'a mut [u32],
    pub rules_depth: u32,
    pub search_depth: u32,
    /// Set if the innermost search has succeeded after an unknown test.
    pub search_error: Option<u32>,
    pub tentative_stores: TentativeStores<'a>,
    site: Option<&'a Site>,
    errors: ArenaVec<'a, (Option<&'a Site>, Signature, [DatumRef<'a>; 2])>,
    failure: Option<Box<Failure>>,
    examined: Examined<'a>,
    current_notes: Notes,
    pub notes: ArenaVec<'a, RecordedNote<'a>>,
    /// One for each of the runner's firings.
    pub firings: ArenaVec<'a, RecordedFiring<'a>>,
    pub reports: ArenaVec<'a, RecordedReport<'a>>,
    pub findings: ArenaVec<'a, Finding<'a>>,
}

impl<'a> Recorder<'a> {
    #[inline(always)]
    pub fn new(memory: &'a Bump, store_count: usize) -> Self {
        Self {
            pending: Pending::default(),
            store_depths: if store_count == 0 {
                &mut []
            } else {
                memory.alloc_slice_fill_copy(store_count, 0)
            },
            rules_depth: 0,
            search_depth: 0,
            search_error: None,
            tentative_stores: TentativeStores::default(),
            site: None,
            errors: ArenaVec::new_in(memory),
            failure: None,
            examined: Examined::Required,
            current_notes: None,
            notes: ArenaVec::new_in(memory),
            firings: ArenaVec::new_in(memory),
            reports: ArenaVec::new_in(memory),
            findings: ArenaVec::new_in(memory),
        }
    }

    /// Records that `signature` has no result for `a` and `b`. If that is not an evaluation error, the run ends.
    #[cold]
    pub fn add_evaluation_error(
        &mut self,
        signature: Signature,
        a: DatumRef<'a>,
        b: DatumRef<'a>,
    ) -> Exit {
        if signature.describe_error(a, b).is_none() {
            return Exit::Aborted;
        }
        self.pending.error = self.errors.len() as u32;
        self.errors.push((self.site, signature, [a, b]));
        Exit::Unknown
    }

    fn abort_with_error(&mut self, error: u32) -> Exit {
        self.failure = self.errors.get(error as usize).and_then(|&(site, signature, [a, b])| {
            let (message, help) = signature.describe_error(a, b)?;
            Some(Box::new(Failure::Evaluation { site: site.cloned(), message, help }))
        });
        Exit::Aborted
    }
}

impl<'a> TracedRunner<'a> {
    #[inline(never)]
    pub(super) fn run_recorded(&mut self, examined: Examined) -> Result<(), Failure> {
        self.recorder.examined = match examined {
            Examined::Field(name) => Examined::Field(self.arena.memory().alloc_str(name)),
            Examined::Required => Examined::Required,
            Examined::Missing => Examined::Missing,
            Examined::All => Examined::All,
        };
        self.recorder.notes.reserve(INITIAL_NOTE_CAPACITY);
        self.recorder.firings.reserve(INITIAL_NOTE_CAPACITY);
        self.firings.reserve(INITIAL_NOTE_CAPACITY);
        let result = self.run_block(&self.procedure.body);
        result.map_err(|_| {
            self.recorder.failure.take().map_or(Failure::Inconclusive, |failure| *failure)
        })
    }
}

impl<'a, const IS_TRACED: bool> Runner<'a, IS_TRACED> {
    pub(super) fn run_trace_op(&mut self, op: &'a TraceOp) -> Result<(), Exit> {
        let notes = self.recorder.current_notes;
        match op {
            TraceOp::Note(note) => self.add_note(note),
            TraceOp::ClearNotes => self.recorder.current_notes = None,
            TraceOp::Branch(block) => {
                let result = self.try_block(block);
                self.recorder.current_notes = notes;
                return result;
            }
            TraceOp::Locate(site) => self.recorder.site = Some(site),
            TraceOp::Copy(target, source) => self.copy_store(*target, *source),
            TraceOp::Fail(..) if self.is_pending_since(0) => {
                return Err(self.recorder.abort_with_error(self.recorder.pending.error));
            }
            TraceOp::Fail(kind, message) => {
                let message =
                    self.evaluate_arguments(message).map(|arguments| message.fill(arguments));
                self.recorder.failure =
                    message.map(|message| Box::new(Failure::Error(Error::new(*kind, message))));
                return Err(Exit::Aborted);
            }
            TraceOp::Report(report) => self.add_report(report)?,
            TraceOp::Examine(rule) => self.recorder.findings.push(Finding::Rule(*rule)),
            // A condition with an evaluation error is not known to be unmet.
            TraceOp::Unmet(_) if self.is_pending_since(0) => return Err(Exit::Failed),
            TraceOp::Unmet(condition) => {
                self.recorder.findings.push(Finding::Unmet(condition, notes))
            }
            TraceOp::Conclude(value, value_type) => {
                let value = self.evaluate_operand(value).map_err(|_| Exit::Failed)?;
                self.recorder.findings.push(Finding::Value(value, value_type, notes));
            }
        }
        Ok(())
    }

    /// `None` if one of them is missing or unknown.
    #[inline]
    fn evaluate_arguments(&mut self, template: &'a Template) -> Option<&'a [DatumRef<'a>]> {
        if template.arguments.is_empty() {
            return Some(&[]);
        }
        let arguments = self
            .arena
            .memory()
            .alloc_slice_fill_copy(template.arguments.len(), DatumRef::Integer(0));
        for (argument, (_, expr, _)) in arguments.iter_mut().zip(&template.arguments) {
            *argument = match expr {
                Expr::Local(index) => self.locals[*index]?,
                _ => self.evaluate_operand(expr).ok()?,
            };
        }
        Some(arguments)
    }

    fn add_note(&mut self, note: &'a Note) {
        let Some(arguments) = self.evaluate_arguments(&note.name) else { return };
        let value = match &note.value {
            NoteValue::Missing => Slot::Empty,
            NoteValue::Expr(expr) => self
                .evaluate_expr(expr)
                .map_or(Slot::Empty, |item| Slot::One(StoreEntry::new(item))),
            NoteValue::Store(store) | NoteValue::WholeStore(store) | NoteValue::Cause(store) => {
                self.stores[*store]
            }
        };
        let previous = self.recorder.current_notes.replace(self.recorder.notes.len() as u32);
        self.recorder.notes.push(RecordedNote { previous, note, arguments, value });
    }

    pub(super) fn record_firing(&mut self, provenance: &'a Provenance, item: DatumRef<'a>) {
        let subject =
            provenance.source.as_ref().and_then(|source| self.evaluate_arguments(&source.subject));
        self.recorder.firings.push(RecordedFiring {
            notes: self.recorder.current_notes,
            subject: subject.unwrap_or_default(),
            item,
        });
    }

    fn add_report(&mut self, report: &'a Report) -> Result<(), Exit> {
        let [values, abstention] = [report.store, report.abstention]
            .map(|store| store.map_or(Slot::Empty, |store| self.stores[store]));
        let is_missing =
            matches!(values, Slot::Empty) && !matches!(report.value_type, Type::List(_));
        let is_examined = match self.recorder.examined {
            Examined::Field(name)
                if !report.name.arguments.is_empty() || report.name.suffix != name =>
            {
                return Ok(());
            }
            Examined::Field(_) | Examined::All => true,
            Examined::Missing => is_missing,
            Examined::Required => is_missing && report.is_required,
        };
        if let Slot::Unknown(error) = values {
            return Err(self.recorder.abort_with_error(error));
        }
        let (arguments, start) = (
            self.evaluate_arguments(&report.name).ok_or(Exit::Aborted)?,
            self.recorder.findings.len(),
        );
        if is_examined {
            self.try_block(&report.examinations)?;
        }
        let findings = is_examined.then_some(start..self.recorder.findings.len());
        self.recorder.reports.push(RecordedReport {
            report,
            arguments,
            values,
            abstention,
            findings,
        });
        Ok(())
    }
}

impl Template {
    /// The text, given the value of each argument.
    pub(super) fn fill(&self, arguments: &[DatumRef]) -> SmolStr {
        if self.arguments.is_empty() {
            return self.suffix.clone();
        }
        let mut text = SmolStrBuilder::new();
        for ((prefix, _, value_type), argument) in self.arguments.iter().zip(arguments) {
            text.push_str(prefix);
            match (argument, value_type) {
                (DatumRef::Text(verbatim), None) => text.push_str(verbatim),
                (&DatumRef::Integer(digit @ 0..10), None) => {
                    text.push(char::from(b'0' + digit as u8))
                }
                _ => {
                    let value = argument.to_value(value_type.as_ref().unwrap_or(&Type::Integer));
                    _ = write!(text, "{}", value.unwrap_or_else(Value::new_free_variable));
                }
            }
        }
        text.push_str(&self.suffix);
        text.finish()
    }
}
