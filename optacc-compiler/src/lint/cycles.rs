//! Finds decisions about one subject that read each other. Where all the rules of such a cycle apply, they are in doubt.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::{DiagnosticCode, Set};

use crate::graph::{find_components, find_path};
use crate::lower::source_rule::{RuleLiteral, SourceRule};
use crate::program::{Program, Semantics};
use crate::term::Terms;

pub fn check_cycles(
    rules: &[SourceRule],
    program: &Program,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    let decided = &program.schema.decided;
    if program.semantics != Semantics::Coherent || decided.is_empty() {
        return;
    }
    let find_decision = |literal: &RuleLiteral| {
        let &[subject, _] = terms.get_arguments(literal.atom) else { return None };
        Some((
            decided
                .iter()
                .position(|field| field.name == terms.get_name(literal.atom.functor()))?,
            subject,
        ))
    };
    let (mut edges, mut spans) = (Vec::new(), Vec::new());
    for rule in rules {
        for (concluded, subject) in rule.conclusions.iter().filter_map(find_decision) {
            for condition in &rule.conditions {
                // One item of a list may follow from another.
                if let Some((read, read_subject)) = find_decision(condition)
                    && read_subject == subject
                    && !(read == concluded && decided[read].is_list())
                {
                    edges.push((concluded, read));
                    spans.push(condition.span);
                }
            }
        }
    }
    let ((_, components), mut reported) = (find_components(decided.len(), &edges), Set::default());
    for (&(concluded, read), span) in edges.iter().zip(spans) {
        if components[concluded] == components[read] && reported.insert(components[read]) {
            let names = Vec::from_iter(
                find_path(&edges, read, concluded)
                    .into_iter()
                    .map(|index| decided[index].name.as_str()),
            );
            let name = &decided[concluded].name;
            let message = format!(
                "`{name}` depends on itself, in the cycle `{name}` -> `{}`",
                names.join("` -> `")
            );
            let help = "split one of them into two decisions, of which the second reads the first; an input that enters the cycle may be an error";
            warnings.push(SpannedDiagnostic::warning(
                DiagnosticCode::DecisionCycle,
                span,
                message,
                help,
            ));
        }
    }
}
