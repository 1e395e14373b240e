//! Infers the type of a column from how the rules use it.
//!
//! Arguments that a variable joins share a sort, and must be parsed identically, or the join would fail. A use of any
//! argument therefore applies to its whole sort, even from a later stage.

use std::cell::RefCell;
use std::sync::Arc;

use optacc_compiler::clauses::flow::{Argument, DataFlow, Usage, is_text_or_temporal};
use optacc_compiler::plan::find_function_value_index;
use optacc_compiler::program::{Field, Program, SortId, Sorts};
use optacc_compiler::term::{Functor, Goal, PackedSpan, Tag, Term, Terms};
use optacc_runtime::{Function, Map, OrderedSet, Temporal, Test, Type};

use super::categories::{Categories, SeenValues};
use super::column_type::SortUsage;
use super::text::{TextConstants, TextForm};
use super::{ColumnKind, ColumnType, data_error};
use crate::{Result, Theory};

fn get_declared_kind(field: &Field) -> ColumnKind {
    match field.value_type.item_type() {
        _ if field.is_percent => ColumnKind::Percent,
        Type::Integer | Type::Decimal => ColumnKind::Number,
        Type::Bool => ColumnKind::Boolean,
        Type::Date => ColumnKind::Date,
        Type::Timestamp => ColumnKind::Timestamp,
        Type::Text | Type::Choice(_) => ColumnKind::Text,
        Type::Record(_) | Type::List(_) => ColumnKind::Plain,
    }
}

/// Infers column types from the usage of every sort of a theory.
pub struct TypeInference<'p> {
    theory: &'p Theory,
    program: &'p Program,
    terms: &'p Terms<'p>,
    sorts: &'p Sorts,
    usage_by_sort: Map<SortId, Arc<SortUsage>>,
    flow: DataFlow<'p>,
    text_form: TextForm,
    categories: Categories,
    /// By the constants and the joined arguments of a [`Usage`], so that the keys of a large table are indexed once.
    constants_cache: RefCell<Map<ConstantsKey, Arc<TextConstants>>>,
}

type ConstantsKey = (Vec<Term>, Vec<Argument>);

impl<'p> TypeInference<'p> {
    /// Only facts in the theory's source affect a kind, since the others may have been parsed with the inferred types.
    pub fn new(theory: &'p Theory, terms: &'p Terms<'p>) -> Result<Self> {
        let (program, facts, pool) = (&*theory.program, &theory.data.facts, &theory.data.pool);
        let written_pool = &theory.data.initial.as_ref().unwrap_or(&theory.data).pool;
        let text_form = TextForm::from_texts(written_pool.iter_texts()).map_err(|text| {
            data_error(format!("the text {text:?} in the rules is not in Unicode NFC, as the other texts are, so no cell could equal it; write it with composed characters"))
        })?;
        let sorts = program.get_sorts(terms);
        let mut collector = UsageCollector { sorts, terms, usage_by_sort: Map::default() };
        for (clause_index, clause) in program.clauses.iter().enumerate() {
            clause
                .conditions
                .iter()
                .chain(&clause.conclusions)
                .for_each(|&goal| collector.visit_goal(clause_index, goal));
        }
        for (predicate, relation) in facts.iter() {
            for (row, _) in relation.iter_entries().filter(|(_, span)| *span != PackedSpan::NONE) {
                collector.visit_arguments(predicate, row, |sort_usage| {
                    &mut sort_usage.has_stored_number
                });
                row.iter().for_each(|&term| {
                    collector.visit_subterms(term, |sort_usage| &mut sort_usage.has_stored_number)
                });
            }
        }
        for field in program.schema.inputs.iter().chain(&program.schema.decided) {
            let sort = pool
                .find_functor(&field.name, 2)
                .and_then(|field| sorts.get_argument_sort(field, 1));
            if let Some(sort) = sort.filter(|_| !matches!(field.value_type, Type::List(_))) {
                collector
                    .usage_by_sort
                    .entry(sort)
                    .or_default()
                    .declared_kinds
                    .push(get_declared_kind(field));
            }
        }

        for table in &program.schema.tables {
            let predicate = pool.find_functor(&table.name, table.columns.len());
            for (index, column) in table.columns.iter().enumerate() {
                if let Some(sort) =
                    predicate.and_then(|predicate| sorts.get_argument_sort(predicate, index))
                {
                    collector
                        .usage_by_sort
                        .entry(sort)
                        .or_default()
                        .declared_kinds
                        .push(get_declared_kind(column));
                }
            }
        }
        Ok(Self {
            theory,
            program,
            terms,
            sorts,
            usage_by_sort: collector
                .usage_by_sort
                .into_iter()
                .map(|(sort, sort_usage)| (sort, Arc::new(sort_usage)))
                .collect(),
            flow: DataFlow::new(program, terms),
            text_form,
            categories: Categories::read(&program.comments, &program.sources)?,
            constants_cache: RefCell::default(),
        })
    }

    pub fn flow(&self) -> &DataFlow<'p> {
        &self.flow
    }

    /// The type of the column or the key that gives the field `predicate`.
    pub fn infer_field_type(&self, predicate: Functor) -> ColumnType {
        let usage = self.flow.trace_argument((predicate, 1));
        let mut column_type = self.infer_type(predicate, 1, &usage, usage.is_numeric_operand);
        // Records may declare one name with several types.
        let is_declared_text = self.program.schema.inputs.iter().any(|field| {
            field.name == self.terms.get_name(predicate)
                && get_declared_kind(field) == ColumnKind::Text
        });
        column_type.rejects_text = !is_declared_text
            && matches!(column_type.kind, ColumnKind::Number | ColumnKind::Percent);
        column_type.seen_values =
            self.categories.values.get(self.terms.get_name(predicate)).map(|values| {
                Arc::new(SeenValues::new(
                    values,
                    self.categories.is_induced,
                    !usage.transformed_constants.is_empty(),
                    self.text_form,
                ))
            });
        column_type
    }

    /// The type of the column or the key that has the correct values of `predicate`.
    pub fn infer_label_type(&self, predicate: Functor) -> ColumnType {
        let (terms, conclusions) =
            (self.terms, &self.program.get_predicate(predicate).in_conclusions);
        let mut usage = self.flow.trace_argument((predicate, 1));
        let values = conclusions.iter().map(|&(_, atom)| terms.get_arguments(atom)[1]);
        // A value that a rule computes may be in any letter case.
        if values.clone().all(|value| terms.is_ground(value)) {
            usage.constants.extend(values);
        } else {
            usage.constants.clear();
        }
        usage.joined_arguments.clear();
        let column_type = self.infer_type(predicate, 1, &usage, usage.is_numeric_operand);
        ColumnType {
            rejects_text: false,
            rejects_dates: false,
            rejects_times: false,
            ..column_type
        }
    }

    /// The type of the column with this `index` in a table of `predicate`.
    pub fn infer_table_type(&self, predicate: Functor, index: usize) -> ColumnType {
        let usage = self.flow.trace_argument((predicate, index));
        let mut column_type = self.infer_type(predicate, index, &usage, usage.is_summand);
        // A table may order its own texts, as in `Friend(a, b) & a < b`, but a field that is ordered is a number.
        if usage.is_numeric_operand && column_type.kind == ColumnKind::Number {
            let sort = self.sorts.get_argument_sort(predicate, index);
            column_type.rejects_text |=
                self.program.fields.iter().any(|&field| {
                    field != predicate && self.sorts.get_argument_sort(field, 1) == sort
                });
        }
        column_type
    }

    /// The texts that a value with this `usage` is tested for equality with, in the rules or in tables.
    fn collect_constants(&self, usage: &Usage) -> Arc<TextConstants> {
        let get_relation = |predicate| self.theory.data.facts.get_relation(predicate);
        let tables = usage
            .joined_arguments
            .iter()
            .copied()
            .filter(|&(table, _)| get_relation(table).is_some());
        let key = (Vec::from_iter(usage.constants.iter().copied()), Vec::from_iter(tables));
        let mut cache = self.constants_cache.borrow_mut();
        let constants = cache.entry(key).or_insert_with_key(|(constants, tables)| {
            let mut terms = Vec::new();
            let mut add_with_items = |term| {
                terms.extend(self.terms.iter_items(term));
                terms.push(term);
            };
            constants.iter().for_each(|&term| add_with_items(term));
            for &(table, column) in tables {
                if let Some(relation) = get_relation(table) {
                    relation.iter_rows().for_each(|row| add_with_items(row[column]));
                }
            }
            let mut constants =
                TextConstants::from_iter(terms.iter().filter_map(|&term| self.terms.as_text(term)));
            for term in terms.into_iter().filter(|term| !term.has_tag(Tag::Text)) {
                constants.has_numbers |= self.terms.as_number(term).is_some();
                constants.has_temporals |= self.terms.as_temporal(term).is_some();
            }
            Arc::new(constants)
        });
        constants.clone()
    }

    fn infer_type(
        &self,
        predicate: Functor,
        index: usize,
        usage: &Usage,
        is_ordered: bool,
    ) -> ColumnType {
        let sort = self.sorts.get_argument_sort(predicate, index);
        let sort_usage =
            sort.and_then(|sort| self.usage_by_sort.get(&sort)).cloned().unwrap_or_default();
        let kind = self.infer_kind(predicate, index, &sort_usage, is_ordered);
        let (is_numeric, is_declared) = (
            matches!(kind, ColumnKind::Number | ColumnKind::Percent),
            sort_usage.declared_kinds.contains(&kind),
        );
        let rejects_dates = is_numeric && (is_declared || sort_usage.is_compared_with_number);
        ColumnType {
            kind,
            text_form: self.text_form,
            constants: self.collect_constants(usage),
            transformed_constants: Arc::new(
                usage
                    .transformed_constants
                    .iter()
                    .filter_map(|&term| self.terms.as_text(term))
                    .collect(),
            ),
            seen_values: None,
            rejects_text: rejects_dates || is_numeric && usage.has_arithmetic,
            rejects_dates,
            rejects_times: match kind {
                ColumnKind::Date => {
                    is_declared || sort_usage.is_compared_with_date || usage.has_arithmetic
                }
                _ => is_numeric && usage.has_arithmetic,
            },
            sort_usage,
        }
    }

    /// `is_ordered` is set if a rule orders the argument or computes with it.
    fn infer_kind(
        &self,
        predicate: Functor,
        index: usize,
        sort_usage: &SortUsage,
        is_ordered: bool,
    ) -> ColumnKind {
        let has_text = sort_usage.is_searched || !sort_usage.texts.is_empty();
        let has_number = sort_usage.is_numeric_operand || sort_usage.is_compared_with_number;
        let is_boolean = |text: &String| text == "true" || text == "false";
        let is_compatible = |&kind: &ColumnKind| {
            sort_usage.declared_kinds.iter().all(|&other| other == kind)
                && !(kind == ColumnKind::Text && has_number)
        };
        // A column with no declaration of its own is read as the declared fields that it joins, or is copied to.
        let declared = self
            .find_declared_kind(predicate, index)
            .or_else(|| sort_usage.declared_kinds.first().copied().filter(is_compatible));
        let kind = match (has_text, has_number) {
            _ if let Some(declared) = declared => declared,

            _ if sort_usage.is_timestamp => ColumnKind::Timestamp,
            _ if sort_usage.is_date => ColumnKind::Date,
            _ if is_ordered => ColumnKind::Number,
            (false, true) => ColumnKind::Number,
            (true, true) if sort_usage.is_numeric_operand && sort_usage.texts.is_empty() => {
                ColumnKind::Number
            }
            (true, false) if sort_usage.has_stored_number => ColumnKind::Plain,
            (true, false) if !sort_usage.is_searched && sort_usage.texts.iter().all(is_boolean) => {
                ColumnKind::Boolean
            }
            (true, false) => ColumnKind::Text,
            _ => ColumnKind::Plain,
        };
        // These two kinds convert a cell, which is needed only if a rule tests it, and not if rules only copy it.
        let is_copy = declared.is_none()
            && matches!(kind, ColumnKind::Number | ColumnKind::Boolean)
            && self.is_only_copied(predicate, index);
        if is_copy { ColumnKind::Plain } else { kind }
    }

    /// The kind of a field's values, if every declaration of it agrees. A decided list has one item in each atom.
    fn find_declared_kind(&self, predicate: Functor, index: usize) -> Option<ColumnKind> {
        let (schema, name) = (&self.program.schema, self.terms.get_name(predicate));
        if let Some((_, table)) = schema.find_table(name) {
            return table.columns.get(index).map(get_declared_kind);
        }
        let inputs = schema.inputs.iter().filter(|input| input.name == name);
        let input_kinds = inputs.map(|input| {
            if matches!(input.value_type, Type::List(_)) {
                ColumnKind::Plain
            } else {
                get_declared_kind(input)
            }
        });
        let mut kinds = input_kinds.chain(schema.find_decision(name).map(get_declared_kind));
        kinds.next().filter(|&first| {
            (predicate.arity(), index) == (2, 1) && kinds.all(|kind| kind == first)
        })
    }

    /// Whether no rule concludes the argument, and its values pass from rule to rule with no test and no join.
    fn is_only_copied(&self, predicate: Functor, index: usize) -> bool {
        let Self { program, terms, .. } = *self;
        let (mut reached, mut next_index) = (OrderedSet::from_iter([(predicate, index)]), 0);
        while let Some(&(source_predicate, index)) = reached.get_index(next_index) {
            next_index += 1;
            for &(clause, atom) in &program.get_predicate(source_predicate).in_conditions {
                let (clause, value) = (&program.clauses[clause], terms.get_arguments(atom)[index]);
                let conditions = clause
                    .conditions
                    .iter()
                    .filter(|goal| !program.get_predicate(goal.functor()).is_only_assumed());
                let occurrence_count = conditions
                    .map(|&goal| {
                        terms.iter_variables(goal).filter(|&variable| variable == value).count()
                    })
                    .sum::<usize>();
                if (!value.has_tag(Tag::Variable) || occurrence_count > 1)
                    && find_function_value_index(clause, terms).is_none()
                {
                    return false;
                }
                for &conclusion in &clause.conclusions {
                    let positions =
                        terms.get_arguments(conclusion).iter().enumerate().filter(|(_, part)| {
                            terms.iter_variables(**part).any(|other| other == value)
                        });
                    reached.extend(
                        positions.map(|(index, _)| (conclusion.functor(), index)).filter(
                            |position| !program.get_predicate(position.0).is_only_assumed(),
                        ),
                    );
                }
            }
        }
        reached.len() > 1
            && !program.get_predicate(predicate).is_concluded
            && !self.is_tested_absent(&reached)
    }

    fn is_tested_absent(&self, positions: &OrderedSet<(Functor, usize)>) -> bool {
        let mut goals = self.program.clauses.iter().flat_map(|clause| &clause.conditions);
        goals.any(|&goal| matches!(self.terms.decode_goal(goal), Goal::Absent(atom)
        if self.terms.get_arguments(atom).iter().enumerate().any(|(index, &part)| part != Term::WILDCARD && positions.contains(&(atom.functor(), index)))))
    }
}

struct UsageCollector<'a> {
    sorts: &'a Sorts,
    terms: &'a Terms<'a>,
    usage_by_sort: Map<SortId, SortUsage>,
}

/// Selects the flag that a use sets.
type FlagSelector = fn(&mut SortUsage) -> &mut bool;

impl UsageCollector<'_> {
    fn visit_goal(&mut self, clause_index: usize, goal: Term) {
        let comparison_flag: FlagSelector = |sort_usage| &mut sort_usage.is_compared_with_number;
        let (operands, flag): (_, FlagSelector) = match self.terms.decode_goal(goal) {
            Goal::Call(atom) | Goal::Absent(atom)
                if let (Functor::MEMBER, &[item, list]) =
                    (atom.functor(), self.terms.get_arguments(atom)) =>
            {
                return self.terms.iter_items(list).for_each(|member| {
                    self.record_constant(
                        self.sorts.get_variable_sort(clause_index, item),
                        member,
                        comparison_flag,
                    )
                });
            }
            Goal::Call(atom) | Goal::Rows(atom) | Goal::Absent(atom) => {
                return self.visit_subterms(atom, comparison_flag);
            }
            Goal::Test(test, a, b, _)
                if test.is_ordering()
                    && ![a, b].iter().any(|&operand| is_text_or_temporal(operand, self.terms)) =>
            {
                for (operand, other) in [(a, b), (b, a)] {
                    self.record_constant(
                        self.sorts.get_variable_sort(clause_index, operand),
                        other,
                        comparison_flag,
                    );
                }
                ([a, b], |sort_usage| &mut sort_usage.is_numeric_operand)
            }
            Goal::Test(test, a, b, _) if test.is_text_search() => {
                ([a, b], |sort_usage| &mut sort_usage.is_searched)
            }
            Goal::Test(test, ..)
                if !test.is_ordering() && !matches!(test, Test::Differ | Test::Distinct) =>
            {
                return;
            }
            Goal::Unify(a, b) | Goal::Test(_, a, b, _) => {
                for (operand, other) in [(a, b), (b, a)] {
                    self.record_constant(
                        self.sorts.get_variable_sort(clause_index, operand),
                        other,
                        comparison_flag,
                    );
                    self.visit_subterms(operand, comparison_flag);
                }
                return;
            }
            Goal::Compute(Function::Length | Function::Number, text, ..) => {
                ([text, text], |sort_usage| &mut sort_usage.is_searched)
            }
            Goal::Compute(function, a, b, result, _) if function.takes_text() => {
                self.set_flag(clause_index, result, |sort_usage| &mut sort_usage.is_searched);
                ([a, b], |sort_usage| &mut sort_usage.is_searched)
            }
            Goal::Compute(Function::Hour | Function::Minute | Function::InZone, a, ..) => {
                ([a, a], |sort_usage| &mut sort_usage.is_timestamp)
            }
            Goal::Compute(Function::YearsBetween, a, b, ..)
            | Goal::Compute(Function::AddMonths, a, _, b, _) => {
                ([a, b], |sort_usage| &mut sort_usage.is_date)
            }
            Goal::Compute(Function::Timestamp, a, _, result, _) => {
                ([a, result], |sort_usage| &mut sort_usage.is_timestamp)
            }
            Goal::Compute(Function::Date, a, _, result, _) => {
                self.set_flag(clause_index, result, |sort_usage| {
                    &mut sort_usage.is_compared_with_date
                });
                ([a, result], |sort_usage| &mut sort_usage.is_date)
            }
            Goal::Compute(function, a, ..) if function.takes_date() => {
                ([a, a], |sort_usage| &mut sort_usage.is_date)
            }
            Goal::Compute(Function::Subtract, a, b, ..)
                if [a, b].iter().any(|&operand| is_text_or_temporal(operand, self.terms)) =>
            {
                return [(a, b), (b, a)].into_iter().for_each(|(operand, other)| {
                    self.record_constant(
                        self.sorts.get_variable_sort(clause_index, operand),
                        other,
                        comparison_flag,
                    )
                });
            }
            Goal::Compute(function, a, b, result, _) if function.takes_numbers() => {
                self.set_flag(clause_index, result, |sort_usage| {
                    &mut sort_usage.is_numeric_operand
                });
                ([a, b], |sort_usage| &mut sort_usage.is_numeric_operand)
            }
            Goal::Compute(..) => return,
        };
        operands.into_iter().for_each(|operand| self.set_flag(clause_index, operand, flag));
    }

    fn set_flag(&mut self, clause_index: usize, variable: Term, flag: FlagSelector) {
        if let Some(sort) = self.sorts.get_variable_sort(clause_index, variable) {
            *flag(self.usage_by_sort.entry(sort).or_default()) = true;
        }
    }

    /// Records the constants among the arguments of `term` and of its subterms.
    fn visit_subterms(&mut self, term: Term, number_flag: FlagSelector) {
        let terms = self.terms;
        for part in terms
            .iter_subterms(term, |_| true)
            .filter(|&part| !terms.get_arguments(part).is_empty())
        {
            self.visit_arguments(part.functor(), terms.get_arguments(part), number_flag);
        }
    }

    fn visit_arguments(&mut self, functor: Functor, arguments: &[Term], number_flag: FlagSelector) {
        for (index, &argument) in arguments.iter().enumerate() {
            self.record_constant(
                self.sorts.get_argument_sort(functor, index),
                argument,
                number_flag,
            );
        }
    }

    fn record_constant(&mut self, sort: Option<SortId>, term: Term, number_flag: FlagSelector) {
        let Some(sort_usage) = sort.map(|sort| self.usage_by_sort.entry(sort).or_default()) else {
            return;
        };
        sort_usage.texts.extend(self.terms.as_text(term).map(str::to_owned));
        *number_flag(sort_usage) |= self.terms.as_number(term).is_some();
        match self.terms.as_temporal(term) {
            Some(Temporal::Date(_)) => {
                (sort_usage.is_date, sort_usage.is_compared_with_date) = (true, true)
            }
            Some(Temporal::Timestamp(..)) => sort_usage.is_timestamp = true,
            None => {}
        }
    }
}
