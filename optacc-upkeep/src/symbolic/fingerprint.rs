//! Hashes of everything that a predicate's answers depend on. A predicate that has the same fingerprint in two
//! versions has the same answers in both.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::graph::compute_hash;
use optacc_compiler::hir::{
    Callee, Expr, ExprKind, Quantifier, Rule, Statement, StatementKind, VariableId,
};
use optacc_core::view::Set;
use optacc_core::view::{Map, OrderedSet, TheoryView};
use optacc_core::{Semantics, Theory};

/// One rule, as a node of the dependency graph.
struct RuleEntry<'s> {
    hash: u64,
    /// Its position in the order, from 1. It is 0 unless the rule is a default.
    rank: usize,
    names: Vec<&'s str>,
}

/// The dependency graph of one theory.
pub struct Fingerprints<'s> {
    /// In source order.
    rules: Vec<RuleEntry<'s>>,
    /// By predicate: the indices of the rules that can affect its answers.
    affecting_rules: Map<&'s str, Vec<usize>>,
    /// The indices of the rules that introduce unnamed individuals, which can affect any predicate.
    global_rules: Vec<usize>,
    /// By predicate: the sum of the hashes of its declarations and rows, whose order is irrelevant.
    data_hashes: Map<&'s str, u64>,
    /// The hash of the semantics and the inserted facts.
    global_hash: u64,
    cache: RefCell<Map<String, u64>>,
}

impl<'s> Fingerprints<'s> {
    /// `ranks` has the position of each enabled hypothesis in the order, from 1.
    pub fn new(theory: &'s Theory, ranks: &Map<&str, usize>) -> Self {
        let view = TheoryView(theory);
        let inserted_hashes = view.iter_inserted_facts().map(|fact| compute_hash(fact.to_string()));
        let mut graph = Self {
            rules: Vec::new(),
            affecting_rules: Map::default(),
            global_rules: Vec::new(),
            data_hashes: Map::default(),
            global_hash: inserted_hashes.fold(theory.semantics() as u64, u64::wrapping_add),
            cache: RefCell::default(),
        };
        for field in &view.schema().decided {
            graph.add_data_hash(&field.name, compute_hash(field));
        }
        for table in &view.schema().tables {
            graph.add_data_hash(&table.name, compute_hash(format!("{table:?}")));
        }
        // A predicate is closed by a `closed` statement, or by a use in `missing`.
        let parts = view.hir().rules().flat_map(|rule| rule.formula.walk());
        for (name, arity) in Set::from_iter(parts.filter_map(Expr::name_and_arity)) {
            if view.is_closed(name, arity) {
                graph.add_data_hash(name, compute_hash(("closed", arity)));
            }
        }
        let order_hash = compute_hash(theory.order());
        let used_names =
            Set::from_iter(view.hir().rules().flat_map(|rule| rule.formula.referenced_names()));
        for statement in &view.hir().statements {
            for rule in statement.rules() {
                graph.add_rule(theory, statement, rule, ranks, (order_hash, &used_names));
            }
        }
        graph
    }

    fn add_data_hash(&mut self, name: &'s str, hash: u64) {
        let sum = self.data_hashes.entry(name).or_default();
        *sum = sum.wrapping_add(hash);
    }

    fn add_rule(
        &mut self,
        theory: &Theory,
        statement: &'s Statement,
        rule: &'s Rule,
        ranks: &Map<&str, usize>,
        (order_hash, used_names): (u64, &Set<&str>),
    ) {
        let mut entry = RuleEntry {
            hash: 0,
            rank: 0,
            names: rule.formula.walk().filter_map(get_predicate_name).collect(),
        };
        let (mut parameters, mut own_name, mut decision): (&[Expr], _, _) = (&[], None, None);
        match &statement.kind {
            StatementKind::Fact(_) if is_ground_atom(&rule.formula) && entry.names.len() == 1 => {
                return self.add_data_hash(entry.names[0], hash_exprs([&rule.formula]));
            }
            StatementKind::Default(name, parameter_list, _) => {
                // A disabled default has rank 0. It stays in the graph, since a fact may conclude its atom.
                entry.rank = ranks.get(name.text.as_str()).copied().unwrap_or(0);
                (parameters, own_name) =
                    (parameter_list.as_deref().unwrap_or_default(), Some(name.text.as_str()));
                let is_one_way =
                    parameter_list.is_none() && theory.semantics() == Semantics::Coherent;
                decision = rule.claim().map(|claim| claim.predicate).filter(|name| {
                    is_one_way && TheoryView(theory).schema().find_decision(name).is_some()
                });
            }
            StatementKind::Hyp(name, _) => {
                (entry.hash, own_name) = (order_hash, name.as_ref().map(|name| name.text.as_str()));
            }
            _ => {}
        }
        entry.hash = compute_hash((
            entry.hash,
            std::mem::discriminant(&statement.kind),
            own_name.filter(|name| used_names.contains(name)),
            entry.rank == 0,
            hash_exprs(parameters.iter().chain([&rule.formula])),
        ));
        // A one-way default affects only its decision. Any other rule may also apply as its contrapositive.
        let affected_names = decision.map_or_else(|| entry.names.clone(), |name| vec![name]);
        for name in affected_names.into_iter().chain(own_name) {
            self.affecting_rules.entry(name).or_default().push(self.rules.len());
        }
        let is_existential =
            |part: &Expr| matches!(part.kind, ExprKind::Quantified(Quantifier::Exists, ..));
        self.global_rules
            .extend(rule.conclusion().walk().any(is_existential).then_some(self.rules.len()));
        entry.names.extend(own_name);
        self.rules.push(entry);
    }

    pub fn compute_fingerprint(&self, predicate: &str) -> u64 {
        if let Some(&cached) = self.cache.borrow().get(predicate) {
            return cached;
        }
        let mut names = OrderedSet::from_iter([predicate]);
        let (mut indices, mut visit_count, mut data_hash) = (OrderedSet::default(), 0, 0_u64);
        while let Some(&name) = names.get_index(visit_count) {
            let global_rules = self.global_rules.iter().filter(|_| visit_count == 0);
            for &index in self.affecting_rules.get(name).into_iter().flatten().chain(global_rules) {
                if indices.insert(index) {
                    names.extend(&self.rules[index].names);
                }
            }
            if let Some(hash) = self.data_hashes.get(name) {
                data_hash = data_hash.wrapping_add(compute_hash((name, hash)));
            }
            visit_count += 1;
        }
        // Hard rules between decisions rank in source order.
        let mut indices = Vec::from_iter(indices);
        indices.sort_by_key(|&index| (self.rules[index].rank, index));
        let rule_hashes = Vec::from_iter(indices.into_iter().map(|index| self.rules[index].hash));
        let fingerprint = compute_hash((self.global_hash, data_hash, rule_hashes));
        self.cache.borrow_mut().insert(predicate.to_owned(), fingerprint);
        fingerprint
    }
}

/// The name of the predicate, field or table that the node `expr` refers to.
fn get_predicate_name(expr: &Expr) -> Option<&str> {
    match expr.kind {
        ExprKind::Call(Callee::Builtin(_) | Callee::TextTest(_) | Callee::Missing, ..) => None,
        _ => Some(expr.name_and_arity()?.0),
    }
}

fn is_ground_atom(formula: &Expr) -> bool {
    formula.as_atom().is_some() && formula.variables().next().is_none()
}

/// Hashes `exprs` with their constants and functions expanded. The names of variables do not matter.
pub fn hash_exprs<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> u64 {
    let (mut hasher, mut variables) = (DefaultHasher::new(), OrderedSet::default());
    for part in exprs.into_iter().flat_map(Expr::walk) {
        let literal = part.literal_type().and_then(|_| part.evaluate());
        (format_node(part, &mut variables), part.children().count(), literal).hash(&mut hasher);
    }
    hasher.finish()
}

/// Formats the node `expr` without its children. A variable is its index in `variables`, so its name does not matter.
pub fn format_node(expr: &Expr, variables: &mut OrderedSet<VariableId>) -> String {
    let ids = expr.binders().iter().copied().chain(expr.as_variable());
    let indices = Vec::from_iter(ids.map(|id| variables.insert_full(id).0));
    match &expr.kind {
        ExprKind::Call(callee, name, _) => format!("{callee:?} {}()", name.text),
        ExprKind::Field(_, name) => format!(".{}", name.text),
        ExprKind::Lookup(names, _) => format!("{}[].{}", names[0].text, names[1].text),
        ExprKind::Quantified(quantifier, ..) => format!("{quantifier:?} {indices:?}"),
        ExprKind::Arithmetic(operator, _) => format!("{operator:?}"),
        ExprKind::Compare(comparison, _) => format!("{comparison:?}"),
        ExprKind::List(_, tail) => format!("list {}", tail.is_some()),
        kind => format!("{:?} {indices:?}", std::mem::discriminant(kind)),
    }
}
