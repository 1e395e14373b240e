//! The prover for definite clauses: SLD resolution, with tabling where recursion could loop.
//!
//! Each [`Instruction`] is one method of [`Machine`]. The interpreter matches on them, and the
//! macro emits the same calls with constant operands. Only the functions of [`deterministic`] recurse on the
//! native stack, to a bounded depth. As in the WAM, `x` names the register file.

mod assumptions;
mod budget;
mod builtin;
mod context;
mod control;
mod deadline;
mod deterministic;
mod functions;
mod goals;
mod interpret;
mod lists;
mod patterns;
mod rows;
mod settled;
mod solutions;
mod tabling;
mod transfer;
mod traversal;
mod unify;

use std::cell::Cell;
use std::mem::take;

use optacc_compiler::program::{
    Code, Facts, GivenHypotheses, Instruction, Label, Program, Register, routine,
};
use optacc_compiler::program::{Priorities, TableRows};
use optacc_compiler::term::{Functor, Pool, Tag, Term, Terms};
use optacc_runtime::{ForeignError, Map, Number, OrderedSet};

use budget::Budget;
use control::ChoicePoint;
use tabling::Tables;
use traversal::Traversals;

pub(crate) use assumptions::AssumedOrdering;
pub use budget::{Limit, Limits};
pub(crate) use builtin::DelayReason;
pub use builtin::ForeignFunctions;
pub(crate) use context::MachineContext;
pub use deadline::Deadline;
pub use deterministic::{Exit, Output};
pub(crate) use tabling::TableBound;

/// The register file. It has an entry for every [`Register`], so that indexing needs no bounds check.
pub type Registers = [u64; 1 << Register::BITS];

/// Rules compiled to Rust. It runs from a label until it reaches one that it has no code for.
pub type NativeCode = fn(&mut Machine<'_>, &mut Registers, Label) -> Label;

#[inline(always)]
fn read_register(x: &[u64], register: Register) -> Term {
    Term(x[usize::from(register)])
}

#[inline(always)]
fn write_register(x: &mut [u64], register: Register, term: Term) {
    x[usize::from(register)] = term.0;
}

/// The hypotheses for which the machine assumes every instance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum AssumedHypotheses {
    #[default]
    None,
    All,
    /// One flag per hypothesis, indexed by hypothesis ID.
    Some(Vec<bool>),
}

/// The state of one query.
pub struct Machine<'a> {
    heap: Vec<Term>,
    /// Frames, and the registers saved by choice points.
    stack: Vec<Term>,
    trail: Vec<u32>,
    choices: Vec<ChoicePoint>,
    frame: usize,
    /// The heap length and the stack length at the newest choice point.
    heap_mark: usize,
    stack_mark: usize,
    /// The number of registers that the last backtrack restored.
    restored_register_count: usize,
    /// A heap list of the delayed built-ins.
    pending: Term,
    /// The steps remaining until the next limit check.
    fuel: i64,
    /// The [`Functor::filter_bit`] of each predicate that may have ground facts beside its rules.
    fact_predicate_mask: u64,
    /// The ground facts of the predicate being entered have already been tried.
    has_tried_facts: bool,
    /// No call runs as a deterministic Rust function until the step count reaches this value.
    next_function_step: u64,
    /// The lowest native stack address that deterministic functions may use.
    native_stack_limit: usize,
    /// The label at which the search resumes.
    resume_label: Label,
    code: &'a Code,
    budget: Budget<'a>,
    pub(crate) program: &'a Program,
    pub(crate) terms: Terms<'a>,
    facts: &'a Facts,
    table_rows: &'a [TableRows],
    /// The order under which `settle` settles a decision that is read as a whole.
    priorities: &'a Priorities,
    settle: settled::DecisionSettler,
    functions: Option<&'a ForeignFunctions>,
    native: Option<NativeCode>,
    state: Box<ColdState>,
}

/// The parts of a machine that its inner loop does not touch.
#[derive(Default)]
struct ColdState {
    /// Facts that hold only for this query.
    query_facts: Facts,
    /// Assumed atoms, which are visible only to a [`Functor::POSSIBLE`] goal.
    assumed_atoms: Facts,
    /// The template of the last solution, and the built-ins that it left undecided.
    solution: Vec<Term>,
    residue: Vec<Term>,
    /// The number of times that a table was truncated, or a truncated table was read.
    truncation_count: usize,
    /// More facts of closed predicates may be added, so absence cannot be concluded.
    is_closed_world_disabled: bool,
    given_hypotheses: GivenHypotheses,
    settled: settled::SettledDecisions,
    /// Whether the query involves an arbitrary individual ("any x"), and the terms assumed to differ from it.
    is_tracking_arbitrary: bool,
    distinct_from_arbitrary: OrderedSet<Term>,

    /// The assumed orderings between arbitrary individuals and numbers.
    assumed_orderings: Vec<AssumedOrdering>,
    /// The cached result of each call of a user's Rust function.
    foreign_results: Map<Term, Result<Term, ForeignError>>,
    /// The caller will probably request only the first solution.
    is_single_solution: bool,
    assumed_hypotheses: AssumedHypotheses,
    tables: Tables,
    traversals: Traversals,
    /// A pool of register files. Each nested search needs another one.
    #[allow(clippy::vec_box, reason = "a register file is moved at every search")]
    register_pool: Vec<Box<Registers>>,
    template: Vec<Term>,
    /// The heap term for each variable of the term being imported.
    imported_variables: Vec<Option<Term>>,
    /// The heap variables of the term being exported, indexed by variable number.
    exported_variables: Vec<Term>,
    work_stack: Vec<(Term, Term)>,
    patterns: patterns::PatternCache,
    /// The last argument and result of `lower` and of `fold`, since many rules apply them to the same text.
    case_conversion_cache: [Option<(Term, Term)>; 2],
    /// Numbers parsed from table cells, with the source text of each.
    number_source_texts: Vec<(Number, Term)>,
}

/// A machine's allocations, kept by the thread between queries.
#[derive(Default)]
struct CachedBuffers {
    heap: Vec<Term>,
    stack: Vec<Term>,
    trail: Vec<u32>,
    choices: Vec<ChoicePoint>,
    pool: Pool,
    state: Box<ColdState>,
}

thread_local! {
    static CACHED_BUFFERS: Cell<Option<CachedBuffers>> = const { Cell::new(None) };
}

/// The approximate maximum size of the buffers that a thread caches between queries.
const MAX_CACHED_BYTES: usize = 64 << 20;

impl<'a> Machine<'a> {
    /// Runs `action` on a new machine, which reuses this thread's cached buffers.
    #[inline]
    pub(crate) fn with_context<R>(
        context: MachineContext<'a>,
        action: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let mut machine = Self::new(context);
        let result = action(&mut machine);
        machine.recycle_buffers();
        result
    }

    #[inline]
    pub(crate) fn new(context: MachineContext<'a>) -> Self {
        let MachineContext {
            program,
            native,
            pool,
            facts,
            table_rows,
            priorities,
            settle,
            functions,
            ..
        } = context;
        let mut buffers = CACHED_BUFFERS.try_with(Cell::take).ok().flatten().unwrap_or_default();
        buffers.state.given_hypotheses.clone_from(context.given_hypotheses);
        buffers.state.is_closed_world_disabled = context.is_closed_world_disabled;
        Self {
            heap: buffers.heap,
            stack: buffers.stack,
            trail: buffers.trail,
            choices: buffers.choices,
            frame: 0,
            heap_mark: 0,
            stack_mark: 0,
            restored_register_count: 0,
            pending: Term::NIL,
            fuel: 0,
            fact_predicate_mask: 0,
            has_tried_facts: false,
            next_function_step: 0,
            native_stack_limit: 0,
            resume_label: routine::EXHAUSTED,
            code: &program.code,
            budget: Budget::new(context.limits, context.cancel_flag, context.deadline),
            program,
            facts,
            table_rows,
            priorities,
            settle,
            functions,
            native,
            terms: Terms::new(pool, buffers.pool),
            state: buffers.state,
        }
    }

    #[inline]
    fn recycle_buffers(mut self) {
        let allocated_bytes =
            8 * (self.heap.capacity() + self.stack.capacity() + 4 * self.choices.capacity());
        if allocated_bytes + self.budget.peak_bytes > MAX_CACHED_BYTES {
            return;
        }
        self.clear_search();
        self.terms.local.clear();
        let state = &mut *self.state;
        state.query_facts.clear();
        state.settled.clear();
        state.assumed_atoms.clear();
        state.tables.reset(TableBound::INITIAL);
        state.traversals.clear();
        state.patterns.end_query();
        state.case_conversion_cache = [None; 2];
        state.number_source_texts.clear();
        if !state.foreign_results.is_empty() {
            state.foreign_results = Map::default();
        }
        if take(&mut state.is_tracking_arbitrary) {
            state.distinct_from_arbitrary.clear();
            state.assumed_orderings.clear();
        }
        state.assumed_hypotheses = AssumedHypotheses::None;
        let Self { heap, stack, trail, choices, terms, state, .. } = self;
        let buffers = CachedBuffers { heap, stack, trail, choices, pool: terms.local, state };
        // `try_with` fails only while the thread is exiting, when no cache is needed.
        let _ = CACHED_BUFFERS.try_with(|cache| cache.set(Some(buffers)));
    }

    /// Clears every table, and switches to `code` and `bound`.
    pub(crate) fn restart_search(&mut self, code: &'a Code, bound: TableBound) {
        self.code = code;
        self.clear_search();
        self.state.tables.reset(bound);
        self.state.traversals.clear();
    }

    pub(crate) fn table_bound(&self) -> TableBound {
        self.state.tables.bound
    }

    /// Sets the assumed hypotheses. If they change, all tables are cleared.
    pub(crate) fn set_assumed_hypotheses(&mut self, hypotheses: AssumedHypotheses) {
        if self.state.assumed_hypotheses != hypotheses {
            self.state.assumed_hypotheses = hypotheses;
            self.restart_search(self.code, self.table_bound());
        }
    }

    #[inline]
    fn clear_search(&mut self) {
        self.heap.clear();
        self.stack.clear();
        self.trail.clear();
        self.choices.clear();
        (self.frame, self.heap_mark, self.stack_mark) = (0, 0, 0);
        (self.pending, self.has_tried_facts) = (Term::NIL, false);
    }

    /// Starts a search for all of `goals`. Each solution instantiates `template`.
    pub(crate) fn start_goals(&mut self, goals: &[Term], template: &[Term]) {
        if let [goal] = *goals
            && goal.functor().role() == optacc_compiler::term::Role::Call
        {
            let arguments =
                optacc_compiler::term::Arguments::from_slice(self.terms.get_arguments(goal));
            return self.start_call(goal.functor(), &arguments, template);
        }
        self.begin_search(template, |machine, x| {
            let list = goals.iter().rev().fold(Term::NIL, |rest, &goal| {
                let goal = machine.import_term(goal);
                machine.allocate_structure(Functor::CONS, &[goal, rest])
            });
            machine.run_goals(x, list)
        });
    }

    /// Starts a search for one atom.
    #[inline]
    pub(crate) fn start_call(&mut self, predicate: Functor, arguments: &[Term], template: &[Term]) {
        self.begin_search(template, |machine, x| {
            let fresh = machine.import_arguments(x, arguments);
            machine.call_predicate(x, predicate, fresh)
        });
    }

    /// Starts a search of the ground facts alone.
    #[inline]
    pub(crate) fn start_fact_lookup(
        &mut self,
        predicate: Functor,
        arguments: &[Term],
        template: &[Term],
    ) {
        self.begin_search(template, |machine, x| {
            machine.import_arguments(x, arguments);
            machine.look_up_facts(x, predicate, 0, routine::PROCEED)
        });
    }

    #[inline]
    fn begin_search(
        &mut self,
        template: &[Term],
        entry: impl FnOnce(&mut Self, &mut Registers) -> Label,
    ) {
        self.clear_search();

        self.fact_predicate_mask = self.facts.filter() | self.state.query_facts.filter();
        self.state.imported_variables.clear();
        self.state.template.clear();
        for &term in template {
            let term = self.import_term(term);
            self.state.template.push(term);
        }
        self.push_frame_cells(routine::SOLUTION, &[]);
        self.resume_label = self.with_registers(entry);
    }

    /// Finds the next solution, and stores it in [`ColdState::solution`] and [`ColdState::residue`].
    #[inline]
    pub(crate) fn next_solution(&mut self) -> Result<bool, Limit> {
        let has_solution =
            self.with_registers(|machine, x| machine.run_until_solution(x, machine.resume_label));
        self.resume_label = if has_solution { routine::FAIL } else { routine::EXHAUSTED };
        if has_solution {
            let (mut solution, mut residue) =
                (take(&mut self.state.solution), take(&mut self.state.residue));
            solution.clear();
            for index in 0..self.state.template.len() {
                solution.push(self.export_term(self.state.template[index]));
            }
            self.export_pending(&mut residue);
            self.end_export();
            (self.state.solution, self.state.residue) = (solution, residue);
        }
        self.budget.exceeded_limit.map_or(Ok(has_solution), Err)
    }

    #[inline]
    fn with_registers<R>(&mut self, action: impl FnOnce(&mut Self, &mut Registers) -> R) -> R {
        // Zeroed pages cost nothing until they are touched.
        let allocate = || {
            vec![0; 1 << Register::BITS]
                .try_into()
                .expect("the vector has the length of `Registers`")
        };
        let mut registers = self.state.register_pool.pop().unwrap_or_else(allocate);
        let result = action(self, &mut registers);
        self.state.register_pool.push(registers);
        result
    }

    /// Runs from `label`. Returns true at a solution, and false if the search is exhausted or reaches a limit.
    fn run_until_solution(&mut self, x: &mut Registers, mut label: Label) -> bool {
        while self.budget.exceeded_limit.is_none() {
            label = match label {
                routine::EXHAUSTED => break,
                routine::FAIL => self.backtrack(x),
                routine::PROCEED => self.proceed(x),
                routine::SOLUTION => match self.run_pending_goals(x, label) {
                    Some(next_label) => next_label,
                    None => return true,
                },
                routine::ANSWER => {
                    self.run_pending_goals(x, label).unwrap_or_else(|| self.add_answer())
                }
                routine::PRESENT => {
                    self.run_pending_goals(x, label).unwrap_or_else(|| self.handle_atom_proved())
                }
                routine::ABSENT => self.handle_atom_unproved(x),
                routine::GOALS => self.resume_goals(x),
                routine::ASSUMED => self.try_assumed_atoms(x),
                routine::NEXT_ROW => self.next_row(x),
                routine::NEXT_MEMBER => self.next_member(x),
                routine::NEXT_NODE => self.next_node(x),
                routine::RULES => self.resume_rules_after_facts(x),
                routine::NEXT_ANSWER => self.next_answer(x),
                routine::SCHEDULE => self.run_next_task(x),
                _ => match (self.native, self.code.instructions.get(label as usize)) {
                    (Some(native), None | Some(Instruction::Routine)) => native(self, x, label),
                    _ => self.interpret(x, label),
                },
            };
        }
        false
    }

    /// The items of a list on the heap.
    fn iter_heap_list(&self, mut list: Term) -> impl Iterator<Item = Term> {
        std::iter::from_fn(move || {
            let address = list.has_tag(Tag::Structure).then(|| list.arguments_index())?;
            list = self.heap[address + 1];
            Some(self.heap[address])
        })
    }
}
