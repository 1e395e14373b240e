//! Very large and very deep inputs, on a small stack and with their memory measured.

use std::sync::atomic::{AtomicUsize, Ordering};

use optacc::{
    Answer, ErrorKind, IncompleteReason, Limit, Limits, Loader, Theory, Value, fact, query,
};

const MEBIBYTE: u64 = 1 << 20;

/// Runs `job` on a 256 KB stack, and asserts that its peak heap usage is at most `max_mebibytes`.
#[track_caller]
fn run_with_memory_limit(max_mebibytes: u64, job: impl FnOnce() + Send + 'static) {
    let thread_builder = std::thread::Builder::new().stack_size(256 << 10);
    let allocations =
        thread_builder.spawn(|| allocation_counter::measure(job)).unwrap().join().unwrap();
    assert!(
        allocations.bytes_max <= max_mebibytes * MEBIBYTE,
        "{} MiB",
        allocations.bytes_max / MEBIBYTE
    );
}

fn join_generated(count: usize, separator: &str, format_item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(format_item)).join(separator)
}

/// Returns the answer to `query` as text, after asserting that the formatted explanation starts with it.
#[track_caller]
fn ask_and_explain(theory: &Theory, query: &str) -> String {
    let (answer, explanation) =
        (theory.ask(query).unwrap().to_string(), theory.explain(query).unwrap().to_string());
    assert!(explanation.starts_with(&answer));
    answer
}

/// Each nesting construct, as its prefix, innermost element and suffix.
const NESTINGS: [[&str; 3]; 10] = [
    ["(", "P(A)", ")"],
    ["!!", "P(A)", ""],
    ["P(A) => ", "P(A)", ""],
    ["(P(A) <=> ", "P(A)", ")"],
    ["forall y: ", "P(A)", ""],
    ["forall y: Q(A) | ", "P(A)", ""],
    ["F(", "A", ")"],
    ["[", "A", "]"],
    ["1 + ", "1", ""],
    ["- ", "1", ""],
];

fn build_nested([prefix, innermost, suffix]: [&str; 3], depth: usize) -> String {
    let nested = [prefix.repeat(depth), innermost.to_owned(), suffix.repeat(depth)].concat();
    if innermost == "P(A)" { nested } else { format!("P({nested})") }
}

#[test]
fn nesting_is_accepted_up_to_limit_and_rejected_beyond() {
    run_with_memory_limit(120, || {
        for nesting in NESTINGS {
            let load_at_depth =
                |depth| Theory::parse(&format!("fact {};", build_nested(nesting, depth)));
            let deepest_theory =
                (90..=200).rev().find_map(|depth| load_at_depth(depth).ok()).unwrap();
            assert!(!ask_and_explain(&deepest_theory, "P(?x)").contains("limit"), "{nesting:?}");
            let error = load_at_depth(200_000).unwrap_err();
            assert_eq!(error.diagnostics()[0].message, "this nests more than 200 deep");
            assert_eq!(
                deepest_theory.ask(build_nested(nesting, 200_000)).unwrap_err().kind(),
                ErrorKind::Query
            );
        }
        let deep_term = build_nested(["F(", "A", ")"], 190);
        assert!(
            Theory::parse(&format!("fact {deep_term};")).unwrap().ask(&deep_term).unwrap().is_yes()
        );
        assert_eq!(
            format!("Yes[?x = {deep_term}]")
                .parse::<Answer>()
                .unwrap()
                .value()
                .unwrap()
                .to_string(),
            deep_term
        );
        assert!(format!("Yes[?x = {}", "[".repeat(200_000)).parse::<Answer>().is_err());
    });
}

#[test]
fn million_item_list_is_supported() {
    run_with_memory_limit(900, || {
        let items = join_generated(1_000_000, ", ", |item| item.to_string());
        let text = format!("fact Items([{items}]), Last([x], x), Last(t, x) => Last([_ | t], x);");
        let theory = Theory::parse(&text).unwrap();
        assert_eq!(ask_and_explain(&theory, "Items(?l)"), format!("Yes[?l = [{items}]]"));
        let answer = theory.ask(query!(Last({ Value::list((0..1_000_000).map(Value::from)) }, ?x)));
        assert_eq!(answer.unwrap().to_string(), "Yes[?x = 999999]");
    });
}

#[test]
fn recursion_depth_of_one_million_is_supported() {
    run_with_memory_limit(900, || {
        let theory = optacc::theory! {
            fact Sum(0, 0), n > 0 & Sum(n - 1, s) => Sum(n, s + n);
            fact Peano(0, Z), n > 0 & Peano(n - 1, t) => Peano(n, S(t));
        };
        assert_eq!(ask_and_explain(&theory, "Sum(1000000, ?s)"), "Yes[?s = 500000500000]");
        let deep_term = theory.ask("Peano(1000000, ?t)").unwrap().value().unwrap().clone();
        assert_eq!(deep_term.to_string().len(), 3_000_001);
        assert_eq!(theory.ask(query!(Peano(1000000, { deep_term }))), Ok(Answer::yes()));
    });
}

#[test]
fn rule_with_ten_thousand_conditions_is_supported() {
    run_with_memory_limit(200, || {
        let conditions = join_generated(10_000, " & ", |number| format!("C{number}(x)"));
        let facts = conditions.replace("(x)", "(A)").replace(" &", ",");
        for rule in ["fact", "default d:"] {
            let theory =
                Theory::parse(&format!("fact {facts}; {rule} {conditions} => P(x);")).unwrap();
            assert_eq!(
                ["P(A)", "P(?x)", "P(B)"].map(|query| ask_and_explain(&theory, query)),
                ["Yes[]", "Yes[?x = A]", "IDK"]
            );
        }
    });
}

#[test]
fn unbounded_growth_stops_at_limits() {
    run_with_memory_limit(100, || {
        let text = r#"fact Double(0, t, t), n > 0 & Double(n - 1, F(t, t), r) => Double(n, t, r);
            fact Longer([n | l], n + 1) => Longer(l, n);
            fact Pattern(p) & Text(t) & matches(t, p) => Found;"#;
        let limits = Limits { steps: 5_000_000, memory: 32 << 20, timeout: None };
        let theory = Loader::new().source("theory", text).limits(limits).load().unwrap();
        for query in
            ["Double(100, A, ?r)", "Double(40, A, ?r) & Double(40, A, ?r)", "Longer([], 0)"]
        {
            assert!(
                matches!(theory.ask(query), Ok(Answer::Limit(IncompleteReason::LimitReached(_)))),
                "{query}"
            );
        }
        let mut unlimited_steps_theory = theory.clone();
        unlimited_steps_theory.set_limits(Limits { steps: u64::MAX, ..limits });
        assert_eq!(
            unlimited_steps_theory.ask("Double(22, A, ?r)"),
            Ok(Answer::Limit(IncompleteReason::LimitReached(Limit::Memory)))
        );
        let text: String = (0..1_000_000_u32)
            .map(|index| if index.count_ones() % 2 == 0 { 'a' } else { 'b' })
            .collect();
        let nested_pattern = format!("a{}", "+".repeat(49));
        let ask_match = |pattern: &str| {
            theory.ask(query!(Found).given(vec![fact!(Pattern(pattern)), fact!(Text(&text))]))
        };
        assert_eq!(ask_match("(a|b)*c"), Ok(Answer::Idk));
        assert_eq!(
            [ask_match(&nested_pattern), ask_match(&nested_pattern[..9])],
            [Ok(Answer::yes()), Ok(Answer::yes())]
        );
        assert_eq!(ask_match("((a{99}){99}){99}").unwrap_err().kind(), ErrorKind::BuiltIn);
        assert_eq!(
            ask_match("a[ab]{4000}[cd]"),
            Ok(Answer::Limit(IncompleteReason::LimitReached(Limit::Steps)))
        );
    });
}

/// `OPTACC_SOAK` sets the number of queries.
#[test]
fn queries_with_new_constants_use_constant_memory_and_agree_across_threads() {
    const THREAD_COUNT: usize = 4;
    let query_count =
        std::env::var("OPTACC_SOAK").map_or(40_000, |query_count| query_count.parse().unwrap());
    let theory = optacc::theory! {
        fact Queue(t, a) & Queue(t, b) => a = b;
        default vip: Sender(t, s) & Reports(s, Boss) => Queue(t, Desk(s));
        default long: Words(t, n) & n > 50 => Queue(t, Slow);
        default rushed: Queue(t, Slow) => !Urgent(t);
        default urgent: Words(t, _) => Urgent(t);
        fact Manager(x, y) => Reports(x, y), Reports(x, y) & Manager(y, z) => Reports(x, z);
        fact Manager(Ann, Boss);
    };
    // Hashes one answer. The hashes are summed, so the total is independent of query order.
    let compute_digest = |number: usize| {
        let (ticket, sender) = (format!("a ticket with the number {number}"), format!("S{number}"));
        let facts = [
            fact!(Words(&ticket, number % 100)),
            fact!(Sender(&ticket, &sender)),
            fact!(Manager(&sender, if number.is_multiple_of(3) { "Ann" } else { "Bob" })),
        ];
        let query = if number.is_multiple_of(2) {
            query!(Queue({ &ticket }, ?q))
        } else {
            query!(Urgent({ &ticket }))
        };
        let answer = theory.ask(query.given(&facts[..])).unwrap().to_string();
        answer
            .bytes()
            .fold(number, |digest, byte| digest.wrapping_mul(31).wrapping_add(byte.into()))
    };
    let run_queries = |numbers: std::ops::Range<usize>, total: &AtomicUsize| {
        let add_digest = |number| _ = total.fetch_add(compute_digest(number), Ordering::Relaxed);
        let (warmup_range, measured_range) =
            (numbers.start..numbers.start + 1000, numbers.start + 1000..numbers.end);
        warmup_range.for_each(add_digest);
        let allocations = allocation_counter::measure(|| measured_range.for_each(add_digest));
        assert!(
            allocations.bytes_current < 4096 && allocations.bytes_max < MEBIBYTE,
            "{allocations:?}"
        );
    };
    let ([sequential_total, parallel_total], queries_per_thread) =
        ([0, 0].map(AtomicUsize::new), query_count / THREAD_COUNT);
    run_queries(0..THREAD_COUNT * queries_per_thread, &sequential_total);
    std::thread::scope(|scope| {
        for start in (0..THREAD_COUNT).map(|thread_index| thread_index * queries_per_thread) {
            let (run_queries, parallel_total) = (&run_queries, &parallel_total);
            scope.spawn(move || run_queries(start..start + queries_per_thread, parallel_total));
        }
    });
    assert_eq!(sequential_total.into_inner(), parallel_total.into_inner());
}

#[test]
fn regex_search_without_dfa_is_charged_extra_steps() {
    let mut theory = Theory::parse(r#"fact Text(t) & matches(t, r"\bend\b") => Ends;"#).unwrap();
    theory.set_limits(Limits { steps: 200_000, ..Limits::default() });
    let ask_repeated_word = |word: &str| {
        theory
            .ask(
                optacc::Query::new("Ends")
                    .given(vec![optacc::Fact::new("Text", [word.repeat(50_000) + "end"])]),
            )
            .unwrap()
            .to_string()
    };
    assert_eq!([ask_repeated_word("ab "), ask_repeated_word("é ")], ["Yes[]", "IDK (limit)"]);
}

#[test]
fn capture_groups_use_no_memory_in_search() {
    let theory = Theory::parse(&format!(
        r#"fact Text(t) & matches(t, r"\b{}") => Found; fact Text("é");"#,
        "(a)".repeat(1500)
    ))
    .unwrap();
    let query = optacc::Query::new("Found")
        .given(vec![optacc::Fact::new("Text", [format!("é {}", "a".repeat(1500))])]);
    let allocations = allocation_counter::measure(|| assert!(theory.ask(query).unwrap().is_yes()));
    assert!(allocations.bytes_max < 20 << 20, "{allocations:?}");
}

#[test]
fn long_list_decision_is_supported() {
    let theory = Theory::parse("record Order { words: [text] } decide Order.tags: [text]; default each: w in o.words => w in o.tags;").unwrap();
    let words = Vec::from_iter((0..60_000).map(|number| format!("w{}", number % 50_000)));
    let decisions =
        theory.decide(&theory.input(&serde_json::json!({ "words": words })).unwrap()).unwrap();
    let mut expected = words[..50_000].to_vec();
    expected.sort();
    assert_eq!(decisions.get_as::<Vec<String>>("tags").unwrap().unwrap(), expected);
}

#[test]
fn text_that_doubles_at_each_stage_stays_within_the_memory_limit() {
    for doubling in ["concat(@, @)", "lower(concat(@, @))", r#"extract(@, ".+", "${0}${0}")"#] {
        let stages = join_generated(40, "\n", |index| {
            let value = doubling.replace('@', &format!("x.a{index}"));
            format!("decide Text.a{0}: text; default d{0}: x.a{0} = {value};", index + 1)
        });
        let mut theory = Theory::parse(&format!("record Text {{ a0: text }} {stages}")).unwrap();
        theory.set_limits(Limits { memory: 16 << 20, ..Limits::default() });
        run_with_memory_limit(32, move || {
            let input = theory.input_of_json(r#"{"a0": "Éa"}"#).unwrap();
            assert_eq!(theory.decide(&input).unwrap_err().kind(), ErrorKind::Limit, "{doubling}");
            assert_eq!(
                theory.ask(input.query("a40")),
                Ok(Answer::Limit(IncompleteReason::LimitReached(Limit::Memory)))
            );
        });
    }
}

#[test]
fn derived_function_limits_computed_text() {
    #[derive(optacc::Decide)]
    #[optacc(theory {
        record Text { a: text }
        decide Text.length: integer;
        closed Grown/2;
        fact Grown(t, concat(t, t, t, t, t, t, t, t, t, t, t, t, t, t, t, t));
        default grown: Grown(x.a, b) & Grown(b, c) & Grown(c, d) & Grown(d, e) => x.length = len(e);
    })]
    struct Text {
        a: String,
    }
    assert_eq!(Text { a: "ab".into() }.__decide_directly().unwrap().length, Some(1 << 17));
    run_with_memory_limit(600, || {
        assert_eq!(Text { a: "a".repeat(1 << 16) }.decide().unwrap_err().kind(), ErrorKind::Limit)
    });
}
