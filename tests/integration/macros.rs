//! Every invocation syntax of the macros.
#![deny(warnings)]

use optacc::{ErrorKind, Fact, Theory};

use crate::support::answers::ask_to_string;

optacc::embed! {
    fn build_theory_in_item() -> Theory {
        optacc::theory!< fact E(x) & N_E(x) => S(x,G); hyp N_E(x); fact 3>2 => Sure;>
    }
}

#[test]
fn brace_and_angle_bracket_syntax_are_equivalent() {
    let braces = optacc::theory! { fact E(x) & N_E(x) => S(x,G); hyp N_E(x); };
    let angles = optacc::theory!(< fact E(x) & N_E(x) => S(x,G); hyp N_E(x); >);
    optacc::embed! { let embedded = theory!< fact E(x) & N_E(x) => S(x,G); hyp N_E(x); >; }
    for mut theory in [braces, angles, embedded, build_theory_in_item()] {
        assert_eq!(ask_to_string(&theory, "S(Z, ?c)"), "IDK");
        theory.insert([Fact::new("E", ["Z"])]).unwrap();
        assert_eq!(ask_to_string(&theory, "S(Z, ?c)"), "Yes[?c = G]");
    }
}

#[test]
fn rust_tokens_parse_like_source_text() {
    let theory = optacc::theory! {
        //! An inner doc comment.
        /// An outer one.
        closed Gone/1;
        fact Level(A, -2), /* a /* nested */ comment */ type(A, r#"say "hi""#), Half(0.5, 1_000, 0xff);
        fact Level(?who, x) & x<-1 &!Gone(?who) => Low(?who);
    };
    assert_eq!(
        ask_to_string(&theory, "Low(?x) & type(?x, ?t)"),
        r#"Yes[?x = A, ?t = "say \"hi\""]"#
    );
    assert_eq!(ask_to_string(&theory, "Half(1 / 2, 1000, 255)"), "Yes[]");
    let rule = &theory.explain("Low(A)").unwrap().proof[1].rules[0];
    assert_eq!(rule.text, "fact Level(?who, x) & x<-1 &!Gone(?who) => Low(?who);");
    assert_eq!(include_str!("macros.rs").lines().nth(rule.line - 1).unwrap().trim(), rule.text);
}

#[test]
fn closed_table_accepts_facts_at_run_time() {
    let mut theory =
        optacc::theory! { closed Staff/1; fact Admin(Ann); fact Admin(x) & !Staff(x) => false; };
    assert_eq!(theory.ask("Admin(Ann)").unwrap_err().kind(), ErrorKind::Inconsistent);
    theory.insert([Fact::new("Staff", ["Ann"])]).unwrap();
    assert_eq!(ask_to_string(&theory, "Admin(?x) & Staff(?x)"), "Yes[?x = Ann]");
}

#[test]
fn facts_added_at_run_time_reach_native_rules() {
    let mut theory =
        optacc::theory! { fact Length([], 0); fact Length(t, n) => Length([_ | t], n + 1); };
    theory.insert([Fact::new("Length", [optacc::Value::from("Rest"), 10.into()])]).unwrap();
    assert_eq!(ask_to_string(&theory, "Length([A, B | Rest], ?n)"), "Yes[?n = 12]");
}

#[test]
fn large_compiled_theory_matches_loaded_theory() {
    macro_rules! build_large_theory {
        ($($step:literal)*) => {
            optacc::theory! {
                fact Score(A, 7), Score(B, 42), Score(C, 200), Tags(B, [Old, New]);
                fact Total([], 0), Band(x, b) & Total(t, n) => Total([x | t], n + b);
                fact Mixed(A, _) & Total([A, B, A], n) => Sum(n);
                $(
                    fact Score(x, s) & s >= $step & s < $step + 1 => Band(x, $step * 2);
                    fact Score(x, $step) & Tags(x, [t | _]) => Tagged(x, Pair(t, $step)) | Odd(x);
                    fact Band(x, $step) & Tags(x, [_, t]) => !Odd(x) & Seen(t);
                    fact Band(x, b) & Score(x, s) & (b + s) % 101 = $step => Mixed(x, [$step, s]);
                )*
            }
        };
    }
    let compiled = build_large_theory!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60
        61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89
        90 91 92 93 94 95 96 97 98 99);
    for theory in [optacc::Theory::parse(&compiled.to_string()).unwrap(), compiled] {
        let labels = ["Mixed(A, ?m)", "Tagged(B, ?t)", "Band(C, ?b)", "Sum(?n)"]
            .map(|query| theory.ask(query).unwrap().label());
        assert_eq!(labels, ["[21, 7]", "Pair(Old, 42)", "IDK", "112"]);
    }
}

#[test]
fn expr_fragment_keeps_its_grouping() {
    macro_rules! build_doubling_theory {
        ($sum:expr, $test:expr, $signature:expr) => {
            optacc::theory! { closed $signature; fact Twice($sum * 2), Left; fact $test & Never => Reached; }
        };
    }
    let theory = build_doubling_theory!(1 + 2, Left | Right, Gone / 1);
    assert_eq!(
        ["Twice(?n)", "Reached", "Gone(A)"].map(|query| ask_to_string(&theory, query)),
        ["Yes[?n = 6]", "IDK", "No"]
    );
}

#[test]
fn records_and_fields_parse_like_source_text() {
    let compiled = optacc::theory! {
        record Order { coupon: text?, sizes: [integer]?, }
        decide Order.total: integer;
        /// A reason
        /// on two lines.
        default plain: missing(o.coupon) => o.total = sum([s for s in o.sizes if s > 1]); /// Another.
        default free: o.total = 0;
        fact O1.sizes = [1, 2, 3];
    };
    for theory in [Theory::parse(&compiled.to_string()).unwrap(), compiled] {
        assert_eq!(ask_to_string(&theory, "O1.total = ?a & O2.total = ?b"), "Yes[?a = 5, ?b = 0]");
    }
}

#[test]
fn inserted_fact_is_visible_in_compiled_loop() {
    let mut theory = optacc::theory! {
        fact Length([], 0);
        fact Length(l, n) => Length([_ | l], n + 1);
    };
    assert_eq!(theory.ask("Length([A, B | Rest], ?n)"), Ok(optacc::Answer::Idk));
    theory.insert([optacc::fact!(Length("Rest", 10))]).unwrap();
    assert_eq!(theory.ask("Length([A, B | Rest], ?n)").unwrap().label(), "12");
}

#[test]
fn to_facts_uses_the_resolved_type_of_each_field() {
    use optacc::{Date, Timestamp, ToFacts};

    type Sizes = Vec<u8>;
    macro_rules! define_row {
        ($($name:ident: $type:ty),*) => {
            #[derive(ToFacts)]
            struct Row { $($name: $type),* }
        };
    }
    define_row!(tags: Vec<&'static str>, note: Option<String>, sizes: Sizes, weight: f32, day: Date, time: Timestamp);
    let row = Row {
        tags: vec!["A", "B"],
        note: None,
        sizes: vec![1, 2],
        weight: 0.1,
        day: Date::constant(2024, 2, 29),
        time: Timestamp::constant(60, 0),
    };
    let [day, time] = [r#"date("2024-02-29")"#, r#"timestamp("1970-01-01T00:01:00Z")"#];
    assert_eq!(
        Vec::from_iter(row.facts("R").iter().map(Fact::to_string)).join(" "),
        format!(
            "tags(R, A) tags(R, B) sizes(R, 1) sizes(R, 2) weight(R, 0.1) day(R, {day}) time(R, {time})"
        )
    );
    assert_eq!(row.row("Row").to_string(), format!("Row([A, B], [], [1, 2], 0.1, {day}, {time})"));
}

#[test]
fn query_parameter_may_occur_only_inside_a_comprehension() {
    let limit = 1;
    let query = optacc::query!(?count = len([n for n in [1, 2, 3] if n > {limit}]));
    assert_eq!(Theory::parse("").unwrap().ask(query).unwrap().to_string(), "Yes[?count = 2]");
}
