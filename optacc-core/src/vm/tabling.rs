//! Tabling: each distinct call is proved once, and its answers are shared.
//!
//! A call from outside any table, or from a higher stratum, opens a *component*, which runs until all
//! its tables are complete. Within a component, a call copies its continuation as a *consumer* and
//! fails; the scheduler resumes consumers in FIFO order whenever they have unconsumed answers.

use std::ops::Range;

use optacc_compiler::program::{Label, routine};
use optacc_compiler::term::{Arguments, Functor, Interner, Term};

use super::{Limit, Machine, Registers};

/// The size limits on the tables of generative predicates. A call or an answer that exceeds them is dropped,
/// and counted as a truncation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TableBound {
    /// The maximum depth of a term.
    pub depth: u32,
    /// The maximum number of calls and answers in one component.
    pub size: usize,
}

impl TableBound {
    pub const INITIAL: TableBound = TableBound { depth: 1, size: 256 };

    pub fn enlarge(self) -> Self {
        Self {
            depth: self.depth.saturating_add(1.max(self.depth / 2)),
            size: self.size.saturating_mul(3),
        }
    }
}

impl Default for TableBound {
    fn default() -> Self {
        Self::INITIAL
    }
}

/// The step cost of a tabled call or a new answer.
const TABLING_STEPS: usize = 16;

/// A call's variables are kept in registers.
const MAX_CALL_VARIABLES: usize = 65_000;
const NO_INDEX: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Tables {
    pub bound: TableBound,
    /// Each call as its functor followed by its arguments. Parallel to `tables`.
    calls: Interner<Term>,
    tables: Vec<AnswerTable>,
    /// Each answer as its table index, the value of each variable of the call, then any undecided built-ins.
    answers: Interner<Term>,
    /// For each answer, the index of the next answer in the same table.
    next_answer: Vec<u32>,
    consumers: Vec<Consumer>,
    continuations: Vec<Term>,
    tasks: Vec<TablingTask>,
    components: Vec<Component>,
    buffer: Vec<Term>,
}

#[derive(Clone, Copy)]
struct AnswerTable {
    predicate: Functor,
    variable_count: usize,
    first_answer: u32,
    last_answer: u32,
    last_consumer: u32,
    is_complete: bool,
    is_truncated: bool,
    /// Some answer has a variable, or an undecided built-in.
    has_nonground_answer: bool,
}

#[derive(Clone)]
struct Consumer {
    table: usize,
    previous_consumer: u32,
    /// The last answer that this consumer has received.
    last_consumed_answer: u32,
    is_queued: bool,
    /// The pending list, the variables of the call, then each frame's label, length and cells,
    /// innermost last.
    continuation: Range<usize>,
}

#[derive(Clone, Copy)]
enum TablingTask {
    Generate(usize),
    Resume(usize),
}

struct Component {
    stratum: u32,
    /// The table whose call opened the component. All later tables also belong to the component.
    table: usize,
    first_task: usize,
    next_task: usize,
    /// Generative calls and answers so far.
    size: usize,
    /// The machine's truncation count when the component was opened.
    initial_truncation_count: usize,
    /// The component may stop, counting as truncated, once `table` has an answer.
    stops_at_first_answer: bool,
}

impl Tables {
    #[inline]
    pub fn reset(&mut self, bound: TableBound) {
        self.bound = bound;
        if !self.tables.is_empty() {
            self.calls.clear();
            self.tables.clear();
            self.answers.clear();
            self.next_answer.clear();
            self.consumers.clear();
            self.continuations.clear();
            self.tasks.clear();
            self.components.clear();
        }
    }

    pub fn memory_usage(&self) -> usize {
        self.calls.memory_usage()
            + self.answers.memory_usage()
            + size_of_val(self.tables.as_slice())
            + size_of_val(self.next_answer.as_slice())
            + size_of_val(self.consumers.as_slice())
            + size_of_val(self.continuations.as_slice())
            + size_of_val(self.tasks.as_slice())
    }

    /// Decides a ground `call` from the table of a more general call, in which one argument or all are unbound.
    /// Otherwise each of many ground calls could scan that table.
    fn find_subsumed_answer(&self, call: &[Term]) -> Option<bool> {
        let arity = call.len() - 1;
        let single_arguments = (1..=arity.min(4)).map(|index| index..index + 1);
        single_arguments
            .chain((arity > 1).then_some(1..arity + 1))
            .filter(|_| !self.tables.is_empty())
            .find_map(|unbound_range| {
                let mut general_call = Arguments::from_slice(call);
                general_call[unbound_range.clone()].iter_mut().zip(0..).for_each(
                    |(argument, variable_index)| {
                        *argument = Term::from_variable_index(variable_index)
                    },
                );
                let table_index = self.calls.find(&general_call)?;
                let table = &self.tables[table_index];
                let answer: Arguments = [Term::from_usize(table_index)]
                    .into_iter()
                    .chain(call[unbound_range].iter().copied())
                    .collect();
                let is_exhaustive =
                    table.is_complete && !table.is_truncated && !table.has_nonground_answer;
                Some(self.answers.find(&answer).is_some()).filter(|&holds| holds || is_exhaustive)
            })
    }

    fn enqueue_consumer(&mut self, consumer: usize) {
        if !std::mem::replace(&mut self.consumers[consumer].is_queued, true) {
            self.tasks.push(TablingTask::Resume(consumer));
        }
    }
}

impl Machine<'_> {
    pub(crate) fn has_tables(&self) -> bool {
        !self.state.tables.tables.is_empty() || !self.state.traversals.is_empty()
    }

    /// Calls a tabled predicate, whose arguments are in the first registers.
    #[inline(never)]
    pub fn call_tabled(&mut self, x: &mut Registers, predicate: Functor) -> Label {
        if !self.charge_steps(TABLING_STEPS) || !self.wake_pending() {
            return routine::FAIL;
        }
        let mut call = Arguments::from_slice(&[Term::from_usize(predicate.0 as usize)]);
        for &argument in &x[..predicate.arity()] {
            call.push(self.export_term(Term(argument)));
        }
        let variable_count = self.state.exported_variables.len();
        if variable_count > MAX_CALL_VARIABLES {
            self.budget.exceeded_limit = Some(Limit::Memory);
        }
        for (register, variable) in x.iter_mut().zip(&self.state.exported_variables) {
            *register = variable.0;
        }
        self.end_export();

        if self.budget.exceeded_limit.is_some() {
            return routine::EXHAUSTED;
        }
        if variable_count == 0
            && let Some(holds) = self.state.tables.find_subsumed_answer(&call)
        {
            return if holds { self.proceed(x) } else { routine::FAIL };
        }
        let stratum = self.program.get_predicate(predicate).stratum;
        let is_nested = self
            .state
            .tables
            .components
            .last()
            .is_some_and(|component| component.stratum == stratum);
        let (table_index, is_new) = self.state.tables.calls.intern(&call);
        if is_new {
            let is_truncated = is_nested && !self.reserve_within_bound(predicate, &call);
            let tables = &mut self.state.tables;
            tables.tables.push(AnswerTable {
                predicate,
                variable_count,
                first_answer: NO_INDEX,
                last_answer: NO_INDEX,
                last_consumer: NO_INDEX,
                is_complete: is_truncated,
                is_truncated,
                has_nonground_answer: false,
            });
            if !is_truncated {
                tables.tasks.push(TablingTask::Generate(table_index));
            }
        }
        if self.state.tables.tables[table_index].is_complete {
            return self.read_table(x, table_index);
        }
        if is_nested {
            self.add_consumer(x, table_index);
        } else {
            let (first_task, initial_truncation_count) =
                (self.state.tables.tasks.len() - 1, self.state.truncation_count);
            let stops_at_first_answer = self.state.is_single_solution
                && self.pending == Term::NIL
                && self.state.tables.components.is_empty()
                && self.read_frame(self.frame).0 == routine::SOLUTION;
            let component = Component {
                stratum,
                table: table_index,
                first_task,
                next_task: first_task,
                size: 0,
                initial_truncation_count,
                stops_at_first_answer,
            };
            self.state.tables.components.push(component);
            self.push_choice_point(x, routine::SCHEDULE, variable_count);
        }
        routine::FAIL
    }

    fn reserve_within_bound(&mut self, predicate: Functor, terms: &[Term]) -> bool {
        if !self.program.get_predicate(predicate).is_generative {
            return true;
        }
        let Tables { bound, components, .. } = &mut self.state.tables;
        let Some(component) = components.last_mut() else { return true };
        let is_within_bound = component.size < bound.size
            && terms.iter().all(|&term| self.terms.get_metadata(term).depth <= bound.depth);
        component.size += usize::from(is_within_bound);
        is_within_bound
    }

    fn add_consumer(&mut self, x: &Registers, table_index: usize) {
        let table = self.state.tables.tables[table_index];
        let mut frames = smallvec::SmallVec::<[usize; 8]>::from_elem(self.frame, 1);
        while let (label, _, parent_frame) = self.read_frame(frames[frames.len() - 1])
            && label != routine::ANSWER
        {
            frames.push(parent_frame);
        }
        let mut cells = std::mem::take(&mut self.state.tables.continuations);
        let start = cells.len();
        cells.push(self.pending);
        cells.extend(x[..table.variable_count].iter().map(|&variable| Term(variable)));
        for &frame in frames.iter().rev() {
            let (label, saved, _) = self.read_frame(frame);
            cells.extend([Term::from_usize(label as usize), Term::from_usize(saved.len())]);
            cells.extend_from_slice(saved);
        }
        for cell in &mut cells[start..] {
            *cell = self.export_term(*cell);
        }
        self.end_export();
        self.charge_steps(cells.len() - start);

        let tables = &mut self.state.tables;
        let (consumer, continuation) = (tables.consumers.len(), start..cells.len());
        tables.continuations = cells;
        tables.tables[table_index].last_consumer = consumer as u32;
        tables.consumers.push(Consumer {
            table: table_index,
            previous_consumer: table.last_consumer,
            last_consumed_answer: NO_INDEX,
            is_queued: false,
            continuation,
        });
        if table.first_answer != NO_INDEX {
            tables.enqueue_consumer(consumer);
        }
    }

    /// Runs the innermost component's next task. With none left, answers the call that opened the component.
    pub(super) fn run_next_task(&mut self, x: &mut Registers) -> Label {
        let tables = &mut self.state.tables;
        let Some(component) = tables.components.last_mut() else { return routine::EXHAUSTED };
        if component.stops_at_first_answer
            && tables.tables[component.table].first_answer != NO_INDEX
            && component.next_task < tables.tasks.len()
        {
            tables.tasks.truncate(component.next_task);
            self.state.truncation_count += 1;
        }
        let Some(&task) = tables.tasks.get(component.next_task) else {
            let (first, is_truncated) = (
                component.table,
                component.initial_truncation_count != self.state.truncation_count,
            );
            for table in tables.tables[first..].iter_mut().filter(|table| !table.is_complete) {
                (table.is_complete, table.is_truncated) = (true, is_truncated);
            }
            tables.tasks.truncate(component.first_task);
            tables.components.pop();
            return self.read_table(x, first);
        };
        component.next_task += 1;
        self.push_choice_point(x, routine::SCHEDULE, self.restored_register_count);
        self.state.imported_variables.clear();
        match task {
            TablingTask::Generate(table) => self.start_generator(x, table),
            TablingTask::Resume(consumer) => self.resume_consumer(x, consumer),
        }
    }

    fn start_generator(&mut self, x: &mut Registers, table_index: usize) -> Label {
        let table = self.state.tables.tables[table_index];
        let arguments = Arguments::from_slice(&self.state.tables.calls.get(table_index)[1..]);
        let fresh = self.import_arguments(x, &arguments);
        let mut cells = Arguments::from_slice(&[Term::from_usize(table_index)]);
        cells.extend(self.state.imported_variables.iter().flatten().copied());
        self.push_frame_cells(routine::ANSWER, &cells);
        self.pending = Term::NIL;
        self.code.get_entry(table.predicate).select_version(fresh).unwrap_or(routine::FAIL)
    }

    fn resume_consumer(&mut self, x: &mut Registers, consumer_index: usize) -> Label {
        let tables = &mut self.state.tables;
        let Consumer { table, last_consumed_answer, continuation, .. } =
            tables.consumers[consumer_index].clone();
        let table = tables.tables[table];
        (
            tables.consumers[consumer_index].last_consumed_answer,
            tables.consumers[consumer_index].is_queued,
        ) = (table.last_answer, false);
        let first = if last_consumed_answer == NO_INDEX {
            table.first_answer
        } else {
            tables.next_answer[last_consumed_answer as usize]
        };

        let mut cells = std::mem::take(&mut tables.buffer);
        cells.clear();
        for index in continuation {
            cells.push(self.import_term(self.state.tables.continuations[index]));
        }
        self.charge_steps(cells.len());
        self.pending = cells[0];
        let (variables, mut frames) = cells[1..].split_at(table.variable_count);
        for (register, variable) in x.iter_mut().zip(variables) {
            *register = variable.0;
        }
        while let [label, length, rest @ ..] = frames {
            let saved;
            (saved, frames) = rest.split_at(length.index());
            self.push_frame_cells(label.index() as Label, saved);
        }
        self.state.tables.buffer = cells;
        self.bind_answer(x, table.variable_count, first, table.last_answer)
    }

    fn read_table(&mut self, x: &mut Registers, table_index: usize) -> Label {
        let table = self.state.tables.tables[table_index];
        // A ground call that has been proved can have no further answer.
        let is_proved = table.variable_count == 0
            && table.first_answer != NO_INDEX
            && !table.has_nonground_answer;
        self.state.truncation_count += usize::from(table.is_truncated && !is_proved);
        if table.first_answer == NO_INDEX {
            return routine::FAIL;
        }
        self.bind_answer(x, table.variable_count, table.first_answer, table.last_answer)
    }

    pub(super) fn next_answer(&mut self, x: &mut Registers) -> Label {
        let variable_count = self.restored_register_count - 2;
        self.bind_answer(x, variable_count, x[variable_count] as u32, x[variable_count + 1] as u32)
    }

    /// Binds the variables of a call, which are in the first registers, to each answer up to `last`.
    fn bind_answer(
        &mut self,
        x: &mut Registers,
        variable_count: usize,
        answer: u32,
        last: u32,
    ) -> Label {
        if answer != last {
            x[variable_count] = u64::from(self.state.tables.next_answer[answer as usize]);
            x[variable_count + 1] = u64::from(last);
            self.push_choice_point(x, routine::NEXT_ANSWER, variable_count + 2);
        }
        self.state.imported_variables.clear();
        for index in 1..self.state.tables.answers.get(answer as usize).len() {
            let term = self.import_term(self.state.tables.answers.get(answer as usize)[index]);
            if index <= variable_count {
                self.bind_variable(Term(x[index - 1]), term)
            } else {
                self.suspend_goal(term)
            }
        }
        if self.charge_steps(4) && self.wake_pending() { self.proceed(x) } else { routine::FAIL }
    }

    /// Adds the current solution to its table, and enqueues the table's consumers.
    pub(super) fn add_answer(&mut self) -> Label {
        let mut answer = Arguments::from_slice(self.read_frame(self.frame).1);
        let table_index = answer[0].index();
        let table = self.state.tables.tables[table_index];
        let has_failure = self.pending != Term::NIL && self.has_pending_failure();
        for cell in &mut answer[1..] {
            *cell = self.export_term(*cell);
        }
        // An uncertain predicate is over-approximated, so its answers omit undecided built-ins, unless an evaluation error
        // is why a variable has no value.
        if self.pending != Term::NIL && !self.program.get_predicate(table.predicate).is_uncertain
            || has_failure && answer[1..].iter().any(|&term| !self.terms.is_ground(term))
        {
            let mut residue = Vec::new();
            self.export_pending(&mut residue);
            residue.sort_unstable();
            answer.extend(residue);
        }
        self.end_export();
        self.charge_steps(TABLING_STEPS);
        if self.program.get_predicate(table.predicate).is_generative
            && self.state.tables.answers.find(&answer).is_none()
            && !self.reserve_within_bound(table.predicate, &answer[1..=table.variable_count])
        {
            self.state.truncation_count += 1;
            return routine::FAIL;
        }

        let tables = &mut self.state.tables;
        if let (answer_index, true) = tables.answers.intern(&answer) {
            tables.next_answer.push(NO_INDEX);
            match table.last_answer {
                NO_INDEX => tables.tables[table_index].first_answer = answer_index as u32,
                last => tables.next_answer[last as usize] = answer_index as u32,
            }
            tables.tables[table_index].last_answer = answer_index as u32;
            tables.tables[table_index].has_nonground_answer |= answer.len()
                > table.variable_count + 1
                || answer.iter().any(|&term| !self.terms.is_ground(term));
            let mut consumer = table.last_consumer;
            while consumer != NO_INDEX {
                tables.enqueue_consumer(consumer as usize);
                consumer = tables.consumers[consumer as usize].previous_consumer;
            }
        }
        routine::FAIL
    }
}
