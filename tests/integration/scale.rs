//! Searches terminate, and their cost grows no faster than the theory. Cost is measured in steps, not time.

use std::ops::ControlFlow;
use std::time::Duration;

use optacc::{Answer, ErrorKind, IncompleteReason, Limit, Limits, Loader, Theory};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const SEMANTICS: [&str; 2] = ["semantics coherent;", "semantics lexicographic;"];

/// Loads `text` with a tenth of the default step limit.
fn load_theory(text: &str) -> Theory {
    Loader::new()
        .source("theory", text)
        .limits(Limits { steps: 40_000_000, ..Limits::default() })
        .load()
        .unwrap()
}

fn repeat_statement(count: usize, format_statement: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|i| format_statement(i, i + 1)).collect()
}

#[track_caller]
fn assert_answers(text: &str, expected: &[(&str, &str)]) {
    let theory = load_theory(text);
    assert!(theory.warnings().iter().all(|warning| !warning.message.contains("consistent")));
    for (query, expected_answer) in expected {
        assert_eq!(theory.ask(query).unwrap().to_string(), *expected_answer, "{query}");
    }
}

#[test]
fn long_rule_chains_stay_within_step_limit() {
    let boundary_facts = "fact P0(A), P0(B), Bad(B); fact P2000(x) & Bad(x) => false;";
    let hard_rules = repeat_statement(2000, |i, j| format!("fact P{i}(x) => P{j}(x);"))
        + &boundary_facts.replace("P0(B),", "");
    assert_answers(&hard_rules, &[("P2000(?x)", "Yes[?x = A]"), ("P0(B)", "No"), ("P0(C)", "IDK")]);
    for semantics in SEMANTICS {
        let default_rules =
            repeat_statement(1000, |i, j| format!("default d{i}: P{i}(x) => P{j}(x);"))
                + &boundary_facts.replace("2000", "1000")
                + semantics;
        assert_answers(
            &default_rules,
            &[("P1000(?x)", "Yes[?x = A]"), ("P1000(B)", "No"), ("P500(B)", "Yes[]")],
        );
    }
}

#[test]
fn join_starts_from_bound_arguments_in_any_literal_order() {
    let tables = repeat_statement(5000, |i, _| {
        let tier = if i == 7 { "Rare" } else { "Gold" };
        format!("fact Tier(R{i}, {tier}), Region(C{i}, R{i}), Customer(O{i}, C{i});")
    });
    let rules = "fact Tier(r, Gold) & Region(c, r) & Customer(o, c) => Usual(o);
        fact Tier(r, Rare) & Region(c, r) & Customer(o, c) => Odd(o);
        default free: Tier(r, Gold) & Region(c, r) & Customer(o, c) => Free(o);";
    let mut theory = load_theory(&(tables + rules));
    theory.set_limits(Limits { steps: 2000, ..Limits::default() });
    for (query, expected_answer) in [
        ("Usual(O4999)", "Yes[]"),
        ("Usual(O7)", "IDK"),
        ("Free(O4999)", "Yes[]"),
        ("Odd(?o)", "Yes[?o = O7]"),
    ] {
        assert_eq!(theory.ask(query).unwrap().to_string(), expected_answer, "{query}");
    }
}

#[test]
fn diamond_shaped_proofs_stay_within_step_limit() {
    let layers = repeat_statement(200, |i, j| {
        format!("fact P{i}(x) => L{i}(x) & R{i}(x); fact L{i}(x) | R{i}(x) => P{j}(x);")
    });
    assert_answers(&format!("{layers} fact P0(A);"), &[("P200(A)", "Yes[]"), ("P200(B)", "IDK")]);
    for semantics in SEMANTICS {
        assert_answers(
            &format!("{layers} default d: P0(x); fact !P200(B); {semantics}"),
            &[("P200(A)", "Yes[]"), ("P100(B)", "No")],
        );
    }
    let fibonacci =
        "fact Fib(0, 0), Fib(1, 1); fact n > 1 & Fib(n - 1, a) & Fib(n - 2, b) => Fib(n, a + b);";
    assert_answers(fibonacci, &[("Fib(80, ?n)", "Yes[?n = 23416728348467685]")]);
}

#[test]
fn many_competing_defaults_stay_within_step_limit() {
    for semantics in SEMANTICS {
        let order: Vec<String> = (0..200).rev().map(|i| format!("d{i}")).collect();
        let competing_rules =
            repeat_statement(200, |i, _| format!("default d{i}: Known(x) => Value(x, {i});"));
        let text = format!(
            "fact Value(x, a) & Value(x, b) => a = b; default k: Known(A); {competing_rules} order k, {}; {semantics}",
            order.join(", ")
        );
        assert_answers(&text, &[("Value(A, ?v)", "Yes[?v = 199]"), ("Value(A, 3)", "No")]);
    }
    // Each default is reinstated because its predecessor is defeated.
    assert_answers(
        &repeat_statement(1000, |i, j| format!("default d{i}: P{i}; fact !P{i} | !P{j};")),
        &[("P998", "Yes[]"), ("P999", "No")],
    );
}

#[test]
fn large_cyclic_graphs_stay_within_step_limit() {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut edges = repeat_statement(5000, |i, j| format!("fact Edge({i}, {});", j % 5000));
    edges.extend((0..15_000).map(|_| {
        format!("fact Edge({}, {});", rng.random_range(0..5000), rng.random_range(0..5000))
    }));
    for recursion in
        ["Path(x, y) & Edge(y, z)", "Edge(x, y) & Path(y, z)", "Path(x, y) & Path(y, z)"]
    {
        let text = format!(
            "{edges} fact Edge(x, y) => Path(x, y); fact {recursion} => Path(x, z);
            default safe: Host(x) => Safe(x); fact Path(x, y) & Infected(y) => !Safe(x); fact Host(0), Host(Alone), Infected(77);"
        );
        let expected = [
            ("Path(0, 4999)", "Yes[]"),
            ("Path(?x, 7) & ?x = 8", "Yes[?x = 8]"),
            ("Path(?x, ?y)", "Yes[?x = 0, ?y = 1]"),
            ("Safe(0)", "No"),
        ];
        assert_answers(&text, &[&expected[..], &[("Safe(?h)", "Yes[?h = Alone]")]].concat());
    }
    let propagation_rules = format!(
        "{edges} default start: On(0); fact On(x) & Edge(x, y) => On(y); default off: !On(77);"
    );
    assert_answers(&propagation_rules, &[("On(4999)", "Yes[]"), ("!On(77)", "No")]);
}

#[test]
fn clausification_avoids_exponential_growth() {
    let nested_equivalences =
        repeat_statement(60, |i, _| format!("(P{i} <=> ")) + "Q" + &")".repeat(60);
    let wide_disjunction = repeat_statement(200, |i, _| format!("(A{i} & B{i}) | ")) + "false";
    let facts = repeat_statement(60, |i, _| format!("fact P{i};"))
        + &repeat_statement(199, |i, _| format!("fact !A{i};"));
    assert_answers(
        &format!("fact {nested_equivalences}, {wide_disjunction}; {facts}"),
        &[("Q", "Yes[]"), ("B199", "Yes[]"), ("B0", "IDK")],
    );
}

#[test]
fn search_is_complete_where_depth_first_search_is_not() {
    let text = "fact Nat(Z); fact Nat(n) => Nat(S(n)); fact Two(S(S(Z))); fact Nat(a) & Nat(b) & Two(a) & Two(b) => Both;
        default good: Nat(n) => Good(n); fact !Good(Z); fact Count(0); fact Count(n) => Count(n + 1);";
    assert_answers(
        text,
        &[("Both", "Yes[]"), ("Good(?n)", "Yes[?n = S(Z)]"), ("Count(5000)", "Yes[]")],
    );
}

#[test]
fn each_limit_stops_nonterminating_query_and_is_reported() {
    let mut theory = load_theory(
        "fact Loop(n + 1) => Loop(n); fact Count(0); fact Count(n) => Count(n + 1);
        fact Double(0, t, t); fact n > 0 & Double(n - 1, F(t, t), r) => Double(n, t, r);",
    );
    let unlimited = Limits { steps: u64::MAX, memory: 2 << 30, timeout: None };
    let limits = [
        (Limits { steps: 100_000, ..unlimited }, Limit::Steps),
        (Limits { timeout: Some(Duration::from_millis(20)), ..unlimited }, Limit::Time),
    ];
    for query in ["Loop(0)", "Count(-1)", "Double(100, A, ?r)"] {
        for (limits, reason) in limits {
            theory.set_limits(limits);
            assert_eq!(
                theory.ask(query),
                Ok(Answer::Limit(IncompleteReason::LimitReached(reason))),
                "{query}"
            );
        }
    }
    theory.set_limits(Limits { memory: 1 << 20, ..unlimited });
    assert_eq!(
        theory.ask("Count(-1)"),
        Ok(Answer::Limit(IncompleteReason::LimitReached(Limit::Memory)))
    );
    assert_eq!(theory.ask("Count(2)"), Ok(Answer::yes()));
}

#[test]
fn evaluation_error_is_reported_even_if_search_diverges() {
    let theory = load_theory(
        "fact n > 0 & Grow(n * 2) => Grow(n); fact Size(A, Big); fact Size(x, n) & n > 3 => Large(x);",
    );
    for (query, message) in [
        ("Grow(1)", "`4611686018427387904 * 2` overflows"),
        ("Large(A)", "`Big > 3` needs two numbers, two texts, two dates or two timestamps"),
    ] {
        let error = theory.ask(query).unwrap_err();
        assert_eq!(
            (error.kind(), error.diagnostics()[0].message.as_str()),
            (ErrorKind::BuiltIn, message)
        );
    }
}

#[test]
fn evaluation_error_is_reported_under_negation() {
    let theory = load_theory("closed V/1, B/1; fact B(0); fact B(n) & 1 / n > 0 => V(n);");
    assert_eq!(theory.ask("!V(0)").unwrap_err().kind(), ErrorKind::BuiltIn);
}

#[test]
fn tabled_call_with_too_many_variables_reports_limit() {
    let theory =
        load_theory("fact L(0, []); fact n > 0 & L(n - 1, t) => L(n, [_ | t]); default d: P(x);");
    assert!(matches!(
        theory.ask("L(70000, ?l) & P(?l)"),
        Ok(Answer::Limit(IncompleteReason::LimitReached(_)))
    ));
}

#[test]
fn incomplete_consistency_check_is_a_warning() {
    let theory = load_theory(
        "fact Count(1); fact Count(n) => Count(n + 2); fact Count(n) & n % 2 = 0 => false;",
    );
    assert_eq!(
        theory.warnings()[0].message,
        "the facts could not be shown consistent: the search ran out of steps"
    );
}

#[test]
fn reachability_queries_to_one_target_share_work() {
    let chain = repeat_statement(20_000, |i, j| format!("fact E({i}, {j}), Node({i});"));
    for condition in ["", "& y >= 0"] {
        let text = format!(
            "closed E/2, R/2, Node/1, Cut/1; {chain}
            fact E(x, y) {condition} => R(x, y), E(x, y) & R(y, z) => R(x, z), Node(x) & !R(x, 20000) => Cut(x);"
        );
        assert_answers(
            &text,
            &[("Cut(?a)", "No"), ("R(7, 3)", "No"), ("R(19999, ?b)", "Yes[?b = 20000]")],
        );
    }
}

#[test]
fn listing_answers_stays_within_memory_limit() {
    let facts = repeat_statement(3000, |i, _| format!("fact N({i});"));
    let mut theory = load_theory(&format!(
        "{facts} default a: N(x) => P(x); default b: P(x) => Q(x); fact !Q(7);"
    ));
    theory.set_limits(Limits { memory: 12 << 20, ..Limits::default() });
    for (query, expected_count) in [("N(?a) & N(_) & ?a < 300", 300), ("Q(?a)", 2999)] {
        let mut answer_count = 0;
        let incomplete_reason = theory.for_each_answer(query, |_| {
            answer_count += 1;
            ControlFlow::Continue(())
        });
        assert_eq!((answer_count, incomplete_reason), (expected_count, Ok(None)), "{query}");
    }
}

#[test]
fn persistence_cost_is_linear_in_time_steps() {
    let switch_rules =
        "default stays_on: On(t) => On(t + 1); default stays_off: !On(t - 1) => !On(t);
        fact Press(t) => On(t + 1); fact Release(t) => !On(t + 1); fact Press(5), Release(60000);";
    let expected =
        [("On(60000)", "Yes[]"), ("On(100000)", "No"), ("On(2)", "IDK"), ("On(Noon)", "IDK")];
    assert_answers(
        &switch_rules.replace("!On(t - 1) => !On(t)", "!On(t) => !On(t + 1)"),
        &expected,
    );
    assert_answers(switch_rules, &expected[..3]);
    let theory = load_theory("default persists: On(t) => On(t + 1); fact On(0);");
    assert_eq!(theory.explain("On(3000)").unwrap().assumed.len(), 3000);
}

#[test]
fn inheritance_handles_long_chain_and_long_cycle() {
    let rules = "default revoked: Revoked(u) => !Can(u); default inherits: Parent(u, r) & Can(r) => Can(u); default granted: Granted(u) => Can(u);";
    let chain = repeat_statement(50_000, |i, j| format!("fact Parent({j}, {i});"));
    assert_answers(
        &format!("{rules} {chain} fact Granted(0), Revoked(40000);"),
        &[("Can(39999)", "Yes[]"), ("Can(50000)", "IDK")],
    );
    let cycle = repeat_statement(2000, |i, j| format!("fact Parent({}, {i});", j % 2000));
    assert_answers(
        &format!("{rules} {cycle} fact Granted(0), Revoked(1500);"),
        &[("Can(1499)", "Yes[]"), ("Can(1999)", "IDK")],
    );
    assert_answers(&format!("{rules} {cycle} fact Granted(0);"), &[("Can(1999)", "Yes[]")]);
}

#[test]
fn general_query_cost_is_independent_of_other_subjects() {
    let mut theory = load_theory(
        "fact Colour(x, a) & Colour(x, b) => a = b; default pale: Albino(x) => Colour(x, White) | Colour(x, Pink);
         default painted: Paint(x, c) => Colour(x, c);",
    );
    theory
        .insert(
            (0..100_000)
                .flat_map(|n| [optacc::fact!(Albino(n)), optacc::fact!(Paint(-n - 1, n % 5))]),
        )
        .unwrap();
    theory.set_limits(Limits { steps: 50_000, ..Limits::default() });
    assert_eq!(theory.ask("Colour(7, ?c)"), Ok(Answer::Idk));
    assert_eq!(theory.ask("Colour(7, Gray)"), Ok(Answer::No));
}

#[test]
fn decision_plan_enforces_limits_without_machine() {
    let mut theory = load_theory(
        "fact Start(0); default first: Start(t) => On(t); default next: On(t) => On(t + 1);",
    );
    theory.set_limits(Limits { steps: 2000, ..Limits::default() });
    assert_eq!(theory.ask("On(5)"), Ok(Answer::yes()));
    assert_eq!(
        theory.ask("On(5000)"),
        Ok(Answer::Limit(IncompleteReason::LimitReached(Limit::Steps)))
    );
}

#[test]
fn decision_handles_many_stored_facts_for_one_subject() {
    let facts = repeat_statement(50_000, |i, _| format!("fact Tag(C, {i});"));
    assert_answers(
        &format!("default d: Known(x) => Tag(x, A); fact Known(C); {facts}"),
        &[("Tag(C, A)", "Yes[]")],
    );
}

#[test]
fn long_list_aggregates_stay_within_step_limit() {
    let items = Vec::from_iter((0..20_000).map(|size| size.to_string())).join(", ");
    let rules = "decide total: integer; decide peak: integer;
        default summed: o.total = sum([2 * s for s in o.sizes if s > 0]);
        default largest: s in o.sizes & s >= max([t + 0 for t in o.sizes]) => o.peak = s;";
    assert_answers(
        &format!("{rules} fact O1.sizes = [{items}];"),
        &[("O1.total = ?v", "Yes[?v = 399980000]"), ("O1.peak = ?v", "Yes[?v = 19999]")],
    );
}

#[test]
fn closure_too_large_to_ground_returns_answers() {
    let edges = String::from_iter(
        (0..3000).map(|node| format!("fact Edge({node}, {});", (node + 1) % 3000)),
    );
    let rules = "fact Edge(x, y) => Path(x, y); fact Path(x, y) & Path(y, z) => Path(x, z); fact !Path(0, Out);";
    let theory = Theory::parse(&format!("{edges} {rules}")).unwrap();
    assert_eq!(theory.ask("Path(7, Out)").unwrap().to_string(), "No");
    assert_eq!(theory.ask("Path(Out, 7)").unwrap().to_string(), "IDK");
}
