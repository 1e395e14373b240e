//! Parses arbitrary text as a query, a prepared query, an answer and a value.
#![no_main]

use std::sync::LazyLock;

use optacc::{Answer, Limits, Prepared, Theory, query};

static THEORY: LazyLock<Theory> = LazyLock::new(|| {
    let mut theory = optacc::theory! {
        closed C/1;
        fact C(1), E(A, B), E(B, [A]), L([]), Q(x, a) & Q(x, b) => a = b;
        fact E(x, y) => R(x, y), R(x, y) & E(y, z) => R(x, z), L(t) => L([_ | t]);
        default p: E(x, _) => P(x) | S(x);
        default q: E(x, B) => Q(x, 1.5);
    };
    theory.set_limits(Limits { steps: 30_000, ..Limits::default() });
    theory
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let result = THEORY.ask(text);
    if let Ok(prepared) = Prepared::new(text, &[]) {
        assert_eq!(THEORY.ask(prepared.with::<i64>([])).ok(), result.clone().ok());
    }
    let echoed = THEORY.ask(query!(?x = { text }));
    for answer in [result, text.parse(), echoed].into_iter().flatten() {
        let printed = answer.to_string();
        let reread = printed.parse::<Answer>().map(|answer| answer.to_string());
        // A proof can build a term that nests deeper than text may.
        assert!(reread == Ok(printed.clone()) || printed.matches(['(', '[']).count() > 190);
    }
});
