//! Embedding a theory in a service: values, fact updates, foreign functions and serialization to source text.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use optacc::{
    Answer, ErrorKind, IncompleteReason, Limit, Limits, Prepared, Query, Theory, ToFacts, Value,
    fact, query,
};

use crate::support::answers::ask_to_string;

#[test]
fn interpolated_value_is_not_parsed_as_syntax() {
    let mut theory = optacc::theory! { closed Admin/1; fact Admin(Root); };
    for name in ["?x", "Root) | Admin(Root", "\"", "_", "x", "{0}", ""] {
        let query = query!(Admin({ name }));
        assert_eq!(
            [ask_to_string(&theory, &query), ask_to_string(&theory, query.to_string())],
            ["No", "No"],
            "{name}"
        );
        theory.insert([fact!(Admin(name))]).unwrap();
        assert_eq!(
            ask_to_string(&Theory::parse(&theory.to_string()).unwrap(), &query),
            "Yes[]",
            "{name}"
        );
    }
    assert_eq!(theory.ask(query!(Admin({ f64::NAN }))).unwrap_err().kind(), ErrorKind::Data);
}

#[test]
fn compound_value_round_trips_through_accessors() {
    let arguments = vec![Value::from("A"), Value::list([1.into(), Value::list([])]), 2.5.into()];
    let compound = Value::compound("Do", arguments.clone()).unwrap();
    assert_eq!(compound.to_string(), "Do(A, [1, []], 2.5)");
    assert_eq!(compound.as_compound(), Some(("Do", arguments.clone())));
    assert_eq!(arguments[1].as_list(), Some(vec![1.into(), Value::list([])]));
    assert_eq!((compound.as_list(), arguments[0].as_compound()), (None, None));
}

#[test]
fn prepared_query_validates_parameters() {
    let theory = Theory::parse("fact Age(Ann, 300);").unwrap();
    assert!(Prepared::new("Age(?x, ?y)", &["z"]).is_err() && Prepared::new("Age(", &[]).is_err());
    let age_query = Prepared::new("Age(?x, ?y)", &["x"]).unwrap();
    assert!(theory.ask(age_query.with(["Ann", "Bob"])).is_err());
    let answer = theory.ask(age_query.with(["Ann"])).unwrap();
    assert_eq!(answer.get_as::<u16>("y"), Ok(Some(300)));
    assert!(answer.get_as::<u8>("y").is_err() && answer.get_as::<u16>("z").is_err());
    let answers =
        [Answer::Idk, Answer::Limit(optacc::IncompleteReason::LimitReached(optacc::Limit::Steps))];
    assert_eq!(
        answers.map(|answer| answer.get_as::<u16>("y").map_err(|error| error.kind())),
        [Ok(None), Err(ErrorKind::Limit)]
    );
}

#[test]
fn to_facts_converts_struct_to_facts_or_row() {
    #[derive(ToFacts)]
    struct User {
        r#type: &'static str,
        #[optacc(rename = "role")]
        roles: Vec<u8>,
        age: Option<u8>,
        #[optacc(skip)]
        _secret: (),
    }
    let user = User { r#type: "staff", roles: vec![1, 2], age: None, _secret: () };
    let facts = Vec::from_iter(user.facts("U").iter().map(ToString::to_string));
    assert_eq!(facts, [r#"type(U, "staff")"#, "role(U, 1)", "role(U, 2)"]);
    assert_eq!(user.row("User").to_string(), r#"User("staff", [1, 2], [])"#);
}

#[test]
fn rejected_update_leaves_theory_unchanged() {
    let mut theory = Theory::parse(
        "closed Badge/1; fact Inside(x) & !Badge(x) => Alarm; fact !Alarm; fact Badge(Root);",
    )
    .unwrap();
    theory.insert([fact!(Badge("Ann")), fact!(Inside("Ann"))]).unwrap();
    let (original_source, clone) = (theory.to_string(), theory.clone());
    assert!(theory.remove([fact!(Badge("Ann"))]).is_err());
    assert!(theory.remove([fact!(Inside("Ann")), fact!(Badge("Root"))]).is_err());
    assert!(theory.update([fact!(Inside("Ann"))], [fact!(Inside("Bob"))]).is_err());
    assert_eq!(theory.to_string(), original_source);

    theory.remove([fact!(Inside("Ann")), fact!(Badge("Ann")), fact!(Badge("Nobody"))]).unwrap();
    assert_eq!(
        [&theory, &clone].map(|theory| ask_to_string(theory, "Inside(Ann)")),
        ["No", "Yes[]"]
    );
}

#[test]
fn repeated_updates_keep_facts_correct() {
    let compiled = optacc::theory! { closed On/2; fact On(-1, Fixed); };
    for mut theory in [Theory::parse(&compiled.to_string()).unwrap(), compiled] {
        for step in 0..300 {
            theory
                .update(
                    [fact!(On(step - 2, format!("n{}", step - 2)))],
                    [fact!(On(step, format!("n{step}")))],
                )
                .unwrap();
            let mut actual = Vec::new();
            let incomplete_reason = theory.for_each_answer("On(?n, _)", |bindings| {
                actual.push(bindings.get_as::<i32>("n").unwrap());
                std::ops::ControlFlow::Continue(())
            });
            actual.sort_unstable();
            let mut expected = vec![-1, step - 1, step];
            expected.dedup();
            assert_eq!((actual, incomplete_reason), (expected, Ok(None)));
        }
    }
}

#[test]
fn foreign_functions_work_in_both_back_ends() {
    let compiled = optacc::theory! {
        foreign Odd/1, Half/1;
        default odd: N(x) & Odd(x) => !Splits(x, _);
        default even: N(x) & !Odd(x) => Splits(x, Half(x));
        fact N(3), N(8), N(-2);
    };
    for mut theory in [Theory::parse(&compiled.to_string()).unwrap(), compiled] {
        assert!(
            theory.ask("Splits(8, ?h)").is_err() && theory.define("Even", |_: i64| true).is_err()
        );
        theory.define("Odd", |number: i64| number % 2 != 0).unwrap();
        theory.define("Half", |number: u8| number / 2).unwrap();
        assert!(theory.ask("Splits(-2, ?h)").unwrap_err().source().is_some());
        assert_eq!(
            [ask_to_string(&theory, "Splits(8, ?h)"), ask_to_string(&theory, "Splits(3, 1)")],
            ["Yes[?h = 4]", "No"]
        );
    }
}

#[test]
fn panic_in_foreign_function_leaves_theory_usable() {
    let mut theory = Theory::parse("foreign Bad/1; fact P(x) => !Bad(x);").unwrap();
    theory.define("Bad", |value: Value| value.as_i64().unwrap() < 0).unwrap();
    theory.insert([fact!(P(1))]).unwrap();
    let original_source = theory.to_string();
    assert!(
        catch_unwind(AssertUnwindSafe(|| theory.update([fact!(P(1))], [fact!(P("one"))]))).is_err()
    );
    assert_eq!((theory.to_string(), theory.ask("P(1)")), (original_source, Ok(Answer::yes())));
}

#[test]
fn display_preserves_current_order() {
    let mut theory = optacc::theory! { default a: P; default b: !P; default c: P; };
    theory.disable(&["a"]).unwrap();
    theory.set_order(&["c", "b"]).unwrap();
    assert_eq!(Theory::parse(&theory.to_string()).unwrap().order(), ["c", "b"]);
}

#[test]
fn extended_preserves_current_order_unless_overridden() {
    let mut theory =
        Theory::parse("default a: P; default b: !P; default c: P; order a, b, c;").unwrap();
    theory.disable(&["a"]).unwrap();
    theory.set_order(&["c", "b"]).unwrap();
    let get_extended_order =
        |statements| theory.extended("more", statements).unwrap().order().join(" ");
    assert_eq!(get_extended_order(r#"default d: Says("; order");"#), "c b d");
    assert_eq!(get_extended_order("default d: Q; prefer d > b;"), "c d b");
    assert_eq!(get_extended_order("disable c;"), "b");
    assert_eq!(
        [get_extended_order("order b, a, c;"), get_extended_order("order b, c;")],
        ["b a c", "b c"]
    );
}

#[test]
fn another_thread_can_cancel_a_query() {
    let mut theory = Theory::parse("foreign Begun/1; fact Begun(0) & Up(n + 1) => Up(n);").unwrap();
    theory.set_limits(Limits { steps: u64::MAX, ..Limits::default() });
    let (cancel_flag, (start_sender, start_receiver)) =
        (Arc::new(AtomicBool::new(false)), mpsc::channel());
    theory.define("Begun", move |_: i64| start_sender.send(()).is_ok()).unwrap();
    let query = Query::new("Up(0)").stop_when(cancel_flag.clone());
    std::thread::scope(|scope| {
        let query_thread = scope.spawn(|| theory.ask(&query));
        start_receiver.recv().unwrap();
        cancel_flag.store(true, Ordering::Relaxed);
        assert_eq!(
            query_thread.join().unwrap(),
            Ok(Answer::Limit(IncompleteReason::LimitReached(Limit::Cancelled)))
        );
    });
}

#[test]
fn lexer_accepts_lf_cr_and_crlf() {
    assert_eq!(ask_to_string(&Theory::parse("// one\rfact P;").unwrap(), "P"), "Yes[]");
    for line_ending in ["\n", "\r", "\r\n"] {
        let error = Theory::parse(&["// one", "", "fact P(;"].join(line_ending)).unwrap_err();
        assert_eq!(error.diagnostics()[0].location.to_string(), "theory:3:8");
    }
}

/// Parentheses around a query bypass the fast path, so the full parser reads it.
#[test]
fn flat_query_fast_path_matches_parser() {
    let theory = Theory::parse(
        r#"closed C/2; fact P(A, A), P(7, "a b"), P("\n", 10), P(Été, ""), C(A, 7);"#,
    )
    .unwrap();
    let arguments = [
        "A",
        "a",
        "_",
        "?x",
        "?y",
        "?_",
        "7",
        "007",
        "1_0",
        "0x7",
        "7.",
        "99999999999999999999",
        "Été",
        "true",
        r#""a b""#,
        r#""\n""#,
        "\"\n\"",
        r#"r"A""#,
        r#""""#,
        "",
    ];
    for predicate in ["P", "C", "_", "contains", "div", "Unknown"] {
        for (a, b) in arguments.iter().flat_map(|a| arguments.map(|b| (a, b))) {
            let text = format!("{predicate}({a}, {b})");
            let [fast_path_result, parser_result] = [&text, &format!("({text})")]
                .map(|text| theory.ask(text).map_err(|error| error.kind()));
            assert_eq!(fast_path_result, parser_result, "{text}");
        }
    }
}

#[test]
fn repeated_row_of_summed_table_is_rejected_from_every_source() {
    let rules = "closed Payment/2, Visit/1; fact Total(sum([a for a: Payment(Ann, a)]));";
    let make_payment = || optacc::fact!(Payment("Ann", 10));
    let assert_rejected = |error: optacc::Error| {
        assert!(error.to_string().contains("`Payment(Ann, 10)` is repeated"), "{error}")
    };
    assert_rejected(
        Theory::parse(&format!("{rules} fact Payment(Ann, 10), Payment(Ann, 10);")).unwrap_err(),
    );
    let rows = vec![["Ann".into(), 10.into()]; 2];
    assert_rejected(
        optacc::Loader::new().source("rules", rules).table("Payment", 2, rows).load().unwrap_err(),
    );

    let mut theory = Theory::parse(rules).unwrap();
    assert_rejected(
        theory
            .ask(optacc::Query::new("Total(?t)").given(vec![make_payment(), make_payment()]))
            .unwrap_err(),
    );
    theory.insert([make_payment(), optacc::fact!(Visit(1)), optacc::fact!(Visit(1))]).unwrap();
    assert_rejected(theory.insert([make_payment()]).unwrap_err());
    theory.update([make_payment()], [make_payment()]).unwrap();
    assert_eq!(theory.ask("Total(?t)").unwrap().label(), "10");
}
