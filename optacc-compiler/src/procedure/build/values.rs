//! Emits the code that compares and computes numbers, texts and dates.

use optacc_runtime::procedure::{
    Condition, Datum, Expr, LazyPattern, Op, PatternId, Provenance, ScalarKind, SharedId,
    SharedValue, Signature, TraceOp,
};
use optacc_runtime::{Function, Test, Type, Value};

use super::notes::make_trace_op;
use super::scope::{Binding, Scope, ScopedTerm, TypedExpr};
use super::tasks::{Outcome, Task};
use super::{BuildResult, Builder};
use crate::term::{PackedSpan, Tag, Term, Terms};

/// Identifies a shared value: a function, the structure of any comprehension, and the inputs.
pub type SharedValueKey = (Function, Vec<Term>, Vec<TypedExpr>);

impl TypedExpr {
    /// `None` unless the term is a number, a text, a date or a timestamp.
    pub fn from_constant(term: Term, terms: &Terms) -> Option<Self> {
        terms.as_scalar(term).and_then(|scalar| Self::from_value(&scalar.into()))
    }

    pub fn from_value(value: &Value) -> Option<Self> {
        let value_type = value.infer_type()?;
        Some(Self { expr: Expr::Constant(Datum::from_value(value, &value_type)?), value_type })
    }

    pub fn from_integer_expr(expr: Expr) -> Self {
        Self { expr, value_type: Type::Integer }
    }

    /// Converts to `target_type`. `None` if the conversion can never succeed.
    /// If it fails at run time, the code falls back.
    pub fn convert_to(&self, target_type: &Type) -> Option<Expr> {
        let inner = || Box::new(self.expr.clone());
        match (&self.expr, &self.value_type, target_type) {
            _ if self.value_type == *target_type => Some(self.expr.clone()),
            (Expr::Constant(constant), ..) => {
                Datum::from_value(&constant.to_ref()?.to_value(&self.value_type)?, target_type)
                    .map(Expr::Constant)
            }
            (_, Type::Integer, Type::Decimal) => Some(Expr::ToDecimal(inner())),
            (_, Type::Decimal, Type::Integer) => Some(Expr::ToInteger(inner())),
            (_, _, Type::Text) => {
                Some(Expr::ChoiceToText(inner(), self.value_type.choices()?.clone()))
            }
            _ => Some(Expr::TextToChoice(
                self.convert_to(&Type::Text)?.into(),
                target_type.choices()?.clone(),
            )),
        }
    }

    pub fn with_type(&self, value_type: Type) -> Self {
        self.convert_to(&value_type).map_or_else(|| self.clone(), |expr| Self { expr, value_type })
    }

    /// Converts a choice to its text, and leaves any other type unchanged.
    pub fn with_choice_as_text(&self) -> Self {
        if self.value_type.choices().is_some() { self.with_type(Type::Text) } else { self.clone() }
    }
}

/// Converts `a` and `b` to a common type. `None` if they have none.
pub fn convert_to_common_type(a: &TypedExpr, b: &TypedExpr) -> Option<[Expr; 2]> {
    let value_type = if a.value_type == b.value_type {
        a.value_type.clone()
    } else {
        a.value_type.widest_type()
    };
    (a.value_type.widest_type() == b.value_type.widest_type())
        .then(|| Some([a.convert_to(&value_type)?, b.convert_to(&value_type)?]))?
}

/// The result type of `function`. It is arbitrary for invalid operand types, since the code then falls back.
fn infer_result_type(function: Function, a: &Type, b: &Type) -> Type {
    match (function, a, b) {
        (Function::Subtract, Type::Date, Type::Date) => Type::Integer,
        (Function::Subtract, Type::Timestamp, Type::Timestamp)
        | (Function::Divide | Function::Pow, ..) => Type::Decimal,
        (Function::Add, _, Type::Date | Type::Timestamp) => b.clone(),
        (Function::Date | Function::StartOfMonth | Function::WithDay, ..) => Type::Date,
        (Function::Timestamp, ..) => Type::Timestamp,
        (Function::Floor | Function::Ceil | Function::Length | Function::YearsBetween, ..) => {
            Type::Integer
        }
        _ if function.takes_date() => Type::Integer,
        _ if function.takes_text() => Type::Text,
        _ => a.clone(),
    }
}

impl<'p> Builder<'_, 'p> {
    /// The number, text, date or record that `term` is bound to.
    pub(super) fn resolve_value(&self, term: ScopedTerm, scope: &Scope) -> BuildResult<TypedExpr> {
        let value = match scope.resolve_term(term) {
            Binding::Value(value) => {
                Some(value).filter(|value| !matches!(value.value_type, Type::List(_)))
            }
            Binding::Term(constant) => TypedExpr::from_constant(constant.term, self.source.terms()),
            Binding::Unbound(_) => {
                return self.reject("has a variable that nothing in the input gives a value");
            }
            Binding::Comprehension(_) | Binding::Store(_) => None,
        };
        value.map_or_else(|| self.reject("uses a whole list, a compound or `IDK` as a value"), Ok)
    }

    fn resolve_text(&self, term: ScopedTerm, scope: &Scope) -> BuildResult<Expr> {
        self.resolve_value(term, scope)?
            .convert_to(&Type::Text)
            .map_or_else(|| self.reject("searches a value that is not text"), Ok)
    }

    pub(super) fn emit_unify(
        &mut self,
        a: ScopedTerm,
        b: ScopedTerm,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let terms = self.source.terms();
        let is_list = |value: &TypedExpr| matches!(value.value_type, Type::List(_));
        let (a, b) = match (scope.resolve_term(a), scope.resolve_term(b)) {
            (Binding::Unbound(a), Binding::Unbound(b)) if a == b => {
                return Ok(Outcome::from_bool(true));
            }
            (Binding::Unbound(_), Binding::Term(term))
            | (Binding::Term(term), Binding::Unbound(_))
                if !scope.is_bound(term, terms) =>
            {
                return self.reject("builds a term around a variable that has no value yet");
            }
            (Binding::Unbound(variable), binding) | (binding, Binding::Unbound(variable)) => {
                scope.bind_variable(variable, binding);
                return Ok(Outcome::from_bool(true));
            }
            (Binding::Term(a), Binding::Term(b)) => {
                let has_variables = !terms.is_ground(a.term) || !terms.is_ground(b.term);
                if !has_variables || a.term.selection_key() != b.term.selection_key() {
                    return Ok(Outcome::from_bool(a.term == b.term));
                }
                let pairs = a
                    .with_terms(terms.get_arguments(a.term))
                    .into_iter()
                    .zip(b.with_terms(terms.get_arguments(b.term)));
                return Ok(Outcome::Subtasks(pairs.map(|(a, b)| Task::Unify(a, b)).collect()));
            }
            (Binding::Value(value), Binding::Term(other))
            | (Binding::Term(other), Binding::Value(value)) => {
                match TypedExpr::from_constant(other.term, terms) {
                    Some(constant) => (value, constant),
                    None if is_list(&value) && other.term == Term::NIL => (
                        TypedExpr::from_integer_expr(Expr::Length(value.expr.into())),
                        TypedExpr::from_integer_expr(Expr::from_integer(0)),
                    ),
                    None if is_list(&value) && other.term.has_tag(Tag::Compound) => {
                        return self.reject("compares whole lists");
                    }
                    None if other.term == Term::NO_VALUE => {
                        return self.reject("tests for an empty cell within a quantifier");
                    }
                    None => return Ok(Outcome::Fails),
                }
            }
            (Binding::Store(store), Binding::Term(other))
            | (Binding::Term(other), Binding::Store(store))
                if terms.is_ground(other.term) =>
            {
                return Ok(Outcome::from_bool(self.emit_list_equality(store, other.term)));
            }
            (Binding::Value(a), Binding::Value(b)) => (a, b),
            _ => return self.reject("compares whole lists"),
        };
        self.emit_equality_test(a, b).map(Outcome::from_bool)
    }

    /// Emits the test that `a` equals `b`. Returns false if they can never be equal.
    fn emit_equality_test(&mut self, a: TypedExpr, b: TypedExpr) -> BuildResult<bool> {
        let (condition, expected) = match (&a.value_type, &b.expr) {
            _ if a == b => return Ok(true),
            _ if a.value_type.widest_type() != b.value_type.widest_type() => return Ok(false),
            (Type::List(_), _) => return self.reject("compares whole lists"),
            (Type::Record(record), _) if self.schema.get_input_fields(record).is_empty() => {
                return self.reject("compares records that have no fields");
            }
            (Type::Record(_), _) => return self.emit_identity_test(&a.expr, &b.expr),

            _ => {
                let operands = match &b.expr {
                    Expr::Constant(_) => {
                        b.convert_to(&a.value_type).map(|constant| [a.expr, constant])
                    }
                    _ => convert_to_common_type(&a, &b),
                };
                let Some(operands) = operands else { return Ok(false) };
                (Condition::Compare(Test::Differ, operands), false)
            }
        };
        self.emit_require(condition, expected);
        Ok(true)
    }

    /// Emits the test that two records are the same individual. That requires the same access path to both, since
    /// different paths may reach one Rust value through shared pointers.
    pub(super) fn emit_identity_test(&mut self, a: &Expr, b: &Expr) -> BuildResult<bool> {
        let get_iterated_list = |expr: &Expr| {
            if let Expr::Local(item) = expr {
                self.iterated_lists.get(item).map(|(list, _)| list.clone())
            } else {
                None
            }
        };
        match (a, b, get_iterated_list(a).zip(get_iterated_list(b))) {
            _ if a == b => Ok(true),
            (Expr::Field(a, a_position), Expr::Field(b, b_position), _) => {
                Ok(a_position == b_position && self.emit_identity_test(a, b)?)
            }
            (.., Some((a_list, b_list))) if self.emit_identity_test(&a_list, &b_list)? => {
                self.emit_require(Condition::SameItem([a.clone(), b.clone()]), true);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    pub(super) fn emit_test(
        &mut self,
        test: Test,
        a: ScopedTerm,
        b: ScopedTerm,
        scope: &Scope,
    ) -> BuildResult<Outcome<'p>> {
        let expected = !test.is_negated();
        match test {
            // The code for a function has already failed if it has no value.
            Test::Differ if b.term == Term::NO_VALUE => {}
            // These choose between two orders of one rule's conditions.
            Test::Forwards | Test::Backwards => {
                return Ok(Outcome::from_bool(
                    scope.is_bound(a, self.source.terms()) == (test == Test::Forwards),
                ));
            }
            Test::Differ => {
                return Ok(Outcome::Subtasks(vec![Task::Exists(vec![Task::Unify(a, b)], false)]));
            }
            Test::Matches | Test::NotMatches => {
                let condition = Condition::Matches(
                    self.intern_pattern(b, scope)?,
                    self.resolve_text(a, scope)?,
                );
                self.emit_require(condition, expected);
            }
            _ if test.is_text_search() => self.emit_require(
                Condition::Search(
                    test,
                    [self.resolve_text(a, scope)?, self.resolve_text(b, scope)?],
                ),
                expected,
            ),
            _ => {
                let (a, b) = (
                    self.resolve_value(a, scope)?.with_choice_as_text(),
                    self.resolve_value(b, scope)?.with_choice_as_text(),
                );
                let Some(operands) =
                    convert_to_common_type(&a, &b).filter(|_| test.is_ordering() && !a.is_record())
                else {
                    return self.reject("compares values of different types");
                };
                self.emit_require(Condition::Compare(test, operands), true);
            }
        }
        Ok(Outcome::from_bool(true))
    }

    fn intern_pattern(
        &mut self,
        pattern_term: ScopedTerm,
        scope: &Scope,
    ) -> BuildResult<PatternId> {
        let literal = if let Binding::Term(literal) = scope.resolve_term(pattern_term) {
            literal.term
        } else {
            Term::NIL
        };
        let Some(text) = self.source.terms().as_text(literal) else {
            return self.reject("has a pattern that is not a literal");
        };
        let (index, is_new) = self.patterns.insert_full(literal);
        self.procedure.patterns.extend(is_new.then(|| LazyPattern::new(text.to_owned().into())));
        Ok(PatternId::new(index))
    }

    pub(super) fn emit_compute(
        &mut self,
        function: Function,
        [a, b, result]: [ScopedTerm; 3],
        span: PackedSpan,
        scope: &mut Scope,
    ) -> BuildResult<Outcome<'p>> {
        let value = match function {
            Function::Foreign => return self.reject("calls a Rust function"),
            Function::Items if self.is_list(a, scope) => {
                return Ok(Outcome::Subtasks(vec![Task::Unify(result, a)]));
            }
            Function::Settled => return self.emit_settled_read(a, result, scope),
            Function::Lookup => self.emit_cell_lookup(a, b.term.index(), scope)?,
            Function::Number => self.note_term(span, |builder| {
                let expr = Expr::ParseNumber(builder.resolve_text(a, scope)?.into());
                Ok(Some(builder.emit_let(TypedExpr { expr, value_type: Type::Decimal })))
            })?,
            _ if (function == Function::Length || function.as_aggregate().is_some())
                && self.is_list(a, scope) =>
            {
                self.note_term(span, |builder| builder.emit_aggregate(function, a, span, scope))?
            }
            _ if function == Function::Items || function.as_aggregate().is_some() => {
                return self.reject("iterates over a value that is not a list");
            }
            Function::Extract => {
                let arguments = Vec::from_iter(
                    self.source.terms().iter_items(b.term).map(|term| b.with_term(term)),
                );
                let operands =
                    [self.resolve_text(a, scope)?, self.resolve_text(arguments[1], scope)?];
                let expr =
                    Expr::Extract(self.intern_pattern(arguments[0], scope)?, operands.into());
                self.note_term(span, |builder| {
                    builder.emit_evaluation(function, TypedExpr { expr, value_type: Type::Text })
                })?
            }
            _ => {
                let value = self.make_application(
                    function,
                    self.resolve_value(a, scope)?,
                    self.resolve_value(b, scope)?,
                )?;
                self.emit_site(span);
                self.emit_evaluation(function, value)?
            }
        };
        Ok(Outcome::from_value(value, result, scope))
    }

    /// The expression `function(a, b)`. No code is emitted for it yet.
    pub(super) fn make_application(
        &self,
        function: Function,
        a: TypedExpr,
        b: TypedExpr,
    ) -> BuildResult<TypedExpr> {
        let (mut a, mut b) = (a.with_choice_as_text(), b.with_choice_as_text());
        let is_number = |value: &TypedExpr| value.value_type.widest_type() == Type::Decimal;
        if is_number(&a)
            && is_number(&b)
            && function.takes_numbers()
            && (a.value_type != b.value_type || function == Function::Divide)
        {
            (a, b) = (a.with_type(Type::Decimal), b.with_type(Type::Decimal));
        }
        let value_type = infer_result_type(function, &a.value_type, &b.value_type);
        let kinds: Option<Vec<ScalarKind>> =
            [&a.value_type, &b.value_type, &value_type].into_iter().map(Type::kind).collect();
        let Some(&[first, second, result]) = kinds.as_deref() else {
            return self.reject("computes with a record");
        };
        let signature = Signature { function, operands: [first, second], result };
        Ok(TypedExpr { expr: Expr::Apply(signature, [a.expr, b.expr].into()), value_type })
    }

    /// Emits the evaluation of `value`. A text or a calendar computation that depends only on the input is shared among
    /// all rules and loop iterations.
    fn emit_evaluation(
        &mut self,
        function: Function,
        value: TypedExpr,
    ) -> BuildResult<Option<TypedExpr>> {
        if (value.value_type == Type::Text || function.is_calendar_arithmetic())
            && value.expr.is_invariant()
        {
            self.get_or_emit_shared((function, Vec::new(), vec![value.clone()]), |_| {
                Ok(Some(value))
            })
        } else {
            Ok(Some(self.emit_let(value)))
        }
    }

    /// The shared value for `key`, which `emit` defines at first use. `None` if it never has a value.
    /// The code fails here if the value is missing.
    pub(super) fn get_or_emit_shared(
        &mut self,
        key: SharedValueKey,
        emit: impl FnOnce(&mut Self) -> BuildResult<Option<TypedExpr>>,
    ) -> BuildResult<Option<TypedExpr>> {
        if !self.shared_values.contains_key(&key) {
            let read_count = self.settled_read_count;
            let (mut block, value) = self.capture_block(emit)?;
            let shared = value.map(|TypedExpr { expr, value_type }| {
                // A shared value cannot read a store, so one that reads a decision is computed now, at the top level.
                if self.settled_read_count > read_count || self.is_traced && !block.is_empty() {
                    let store = self.allocate_store(value_type.clone(), false);
                    if self.is_traced {
                        block.insert(0, make_trace_op(TraceOp::ClearNotes));
                    }
                    // An insertion keeps the notes of the items.
                    block.push(if self.is_traced {
                        Op::Insert(store, expr, Provenance::default())
                    } else {
                        Op::Set(store, expr)
                    });
                    self.procedure.body.extend([Op::InitStore(store), Op::Try(block)]);
                    return TypedExpr { expr: Expr::Stored(store), value_type };
                }
                self.procedure.shared_values.push(SharedValue {
                    block,
                    value: expr,
                    value_type: value_type.clone(),
                });
                TypedExpr {
                    expr: Expr::Shared(SharedId::new(self.procedure.shared_values.len() - 1)),
                    value_type,
                }
            });
            self.shared_values.insert(key.clone(), shared);
        }
        let shared = self.shared_values[&key].clone();
        self.settled_read_count +=
            usize::from(matches!(shared, Some(TypedExpr { expr: Expr::Stored(_), .. })));
        shared.iter().for_each(|shared| self.emit_require_value(shared.expr.clone()));
        Ok(shared)
    }
}
