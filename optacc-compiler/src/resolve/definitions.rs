//! Collects the `const` and `function` statements, and checks them. [`Resolver`] expands their uses.

use optacc_grammar::SpannedDiagnostic;
use optacc_grammar::syntax::{Definition, ExprKind, Name, Statement, StatementKind};
use optacc_runtime::{ABSTENTION, DiagnosticCode, Function, OrderedMap, Test};
use smol_str::SmolStr;

use super::expr::{Context, Globals, Resolver};
use crate::graph::find_components;
use crate::hir::Definitions;

/// Returns the definitions. One that is recursive or has an error expands to `_`, so that its uses add no errors.
pub fn resolve_definitions(
    statements: &[Statement],
    is_foreign: &(dyn Fn(&str, usize) -> bool + Sync),
    diagnostics: &mut Vec<SpannedDiagnostic>,
) -> Definitions {
    let mut written = OrderedMap::<&SmolStr, &Definition>::default();
    for statement in statements {
        let StatementKind::Definition(definition) = &statement.kind else { continue };
        let name = &definition.name;
        match written.get(&name.text) {
            Some(first) => {
                let message = format!("`{}` is defined twice", name.text);
                let error = SpannedDiagnostic::error(
                    DiagnosticCode::DuplicateName,
                    name.span,
                    message,
                    "rename one",
                );
                diagnostics.push(error.with_label(first.name.span, "the first"));
            }
            None => {
                diagnostics.extend(check_signature(definition, is_foreign));
                written.insert(&name.text, definition);
            }
        }
    }
    let mut uses = Vec::new();
    for (index, definition) in written.values().enumerate() {
        for name in list_used_names(definition) {
            uses.extend(written.get_index_of(name).map(|used_index| (index, used_index)));
        }
    }

    // Each component comes after those that it uses.
    let mut definitions = Definitions::default();
    for component in find_components(written.len(), &uses).0 {
        let first = written[component[0]];
        let error_count = diagnostics.len();
        if component.len() > 1 || list_used_names(first).contains(&&first.name.text) {
            let names =
                Vec::from_iter(component.iter().map(|&index| written[index].name.text.as_str()));
            let message = format!("the definition of `{}` is recursive", names.join("` and `"));
            diagnostics.push(make_error(&first.name, message, "use `fact` rules for recursion"));
        } else {
            let globals = Globals { is_foreign, definitions: &definitions };
            Resolver::new(Context::Theory, globals, diagnostics).check_definition(first);
        }
        for index in component {
            let mut definition = written[index].clone();
            if diagnostics.len() > error_count {
                definition.body.kind = ExprKind::Name("_".into());
            }
            definitions.insert(definition.name.text.clone(), definition);
        }
    }
    definitions
}

/// The names in the body of `definition` that may refer to a definition.
fn list_used_names(definition: &Definition) -> Vec<&SmolStr> {
    let is_parameter = |name: &SmolStr| {
        definition.parameters.iter().flatten().any(|parameter| parameter.text == *name)
    };
    let names = definition.body.walk().filter_map(|expr| match &expr.kind {
        ExprKind::Name(name) if name.starts_with(char::is_uppercase) && !is_parameter(name) => {
            Some(name)
        }
        ExprKind::Apply(name, _) => Some(&name.text),
        _ => None,
    });
    names.collect()
}

fn check_signature(
    Definition { name, parameters, .. }: &Definition,
    is_foreign: &dyn Fn(&str, usize) -> bool,
) -> Option<SpannedDiagnostic> {
    let text = &name.text;
    let Some(parameters) = parameters else {
        let is_valid = text.starts_with(char::is_uppercase) && text != ABSTENTION;
        let message = format!("`{text}` cannot name a constant");
        return (!is_valid).then(|| {
            make_error(
                name,
                message,
                "start it with a capital letter, as in `MAX_FEE`, and avoid `IDK`",
            )
        });
    };
    let is_built_in = Function::iter_names().any(|built_in| built_in == text)
        || Test::find_text_test(text).is_some()
        || text == "missing";
    if is_built_in || is_foreign(text, parameters.len()) {
        return Some(make_error(
            name,
            format!("there is already a function `{text}`"),
            "rename this one",
        ));
    }
    let is_repeated = |&(index, parameter): &(usize, &Name)| {
        parameters[..index].iter().any(|other| other.text == parameter.text)
    };
    let (_, repeated) = parameters.iter().enumerate().find(is_repeated)?;
    Some(make_error(
        repeated,
        format!("`{text}` has the parameter `{}` twice", repeated.text),
        "rename one",
    ))
}

fn make_error(name: &Name, message: String, help: &str) -> SpannedDiagnostic {
    SpannedDiagnostic::error(DiagnosticCode::InvalidDeclaration, name.span, message, help)
}
