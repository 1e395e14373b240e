//! A list such as `[i.price for i in o.items if i.taxed]`, or a conditional term, as a term.
//!
//! Its local variables are not visible to the enclosing rule. The goal that computes it therefore holds only the pool
//! index of this term, and the rest of the compiler treats it as an ordinary function of its inputs.

use super::goal::PackedSpan;
use optacc_runtime::Function;
use optacc_runtime::OrderedSet;

use super::{Functor, Goal, Term, Terms};

pub struct Comprehension {
    /// The list of variables that are captured from the enclosing rule.
    pub inputs: Term,
    /// The loop variable, and the list that it iterates over, which is built from `inputs`.
    pub iteration: Option<[Term; 2]>,
    /// The list of the variables that the condition binds. There is an item for each distinct binding.
    pub keys: Term,
    /// The condition holds if all the goals of one alternative do.
    pub alternatives: Vec<Vec<Term>>,
    pub item: ComputedTerm,
    /// For a conditional term, the value if the condition does not hold. The result is then not a list.
    pub otherwise: Option<ComputedTerm>,
}

/// A term, and the goals that give its variables their values.
pub struct ComputedTerm {
    pub term: Term,
    pub goals: Vec<Term>,
}

impl Comprehension {
    /// The goals of the condition and of the results.
    pub fn collect_goals(&self) -> Vec<Term> {
        let mut goals = self.alternatives.concat();
        self.iter_results().for_each(|result| goals.extend_from_slice(&result.goals));
        goals
    }

    /// Every goal and term in it, other than `inputs`.
    pub fn collect_parts(&self) -> Vec<Term> {
        let mut parts = self.collect_goals();
        parts.extend(self.iter_results().map(|result| result.term));
        parts.extend(self.iteration.into_iter().flatten().chain([self.keys]));
        parts
    }

    pub fn iter_results(&self) -> impl Iterator<Item = &ComputedTerm> {
        [&self.item].into_iter().chain(&self.otherwise)
    }
}

impl Terms<'_> {
    /// Returns the first operand of [`Function::Collect`].
    pub(crate) fn intern_comprehension(&mut self, comprehension: &Comprehension) -> Term {
        let Comprehension { inputs, iteration, keys, alternatives, item, otherwise } =
            comprehension;
        let mut parts = vec![
            *inputs,
            self.intern_list(iteration.as_ref().map_or(&[], |pair| pair), Term::NIL),
            *keys,
        ];
        for result in [Some(item), otherwise.as_ref()] {
            let terms = result.map(|result| [&[result.term], &result.goals[..]].concat());
            parts.push(self.intern_list(&terms.unwrap_or_default(), Term::NIL));
        }
        for goals in alternatives {
            parts.push(self.intern_list(goals, Term::NIL));
        }
        Term::from_usize(self.intern_list(&parts, Term::NIL).arguments_index())
    }

    pub fn decode_comprehension(&self, index: Term) -> Comprehension {
        let mut parts =
            self.iter_items(Term::with_functor(super::Tag::Compound, Functor::CONS, index.index()));
        let [inputs, iteration, keys, item, otherwise] =
            [(); 5].map(|()| parts.next().unwrap_or(Term::NIL));
        let decode_result = |list| {
            let mut terms = self.iter_items(list);
            ComputedTerm { term: terms.next().unwrap_or(Term::NIL), goals: terms.collect() }
        };
        Comprehension {
            inputs,
            iteration: Vec::from_iter(self.iter_items(iteration)).try_into().ok(),
            keys,
            item: decode_result(item),
            otherwise: (otherwise != Term::NIL).then(|| decode_result(otherwise)),
            alternatives: parts.map(|goals| self.iter_items(goals).collect()).collect(),
        }
    }

    /// A sequence that is equal for two comprehensions if they differ only in their spans and in the numbering of their variables.
    pub(crate) fn describe_structure(&self, index: Term) -> Vec<Term> {
        let (mut structure, mut variables) = (Vec::new(), OrderedSet::default());
        let to_list =
            |index: Term| Term::with_functor(super::Tag::Compound, Functor::CONS, index.index());
        let mut stack = vec![to_list(index)];
        while let Some(term) = stack.pop() {
            if term.has_tag(super::Tag::Variable) {
                structure.push(Term::from_variable_index(variables.insert_full(term).0));
            } else if self.is_ground(term) {
                structure.push(term);
            } else {
                structure.push(Term(term.selection_key()));
                match self.decode_goal(term) {
                    Goal::Compute(Function::Collect, inner, inputs, result, _) => {
                        stack.extend([to_list(inner), inputs, result])
                    }
                    Goal::Compute(_, a, b, result, _) => stack.extend([a, b, result]),
                    Goal::Test(_, a, b, _) => stack.extend([a, b]),
                    _ => stack.extend(self.get_arguments(term)),
                }
            }
        }
        structure
    }

    /// The goals nested at any depth in `goal`, if it computes a comprehension. A lookup has the atom of its table.
    pub fn collect_nested_goals(&self, goal: Term) -> Vec<Term> {
        let index = match self.decode_goal(goal) {
            Goal::Compute(Function::Collect, index, ..) => index,
            Goal::Compute(Function::Lookup, row, ..) => return vec![row],
            _ => return Vec::new(),
        };
        let mut goals = Vec::new();
        for goal in self.decode_comprehension(index).collect_goals() {
            goals.push(goal);
            goals.append(&mut self.collect_nested_goals(goal));
        }
        goals
    }

    /// The atom and the span of each read of a settled decision, in `goals` or nested in them.
    pub(crate) fn collect_settled_reads(&self, goals: &[Term]) -> Vec<(Term, PackedSpan)> {
        let mut reads = Vec::new();
        for &goal in goals {
            for part in self.collect_nested_goals(goal).into_iter().chain([goal]) {
                if let Goal::Compute(Function::Settled, atom, _, _, span) = self.decode_goal(part) {
                    reads.push((atom, span));
                }
            }
        }
        reads
    }

    /// The atom of `goal`, or the atoms of its nested goals.
    pub(crate) fn iter_read_atoms(&self, goal: Term) -> impl Iterator<Item = Term> {
        self.decode_goal(goal).atom().into_iter().chain(self.iter_nested_atoms(goal))
    }

    /// The predicate of each atom that [`Terms::iter_read_atoms`] gives for `goals`.
    pub(crate) fn collect_read_predicates(&self, goals: &[Term]) -> Vec<Functor> {
        let mut predicates = Vec::new();
        for &goal in goals {
            for atom in self.iter_read_atoms(goal) {
                predicates.push(atom.functor());
            }
        }
        predicates
    }

    /// The atoms of the goals that are nested in `goal`, if it computes a comprehension.
    pub(crate) fn iter_nested_atoms(&self, goal: Term) -> impl Iterator<Item = Term> {
        self.collect_nested_goals(goal).into_iter().filter_map(|goal| self.decode_goal(goal).atom())
    }
}
