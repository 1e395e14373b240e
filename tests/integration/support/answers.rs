//! Answers as text.

use std::ops::ControlFlow;

use optacc::{IncompleteReason, Query, Theory};

#[track_caller]
pub fn ask_to_string<'q>(theory: &Theory, query: impl Into<Query<'q>>) -> String {
    theory.ask(query).unwrap().to_string()
}

/// Returns the bindings of each answer to `query`, best first, and the reason if the list is incomplete.
#[track_caller]
pub fn list_answers<'q>(
    theory: &Theory,
    query: impl Into<Query<'q>>,
) -> (Vec<String>, Option<IncompleteReason>) {
    let mut answers = Vec::new();
    let result = theory.for_each_answer(query, |bindings| {
        answers.push(bindings.to_string());
        ControlFlow::Continue(())
    });
    (answers, result.unwrap())
}
