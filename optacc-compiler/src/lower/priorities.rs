//! Resolves the `prefer`, `order` and `disable` statements.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, OrderedMap, find_nearest};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use smol_str::SmolStr;

use crate::hir::{Name, Statement, StatementKind};
use crate::program::{Hypothesis, HypothesisId, OrderError, Preferences};

type HypothesisNames = OrderedMap<SmolStr, Span>;

/// Returns the fixed preferences, and the enabled hypotheses in descending priority.
pub fn resolve_priorities(
    statements: &[Statement],
    names: &HypothesisNames,
    hypotheses: &[Hypothesis],
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> (Preferences, Vec<HypothesisId>) {
    // Hard rules between decisions rank in source order, above all other hypotheses.
    let hard_rules = Vec::from_iter(
        hypotheses
            .iter()
            .filter(|rule| rule.is_hard)
            .filter_map(|rule| names.get_index_of(&rule.name).map(HypothesisId::new)),
    );
    let hard_over_default_pairs = hard_rules.last().into_iter().flat_map(|&last_hard_rule| {
        HypothesisId::all(names.len())
            .filter(|other| !hard_rules.contains(other))
            .map(move |other| (last_hard_rule, other))
    });
    let mut pairs = Vec::from_iter(
        hard_rules
            .windows(2)
            .map(|pair| (pair[0], pair[1]))
            .chain(hard_over_default_pairs)
            .map(|(superior, inferior)| (superior, inferior, Span::default())),
    );
    let mut is_disabled = vec![false; names.len()];
    let mut order_statement = None;
    let initial_diagnostic_count = diagnostics.len();
    for statement in statements {
        let mut resolve_names = |list: &[Name]| {
            list.iter()
                .filter_map(|name| resolve_name(name, names, diagnostics))
                .collect::<Vec<_>>()
        };
        match &statement.kind {
            StatementKind::Prefer(list) => {
                pairs.extend(
                    resolve_names(list).windows(2).map(|pair| (pair[0], pair[1], statement.span)),
                );
            }
            StatementKind::Disable(list) => resolve_names(list)
                .into_iter()
                .for_each(|hypothesis| is_disabled[hypothesis] = true),
            StatementKind::Order(list) => {
                order_statement =
                    Some(([hard_rules.clone(), resolve_names(list)].concat(), list, statement.span))
            }
            _ => {}
        }
    }
    diagnostics.extend(check_cycles(&pairs, names));
    if diagnostics.len() > initial_diagnostic_count {
        return Default::default();
    }

    let preferences = Preferences::new(
        names.len(),
        pairs.iter().map(|&(superior, inferior, _)| (superior, inferior)),
    );
    let mut order = match order_statement {
        Some((order, list, span)) => {
            diagnostics.extend(check_order_completeness(&order, &is_disabled, names, span));
            diagnostics.extend(
                preferences
                    .check_order(&order)
                    .err()
                    .map(|violation| make_order_error(&violation, list, names)),
            );
            order
        }
        None => preferences.get_default_order().into_iter().collect(),
    };
    order.retain(|&hypothesis| !is_disabled[hypothesis]);
    (preferences, order)
}

fn resolve_name(
    name: &Name,
    names: &HypothesisNames,
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> Option<HypothesisId> {
    let hypothesis = names.get_index_of(&name.text).map(HypothesisId::new);
    if hypothesis.is_none() {
        let help = "remove it, or declare it with `default` or `hyp`; if this file was learned, learn again starting from it";
        diagnostics.push(
            SpannedDiagnostic::error(
                DiagnosticCode::UnknownHypothesis,
                name.span,
                format!("no hypothesis is named `{}`", name.text),
                help,
            )
            .with_suggestion(find_nearest(&name.text, names.keys().map(SmolStr::as_str))),
        );
    }
    hypothesis
}

fn get_name(hypothesis: HypothesisId, names: &HypothesisNames) -> &str {
    names.get_index(hypothesis.index()).map_or("", |(name, _)| name)
}

fn format_names(hypotheses: &[HypothesisId], names: &HypothesisNames) -> String {
    let displayed_names: Vec<_> =
        hypotheses.iter().take(10).map(|&hypothesis| get_name(hypothesis, names)).collect();
    let suffix = if hypotheses.len() > 10 {
        format!(" and {} more", hypotheses.len() - 10)
    } else {
        String::new()
    };
    format!("`{}`{suffix}", displayed_names.join("`, `"))
}

fn check_cycles(
    pairs: &[(HypothesisId, HypothesisId, Span)],
    names: &HypothesisNames,
) -> Option<SpannedDiagnostic> {
    let graph = DiGraph::<(), (), usize>::from_edges(
        pairs.iter().map(|&(superior, inferior, _)| (superior.index(), inferior.index())),
    );
    let mut component_indices = vec![0; graph.node_count()];
    for (index, component) in kosaraju_scc(&graph).iter().enumerate() {
        component.iter().for_each(|node| component_indices[node.index()] = index);
    }
    let &(first, _, last_span) = pairs.iter().rfind(|&&(superior, inferior, _)| {
        component_indices[superior] == component_indices[inferior]
    })?;
    let members: Vec<_> = HypothesisId::all(component_indices.len())
        .filter(|&hypothesis| component_indices[hypothesis] == component_indices[first])
        .collect();
    let message = format!("the preferences among {} form a cycle", format_names(&members, names));
    let other_pairs = pairs
        .iter()
        .filter(|&&(a, b, span)| span != last_span && members.contains(&a) && members.contains(&b));
    let error = SpannedDiagnostic::error(
        DiagnosticCode::InvalidPriority,
        last_span,
        message,
        "remove one of them",
    );
    Some(
        other_pairs
            .take(5)
            .fold(error, |error, &(_, _, span)| error.with_label(span, "part of the cycle")),
    )
}

fn check_order_completeness(
    order: &[HypothesisId],
    is_disabled: &[bool],
    names: &HypothesisNames,
    span: Span,
) -> Option<SpannedDiagnostic> {
    let mut is_covered = is_disabled.to_vec();
    order.iter().for_each(|&hypothesis| is_covered[hypothesis] = true);
    let missing: Vec<_> =
        HypothesisId::all(names.len()).filter(|&hypothesis| !is_covered[hypothesis]).collect();
    let declaration_span = names[missing.first()?.index()];
    let message = format!("this order leaves out {}", format_names(&missing, names));
    Some(
        SpannedDiagnostic::error(
            DiagnosticCode::IncompleteOrder,
            span,
            message,
            "name every hypothesis that is not disabled; if this order was learned, learn again starting from its file",
        )
        .with_label(declaration_span, "declared here"),
    )
}

fn make_order_error(
    violation: &OrderError,
    list: &[Name],
    names: &HypothesisNames,
) -> SpannedDiagnostic {
    let find_span = |hypothesis| {
        list.iter().rfind(|name| name.text == get_name(hypothesis, names)).map(|name| name.span)
    };
    match *violation {
        OrderError::Repeated(hypothesis) => {
            let message = format!("`{}` is in this order twice", get_name(hypothesis, names));
            SpannedDiagnostic::error(
                DiagnosticCode::InvalidPriority,
                find_span(hypothesis).unwrap_or_default(),
                message,
                "remove one",
            )
        }
        OrderError::Inverted { superior, inferior } => {
            let (superior_name, inferior_name) =
                (get_name(superior, names), get_name(inferior, names));
            let message = format!(
                "this order puts `{inferior_name}` first, but `prefer` puts `{superior_name}` above it"
            );
            SpannedDiagnostic::error(
                DiagnosticCode::InvalidPriority,
                find_span(inferior).unwrap_or_default(),
                message,
                format!("move `{superior_name}` before `{inferior_name}`"),
            )
        }
    }
}
