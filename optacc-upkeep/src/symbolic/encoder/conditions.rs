//! Finds the solutions of a conjunction of conditions: one for each binding of their variables.

use std::rc::Rc;

use optacc_compiler::hir::{Callee, Comparison, Expr, ExprKind, Quantifier, VariableId};

use super::terms::is_open;
use super::{Encoder, Operand, Scope, Term, Truth};
use crate::symbolic::graph::{FALSE, InputId, Step};

/// One rule is expanded to this many solutions. Any further conditions are unknown.
pub const MAX_SOLUTIONS: usize = 50_000;

/// A condition, and whether it must hold or its negation must.
pub type Condition<'s> = (&'s Expr, bool);

pub struct Solution {
    pub truth: Truth,
    pub scope: Scope,
    /// It stands for a solution for each value of these.
    pub generic_items: Vec<InputId>,
}

/// The ways in which a condition binds variables, in order of preference.
#[derive(Clone, Copy)]
enum Generator {
    Definition,
    List,
    Table,
    Alternatives,
}

/// Appends the conjuncts of `condition` to `conjuncts`.
fn collect_conjuncts<'s>((expr, is_positive): Condition<'s>, conjuncts: &mut Vec<Condition<'s>>) {
    match (&expr.kind, is_positive) {
        (ExprKind::Not(operand), _) => collect_conjuncts((operand, !is_positive), conjuncts),
        (ExprKind::And(parts), true) | (ExprKind::Or(parts), false) => {
            parts.iter().for_each(|part| collect_conjuncts((part, is_positive), conjuncts))
        }
        _ => conjuncts.push((expr, is_positive)),
    }
}

fn find_unbound_variable(expr: &Expr, scope: &Scope) -> Option<VariableId> {
    expr.as_variable().filter(|&variable| scope.find_binding(variable).is_none())
}

impl<'s> Encoder<'s, '_> {
    /// The test that `conditions` have a solution.
    pub(super) fn encode_existence(
        &mut self,
        conditions: &[Condition<'s>],
        scope: &Scope,
    ) -> Truth {
        let solutions = self.solve_conditions(conditions, scope);
        self.disjoin_solutions(&solutions)
    }

    pub(super) fn disjoin_solutions(&mut self, solutions: &[Solution]) -> Truth {
        self.disjoin(solutions.iter().map(|solution| (solution.truth, &solution.generic_items[..])))
    }

    pub(super) fn solve_conditions(
        &mut self,
        conditions: &[Condition<'s>],
        scope: &Scope,
    ) -> Vec<Solution> {
        let (mut conjuncts, mut open, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        conditions.iter().for_each(|&condition| collect_conjuncts(condition, &mut conjuncts));
        for (expr, is_positive) in conjuncts {
            if is_open(expr, scope) {
                open.push((expr, is_positive));
            } else if *tests.push_mut(self.encode_formula(expr, is_positive, scope))
                == Truth::from_literal(FALSE)
            {
                return Vec::new();
            }
        }
        let Some((branches, added_conditions)) = self.expand_generator(&mut open, scope) else {
            tests.extend((!open.is_empty()).then(|| self.encode_unknown(&open, scope)));
            return vec![Solution {
                truth: self.conjoin(&tests),
                scope: scope.clone(),
                generic_items: Vec::new(),
            }];
        };
        self.notes.solution_count += branches.len();
        let (tested, mut solutions) = (self.conjoin(&tests), Vec::new());
        for (index, branch) in branches.into_iter().enumerate() {
            if branch.truth.holds == FALSE {
                // Its variables may be unbound, and only its uncertainty matters.
                let truth = self.conjoin(&[tested, branch.truth]);
                solutions
                    .extend((truth.is_uncertain != FALSE).then_some(Solution { truth, ..branch }));
                continue;
            }
            let remaining =
                Vec::from_iter(added_conditions.get(index).into_iter().chain(&open).copied());
            for Solution { truth, scope, generic_items } in
                self.solve_conditions(&remaining, &branch.scope)
            {
                let truth = self.conjoin(&[tested, branch.truth, truth]);
                solutions.push(Solution {
                    truth,
                    scope,
                    generic_items: [&branch.generic_items[..], &generic_items].concat(),
                });
            }
        }
        solutions
    }

    /// Removes a condition that binds variables from `conditions`. Returns its solutions, and for each any further
    /// condition that it has.
    fn expand_generator(
        &mut self,
        conditions: &mut Vec<Condition<'s>>,
        scope: &Scope,
    ) -> Option<(Vec<Solution>, Vec<Condition<'s>>)> {
        (self.notes.solution_count < MAX_SOLUTIONS).then_some(())?;
        for generator in
            [Generator::Definition, Generator::List, Generator::Table, Generator::Alternatives]
        {
            for (index, &(expr, is_positive)) in conditions.iter().enumerate() {
                let expansion = match (generator, &expr.kind, is_positive) {
                    (Generator::Alternatives, ExprKind::Or(parts), true)
                    | (Generator::Alternatives, ExprKind::And(parts), false) => Some(
                        parts
                            .iter()
                            .map(|part| {
                                (Solution::new(Truth::TRUE, scope.clone()), (part, is_positive))
                            })
                            .unzip(),
                    ),
                    (
                        Generator::Alternatives,
                        ExprKind::Quantified(Quantifier::Exists, _, body),
                        true,
                    ) => Some((
                        vec![Solution::new(Truth::TRUE, scope.clone())],
                        vec![(&**body, true)],
                    )),
                    (Generator::Definition, _, true) => self
                        .solve_definition(expr, scope)
                        .map(|solution| (vec![solution], Vec::new())),
                    (Generator::List, ExprKind::In(pair), true) => {
                        self.solve_membership(pair, scope).map(|solutions| (solutions, Vec::new()))
                    }
                    (Generator::Table, _, true) => self
                        .solve_table_atom(expr, scope)
                        .map(|(solutions, _)| (solutions, Vec::new())),
                    _ => None,
                };
                if expansion.is_some() {
                    conditions.remove(index);
                    return expansion;
                }
            }
        }
        None
    }

    /// The only solution of a condition such as `u = x.age + 1` or `age(x, u)`, or of one that links a record to its
    /// container.
    fn solve_definition(&mut self, condition: &'s Expr, scope: &Scope) -> Option<Solution> {
        let (variable, term) = match &condition.kind {
            ExprKind::Call(Callee::Predicate, name, arguments)
                if let [owner, value] = &arguments[..] =>
            {
                let (variable, owner) =
                    (find_unbound_variable(value, scope)?, self.encode_term(owner, scope)?);
                (variable, self.encode_field(owner, &name.text, scope)?)
            }
            ExprKind::In(pair) if is_open(&pair[1], scope) => {
                let item = self.encode_term(&pair[0], scope)?;
                let input = self
                    .graph
                    .as_input(item.node)
                    .filter(|&input| self.graph.inputs[input].as_record().is_some())?;
                let (list, step) = self.graph.inputs[input].parent.clone().unzip();
                let list = list.filter(|_| !matches!(step, Some(Step::Field(_))));
                return self.link_record(&pair[1], list, item, scope);
            }
            ExprKind::Compare(Comparison::Equal, pair) => {
                let (target, source) = if is_open(&pair[0], scope) {
                    (&pair[0], &pair[1])
                } else {
                    (&pair[1], &pair[0])
                };
                if let Some(variable) = target.as_variable()
                    && self.is_list(source, scope)
                    && self
                        .encode_term(source, scope)
                        .is_none_or(|term| self.graph.as_input(term.node).is_none())
                {
                    let (list, mut scope) =
                        (self.encode_list(source, &scope.enter_settled())?, scope.clone());
                    let truth = Truth { holds: list.has_value, is_uncertain: list.is_uncertain };
                    scope.bindings.push((variable, Operand::List(Rc::new(list))));
                    return Some(Solution::new(truth, scope));
                }
                let term = self.encode_term(source, scope)?;
                let Some(variable) = target.as_variable() else {
                    let input = self
                        .graph
                        .as_input(term.node)
                        .filter(|&input| self.graph.inputs[input].as_record().is_some())?;
                    return self.link_record(target, Some(input), term, scope);
                };
                (variable, term)
            }
            _ => return None,
        };
        let mut scope = scope.clone();
        scope.bind_node(variable, term.node);
        self.observe_value(term, &scope);
        Some(Solution::new(Truth { holds: term.has_value, is_uncertain: term.is_uncertain }, scope))
    }

    /// The solution in which `path` is the part `input`, provided that `record` has a value.
    fn link_record(
        &mut self,
        path: &'s Expr,
        input: Option<InputId>,
        record: Term,
        scope: &Scope,
    ) -> Option<Solution> {
        let root = std::iter::successors(Some(path), |expr| Some(expr.as_field()?.0)).last()?;
        (path.as_field().is_some() && find_unbound_variable(root, scope).is_some()).then_some(())?;
        Some(match input.and_then(|input| self.bind_path(path, input, scope)) {
            Some(scope) => Solution::new(
                Truth { holds: record.has_value, is_uncertain: record.is_uncertain },
                scope,
            ),
            None => Solution::new(Truth::from_literal(FALSE), scope.clone()),
        })
    }

    /// Binds the variable at the start of `path`, so that `path` is the part `input`. `None` if it cannot be.
    pub(super) fn bind_path(&self, path: &Expr, input: InputId, scope: &Scope) -> Option<Scope> {
        let Some((owner, name)) = path.as_field() else {
            let mut scope = scope.clone();
            scope.bind_node(path.as_variable()?, self.graph.inputs[input].node);
            return Some(scope);
        };
        match &self.graph.inputs[input].parent {
            Some((parent, Step::Field(field))) if *field == name.text => {
                self.bind_path(owner, *parent, scope)
            }
            _ => None,
        }
    }

    fn solve_membership(
        &mut self,
        [member, list]: &'s [Expr; 2],
        scope: &Scope,
    ) -> Option<Vec<Solution>> {
        let variable = find_unbound_variable(member, scope).filter(|_| !is_open(list, scope))?;
        let list = self.encode_list(list, scope)?;
        let make_solution = |item: &super::Item| Solution {
            truth: Truth {
                holds: self.graph.add_and([list.has_value, item.is_present]),
                is_uncertain: list.is_uncertain,
            },
            scope: self.bind_item(Some(variable), item, scope),
            generic_items: item.generic_items.clone(),
        };
        let mut solutions = Vec::from_iter(list.items.iter().map(make_solution));
        // A list that is in doubt may have items that no rule certainly gives it.
        solutions.extend((list.is_uncertain != FALSE).then(|| {
            Solution::new(Truth { holds: FALSE, is_uncertain: list.is_uncertain }, scope.clone())
        }));
        Some(solutions)
    }
}

impl Solution {
    fn new(truth: Truth, scope: Scope) -> Self {
        Self { truth, scope, generic_items: Vec::new() }
    }
}
