//! The HIR that the front end builds.

use optacc_compiler::hir::{Binding, Callee, ClaimValue, Expr, ExprKind, Rule};
use optacc_compiler::{TypedTheory, parse_condition};
use optacc_grammar::Sources;
use optacc_runtime::{DiagnosticCode, Function};

const DECLARATIONS: &str = "record Item { price: decimal, count: integer }
    record Order { items: [Item], placed: date, vip: bool, country: text }
    decide Order.risk: Low | High;";

fn build_theory(text: &str) -> (TypedTheory, Sources) {
    let sources = Sources::from_text("test.thy", text);
    (TypedTheory::from_sources(&sources), sources)
}

/// The last rule of `text`, which must have no error.
fn build_rule(text: &str) -> (Rule, Sources) {
    let (theory, sources) = build_theory(text);
    assert_eq!([theory.syntax_errors, theory.errors].concat(), [], "{text}");
    (theory.hir.rules().last().unwrap().clone(), sources)
}

fn find_expr<'h>(rule: &'h Rule, sources: &Sources, text: &str) -> &'h Expr {
    rule.formula.walk().find(|expr| sources.text(expr.span) == text).unwrap()
}

#[test]
fn bound_variable_shadows_free_variable_of_same_name() {
    let (rule, _) = build_rule("fact P(x) & (exists x, Y: Q(?x, Y)) => R(?x, Y);");
    let uses = Vec::from_iter(rule.formula.variables().map(|variable| variable.index()));
    assert_eq!(uses, [0, 1, 2, 0]);
    let variables = rule.variables.iter().map(|variable| (variable.binding, variable.use_count));
    assert_eq!(
        Vec::from_iter(variables),
        [(Binding::Free, 2), (Binding::Bound, 1), (Binding::Bound, 1)]
    );
}

#[test]
fn callee_depends_on_position_arity_and_foreign_declarations() {
    let (rule, _) = build_rule(
        "foreign abs/1, Near/1; fact len(len(x), len(x, x), abs(x)) & Near(x) & missing(x.f) & missing(x);",
    );
    let callees = rule.formula.walk().filter_map(|expr| {
        if let ExprKind::Call(callee, ..) = expr.kind { Some(callee) } else { None }
    });
    use Callee::*;
    let expected = [
        Predicate,
        Builtin(Function::Length),
        Constructor,
        ForeignFunction,
        ForeignPredicate,
        Missing,
        Predicate,
    ];
    assert_eq!(Vec::from_iter(callees), expected);
}

#[test]
fn terms_have_inferred_types() {
    let (rule, sources) = build_rule(&format!(
        "{DECLARATIONS} default d: t > 1 & t = sum([i.price * i.count for i in o.items]) & Rate(o.placed + 7, u) => o.risk = High;"
    ));
    for (text, expected) in [
        ("o", Some("Order")),
        ("i", Some("Item")),
        ("t", Some("decimal")),
        ("i.count", Some("integer")),
        ("[i.price * i.count for i in o.items]", Some("[decimal]")),
        ("o.placed + 7", Some("date")),
        ("o.risk", Some("Low | High")),
        ("u", None),
    ] {
        let actual =
            rule.get_type(find_expr(&rule, &sources, text)).map(|actual| actual.to_string());
        assert_eq!(actual.as_deref(), expected, "{text}");
    }
}

#[test]
fn statements_are_analysed_beside_syntax_errors() {
    let (theory, sources) =
        build_theory(&format!("{DECLARATIONS} fact (; default d: o.contry = DE => o.risk = Hihg;"));
    assert_eq!(theory.syntax_errors.len(), 1);
    let fixes = theory.errors.iter().map(|error| {
        let (span, replacement) = error.fix.as_deref().unwrap();
        (error.code, sources.text(*span), replacement.as_str())
    });
    let expected = [
        (DiagnosticCode::UnknownField, "contry", "country"),
        (DiagnosticCode::UnknownChoice, "Hihg", "High"),
    ];
    assert_eq!(Vec::from_iter(fixes), expected);
}

#[test]
fn rule_splits_at_every_top_level_implication() {
    let (rule, sources) =
        build_rule("/// The reason.\ndefault d: A & (B & (C | D)) => E => (F => G) | H;");
    let conditions =
        Vec::from_iter(rule.conditions().iter().map(|condition| sources.text(condition.span)));
    assert_eq!(conditions, ["A", "B", "(C | D)", "E"]);
    assert_eq!(sources.text(rule.conclusion().span), "(F => G) | H");
    assert_eq!(rule.doc.as_deref(), Some("The reason."));
    assert!(rule.claim().is_none());
}

#[test]
fn equivalent_spellings_give_the_same_claim() {
    for (conclusion, is_positive) in [
        ("o.risk = High", true),
        ("High = o.risk", true),
        ("risk(o, High)", true),
        ("High in o.risk", true),
        ("o.risk != High", false),
        ("!(o.risk = High)", false),
        ("!risk(o, High)", false),
    ] {
        let (rule, _) = build_rule(&format!("default d: P(o) => {conclusion};"));
        let claim = rule.claim().unwrap();
        assert_eq!((claim.predicate, claim.is_positive), ("risk", is_positive), "{conclusion}");
        assert!(claim.subject.unwrap().as_variable().is_some());
        assert_eq!(claim.term().and_then(Expr::evaluate), Some("High".into()));
    }
    let (rule, _) = build_rule("default d: !o.vip;");
    assert!(
        matches!(rule.claim(), Some(claim) if claim.is_positive && matches!(claim.value, ClaimValue::Boolean(false)))
    );
}

#[test]
fn printer_keeps_only_necessary_parentheses() {
    for (text, expected) in [
        ("((A)&(B|C))=>(D=>E)", "A & (B | C) => D => E"),
        ("(A => B) => (C <=> !(D & E))", "(A => B) => (C <=> !(D & E))"),
        ("(x - (y - 1)) * -z = (x / y) div 2.50", "(x - (y - 1)) * -z = x / y div 2.50"),
        (
            "(forall x, Y: P(x, Y, r\"\\d\")) & !x = IDK",
            "(forall x, ?Y: P(x, Y, \"\\\\d\")) & !(x = IDK)",
        ),
        (
            "P([x, _|?rest], [i.a for i in x.b if i.c], [v for v, w: Q(v, w)])",
            "P([x, _ | ?rest], [i.a for i in x.b if i.c], [v for v, w: Q(v, w)])",
        ),
    ] {
        let print = |formula: &str| build_rule(&format!("default d: {formula};")).0.to_string();
        assert_eq!(print(text), expected);
        assert_eq!(print(expected), expected);
    }
}

#[test]
fn evaluator_folds_constant_terms() {
    for (term, expected) in [
        ("0.1 + 0.2 * -(1 + 1)", Some("-0.3")),
        ("round(2 / 3, 2)", Some("0.67")),
        ("date(\"2024-02-28\") + 2", Some("date(\"2024-03-01\")")),
        ("concat(lower(AB), 1, \"!\")", Some("\"ab1!\"")),
        ("extract(\"id 42\", r\"(\\d+)\", \"${1}\")", Some("\"42\"")),
        (
            "[len([1, 2 | [3]]), sum([1, 2.5]), max([A, B]), F(true)]",
            Some("[3, 3.5, B, F(\"true\")]"),
        ),
        ("min([])", None),
        ("1 / 0", None),
        ("x + 1", None),
        ("Order1.total", None),
    ] {
        let (rule, _) = build_rule(&format!("default d: P({term});"));
        let value = rule.formula.children().next().unwrap().evaluate();
        assert_eq!(value.map(|value| value.to_string()).as_deref(), expected, "{term}");
    }
}

#[test]
fn condition_may_use_a_variable_of_its_rule_only_inside_a_list() {
    let text = "len([j for j in [1, 2] if j < o.limit]) > 1";
    let condition = parse_condition(text).unwrap();
    let names = condition.formula.free_variables().map(|id| condition.variable(id).name.as_str());
    assert_eq!(Vec::from_iter(names), ["o"]);
    let (theory, _) = build_theory(&format!("default d: {text} => P;"));
    assert_eq!(theory.errors[0].code, DiagnosticCode::UnboundVariable);
}
