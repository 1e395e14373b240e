//! The internal view of a theory for the learner and the upkeep tools. It may change in any release.

use std::fmt::Write;
use std::sync::Arc;

use optacc_compiler::hir::{Hir, Rule, Statement, StatementKind};
use optacc_compiler::program::Priorities;
use optacc_compiler::program::{FallbackKind, Plan, Semantics};
use optacc_compiler::term::Functor;
use optacc_grammar::{Comments, Sources, Span, compute_checksum};
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::{Answer, Columns, Query, Result, Theory, Value, solver};

pub use crate::conflict::{
    Conflict, DISABLED, Ranks, ReplayRecord, StagedConflict, for_each_permutation,
};
pub use crate::solver::{Literal, SatSolver};
pub use crate::theory::{AtomArgument, Categories, write_priorities};
pub use crate::vm::Deadline;
pub use optacc_compiler::lower::copies::{LEARNED_HEADING, find_copy_notes};
pub use optacc_compiler::program::{Field, HypothesisId, Preferences, Schema};
pub use optacc_runtime::{Map, OrderedMap, OrderedSet, Set, Type, sort_by, sort_by_key};

/// The name of the source that [`TheoryView::with_defaults`] adds.
pub const REVISION_SOURCE: &str = "revision";

/// The names of a query's variables.
pub type Variables = SmallVec<[SmolStr; 2]>;

/// A view of a theory that exposes hypotheses by id and statements as text.
#[derive(Clone, Copy)]
pub struct TheoryView<'t>(pub &'t Theory);

/// An answer and its cost.
pub struct MeasuredAnswer {
    /// The answer.
    pub answer: Answer,
    /// The number of proof steps.
    pub steps: u64,
    /// The query's variables.
    pub variables: Variables,
}

impl<'t> TheoryView<'t> {
    /// The number of hypotheses, disabled or not.
    pub fn hypothesis_count(self) -> usize {
        self.0.program.hypotheses.len()
    }

    /// The name of a hypothesis.
    pub fn get_name(self, hypothesis: HypothesisId) -> &'t str {
        self.0.get_hypothesis_name(hypothesis)
    }

    /// The names of all the hypotheses, indexed by id.
    pub fn list_names(self) -> Vec<String> {
        self.0.program.hypotheses.iter().map(|hypothesis| hypothesis.name.to_string()).collect()
    }

    /// Whether `hypothesis` is a hard rule between decisions, which is always enabled, ranks first and is in no
    /// written order.
    pub fn is_hard(self, hypothesis: HypothesisId) -> bool {
        self.0.is_hard(hypothesis)
    }

    /// The names in `order`, without hard rules.
    pub fn list_visible_names(self, order: &[HypothesisId]) -> Vec<String> {
        self.0.get_visible_names(order.iter().copied()).into_iter().map(str::to_owned).collect()
    }

    /// The hypotheses that have these names, or an error if one name is unknown.
    pub fn resolve_names<S: AsRef<str>>(self, names: &[S]) -> Result<Vec<HypothesisId>> {
        self.0.resolve_names(names)
    }

    /// The enabled hypotheses, best first.
    pub fn order(self) -> &'t [HypothesisId] {
        &self.0.priorities.order
    }

    /// The constraints from `prefer` statements.
    pub fn preferences(self) -> &'t Preferences {
        &self.0.program.preferences
    }

    /// The theory with only the hypotheses in `order` enabled, or an error if `order` violates a `prefer`.
    pub fn with_order(self, order: Vec<HypothesisId>) -> Result<Theory> {
        let mut theory = self.0.clone();
        theory.apply_order(order).map(|()| theory)
    }

    /// Like [`TheoryView::with_order`], but does not check `prefer` statements.
    pub fn with_unchecked_order(self, order: Vec<HypothesisId>) -> Theory {
        let mut theory = self.0.clone();
        theory.priorities = Arc::new(Priorities::new(order, &theory.program));
        theory.invalidate_procedures();
        theory
    }

    /// The theory, with every query cancelled once `deadline` expires.
    pub fn with_deadline(self, deadline: &Deadline) -> Theory {
        let mut theory = self.0.clone();
        theory.deadline = Some(Arc::new(deadline.clone()));
        theory
    }

    /// The number of inputs that the prover could decide while a procedure is built. It grows with the procedure's size.
    pub fn estimate_procedure_cost(self) -> usize {
        self.0.estimate_build_cost()
    }

    /// For each hypothesis, a group outside which its rank cannot affect the value of any field. `None` if there is
    /// a predicate that needs the general reasoner.
    pub fn find_competition_groups(self) -> Option<Vec<usize>> {
        let program = &self.0.program;
        let is_general = |predicate| matches!(program.get_predicate(predicate).plan, Plan::General(reason) if reason.kind != FallbackKind::Name);
        if program.semantics != Semantics::Coherent
            || self.0.data.pool.as_terms().iter_functors().any(is_general)
        {
            return None;
        }
        let hypothesis_count = program.hypotheses.len();
        let mut groups = UnionFind::new(hypothesis_count + program.stages.len());
        for (stage_index, stage) in program.stages.iter().enumerate() {
            for rule in &stage.rules {
                let other_stages = rule
                    .external_claims
                    .iter()
                    .map(|claims| hypothesis_count + claims.stage.index());
                other_stages
                    .chain(rule.hypothesis.map(HypothesisId::index))
                    .for_each(|member| _ = groups.union(hypothesis_count + stage_index, member));
            }
        }
        Some((0..hypothesis_count).map(|index| groups.find(index)).collect())
    }

    /// The theory with further defaults, each a name and a formula.
    pub fn with_defaults<'d>(
        self,
        defaults: impl IntoIterator<Item = &'d (String, String)>,
    ) -> Result<Theory> {
        let mut text = String::new();
        for (name, formula) in defaults {
            _ = writeln!(text, "default {name}: {formula};");
        }
        if text.is_empty() { Ok(self.0.clone()) } else { self.0.extended(REVISION_SOURCE, &text) }
    }

    /// Compiles `text` with this theory's tables, inserted facts and limits.
    pub fn with_statements(self, name: &str, text: &str) -> Result<Theory> {
        self.0.recompile(Sources::from_text(name, text))
    }

    /// The theory, whose `record` has the further field `declaration`, such as `age: decimal?`. The order is the one
    /// in its sources.
    pub fn with_field(self, record: &str, declaration: &str) -> Result<Theory> {
        let insertion = self.hir().statements.iter().find_map(|statement| match &statement.kind {
            StatementKind::Record(name, fields) if name.text == record => {
                Some(match fields.last() {
                    Some(last_field) => (last_field.end, format!(",\n    {declaration}")),
                    None => (
                        statement.span.start + self.sources().text(statement.span).rfind('}')?,
                        format!("    {declaration},\n"),
                    ),
                })
            }
            _ => None,
        });
        insertion.map_or_else(
            || Ok(self.0.clone()),
            |(position, text)| self.0.recompile(self.sources().with_insertion(position, &text)),
        )
    }

    /// The files that it was compiled from.
    pub fn sources(self) -> &'t Sources {
        &self.0.program.sources
    }

    /// Its statements, resolved and typed.
    pub fn hir(self) -> &'t Hir {
        self.0.program.hir()
    }

    /// The comments in its sources.
    pub fn comments(self) -> &'t Comments {
        &self.0.program.comments
    }

    /// The facts that were added at run time.
    pub fn iter_inserted_facts(self) -> impl Iterator<Item = crate::Fact> {
        self.0.iter_inserted_facts()
    }

    /// The predicate and the arguments of every ground fact.
    pub fn iter_ground_facts(self) -> impl Iterator<Item = (String, Vec<Value>)> {
        self.0.data.facts.iter().flat_map(move |(predicate, relation)| {
            let terms = self.0.data.pool.as_terms();
            relation.iter_entries().map(move |(row, _)| {
                (
                    terms.get_name(predicate).to_owned(),
                    row.iter().map(|&term| terms.to_value(term)).collect(),
                )
            })
        })
    }

    /// Whether an input holds records that have decisions.
    pub fn has_inner_decisions(self) -> bool {
        let record = self.find_input_record().ok().flatten();
        record.is_some_and(|record| !self.schema().list_decided_inputs(record).is_empty())
    }

    /// The formula of `hypothesis`, and its statement.
    pub fn find_rule(self, hypothesis: HypothesisId) -> Option<(&'t Rule, &'t Statement)> {
        let span = self.get_span(hypothesis)?;
        self.hir().find_rule(span).zip(self.hir().find_statement(span))
    }

    /// Its records and decisions.
    pub fn schema(self) -> &'t Schema {
        &self.0.program.schema
    }

    /// The record that an input is, if the theory declares any.
    pub fn find_input_record(self) -> Result<Option<&'t str>> {
        let schema = self.schema();
        Ok(schema.get_root_index()?.map(|record| schema.records[record].as_str()))
    }

    /// Whether a predicate is declared `closed`, so that it is false unless a fact or a rule makes it true.
    pub fn is_closed(self, name: &str, arity: usize) -> bool {
        let predicate = self.0.data.pool.find_functor(name, arity);
        predicate.is_some_and(|predicate| self.0.program.get_predicate(predicate).is_closed)
    }

    /// Whether some predicate of this name has ground facts.
    pub fn has_facts(self, name: &str) -> bool {
        let terms = self.0.data.pool.as_terms();
        self.0.data.facts.iter().any(|(predicate, _)| terms.get_name(predicate) == name)
    }

    /// The names of the predicates with two arguments that some rule reads.
    pub fn list_read_fields(self) -> OrderedSet<String> {
        let (terms, conditions) = (self.0.data.pool.as_terms(), &self.0.program.conditions);
        let binary = conditions.iter().filter(|condition| condition.predicate.arity() == 2);
        binary.map(|condition| terms.get_name(condition.predicate).to_owned()).collect()
    }

    /// The input fields that the rules test for equality with texts, but do not search.
    pub fn list_categorical_fields(self) -> Vec<String> {
        let terms = self.0.data.pool.as_terms();
        let flow = optacc_compiler::clauses::flow::DataFlow::new(&self.0.program, &terms);
        let is_categorical = |name: &String| {
            self.0.data.pool.find_functor(name, 2).is_some_and(|predicate| {
                let usage = flow.trace_argument((predicate, 1));
                let mut texts =
                    usage.constants.iter().filter_map(|&constant| terms.as_text(constant));
                let is_tested = !usage.transformed_constants.is_empty()
                    || texts.any(|text| !matches!(text, "true" | "false"));
                is_tested && !usage.is_searched && !self.is_label(name)
            })
        };
        self.list_read_fields().into_iter().filter(is_categorical).collect()
    }

    /// Whether the rules decide `field`, in which case its value in an input is a label and not a fact.
    pub fn is_label(self, field: &str) -> bool {
        self.0.is_label(field)
    }

    /// Returns the value that `query` finds for `field`, which is a list for a decided list, and the supporting rules.
    pub fn decide_field(self, field: &str, query: &Query) -> Result<(Option<Value>, Vec<&'t str>)> {
        let (mut values, because) = self.0.find_values_and_rules(field, query)?;
        let is_list = matches!(
            self.schema().find_decision(field),
            Some(Field { value_type: Type::List(_), .. })
        );
        Ok((if is_list { Some(Value::list(values)) } else { values.pop() }, because))
    }

    /// The decision `field` about the subject of `query`, if it is declared. Fails if it is in doubt, or is `required`
    /// and has no value.
    pub fn decide_declared(
        self,
        field: &str,
        query: &Query,
    ) -> Result<Option<crate::Decision<'t>>> {
        self.schema()
            .find_decision(field)
            .map(|field| self.0.decide_field(field, query))
            .transpose()
    }

    /// The span of the statement that declares `hypothesis`.
    pub fn get_span(self, hypothesis: HypothesisId) -> Option<Span> {
        self.0.program.hypotheses[hypothesis].span.to_span()
    }

    /// The statement that declares a hypothesis, if no other statement mentions its atom.
    pub fn find_sole_statement(self, hypothesis: HypothesisId) -> Option<&'t str> {
        let program = &self.0.program;
        let declaration = &program.hypotheses[hypothesis];
        let predicate = program.get_predicate(declaration.atom.functor());
        let is_unreferenced =
            predicate.is_only_assumed() && program.find_reference(hypothesis).is_none();
        is_unreferenced.then_some(program.sources.text(declaration.span.to_span()?))
    }

    /// Formats the comment that marks a learned copy of `hypothesis`.
    pub fn format_copy_note(self, hypothesis: HypothesisId) -> Option<String> {
        let is_disabled = self.0.program.disabled_by_author.contains(&hypothesis);
        Some(optacc_compiler::lower::copies::format_copy_note(
            self.get_name(hypothesis),
            self.find_sole_statement(hypothesis)?,
            is_disabled,
        ))
    }

    /// A checksum of every statement except those that rank hypotheses.
    pub fn compute_checksum(self) -> u64 {
        let statements = self.hir().statements.iter().filter(|statement| !statement.is_ranking());
        statements.fold(0, |sum, statement| {
            sum.wrapping_add(compute_checksum(self.sources().text(statement.span)))
        })
    }

    /// Whether a hypothesis gives its answer with no condition.
    pub fn is_catch_all(self, hypothesis: HypothesisId) -> bool {
        let (program, declaration) = (&self.0.program, &self.0.program.hypotheses[hypothesis]);
        let rules = &program.get_predicate(declaration.atom.functor()).in_conditions;
        declaration.one_way.is_none()
            && rules.iter().any(|&(clause, _)| {
                matches!(
                    (
                        &program.clauses[clause].conditions[..],
                        &program.clauses[clause].conclusions[..]
                    ),
                    ([_], [_])
                )
            })
    }

    /// The name of every predicate, function and hypothesis.
    pub fn collect_used_names(self) -> Set<String> {
        let terms = self.0.data.pool.as_terms();
        let names =
            terms.iter_functors().map(|functor| terms.get_name(functor)).chain(self.0.hypotheses());
        names.map(str::to_owned).collect()
    }

    /// Returns a generator of names `prefix_N` that are unused in the theory and distinct from each other.
    pub fn make_name_generator(self) -> impl FnMut(&str) -> String + use<> {
        let mut used_names = self.collect_used_names();
        move |prefix| {
            let mut candidates = (1..).map(|number| format!("{prefix}_{number}"));
            candidates.find(|name| used_names.insert(name.clone())).unwrap_or_default()
        }
    }

    /// Asks a query, and counts its steps.
    pub fn measure_query(self, query: &Query) -> Result<MeasuredAnswer> {
        self.0.with_query(query, |machine, query| {
            let initial_steps = machine.step_count();
            let answer = self.0.answer_lowered(machine, query, solver::ExplanationDetail::Any)?.0;
            Ok(MeasuredAnswer {
                answer,
                steps: machine.step_count() - initial_steps,
                variables: query.collect_output_names(),
            })
        })
    }
}

/// The query `predicate(arguments)`.
pub fn make_atom_query(predicate: &str, arguments: Vec<AtomArgument>) -> Query<'static> {
    Query::from_atom(predicate, arguments)
}

/// Whether `query` has its own facts, which its text does not show.
pub fn has_facts(query: &Query) -> bool {
    query.has_facts()
}

/// The columns and the cells of a query that is a row.
pub fn get_row<'q>(query: &'q Query) -> Option<(&'q Columns, &'q [Option<Value>])> {
    query.as_row()
}

/// The name of the requested label, if `query` is a row or an input.
pub fn get_label<'q>(query: &'q Query) -> Option<&'q str> {
    query.label()
}

/// The query for another field of the same row or input.
pub fn make_field_query<'q>(query: &'q Query, field: &str) -> Option<Query<'q>> {
    query.for_field(field)
}

/// Yields each scalar field of an input, as the path to its owner, such as `.customer`, its name and its value.
pub fn iter_scalar_fields<'q>(
    query: &'q Query,
) -> impl Iterator<Item = (&'q str, &'q str, &'q Value)> {
    query.iter_scalar_fields()
}

/// Yields each column's header, its predicate name, and whether a rule can refer to that name.
pub fn iter_column_names(columns: &Columns) -> impl Iterator<Item = (&str, &str, bool)> {
    columns.iter_names()
}

/// Whether two tables have the same columns.
pub fn have_same_columns(a: &Columns, b: &Columns) -> bool {
    a.has_same_names(b)
}

/// Proves each query once, producing a replay record that is valid for every order.
pub struct Recorder {
    /// Has every hypothesis enabled, in declaration order.
    theory: Theory,
}

/// The result of proving a query, which does not depend on its expected answer.
#[derive(Clone)]
pub struct RecordedQuery {
    /// The query's variables.
    pub variables: Variables,
    /// `None` if the query has to be proved under each order.
    pub record: Option<ReplayRecord<Answer>>,
    predicates: SmallVec<[Functor; 2]>,
}

impl Recorder {
    /// A recorder for all the hypotheses of `theory`, disabled or not.
    pub fn new(theory: &Theory) -> Self {
        let all_hypotheses = HypothesisId::all(TheoryView(theory).hypothesis_count()).collect();
        Self { theory: TheoryView(theory).with_unchecked_order(all_hypotheses) }
    }

    /// Proves a query.
    pub fn record_query(&self, query: &Query) -> Result<RecordedQuery> {
        self.theory.with_query(query, |machine, query| {
            let record = solver::build_replay_record(machine, &self.theory.priorities, query);
            Ok(RecordedQuery {
                variables: query.collect_output_names(),
                record: record.map(|record| {
                    record.map(|raw_answer| Answer::new(&raw_answer, query, &machine.terms))
                }),
                predicates: query.iter_open_atoms().map(|atom| atom.functor()).collect(),
            })
        })
    }

    /// Returns the step count that is common to every order, and the steps that trying each hypothesis's rule adds.
    /// Returns `None` unless `query` is for a table of first-match rules, whose step counts are additive.
    pub fn count_steps_by_rule(&self, query: &Query) -> Result<Option<(u64, Vec<u64>)>> {
        self.theory.with_query(query, |machine, query| {
            Ok(solver::count_steps_by_rule(machine, &self.theory.priorities, query))
        })
    }

    /// Yields the hypotheses that could affect the answer to the `recorded` query.
    pub fn iter_relevant_hypotheses(
        &self,
        recorded: &RecordedQuery,
    ) -> impl Iterator<Item = HypothesisId> {
        let get_component =
            |predicate: Functor| self.theory.program.get_predicate(predicate).component;
        let query_components =
            Vec::from_iter(recorded.predicates.iter().map(|&predicate| get_component(predicate)));
        HypothesisId::enumerate(&self.theory.program.hypotheses)
            .filter(move |(_, hypothesis)| {
                query_components.contains(&get_component(hypothesis.atom.functor()))
            })
            .map(|(id, _)| id)
    }
}
