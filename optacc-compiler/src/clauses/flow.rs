//! Data-flow analysis: how the clauses use the values of one argument of a predicate.
//!
//! Sort inference merges all arguments that share a variable. This analysis is directed, so two columns that are copied
//! to the same decision do not share their uses.

use optacc_runtime::{Function, Map, OrderedSet, Test};

use crate::plan::find_function_value_index;
use crate::program::Program;
use crate::term::{Functor, Goal, Tag, Term, Terms};

/// A predicate, and the index of one of its arguments.
pub type Argument = (Functor, usize);

/// A variable, and the index of its clause.
type ClauseVariable = (usize, Term);

/// The uses of one value.
#[derive(Default)]
pub struct Usage {
    /// The ground terms that it is tested for equality with.
    pub constants: OrderedSet<Term>,
    /// The arguments that it is joined with.
    pub joined_arguments: OrderedSet<Argument>,
    /// It is an operand of a numeric function, or of an ordering with neither a text nor a date.
    pub is_numeric_operand: bool,
    /// It, or a minimum or maximum that it is part of, is an operand of arithmetic.
    pub has_arithmetic: bool,
    /// The texts that it is tested for equality with after a function such as `lower` has been applied.
    pub transformed_constants: OrderedSet<Term>,
    /// It is an item of a comprehension that is an operand of `sum` or `product`.
    pub is_summand: bool,
    /// It is an operand of a text search.
    pub is_searched: bool,
    /// It is an operand of `sum` or `product`.
    pub is_summed: bool,
    /// It is an operand of `len`.
    pub is_counted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TraceMode {
    /// The node holds the traced value.
    Forward,
    /// The node holds values that the traced value is compared with.
    Backward,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum FlowNode {
    Argument(Argument),
    Variable(ClauseVariable),
}

/// A node to visit. The flag is set if a function has been applied to the traced value on the way to it.
type Visit = (FlowNode, TraceMode, bool);

/// One occurrence of a variable.
#[derive(Clone, Copy)]
enum Occurrence {
    Read(Argument),
    Concluded(Argument),
    /// It equals, differs from, contains or is a member of this term.
    Matched(Term),
    /// It is ordered with respect to this term.
    Ordered(Term),
    Searched,
    /// It is the item of the comprehension that this variable holds.
    Collected(Term),
    /// The function, the other operand and the result.
    Operand(Function, Term, Term),
}

/// An index of a program's clauses, by argument and by variable.
pub struct DataFlow<'a> {
    terms: &'a Terms<'a>,
    /// The term at an argument in each condition, with the index of its clause.
    reads: Map<Argument, Vec<(usize, Term)>>,
    /// The same for each conclusion.
    conclusions: Map<Argument, Vec<(usize, Term)>>,
    occurrences: Map<ClauseVariable, Vec<Occurrence>>,
}

impl<'a> DataFlow<'a> {
    pub fn new(program: &Program, terms: &'a Terms<'a>) -> Self {
        let mut flow = Self {
            terms,
            reads: Map::default(),
            conclusions: Map::default(),
            occurrences: Map::default(),
        };
        for (index, clause) in program.clauses.iter().enumerate() {
            // The axiom that a field has one value compares its values with each other, but tests no input.
            if find_function_value_index(clause, terms).is_some() {
                continue;
            }
            for &condition in &clause.conditions {
                flow.add_goal(index, condition);
                terms
                    .collect_nested_goals(condition)
                    .into_iter()
                    .for_each(|goal| flow.add_goal(index, goal));
            }
            clause.conclusions.iter().for_each(|&atom| flow.add_atom(index, atom, true));
        }
        flow
    }

    fn get_occurrences(&self, variable: ClauseVariable) -> &[Occurrence] {
        self.occurrences.get(&variable).map_or(&[], Vec::as_slice)
    }

    fn add_occurrence(&mut self, clause: usize, term: Term, occurrence: Occurrence) {
        if term.has_tag(Tag::Variable) {
            self.occurrences.entry((clause, term)).or_default().push(occurrence);
        }
    }

    fn add_pair(
        &mut self,
        clause: usize,
        [a, b]: [Term; 2],
        make_occurrence: fn(Term) -> Occurrence,
    ) {
        self.add_occurrence(clause, a, make_occurrence(b));
        self.add_occurrence(clause, b, make_occurrence(a));
    }

    fn add_atom(&mut self, clause: usize, atom: Term, is_conclusion: bool) {
        let terms = self.terms;
        for (index, &term) in terms.get_arguments(atom).iter().enumerate() {
            let argument = (atom.functor(), index);
            let (by_argument, occurrence) = match is_conclusion {
                true => (&mut self.conclusions, Occurrence::Concluded(argument)),
                false => (&mut self.reads, Occurrence::Read(argument)),
            };
            by_argument.entry(argument).or_default().push((clause, term));
            self.add_occurrence(clause, term, occurrence);
        }
    }

    fn add_goal(&mut self, clause: usize, goal: Term) {
        match self.terms.decode_goal(goal) {
            Goal::Call(atom) | Goal::Absent(atom) | Goal::Rows(atom) => {
                match (atom.functor(), self.terms.get_arguments(atom)) {
                    (Functor::MEMBER, &[item, list]) => {
                        self.add_pair(clause, [item, list], Occurrence::Matched)
                    }
                    _ => self.add_atom(clause, atom, false),
                }
            }
            Goal::Unify(a, b)
            | Goal::Test(Test::Differ | Test::Distinct, a, b, _)
            | Goal::Compute(Function::Items, a, _, b, _) => {
                self.add_pair(clause, [a, b], Occurrence::Matched)
            }
            Goal::Test(test, a, b, _) if test.is_ordering() => {
                self.add_pair(clause, [a, b], Occurrence::Ordered)
            }
            Goal::Test(test, text, ..) if test.is_text_search() => {
                self.add_occurrence(clause, text, Occurrence::Searched)
            }
            Goal::Test(..) => {}
            Goal::Compute(Function::Collect, number, inputs, result, _) => {
                let comprehension = self.terms.decode_comprehension(number);
                for branch in comprehension.iter_results() {
                    match comprehension.otherwise {
                        Some(_) => {
                            self.add_occurrence(clause, branch.term, Occurrence::Matched(result))
                        }
                        None => {
                            self.add_occurrence(clause, branch.term, Occurrence::Collected(result))
                        }
                    }
                }
                if let Some([member, source]) = comprehension.iteration {
                    self.add_pair(clause, [member, source], Occurrence::Matched);
                    self.add_occurrence(
                        clause,
                        source,
                        Occurrence::Operand(Function::Collect, inputs, result),
                    );
                }
            }
            Goal::Compute(function, a, b, result, _) => {
                self.add_occurrence(clause, a, Occurrence::Operand(function, b, result));
                self.add_occurrence(clause, b, Occurrence::Operand(function, a, result));
            }
        }
    }

    /// The uses of the values that are given at `argument`.
    pub fn trace_argument(&self, argument: Argument) -> Usage {
        self.trace_node(FlowNode::Argument(argument), TraceMode::Forward)
    }

    /// The uses of the values of a `variable` of the clause with the index `clause`.
    pub(crate) fn trace_variable(&self, clause: usize, variable: Term) -> Usage {
        self.trace_node(FlowNode::Variable((clause, variable)), TraceMode::Forward)
    }

    /// The constants that rules conclude at `argument`, and the arguments from which they copy values to it.
    pub fn trace_sources(&self, argument: Argument) -> Usage {
        self.trace_node(FlowNode::Argument(argument), TraceMode::Backward)
    }

    fn trace_node(&self, start: FlowNode, mode: TraceMode) -> Usage {
        let mut tracer = Tracer {
            flow: self,
            usage: Usage::default(),
            visits: OrderedSet::from_iter([(start, mode, false)]),
        };
        let mut visit_count = 0;
        while let Some(&visit) = tracer.visits.get_index(visit_count) {
            tracer.visit_node(visit);
            visit_count += 1;
        }
        tracer.usage
    }
}

struct Tracer<'a> {
    flow: &'a DataFlow<'a>,
    usage: Usage,
    visits: OrderedSet<Visit>,
}

impl Tracer<'_> {
    fn visit_node(&mut self, (node, mode, is_transformed): Visit) {
        let flow = self.flow;
        match node {
            FlowNode::Argument(argument) => {
                if mode == TraceMode::Backward {
                    self.usage.joined_arguments.insert(argument);
                }
                let index =
                    if mode == TraceMode::Forward { &flow.reads } else { &flow.conclusions };
                for &(clause, term) in index.get(&argument).map_or(&[][..], Vec::as_slice) {
                    self.match_term(clause, term, mode, is_transformed);
                }
            }
            FlowNode::Variable(variable) => {
                for &occurrence in flow.get_occurrences(variable) {
                    self.follow_occurrence(variable.0, occurrence, mode, is_transformed);
                }
            }
        }
    }

    /// Records that the value is matched with `term`, or with its items if it is a list.
    fn match_term(&mut self, clause: usize, term: Term, mode: TraceMode, is_transformed: bool) {
        let terms = self.flow.terms;
        for part in terms.iter_items(term).chain([term]) {
            if part.has_tag(Tag::Variable) {
                self.visits.insert((FlowNode::Variable((clause, part)), mode, is_transformed));
            } else if part.has_tag(Tag::Text) && is_transformed {
                self.usage.transformed_constants.insert(part);
            } else if terms.is_ground(part) && !is_transformed {
                self.usage.constants.insert(part);
            }
        }
    }

    fn follow_occurrence(
        &mut self,
        clause: usize,
        occurrence: Occurrence,
        mode: TraceMode,
        is_transformed: bool,
    ) {
        let terms = self.flow.terms;
        match occurrence {
            Occurrence::Matched(term) => self.match_term(clause, term, mode, is_transformed),
            Occurrence::Read(argument) if !is_transformed => {
                self.visits.insert((FlowNode::Argument(argument), TraceMode::Backward, false));
            }
            Occurrence::Read(_) => {}
            _ if mode == TraceMode::Backward => {}
            Occurrence::Concluded(argument) => {
                self.visits.insert((FlowNode::Argument(argument), mode, is_transformed));
            }
            Occurrence::Ordered(other) => {
                self.usage.is_numeric_operand |=
                    !is_transformed && !is_text_or_temporal(other, terms);
            }
            Occurrence::Searched => self.usage.is_searched = true,
            Occurrence::Collected(list) => {
                let mut uses = self.flow.get_occurrences((clause, list)).iter();
                if !is_transformed
                    && uses
                        .any(|list_use| matches!(list_use, Occurrence::Operand(function, ..) if function.is_accumulation()))
                {
                    (self.usage.is_summand, self.usage.has_arithmetic) = (true, true);
                }
            }
            Occurrence::Operand(function, other, result) => {
                let is_extremum = matches!(function, Function::Min | Function::Max);
                self.usage.is_numeric_operand |= function.takes_numbers()
                    && !is_transformed
                    && !is_text_or_temporal(other, terms);
                self.usage.has_arithmetic |= function.takes_numbers() && !is_extremum;
                self.usage.is_summed |= function.is_accumulation();
                self.usage.is_counted |= function == Function::Length;
                if is_extremum
                    || matches!(
                        function,
                        Function::Lower | Function::Trim | Function::Fold | Function::Collect
                    )
                {
                    self.visits.insert((FlowNode::Variable((clause, result)), mode, true));
                }
            }
        }
    }
}

/// Whether `term` is a text, a date or a timestamp, so that what it is ordered with is not a number.
pub fn is_text_or_temporal(term: Term, terms: &Terms) -> bool {
    term.has_tag(Tag::Text) || terms.as_temporal(term).is_some()
}
