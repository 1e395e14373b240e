//! Each diagnostic, as the loader formats it.

use optacc::{Loader, Query, Theory, fact};

fn format_diagnostics(text: &str) -> String {
    match Theory::parse(text) {
        Ok(theory) => {
            theory.warnings().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n")
        }
        Err(error) => error.to_string(),
    }
}

fn format_all_diagnostics(texts: &[&str]) -> String {
    let reports = texts.iter().map(|text| {
        Some(format_diagnostics(text))
            .filter(|report| !report.is_empty())
            .unwrap_or_else(|| panic!("{text} produces no diagnostic"))
    });
    reports.collect::<Vec<_>>().join("\n\n")
}

#[test]
fn syntax_errors_are_reported() {
    insta::assert_snapshot!(format_all_diagnostics(&[
        "fact P(A)\nfact Q(A);",
        "fact P(A) && Q(A);\nfact P(x) -> Q(x);\nfact Q(x) :- P(x);\nfact P(A).\nfact Fine(A);",
        "fcat P;\nP(A);\nfact P(A;\nfact P &;\nprefer a;\nclosed P;",
        "fact P <=> Q <=> R;\nfact 1 < 2 < 3;\nfact P Q;",
        "fact P(“a”);",
        "fact P(\"a\\d\"), P(12ab);\nfact P(99999999999999999999);",
        "fact P(\"open);",
        "/* open",
    ]));
}

#[test]
fn semantic_errors_are_reported_together() {
    insta::assert_snapshot!(format_all_diagnostics(&[
        "fact Bird(tweety);\nfact Edge(a, B);\nfact P(true), 3, Q((A & B));\nfact matches(A, \"(\");\nsemantics cohrent;",
        "hyp P(x) & Q(x);\ndefault d(A): P;\ndefault e: P;\nhyp e: Q;",
        "default dove: P(oops);\ndefault hawk: !P(A);\norder dove, hwak;",
        "default a: P; default b: Q;\nprefer a > b;\nprefer b > a;",
        "default a: P; default b: Q; default c: R;\nprefer a > b;\norder b, a;",
        "default a: P;\norder a, a;",
        "closed Vip/1;\ndefault d: Rich(x) => Vip(x);\nfact Rich(x) => Vip(x);\nhyp Vip(x);",
        "closed Wins/1, Move/2;\nfact Move(x, y) & !Wins(y) => Wins(x);",
    ]));
}

#[test]
fn inconsistency_error_lists_only_conflicting_statements() {
    insta::assert_snapshot!(format_all_diagnostics(&[
        "fact Penguin(Tweety), Bird(Polly);\nfact Bird(x) => Flies(x);\nfact Penguin(x) => Bird(x);\nfact Cat(Tom);\nconstraint Penguin(x) => !Flies(x);",
        "fact P | Q;\nfact R | S;\nfact P <=> Q;\nfact !P | !Q;",
    ]));
}

#[test]
fn lints_are_reported() {
    insta::assert_snapshot!(format_all_diagnostics(&[
        "fact Elephant(Z);\ndefault gray: Elephnat(x) => Gray(x);",
        "fact Age(Al, 3);\nfact Age(x) => Old(x);",
        "fact Parent(x, y) & Parent(y, ?kid) => Grandparent(x, ?kdi);",
        "hyp Normal(x);",
        "closed Banned/1;\nfact Baned(Al);\nfact User(x) & !Banned(x) => Can(x);",
        "fact Note(x, t) & startswith(t, \"a\") & abs(t) > 5 => Odd(x);",
        "fact Born(Al, 2024-01-15);",
        "default grounded: Penguin(x) => !Flies(x);\ndefault flies: Bird(x) => Flies(x);\ndefault waddles: Waddles(x) => Penguin(x);\nprefer grounded > flies; semantics lexicographic;",
    ]));
}

#[test]
fn ineffective_rules_are_reported() {
    let stages = "fact Risk(x, High) => !Ship(x, Air);\ndefault fast: Ship(x, Air);\ndefault big: Big(x) => Risk(x, High);";
    let unique_fee_rule = "fact Fee(x, a) & Fee(x, b) => a = b;";
    insta::assert_snapshot!(format_all_diagnostics(&[
        "default d: total(x, t) => fee(x, mim(t, 5));\nfact name(x, n) => key(x, Lower(n));",
        "default d: payee(x, p) & contains(lower(p), \"TESCO\") => Food(x);\nfact payee(x, p) & l = lower(p) & (l = \"Aldi\" | matches(l, \"^[A-Z]+ ltd\")) => Shop(x);",
        "default d: total(x, t) & t > 100 & 100 >= t => Odd(x);\ndefault e: land(x, c) & c = \"DE\" & c = \"FR\" => Near(x);",
        "default d: land(x, [\"DE\", \"FR\"]) => Near(x);\ndefault e: note(x, n) & n = \"\" => Bare(x);\ndefault f: zip(x, 01234) => Local(x);",
        &format!("{unique_fee_rule}\ndefault a: A(x) => Fee(x, Waived);\ndefault b: B(x) => Fee(x, Wavied);\nfact Fee(x, waived) => P(x);").replace("waived", "\"waived\""),
        "fact Bird(Polly), Brid(Tweety);\ndefault a: Bird(x) => Approve(x);\ndefault b: Cat(x) => Aprove(x);",
        "default a: A(x) => Risk(x, High);\ndefault b: Risk(x, Low);\ndefault c: Risk(x, Low) => Approve(x);",
        &format!("{unique_fee_rule}\ndefault vip: Fee(x, f) & Vip(x) => Fee(x, f * 0.9);\ndefault hurt: Flies(x) & Hurt(x) => !Flies(x);"),
        "default d: A(x) => B(x) & (C(x) => D(x));",
 "default d: age(x, X) & X > 5 => Old(x);\ndefault e: Old(x) & !(size(x, n) & n > 5) => Small(x);",
 "default a: A(x) => Risk(x, High);\ndefault b: !Risk(x, _) & !note(x, _) => Safe(x);",
        stages,
    ]));
    assert_eq!(format_diagnostics(&format!("{stages} prefer big > fast;")), "");
    assert_eq!(format_diagnostics(&format!("{stages} prefer fast > big;")), "");
}

const TICKET: &str = "record Ticket { opened: timestamp, closed: timestamp, days: integer, price: decimal, app: text }
    decide Ticket.late: bool; decide Ticket.fee: decimal;\n";

#[test]
fn lints_for_units_versions_and_bounds() {
    for (rules, expected) in [
        ("default a: t.closed > t.opened + 30 => t.late;", "`30 * 86400`"),
        ("default a: t.closed - t.days > t.opened => t.late;", "`t.days * 86400`"),
        ("default a: t.closed - t.opened > 30 => t.late;", "`30 * 86400`"),
        ("default a: 1.5 < abs(t.closed - t.opened) => t.late;", "`1.5 * 86400`"),
        ("default a: t.app >= \"1.9.0\" => t.late;", "looks like a version"),
        ("default a: \"v2.1-beta\" < t.app => t.late;", "looks like a version"),
        ("default a: fold(t.app) = \"straße\" => t.late;", "write \"strasse\""),
        ("default a: t.fee <= 5; default b: t.fee = t.price / 10;", "`min(value, limit)`"),
        (
            "default b: t.fee = min(t.price, 9); fact t.days > 1 => 5 <= t.fee;",
            "`max(value, limit)`",
        ),
    ] {
        let theory = Theory::parse(&format!("{TICKET}{rules}")).unwrap();
        let warnings = theory.warnings();
        assert!(
            matches!(warnings, [warning] if warning.to_string().contains(expected)),
            "{rules}: {warnings:?}"
        );
    }
    assert!(
        format_diagnostics("default a: timestamp(t.closed) - timestamp(t.opened) > 30 => t.late;")
            .contains("`30 * 86400`")
    );
    for rules in [
        "default a: t.closed > t.opened + 30 * 86400 & t.closed > t.opened + 3600 & t.closed - t.opened > 0 => t.late;",
        "default a: t.closed - t.opened > 30 * 1 & date(t.closed) - date(t.opened) > 30 => t.late;",
        "default a: t.app = \"1.9.0\" | t.app > \"2024.01.31\" => t.late;",
        "default a: t.fee <= 5; default b: t.fee = min(t.price, 5); default c: t.fee = 9;",
        "default b: t.days > 1 => t.fee = t.price; default a: t.fee <= 5;",
    ] {
        assert_eq!(format_diagnostics(&format!("{TICKET}{rules}")), "", "{rules}");
    }
}

#[test]
fn errors_for_sums_templates_time_zones_and_null() {
    let check_formula =
        |formula: &str| Theory::parse(&format!("closed Pay/2; fact {formula} => Done;"));
    for (formula, expected) in [
        ("sum([a for a: Pay(_, a)]) > 1", "name it and list it"),
        ("l = [a for a: Pay(_, a)] & sum(l) > 1", "name it and list it"),
        ("sum([2 * b for b in [a for a: a > 0 & Pay(_, a)]]) > 1", "name it and list it"),
        ("sum([a for a in [1, 2] if Pay(_, a)]) > 1", "name it and list it"),
        ("sum([a for a: Pay(p, a)]) > 1", "list its name"),
        (r#"extract("a", "(a)", "$1") = "a""#, "`$$` for a dollar sign"),
        (r#"extract("a", "(a)", "${1") = "a""#, "`$$` for a dollar sign"),
        (r#"Pay(p, _) & extract("a", p, "5$") = "a""#, "`$$` for a dollar sign"),
        (r#"extract("a", "(?<id>a)", "${di}") = "a""#, "the group `${di}`"),
        (r#"year("2024-01-01T10:00:00[Mars/Olympus]") = 1"#, "this is not a date"),
        (r#"year("2024-01-01T10:00:00+01:00[Asia/Tokyo]") = 1"#, "this is not a date"),
        (r#"year("2024-03-10T02:30:00[America/Los_Angeles]") = 1"#, "this is not a date"),
        (r#"year("2024-11-03T01:30:00[America/Los_Angeles]") = 1"#, "this is not a date"),
        ("O.coupon = null", "`missing("),
    ] {
        let error = check_formula(formula).unwrap_err().to_string();
        assert!(error.contains(expected), "{formula}: {error}");
    }
    for formula in [
        "sum([a for p, a: Pay(p, a) & !Pay(_, p)]) > 1",
        "sum([a for a: exists p: Pay(p, a)]) > 1",
        "max([a for a: Pay(_, a)]) > len([a for a: Pay(_, a)])",
    ] {
        check_formula(formula).unwrap();
    }
    let theory = Theory::parse(r#"fact Pattern("(a)");"#).unwrap();
    let error = theory.ask(r#"Pattern(?p) & extract("a", ?p, "${2}") = ?t"#).unwrap_err();
    assert!(error.to_string().contains("a group that the pattern does not define"), "{error}");
}

#[test]
fn open_predicate_in_list_quantifier_is_reported() {
    let rules = "record Guest { age: integer } record Party { guests: [Guest] }
        decide Guest.meal: Small | Large; decide Party.quiet: bool; decide Party.large_count: integer;
        fact g.age < 18 => Child(g);
        default large: g.age > 9 => g.meal = Large;
        default counted: p.large_count = len([g for g in p.guests if g.meal = Large]);
        default no_children: (forall g: g in p.guests => !Child(g) & g.meal = Large) => p.quiet;";
    assert!(
        Theory::parse(rules)
            .unwrap()
            .warnings()
            .iter()
            .any(|warning| warning.help.contains("`closed Child/1;`"))
    );
    assert_eq!(format_diagnostics(&format!("{rules} closed Child/1;")), "");
}

#[test]
fn error_of_rule_that_does_not_decide_is_not_reported() {
    let theory = Theory::parse(
        "decide ratio: decimal; decide divisor: integer; decide shares: [decimal];
        default guard: o.size = 0 => o.ratio = 0;
        default divide: o.ratio = o.total / o.size + 1;
        default one: o.divisor = 1;
        default zero: o.divisor = 0;
        default share: round(o.total / o.divisor) in o.shares;
        fact O1.size = 0, O1.total = 3;",
    )
    .unwrap();
    let explanation = theory.explain("O1.ratio = ?r").unwrap().to_string();
    assert!(explanation.contains("guard(O1), assumed"), "{explanation}");
    let mut shares = Vec::new();
    let collect = |bindings: &optacc::Bindings| {
        shares.push(format!("{bindings:?}"));
        std::ops::ControlFlow::Continue(())
    };
    theory.for_each_answer("shares(O1, ?v)", collect).unwrap();
    assert_eq!(shares.len(), 1, "{shares:?}");
}

#[test]
fn error_in_decided_value_is_reported() {
    for rule in
        ["floor(1 / o.size) = n => o.rate = n", "o.rate = sum([floor(1 / n) for n in [o.size]])"]
    {
        let text = format!("decide rate: integer; fact O1.size = 0; default rated: {rule};");
        let error = Theory::parse(&text).unwrap().ask("O1.rate = ?r").unwrap_err();
        assert!(error.to_string().contains("divides by zero"), "{rule}: {error}");
    }
}

#[test]
fn typo_lint_compares_table_keys_with_choices() {
    let rules =
        "record Policy { plan: Basic | Plus } decide Policy.excess: integer; closed Excess/2;
        default listed: Excess(p.plan, e) => p.excess = e;";
    assert_eq!(
        format_diagnostics(&format!("{rules} fact Excess(Plus, 100), Excess(Legacy, 50);")),
        ""
    );
    assert!(
        format_diagnostics(&format!("{rules} fact Excess(Pluss, 100);")).contains("write `Plus`")
    );
}

#[test]
fn declarations_detect_typos_and_type_errors() {
    let declarations = "record Item { price: decimal }\nrecord Order { country: text, tier: Basic | Gold, placed: date, items: [Item] };\ndecide Order.risk: Low | High;\ndecide Order.fee: decimal;\n";
    let typos = [
        "default a: o.contry = \"XX\" & contry(o, \"YY\") => o.risk = Hihg;",
        "default a: i in o.items & i.prise > 1 & o.items.price > 1 => risk(o, High);",
        "default a: o.country = 49 & o.placed > \"2024-01-01\" & o.tier > Basic & o.country => o.risk = High;",
        "default a: o.country = [\"DE\"] & o.tier in [Gold, Silver] & \"D\" in o.country => o.fee = mim(1, 2);",
        "default a: o.placed + o.placed > 1 & sum(o.items) > 1 & date(\"2024-02-30\") = o.placed => o.risk = High;",
        "default a: missing(o.risk) => o.fee = 1;\ndefault b: o.fee = 2 => o.country = \"DE\";",
        "default a: o.fee = len([x for x: Open(x)]) + len([y for i in o.items]);\ndefault b: o.fee = len([x for x: Open(x)]);",
        "record Order { a: txet, a: Low | low, b: [text?] }\ndecide risk: text;\ndecide country: [Item];",
    ];
    insta::assert_snapshot!(format_all_diagnostics(
        &typos.map(|typo| format!("{declarations}{typo}")).each_ref().map(String::as_str)
    ));
}

#[test]
fn predicate_typo_in_fact_is_reported() {
    let rules = "default barred: Blocked(x) => !Enter(x);";
    let mut theory = Theory::parse(rules).unwrap();
    let typos = [fact!(Blokced("Al")), fact!(Blocked("Al", 1))];
    for typo in typos.chunks(1) {
        let error = theory.check_spelling(Query::new("Enter(Al)").given(typo)).unwrap_err();
        assert!(error.to_string().ends_with("it has `Blocked/1`"), "{error}");
    }
    theory.insert([fact!(Blocked("Bo")), fact!(Unrelated("Bo"))]).unwrap();
    assert_eq!(theory.warnings(), []);
    theory.insert(typos).unwrap();
    assert_eq!(theory.warnings().len(), 2);

    let loaded =
        Loader::new().source("theory", rules).table("Blokced", 1, [["Al".into()]]).load().unwrap();
    assert_eq!(loaded.warnings(), &theory.warnings()[..1]);
}

#[test]
fn valid_theories_trigger_no_lint() {
    let one_line = "fact E(x) & N_E(x) => S(x,G); hyp N_E(x);";
    let chained = "default a: B(x) => C(x); default p: C(x) => F(x); default q: D(x) => !F(x); prefer a > p > q;";
    let competing_rules =
        "default p: C(x) => !F(x); default q: D(x) => F(x); default r: E(x) => F(x); prefer p > q;";
    for text in [
        one_line,
        chained,
        competing_rules,
        include_str!("../cases/paper_zelda.thy"),
        "default r10: v10(x, v) => y(x, v);",
 "record A { date: date, rate: decimal, tags: [text], parts: [A] } decide A.to: [text];
  default a: (exists y: y in x.tags) & len([y.rate for y in x.parts]) > 0 & t in x.tags & year(x.date) = 2024 => t in x.to;",
        "fact y(x, a) & y(x, b) => a = b; default a: y(x, Iran); default b: y(x, Iraq); default c: y(x, Tax); default d: y(x, Iran) | Big(x) => y(x, Taxi);",
        "fact note(x, v) & (v = lower(v) | contains(v, \"URGENT\")) => Read(x);",
        "fact y(x, a) & y(x, b) => a = b; default a: y(x, Tier1); default b: y(x, Tier2); default c: y(x, \"good\"); default d: y(x, \"vgood\"); default e: y(x, GradeA); default f: y(x, GradeB);",
        "fact y(x, A) => Q(x); fact y(x, B) => !Q(x); default a: y(x, A); default b: y(x, B);",
        "fact Nat(Z); fact Nat(n) => Nat(succ(n)); fact Owns(x, y) => Has(x, Pair(x, y));",
        "fact note(x, t) & matches(lower(t), r\"\\D\\S+|X\") & size(x, n) & n >= 5 & n <= 5 & n > 0900 - 0899 => At(x, Time(09, 05));",
        "default d: A(x) => B(x) => C(x); default e: Level(x, n) & Next(x, y) => Level(y, n + 1); fact Level(x, a) & Level(x, b) => a = b;",
        "fact vote1(x, v) => A(v, x); fact vote2(x, v) => A(v, x);",
    ] {
        assert_eq!(format_diagnostics(text), "", "{text}");
    }
}

#[test]
fn query_errors_are_reported() {
    let theory = Theory::parse("fact Size(Box, 0);\nfact Size(x, n) => Ratio(x, 1 / n);").unwrap();
    let errors =
        ["Size(x, ?n)", "P | Q", "Size(Box", "", "Ratio(Box, ?r)", "?x = 9223372036854775807 + 1"]
            .map(|query| theory.ask(query).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n\n"));
}
