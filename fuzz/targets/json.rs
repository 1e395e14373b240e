//! Parses arbitrary text as a JSON input. The procedure and the prover must make the same decisions.
#![no_main]

use std::sync::LazyLock;

use optacc::Theory;

static THEORIES: LazyLock<[Theory; 2]> = LazyLock::new(|| {
    let untyped = "decide risk: Low | High; default big: o.customer.age > 3 & \"a\" in o.tags => o.risk = High;";
    [include_str!("../../examples/orders/rules.thy"), untyped]
        .map(|text| Theory::parse(text).unwrap())
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    for theory in &*THEORIES {
        let Ok(input) = theory.input_of_json(text) else { continue };
        if let (Ok(compiled), Ok(proved)) =
            (theory.decide(&input), theory.decide_by_proving(&input))
        {
            assert!(
                compiled
                    .iter()
                    .zip(proved.iter())
                    .all(|(compiled, proved)| compiled.value() == proved.value())
            );
        }
    }
});
