//! Checks that each record in a rule's conditions is linked to the rule's subject, and finds the rules that read a container.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, OrderedMap, Set, Type};
use smol_str::SmolStr;

use crate::hir::{Callee, Comparison, Expr, ExprKind, Field, Hir, Rule, Schema, VariableId};

/// A rule with more alternatives than this is not checked.
const MAX_ALTERNATIVES: usize = 4096;

/// Returns an error for each rule with a record that is not linked, and fills in [`Schema::container_reads`].
pub fn check_links(hir: &Hir, schema: &mut Schema) -> Vec<SpannedDiagnostic> {
    let mut errors = Vec::new();
    for rule in hir.rules().filter(|rule| !rule.has_errors && rule.variables.len() > 1) {
        let Some((subject, record)) = find_decided_subject(rule, schema) else { continue };
        let records = list_record_variables(rule, schema);
        errors.extend(check_rule(rule, subject, &records, schema));
        for container in records.into_values().flatten() {
            let read = [record.clone(), container];
            if read[0] != read[1]
                && schema.list_nested_records(&read[1]).contains(&record)
                && !schema.container_reads.contains(&read)
            {
                schema.container_reads.push(read);
            }
        }
    }
    errors
}

/// The variable whose declared decision `rule` concludes, and the record of that decision.
fn find_decided_subject(rule: &Rule, schema: &Schema) -> Option<(VariableId, SmolStr)> {
    let get_subject = |expr: &Expr| {
        let (mut owner, name) = expr.as_field().or_else(|| {
            expr.as_atom().and_then(|(name, arguments)| Some((arguments.first()?, name)))
        })?;
        let record = schema.find_decision(&name.text)?.record.clone()?;
        while let Some((outer, _)) = owner.as_field() {
            owner = outer;
        }
        Some((owner.as_variable()?, record))
    };
    // The concluded field is an operand of the literal. The other operand may read other decisions.
    rule.conclusion().walk().find_map(|expr| match &expr.kind {
        ExprKind::In(pair) => pair.iter().rev().find_map(get_subject),
        ExprKind::Compare(_, pair) => pair.iter().find_map(get_subject),
        _ => get_subject(expr),
    })
}

/// The free variables whose declared fields `rule` reads, each with its record if only one is possible.
fn list_record_variables(rule: &Rule, schema: &Schema) -> OrderedMap<VariableId, Option<SmolStr>> {
    let free_variables = Set::from_iter(rule.free_variables().map(|(id, _)| id));
    let mut records = OrderedMap::<VariableId, Option<SmolStr>>::default();
    for (owner, name) in rule.formula.walk().filter_map(Expr::as_field) {
        let owners = Vec::from_iter(
            schema
                .iter_fields()
                .filter(|field| field.name == name.text)
                .filter_map(|field| field.record.as_ref()),
        );
        if let Some(variable) = owner
            .as_variable()
            .filter(|variable| free_variables.contains(variable) && !owners.is_empty())
        {
            let record = match (rule.get_type(owner), &owners[..]) {
                (Some(Type::Record(record)), _) => Some(record),
                (_, [only]) => Some((*only).clone()),
                _ => None,
            };
            let known = records.entry(variable).or_default();
            *known = known.take().or(record);
        }
    }
    records
}

fn check_rule(
    rule: &Rule,
    subject: VariableId,
    records: &OrderedMap<VariableId, Option<SmolStr>>,
    schema: &Schema,
) -> Option<SpannedDiagnostic> {
    if records.keys().all(|&variable| variable == subject) {
        return None;
    }
    let alternatives = multiply_out(&rule.conditions())?;
    let unlinked = alternatives.iter().find_map(|literals| {
        let linked = find_linked_variables(literals, subject);
        let exprs = literals.iter().copied().chain([rule.conclusion()]).flat_map(Expr::walk);
        exprs
            .filter_map(|expr| Some((expr.as_variable()?, expr.span)))
            .find(|(variable, _)| records.contains_key(variable) && !linked.contains(variable))
    });
    let (variable, span) = unlinked?;
    let format_link = |[item, container]: [VariableId; 2]| {
        let [item_record, container_record] =
            [item, container].map(|id| records.get(&id)?.as_ref());
        let is_link = |field: &&Field| {
            field.get_inner_record().is_some_and(|record| Some(record) == item_record)
        };
        let field = schema.get_input_fields(container_record?).iter().find(is_link)?;
        let [item, container] = [item, container].map(|id| &rule.variable(id).name);
        Some(format!(
            "{item} {} {container}.{}",
            if field.is_list() { "in" } else { "=" },
            field.name
        ))
    };
    let link = format_link([variable, subject]).or_else(|| format_link([subject, variable]));
    let [name, subject] = [variable, subject].map(|id| &rule.variable(id).name);
    let link = link.unwrap_or_else(|| format!("{name} in {subject}.items"));
    let message = format!(
        "nothing links `{name}` to `{subject}` here, so it could be any record of the input"
    );
    let help = if alternatives.len() > 1 {
        format!(
            "`&` binds more tightly than `|`, so put the alternatives in brackets, as in `{link} & (A | B)`"
        )
    } else {
        format!("correct its spelling, or link it with a condition such as `{link}`")
    };
    Some(SpannedDiagnostic::error(DiagnosticCode::UnboundVariable, span, message, help))
}

/// The disjunctive normal form of the conjunction of `conditions`. Negations and quantifiers are not expanded.
fn multiply_out<'h>(conditions: &[&'h Expr]) -> Option<Vec<Vec<&'h Expr>>> {
    let mut alternatives = vec![Vec::new()];
    for &condition in conditions {
        let ExprKind::Or(operands) = &condition.kind else {
            alternatives.iter_mut().for_each(|literals| literals.push(condition));
            continue;
        };
        let mut product = Vec::new();
        for operand in operands {
            for suffix in multiply_out(&operand.conjuncts())? {
                (product.len() + alternatives.len() <= MAX_ALTERNATIVES).then_some(())?;
                product.extend(alternatives.iter().map(|prefix| [&prefix[..], &suffix].concat()));
            }
        }
        alternatives = product;
    }
    Some(alternatives)
}

/// The variables that a chain of equations, memberships and atoms among `literals` connects to `subject`.
fn find_linked_variables(literals: &[&Expr], subject: VariableId) -> Set<VariableId> {
    let is_link = |literal: &&&Expr| {
        matches!(
            literal.kind,
            ExprKind::In(_)
                | ExprKind::Compare(Comparison::Equal, _)
                | ExprKind::Call(Callee::Predicate | Callee::ForeignPredicate, ..)
                | ExprKind::Quantified(..)
        )
    };
    let mut links = Vec::from_iter(
        literals.iter().filter(is_link).map(|literal| Vec::from_iter(literal.free_variables())),
    );
    let mut linked = Set::from_iter([subject]);
    while let Some(index) =
        links.iter().position(|link| link.iter().any(|variable| linked.contains(variable)))
    {
        linked.extend(links.swap_remove(index));
    }
    linked
}
