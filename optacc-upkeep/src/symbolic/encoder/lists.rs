//! Encodes lists, comprehensions and aggregates.

use optacc_compiler::hir::{Expr, ExprKind, VariableId};
use optacc_runtime::{Function, OrderedMap, Type};

use super::{Encoder, Item, ListTerm, Operand, Scope, Term, Truth};
use crate::symbolic::graph::{FALSE, InputId, Lit, MAX_LIST_LENGTH, NodeId, Step, TRUE};

/// Up to this many computed items are compared with each other, to count equal ones once.
const MAX_COMPARED_ITEMS: usize = 32;

impl<'s> Encoder<'s, '_> {
    /// Whether `expr` is known to be a list.
    pub(super) fn is_list(&mut self, expr: &'s Expr, scope: &Scope) -> bool {
        match &expr.kind {
            ExprKind::List(..) | ExprKind::ForMembers(..) | ExprKind::ForBindings(..) => true,
            ExprKind::Variable(variable)
                if matches!(scope.find_binding(*variable), Some(Operand::List(_))) =>
            {
                true
            }
            ExprKind::Field(_, name)
                if let Some(declared_type) = self.rulebook.get_declared_type(&name.text) =>
            {
                matches!(declared_type, Type::List(_))
            }
            ExprKind::Variable(_) | ExprKind::Field(..) => {
                let input =
                    self.encode_term(expr, scope).and_then(|term| self.graph.as_input(term.node));
                input.is_some_and(|input| self.graph.inputs[input].length.is_some())
            }
            _ => false,
        }
    }

    /// `None` if `expr` is not a list that is modelled.
    pub(super) fn encode_list(&mut self, expr: &'s Expr, scope: &Scope) -> Option<ListTerm> {
        let list = match &expr.kind {
            ExprKind::Variable(variable)
                if let Some(Operand::List(list)) = scope.find_binding(*variable) =>
            {
                ListTerm::clone(list)
            }
            ExprKind::List(members, None) => {
                let members = self.encode_terms(members, scope)?;
                let Truth { holds: has_value, is_uncertain } =
                    self.require_operands(TRUE, &members);
                let items = members.iter().map(|member| Item {
                    is_present: TRUE,
                    node: member.node,
                    generic_items: Vec::new(),
                });
                ListTerm { items: items.collect(), has_value, is_uncertain, is_set: false }
            }
            ExprKind::ForMembers(variables, parts) => {
                let scope = scope.enter_settled();
                let source = self.encode_list(&parts[1], &scope)?;
                let source = self.remove_duplicates(source);
                self.encode_comprehension(
                    Some(variables[0]),
                    source,
                    &variables[1..],
                    &parts[0],
                    parts.get(2),
                    &scope,
                )?
            }
            ExprKind::ForBindings(variables, parts) => {
                let items = vec![Item {
                    is_present: TRUE,
                    node: NodeId::default(),
                    generic_items: Vec::new(),
                }];
                let source =
                    ListTerm { items, has_value: TRUE, is_uncertain: FALSE, is_set: false };
                self.encode_comprehension(
                    None,
                    source,
                    variables,
                    &parts[0],
                    Some(&parts[1]),
                    &scope.enter_settled(),
                )?
            }
            ExprKind::Field(owner, name)
                if matches!(self.rulebook.get_declared_type(&name.text), Some(Type::List(_))) =>
            {
                let owner = self.encode_term(owner, scope)?;
                let list = self.read_list(&name.text, self.graph.as_input(owner.node)?)?;
                let Term { has_value, is_uncertain, .. } = self.add_operands(
                    Term { is_uncertain: list.is_uncertain, ..Term::from_node(owner.node) },
                    &[owner],
                );
                ListTerm { has_value, is_uncertain, ..list }
            }
            ExprKind::Variable(_) | ExprKind::Field(..) => {
                let Term { node, has_value, is_uncertain } = self.encode_term(expr, scope)?;
                let input = self
                    .graph
                    .as_input(node)
                    .filter(|_| matches!(self.graph.get_type(node), None | Some(Type::List(_))))?;
                ListTerm {
                    items: self.list_input_items(input, scope),
                    has_value,
                    is_uncertain,
                    is_set: false,
                }
            }
            _ => return None,
        };
        // A generic item that an outer iteration has bound cannot stand for another item too.
        let is_fresh =
            |&item: &InputId| self.graph.inputs[item].generic_depth > scope.generic_depth;
        list.items.iter().flat_map(|item| &item.generic_items).all(is_fresh).then_some(list)
    }

    fn list_input_items(&mut self, list: InputId, scope: &Scope) -> Vec<Item> {
        let steps =
            (0..MAX_LIST_LENGTH).map(Step::Item).chain([Step::Generic(scope.generic_depth)]);
        let make_item = |step| {
            let is_generic = matches!(step, Step::Generic(_));
            let id = self.graph.add_item(list, step);
            let part = &self.graph.inputs[id];
            Item {
                is_present: part.is_present,
                node: part.node,
                generic_items: Vec::from_iter(is_generic.then_some(id)),
            }
        };
        steps.map(make_item).collect()
    }

    /// The scope in which `variable` is bound to `item`.
    pub(super) fn bind_item(
        &self,
        variable: Option<VariableId>,
        item: &Item,
        scope: &Scope,
    ) -> Scope {
        let mut scope = Scope { is_nested: true, ..scope.clone() };
        variable.into_iter().for_each(|variable| scope.bind_node(variable, item.node));
        let depths = item
            .generic_items
            .iter()
            .map(|&generic_item| self.graph.inputs[generic_item].generic_depth);
        scope.generic_depth = depths.fold(scope.generic_depth, usize::max);
        scope
    }

    /// The list of `item` for each `member` of `source`, and each distinct binding of `keys` by `condition`.
    fn encode_comprehension(
        &mut self,
        member: Option<VariableId>,
        source: ListTerm,
        keys: &[VariableId],
        item: &'s Expr,
        condition: Option<&'s Expr>,
        scope: &Scope,
    ) -> Option<ListTerm> {
        let (mut items, mut lacks_value) = (Vec::new(), Vec::new());
        for source_item in &source.items {
            let scope = self.bind_item(member, source_item, scope);
            for (selection, scope) in self.list_distinct_bindings(keys, condition, &scope)? {
                let term = self.encode_term(item, &scope)?;
                let selection =
                    self.conjoin(&[Truth::from_literal(source_item.is_present), selection]);
                let is_missing = self.conjoin(&[
                    selection,
                    Truth { holds: !term.has_value, is_uncertain: term.is_uncertain },
                ]);
                let is_uncertain =
                    self.graph.add_or([is_missing.is_uncertain, selection.is_uncertain]);
                lacks_value
                    .push((Truth { is_uncertain, ..is_missing }, &source_item.generic_items[..]));
                items.push(Item {
                    is_present: selection.holds,
                    node: term.node,
                    generic_items: source_item.generic_items.clone(),
                });
            }
        }
        let lacks_value = self.disjoin(lacks_value.into_iter());
        let has_value = self.graph.add_and([source.has_value, !lacks_value.holds]);
        Some(ListTerm {
            items,
            has_value,
            is_uncertain: self.graph.add_or([source.is_uncertain, lacks_value.is_uncertain]),
            is_set: false,
        })
    }

    /// For each binding of `keys`, whether `condition` holds for it. `None` unless the bindings are constants.
    fn list_distinct_bindings(
        &mut self,
        keys: &[VariableId],
        condition: Option<&'s Expr>,
        scope: &Scope,
    ) -> Option<Vec<(Truth, Scope)>> {
        let mut groups = OrderedMap::<Vec<NodeId>, Vec<_>>::default();
        for solution in self
            .solve_conditions(&Vec::from_iter(condition.map(|condition| (condition, true))), scope)
        {
            let get_constant = |&key: &VariableId| match solution.scope.find_binding(key)? {
                Operand::Term(term) => self.graph.as_constant(term.node).map(|_| term.node),
                Operand::List(_) => None,
            };
            groups
                .entry(keys.iter().map(get_constant).collect::<Option<_>>()?)
                .or_default()
                .push(solution);
        }
        let merge_group = |(nodes, solutions): (Vec<NodeId>, Vec<_>)| {
            let mut scope = scope.clone();
            keys.iter().zip(nodes).for_each(|(&key, node)| scope.bind_node(key, node));
            (self.disjoin_solutions(&solutions), scope)
        };
        Some(groups.into_iter().map(merge_group).collect())
    }

    /// `list`, in which an item is present only if no earlier one equals it, if it is a set.
    fn remove_duplicates(&mut self, mut list: ListTerm) -> ListTerm {
        let all_items = if list.is_set { list.items.clone() } else { Vec::new() };
        for (index, item) in all_items.iter().enumerate() {
            let is_duplicate = if index < MAX_COMPARED_ITEMS && item.generic_items.is_empty() {
                self.encode_membership(item.node, &all_items[..index])
            } else {
                self.graph.add_unknown((&all_items, index), None)
            };
            list.items[index].is_present = self.graph.add_and([item.is_present, !is_duplicate]);
        }
        list
    }

    /// The test that one of the `items` is present, and equals `node`.
    pub(super) fn encode_membership(&mut self, node: NodeId, items: &[Item]) -> Lit {
        let match_item = |item: &Item| {
            let is_equal =
                self.graph.add_comparison(optacc_compiler::hir::Comparison::Equal, node, item.node);
            self.graph.add_and([item.is_present, is_equal])
        };
        let matches = Vec::from_iter(items.iter().map(match_item));
        self.graph.add_any(&Vec::from_iter(
            matches.into_iter().zip(items.iter().map(|item| &item.generic_items[..])),
        ))
    }

    pub(super) fn encode_non_emptiness(&mut self, items: &[Item]) -> Lit {
        self.graph.add_any(&Vec::from_iter(
            items.iter().map(|item| (item.is_present, &item.generic_items[..])),
        ))
    }

    /// The `len`, `sum`, `product`, `min` or `max` of `list`.
    pub(super) fn encode_aggregate(
        &mut self,
        function: Function,
        list: &'s Expr,
        scope: &Scope,
    ) -> Option<Term> {
        let (combine, identity) = function.as_aggregate().unwrap_or((Function::Add, Some(0)));
        let is_path = matches!(list.kind, ExprKind::Variable(_) | ExprKind::Field(..));
        if function == Function::Length
            && is_path
            && let Some(term) = self.encode_term(list, scope)
            && let Some(input) = self.graph.as_input(term.node)
        {
            return Some(Term { node: self.graph.add_length(input), ..term });
        }
        let list = self.encode_list(list, &scope.enter_settled())?;
        let mut list = if identity.is_some() { self.remove_duplicates(list) } else { list };
        let one = self.graph.add_constant(1);
        list.items
            .iter_mut()
            .filter(|_| function == Function::Length)
            .for_each(|item| item.node = one);
        let identity = identity.map(|identity| self.graph.add_constant(identity));
        let (has_result, node) = self.fold_items(combine, identity, &list.items, 0);
        Some(Term {
            node,
            has_value: self.graph.add_and([list.has_value, has_result]),
            is_uncertain: list.is_uncertain,
        })
    }

    /// Combines the `items`, whose first `depth` generic items are the same. Returns whether there is a result, which
    /// there always is with an `identity`, and that result.
    fn fold_items(
        &mut self,
        combine: Function,
        identity: Option<NodeId>,
        items: &[Item],
        depth: usize,
    ) -> (Lit, NodeId) {
        let (mut operands, mut tails) = (Vec::new(), OrderedMap::<InputId, Vec<Item>>::default());
        for item in items {
            match item.generic_items.get(depth) {
                Some(&generic_item) => tails.entry(generic_item).or_default().push(item.clone()),
                None => operands.push((item.is_present, item.node)),
            }
        }
        for (generic_item, items) in tails {
            let (filter, item) = match &items[..] {
                [only] if only.generic_items.len() == depth + 1 => (only.is_present, only.node),
                _ => self.fold_items(combine, identity, &items, depth + 1),
            };
            operands.push(self.encode_tail(combine, generic_item, filter, item));
        }
        if let Some(identity) = identity {
            for (is_present, node) in &mut operands {
                (*is_present, *node) =
                    (TRUE, self.graph.add_cases([(*is_present, *node), (!*is_present, identity)]));
            }
        }
        // The operands are combined in pairs, so that the depth of the result is logarithmic.
        while operands.len() > 1 {
            let combine_pair = |pair: &[(Lit, NodeId)]| {
                let &[(has_left, left), (has_right, right)] = pair else { return pair[0] };
                let combined = self.graph.add_application(combine, left, right);
                let cases = [
                    ([has_left, has_right], combined),
                    ([has_left, !has_right], left),
                    ([!has_left, has_right], right),
                ];
                let cases = cases.map(|(conditions, node)| (self.graph.add_and(conditions), node));
                (self.graph.add_or([has_left, has_right]), self.graph.add_cases(cases))
            };
            operands = operands.chunks(2).map(combine_pair).collect();
        }
        operands.pop().unwrap_or_else(|| {
            (
                TRUE.with_sign(identity.is_some()),
                identity.unwrap_or_else(|| self.graph.add_constant(0)),
            )
        })
    }

    /// The aggregate of one tail, and whether it takes part in the aggregate of the list.
    fn encode_tail(
        &mut self,
        combine: Function,
        generic_item: InputId,
        filter: Lit,
        item: NodeId,
    ) -> (Lit, NodeId) {
        let has_items = self.graph.add_tail_search(generic_item, filter);
        match self.graph.inputs.find_list_length(generic_item) {
            Some(length)
                if combine == Function::Add
                    && filter == TRUE
                    && self.graph.as_constant(item).is_some() =>
            {
                let skipped_count = self.graph.add_constant(MAX_LIST_LENGTH as i64);
                let count = self.graph.add_application(Function::Subtract, length, skipped_count);
                (has_items, self.graph.add_application(Function::Multiply, item, count))
            }
            _ => (has_items, self.graph.add_tail(combine, generic_item, filter, item)),
        }
    }
}
