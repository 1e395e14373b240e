//! Answers, plans and scores as JSON objects. The keys keep the order in which they are inserted.

use optacc_core::{
    Abduction, Answer, Dependence, Diagnostic, Explanation, PlanKind, PredicatePlan,
    SourceLocation, Theory,
};
use optacc_data::JsonWriter;
use optacc_learn::approximation::{Outcome, Simplified};
use optacc_learn::{ClassMetrics, Estimate};

/// The `answer` to `query`, with its bindings or the limit that it reached.
pub fn answer_to_json(query: &str, answer: &Answer) -> JsonWriter {
    let mut object = JsonWriter::default();
    object.insert("query", query).insert("answer", &answer.to_string());
    match answer {
        Answer::Yes(bindings) => _ = object.insert("bindings", bindings),
        Answer::Limit(reason) => _ = object.insert("reason", reason),
        Answer::No | Answer::Idk => {}
    }
    object
}

/// As [`answer_to_json`], with the `explanation` and its `dependence` on the order.
pub fn explanation_to_json(
    query: &str,
    explanation: &Explanation,
    dependence: Option<&Dependence>,
) -> JsonWriter {
    let mut object = answer_to_json(query, &explanation.answer);
    object.insert("explanation", explanation).insert("dependence", &dependence);
    object
}

/// The sets of assumptions that explain `query`.
pub fn abduction_to_json(query: &str, abduction: &Abduction) -> JsonWriter {
    let explanations = abduction.explanations.iter().map(|(bindings, assumed)| {
        let mut object = JsonWriter::default();
        object.insert("bindings", bindings).insert("assumed", assumed);
        object
    });
    let mut object = JsonWriter::default();
    object
        .insert("query", query)
        .insert("explanations", &Vec::from_iter(explanations))
        .insert("reason", &abduction.doubt);
    object
}

/// The order and the warnings of `theory`, and its plans if `includes_plans` is set.
pub fn theory_to_json(theory: &Theory, includes_plans: bool) -> JsonWriter {
    let mut object = JsonWriter::default();
    object
        .insert("order", &theory.order())
        .insert("warnings", &Vec::from_iter(theory.warnings().iter().map(diagnostic_to_json)));
    if includes_plans {
        object.insert("plans", &Vec::from_iter(theory.plans().iter().map(plan_to_json)));
    }
    object
}

fn diagnostic_to_json(diagnostic: &Diagnostic) -> JsonWriter {
    let mut object = JsonWriter::default();
    object
        .insert("place", &diagnostic.location.to_string())
        .insert("message", &diagnostic.message)
        .insert("help", &diagnostic.help)
        .insert("code", &diagnostic.code.to_string());
    object
}

fn plan_to_json(PredicatePlan { predicate, kind, .. }: &PredicatePlan) -> JsonWriter {
    let format_location =
        |location: &Option<SourceLocation>| location.as_ref().map(ToString::to_string);
    let mut object = JsonWriter::default();
    object.insert("predicate", predicate);
    match kind {
        PlanKind::Decision { with, reads } => {
            object.insert("plan", "decision").insert("with", with).insert("reads", reads)
        }
        PlanKind::General { location, reason } => object
            .insert("plan", "general")
            .insert("place", &format_location(location))
            .insert("reason", reason),
        PlanKind::Procedure => object.insert("plan", "procedure"),
        PlanKind::Prover { location, reason } => object
            .insert("plan", "prover")
            .insert("place", &format_location(location))
            .insert("reason", reason),
        _ => object.insert("plan", "horn"),
    };
    object
}

/// The fields of `estimate`, followed by those of `classes`.
pub fn evaluation_to_json(estimate: &Estimate, classes: Option<&ClassMetrics>) -> JsonWriter {
    let mut object = JsonWriter::from_fields(estimate);
    object.extend(JsonWriter::from_fields(&classes));
    object
}

/// The theory that a simplifier chose, with its `classes` and the Pareto front.
pub fn simplification_to_json(
    outcome: &Outcome<Simplified>,
    classes: Option<&ClassMetrics>,
) -> JsonWriter {
    let (chosen, mut object) = (&outcome.chosen, JsonWriter::default());
    object
        .insert("met", &outcome.is_met)
        .insert("order", &chosen.theory.order)
        .insert("shortened", &chosen.theory.shortened)
        .insert("cost", &chosen.cost)
        .insert("error", &chosen.error)
        .insert("held_out_error", &chosen.held_out_error)
        .insert("front", &outcome.front)
        .insert("classes", &classes);
    object
}
