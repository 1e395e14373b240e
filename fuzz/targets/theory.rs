//! Loads arbitrary text as a theory, and runs its `//? QUERY` comments. `tests/cases/` is a good seed corpus.
#![no_main]

use std::ops::ControlFlow;

use optacc::{Answer, ErrorKind, Limits, Loader};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let limits = Limits { steps: 30_000, memory: 16 << 20, timeout: None };
    let load = |text: &str| Loader::new().source("theory", text).limits(limits).load();
    let Ok(theory) = load(text) else { return };
    let printed = load(&theory.to_string());
    assert!(printed.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Inconsistent));
    let comments = text.lines().filter_map(|line| line.strip_prefix("//? "));
    for query in comments.filter_map(|comment| comment.split("==>").next()).take(4) {
        let (answer, explanation) = (theory.ask(query), theory.explain(query));
        if let (Ok(answer), Ok(explanation)) = (answer, explanation) {
            let is_inconclusive = |answer: &Answer| matches!(answer, Answer::Limit(_));
            let kinds = [&answer, &explanation.answer].map(std::mem::discriminant);
            assert!(
                kinds[0] == kinds[1]
                    || is_inconclusive(&answer)
                    || is_inconclusive(&explanation.answer)
            );
            assert!(explanation.to_string().starts_with(&explanation.answer.to_string()));
        }
        let _ = theory.abduce(query).map(|abduction| abduction.to_string());
        let _ = theory.dependence(query);
        let _ = theory.for_each_answer(query, |_| ControlFlow::Continue(()));
    }
});
