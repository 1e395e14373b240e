//! Loads arbitrary bytes as stored evidence, and learns from it. `tests/stored/` is a good seed corpus.
#![no_main]

use optacc::{Evidence, Learner, Method, Theory};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(evidence) = Evidence::from_bytes(bytes) else { return };
    let theory = Theory::parse("default dove: Q(x) => P(x); default hawk: R(x) => !P(x);").unwrap();
    for method in [Method::Fit, Method::Optacc, Method::Global] {
        let learned = Learner::new(&theory).method(method).epsilon(0.4).learn_from(&evidence);
        learned.iter().for_each(|learned| learned.apply(&mut theory.clone()).unwrap());
    }
    let _ = evidence.clone().merge(evidence);
});
