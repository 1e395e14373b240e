//! Replays a proof: each step must follow from the statements that it cites and its premises alone.

use optacc::{Explanation, StepKind};

use super::formula::{Formula, INDIVIDUALS, PREDICATES, RELATIONS, RandomTheory, Statement, Term};
use super::models::{ANY, compute_models, compute_universal_models};
use super::sets::Models;

pub fn check_proof(
    random_theory: &RandomTheory,
    query: &Formula,
    explanation: &Explanation,
) -> Result<(), String> {
    (0..=ANY).try_for_each(|individual| replay_proof(random_theory, query, explanation, individual))
}

/// Returns the models of the literal `text` from a proof. The name of a default denotes its implication.
fn parse_literal_models(
    text: &str,
    random_theory: &RandomTheory,
    individual: usize,
) -> Option<Models> {
    if let Some(atom) = text.strip_prefix('!') {
        return parse_literal_models(atom, random_theory, individual).map(Models::not);
    }
    let (name, arguments) = text.trim_end_matches(')').split_once('(').unwrap_or((text, ""));
    let default = random_theory.statements.iter().find_map(|statement| match statement {
        Statement::Default(default_index, formula) if name == format!("d{default_index}") => {
            Some(formula.clone())
        }
        _ => None,
    });
    let ([x, y], find_name_index) = ([0, 1].map(Term::Variable), |names: &[&str]| {
        names.iter().position(|&candidate| candidate == name)
    });
    let formula = default
        .or(find_name_index(&PREDICATES).map(|predicate| Formula::Atom(predicate, x)))
        .or(find_name_index(&RELATIONS).map(|relation| Formula::Relation(relation, x, y)))
        .or((name == "T").then_some(Formula::Proposition))?;
    let mut assignment = [0; 3];
    for (variable, argument) in formula.collect_variables().into_iter().zip(arguments.split(", ")) {
        assignment[variable] = INDIVIDUALS
            .iter()
            .position(|&candidate| candidate == argument)
            .map(|value| if value == ANY { individual } else { value })?;
    }
    Some(compute_models(&formula, assignment))
}

/// Replays the proof with `individual` substituted for "any x". Unless `individual` is `ANY`, intermediate steps may
/// fail, but the last step must still follow.
fn replay_proof(
    random_theory: &RandomTheory,
    query: &Formula,
    explanation: &Explanation,
    individual: usize,
) -> Result<(), String> {
    let answer = explanation
        .answer
        .get("v0")
        .and_then(|value| INDIVIDUALS.iter().position(|&candidate| candidate == value.to_string()));
    let claim = if explanation.answer.is_yes() {
        compute_models(query, [answer.unwrap_or(0); 3])
    } else {
        compute_models(query, [individual; 3]).not()
    };
    let mut proved_steps: Vec<Models> = Vec::new();
    for (step, step_number) in explanation.proof.iter().zip(1..) {
        let is_last = step_number == explanation.proof.len();
        let conclusion = if is_last {
            Some(claim)
        } else {
            parse_literal_models(&step.conclusion, random_theory, individual)
        };
        let conclusion = conclusion.ok_or(format!("cannot parse step {step_number}"))?;
        let cited_facts =
            step.rules.iter().filter_map(|rule| match &random_theory.statements[rule.line - 1] {
                Statement::Fact(formula) => Some(compute_universal_models(formula)),
                _ => None,
            });
        let premise_models = Models::intersect_all(
            cited_facts.chain(step.premises.iter().map(|&premise| proved_steps[premise])),
        );
        let is_assumed = step.kind == StepKind::Assumed
            && explanation.assumed.iter().any(|assumed| assumed.instance == step.conclusion);
        if is_assumed || premise_models.entails(conclusion) {
            proved_steps.push(conclusion);
        } else if individual != ANY && !is_last {
            proved_steps.push(Models::ALL);
        } else {
            return Err(format!(
                "step {step_number} does not follow for {}",
                INDIVIDUALS[individual]
            ));
        }
    }
    if proved_steps.is_empty() { Err("there is no proof".to_owned()) } else { Ok(()) }
}
