//! A fast path that answers decisions from their attribute indexes alone, with no machine and no allocation.

use std::sync::atomic::Ordering;

use optacc_compiler::program::{AttributeValue, SolutionSource, Values};
use optacc_compiler::term::{Functor, Individual, Tag, Term};
use optacc_grammar::FlatArgument;
use optacc_runtime::{Value, is_functor};
use smallvec::SmallVec;

use super::{Answer, Query, Theory};
use crate::solver::decision::{Decider, FactBase, PlanAbort, QueryLiteral};
use crate::solver::{ExplanationDetail, RawAnswer, UsedHypotheses};

/// The facts of a theory and a query, as far as attribute indexes can read them.
struct DirectFacts<'a> {
    theory: &'a Theory,
    /// The query's facts that have a subject and at most one value.
    query_facts: &'a [QueryFact<'a>],
    /// For each [`Functor::filter_bit`], the 1-based index in `query_facts` of the first fact whose predicate has it, or 0.
    first_positions: &'a [u8; 64],
    /// The remaining budget, in steps plus words of memory.
    budget: usize,
}

/// The budget is the query's limit, clamped to these bounds. A query that exceeds it falls back to a machine.
const MIN_BUDGET: u64 = 1 << 12;
const MAX_BUDGET: u64 = 1 << 18;

type QueryFact<'a> = (Functor, Term, AttributeValue<'a>);

/// Collects the facts of a query.
struct QueryFactCollector<'r, 'a> {
    theory: &'a Theory,
    query_facts: &'r mut SmallVec<[QueryFact<'a>; 32]>,
    first_positions: &'r mut [u8; 64],
    /// Whether some fact could contradict the theory.
    needs_consistency_check: bool,
}

impl Theory {
    /// Returns the answer and its supporting hypotheses. Returns `None` if a machine is needed, either to answer
    /// `query` or to report an error in it.
    #[inline]
    pub(super) fn answer_from_indexes(
        &self,
        query: &Query,
        detail: ExplanationDetail,
    ) -> Option<(Answer, UsedHypotheses)> {
        let (names, predicates) = &self.program.indexed_predicates;
        if predicates.is_empty()
            || query.as_input().is_some()
            || self.find_table_fact(query.given_facts()).is_some()
            || self.consistency.get()?.is_err()
            || query.cancel_flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
        {
            return None;
        }
        let mut arguments = SmallVec::<[FlatArgument; 4]>::new();
        let predicate = predicates[names.find(
            query.visit_flat_atom(&self.program.schema, |argument| arguments.push(argument))?,
        )?];
        let (mut terms, mut variable) = (Values::new(), None);
        for (index, &argument) in arguments.iter().enumerate() {
            terms.push(match argument {
                FlatArgument::Variable(name) => {
                    variable.replace(name).is_none().then_some(Term::from_variable_index(0))?
                }
                // A string that is not in the symbol table matches no constant.
                FlatArgument::Text(text) => self.data.pool.find_text(text).unwrap_or_else(|| {
                    Term::from_individual(Individual::New(
                        arguments.iter().position(|&other| other == argument).unwrap_or(index),
                    ))
                }),
                FlatArgument::Integer(integer) => Term::from_small_integer(integer)?,
            });
        }
        let literal = (terms.len() == predicate.arity())
            .then(|| QueryLiteral::new(&self.program, predicate, &terms))??;
        if literal.subject.iter().any(|term| term.has_tag(Tag::Variable))
            || self
                .data
                .given_hypotheses
                .invalidates_analysis(self.program.get_predicate(predicate))
        {
            return None;
        }
        let (mut query_facts, mut first_positions) = (SmallVec::new(), [0; 64]);
        let mut collector = QueryFactCollector {
            theory: self,
            query_facts: &mut query_facts,
            first_positions: &mut first_positions,
            needs_consistency_check: false,
        };
        if query.has_facts() {
            collector.collect_facts(query, &arguments, &terms)?;
        }
        let needs_consistency_check = collector.needs_consistency_check;
        let limit = self.limits.steps.min((self.limits.memory / size_of::<usize>()) as u64);
        let budget = limit.clamp(MIN_BUDGET, MAX_BUDGET) as usize;

        let mut facts = DirectFacts {
            theory: self,
            query_facts: &query_facts,
            first_positions: &first_positions,
            budget,
        };
        let mut decider = Decider::new(&self.program, &self.priorities);
        for &(predicate, subject, _) in query_facts.iter().take_while(|_| needs_consistency_check) {
            if self.program.get_predicate(predicate).needs_consistency_check {
                decider.check_new_fact(&mut facts, predicate, subject).ok()?;
            }
        }

        let (raw_answer, used) = decider.answer_query(&mut facts, &literal.into(), detail).ok()?;
        let answer = match raw_answer {
            RawAnswer::Yes(values) if let Some((name, &value)) = variable.zip(values.first()) => {
                let text = self.data.pool.as_text(value).cloned().map(Value::from_text);
                let convert_non_text = || {
                    value
                        .as_individual()
                        .is_none()
                        .then(|| self.data.pool.as_terms().to_value(value))
                };
                Answer::from_binding(name, text.or_else(convert_non_text)?)
            }
            RawAnswer::Yes(_) => Answer::yes(),
            RawAnswer::No => Answer::No,
            RawAnswer::Idk => Answer::Idk,
        };
        Some((answer, used))
    }
}

impl<'a> QueryFactCollector<'_, 'a> {
    /// Collects the facts of `query`, whose `arguments` are interned as `terms`.
    #[inline]
    fn collect_facts(
        &mut self,
        query: &'a Query,
        arguments: &[FlatArgument],
        terms: &[Term],
    ) -> Option<()> {
        let pool = &self.theory.data.pool;
        for fact in query.given_facts() {
            let (name, values) = fact.as_parts();
            if values.iter().any(Value::has_free_variable) {
                return None;
            }
            let Some(predicate) = pool.find_functor(name, values.len()) else {
                (is_functor(name) && values.len() <= 2).then_some(())?;
                continue;
            };
            let subject = match values.first().map(FlatArgument::from_value) {
                None => Term::NIL,
                Some(flat)
                    if let Some(index) =
                        arguments.iter().position(|&argument| Some(argument) == flat) =>
                {
                    terms[index]
                }
                Some(Some(FlatArgument::Text(text))) => pool.find_text(text).unwrap_or(Term::NIL),
                Some(Some(FlatArgument::Integer(integer))) => Term::from_small_integer(integer)?,
                Some(_) => return None,
            };
            self.add_fact(predicate, subject, values.get(1))?;
        }
        if let Some((columns, cells)) = query.as_row() {
            for (predicate, cell) in columns.iter_predicates(&self.theory.program)?.zip(cells) {
                if let Some((predicate, cell)) = predicate.zip(cell.as_ref()) {
                    self.add_fact(predicate, terms[0], Some(cell))?;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn add_fact(
        &mut self,
        predicate: Functor,
        subject: Term,
        value: Option<&'a Value>,
    ) -> Option<()> {
        let info = self.theory.program.get_predicate(predicate);
        if info.needs_consistency_check
            && (info.consistency_check.is_none() || subject == Term::NIL)
            || self.theory.data.given_hypotheses.is_relevant_to(info)
        {
            return None;
        }
        let attribute_value = match value {
            Some(value) => {
                let classify_non_text = || {
                    value
                        .as_number()
                        .map(|number| AttributeValue::Number(number.to_order_key()))
                        .or((!value.has_free_variable()).then_some(AttributeValue::Other))
                };
                value.as_str().map(AttributeValue::Text).or_else(classify_non_text)?
            }
            None => AttributeValue::Other,
        };
        let first_position = &mut self.first_positions[predicate.index() % 64];
        let earlier = usize::from(*first_position)
            .checked_sub(1)
            .map_or(&mut [][..], |first_position| &mut self.query_facts[first_position..]);
        match earlier.iter_mut().find(|other| other.0 == predicate && other.1 == subject) {
            Some(earlier) => earlier.2 = AttributeValue::Ambiguous,
            None => self.query_facts.push((predicate, subject, attribute_value)),
        }
        if *first_position == 0 {
            *first_position = u8::try_from(self.query_facts.len()).unwrap_or(u8::MAX);
        }
        self.needs_consistency_check |= info.needs_consistency_check;
        Some(())
    }
}

impl<'a> DirectFacts<'a> {
    /// Returns the query's facts, starting at the first that may have this `predicate`.
    #[inline(always)]
    fn get_candidate_facts(&self, predicate: Functor) -> &'a [QueryFact<'a>] {
        usize::from(self.first_positions[predicate.index() % 64])
            .checked_sub(1)
            .map_or(&[], |first| &self.query_facts[first..])
    }
}

impl FactBase for DirectFacts<'_> {
    #[inline(always)]
    fn look_up_attribute(&self, attribute: Functor, subject: Term) -> AttributeValue<'_> {
        let data = &*self.theory.data;
        let classify_value = |value| {
            data.pool.as_text(value).map_or_else(
                || AttributeValue::from_non_text(value, &data.pool.as_terms()),
                |text| AttributeValue::Text(text),
            )
        };
        let stored = match data.facts.get_relation(attribute) {
            Some(rows) if subject.as_individual().is_none() => {
                AttributeValue::from_rows(rows.iter_rows_with(0, subject), classify_value)
            }
            _ => AttributeValue::Absent,
        };
        match self
            .get_candidate_facts(attribute)
            .iter()
            .find(|fact| fact.0 == attribute && fact.1 == subject)
        {
            None => stored,
            Some(fact) if stored == AttributeValue::Absent && subject != Term::NIL => fact.2,
            Some(_) => AttributeValue::Ambiguous,
        }
    }

    #[inline]
    fn has_rows(&self, predicate: Functor) -> bool {
        self.theory.data.facts.get_relation(predicate).is_some()
            || self.get_candidate_facts(predicate).iter().any(|fact| fact.0 == predicate)
    }

    fn for_each_solution(
        &mut self,
        _: SolutionSource,
        _: &[Term],
        _: impl FnMut(&[Term]) -> bool,
    ) -> Result<(), PlanAbort> {
        Err(PlanAbort::Inconclusive)
    }

    #[inline(always)]
    fn charge_budget(&mut self, steps: usize, bytes: usize) -> Result<(), PlanAbort> {
        self.budget = self
            .budget
            .checked_sub(steps + bytes / size_of::<usize>())
            .ok_or(PlanAbort::Inconclusive)?;
        Ok(())
    }
}
