//! Renders the rules that the search found as readable source text.

use optacc_core::Columns;
use optacc_core::view::{HypothesisId, Set, TheoryView, Type, sort_by_key};
use optacc_runtime::{ABSTENTION, is_functor};

use super::features::{Encoding, Feature};
use super::search::{self, CellTest, Code, RuleList, ScoredList};
use super::task::{AnswerSource, InductionTask};
use super::threshold::{self, Threshold};
use crate::Value;
use crate::rules::Rule;

/// A rule name is built from as many conditions as fit in about this many characters.
const MAX_NAME_LENGTH: usize = 40;

/// One rule of the list.
pub enum RenderedRule {
    Unmodified(HypothesisId),
    Induced(Box<InducedRule>),
}

pub struct InducedRule {
    pub name: String,
    pub formula: String,
    /// The name of the authored rule that this rule copies, with added conditions.
    pub original_name: Option<String>,
    /// Whether it replaces that rule.
    pub replaces_original: bool,
    /// The source text and the count of the induced conditions.
    pub conditions: (String, usize),
    /// The path and the declared type of each input that those conditions read.
    pub fields: Vec<(String, String)>,
    /// The weighted score that the list would lose without this rule.
    pub gain: f64,
}

/// One condition, as source text and as a component of a rule name.
struct RenderedCondition {
    text: String,
    name: String,
}

/// Moves each threshold in `list` from a bin boundary to its best exact value.
pub fn refine_thresholds(task: &InductionTask, mut list: RuleList) -> RuleList {
    let price = ScoredList::new(&task.problem, list.clone()).bit_price();
    for position in 0..list.0.len() {
        (0..list.0[position].conditions.len()).for_each(|condition_index| {
            _ = render_condition(task, &mut list, (position, condition_index), "", price)
        });
    }
    list
}

/// Rounds the thresholds of each rule in `list`, and renders it.
pub fn render_rules(task: &InductionTask, mut list: RuleList) -> Vec<RenderedRule> {
    let InductionTask { theory, problem, features, answer_sources, .. } = task;
    let subject = find_subject_variable(task);
    let (mut rendered_by_rule, price) =
        (Vec::new(), ScoredList::new(problem, list.clone()).bit_price());
    for position in 0..list.0.len() {
        // The most selective condition is written first.
        sort_by_key(&mut list.0[position].conditions, |condition| {
            (condition.rows.count_ones(..), condition.column)
        });
        let subject = match &answer_sources[list.0[position].answer] {
            AnswerSource::Authored(_, Some(Rule { subject: Some(authored_subject), .. })) => {
                authored_subject
            }
            _ => &subject,
        };
        let rendered_conditions = (0..list.0[position].conditions.len()).map(|condition_index| {
            render_condition(task, &mut list, (position, condition_index), subject, price)
        });
        rendered_by_rule.push(Vec::from_iter(rendered_conditions));
    }

    let mut used_names = TheoryView(theory).collect_used_names();
    used_names.extend(features.iter().map(|feature| feature.path.clone()));
    used_names
        .extend(task.left_out.iter().map(|excluded| Columns::predicate_for(&excluded.column)));
    let (rule_stats, _) = list.compute_all_stats(problem);
    let format_conclusion = |value: &str| format!("{subject}.{} = {value}", task.label);
    let rules = list.0.iter().zip(rendered_by_rule).zip(rule_stats).filter_map(
        |((rule, rendered_conditions), stats)| {
            let texts =
                Vec::from_iter(rendered_conditions.iter().map(|rendered| rendered.text.as_str()));
            let (formula, original) = match &answer_sources[rule.answer] {
                AnswerSource::Authored(hypothesis, _) if rule.is_unmodified() => {
                    return Some(RenderedRule::Unmodified(*hypothesis));
                }
                AnswerSource::Authored(_, Some(authored_rule)) => {
                    let retained_conditions = authored_rule
                        .conditions
                        .iter()
                        .filter(|_| !is_implied(task, authored_rule, rule));
                    let conditions =
                        retained_conditions.map(String::as_str).chain(texts.iter().copied());
                    (
                        Rule::formula(conditions, &authored_rule.conclusion),
                        Some(authored_rule.name.clone()),
                    )
                }
                AnswerSource::Label(label) => {
                    (Rule::formula(&texts, &format_conclusion(&format_label(task, label))), None)
                }
                AnswerSource::Abstention => {
                    (Rule::formula(&texts, &format_conclusion(ABSTENTION)), None)
                }
                AnswerSource::NoRule | AnswerSource::Authored(_, None) => return None,
            };
            let fields = rule
                .conditions
                .iter()
                .map(|condition| &features[condition.column])
                .filter(|field| !field.is_decided);
            Some(RenderedRule::Induced(Box::new(InducedRule {
                name: allocate_rule_name(
                    original.as_deref(),
                    &rendered_conditions,
                    task.label,
                    &mut used_names,
                ),
                formula,
                original_name: original,
                replaces_original: rule.is_authored,
                conditions: (texts.join(" & "), rule.count_conditions(problem)),
                fields: fields
                    .map(|field| {
                        (field.path.clone(), field.value_type.format_declaration(field.is_percent))
                    })
                    .collect(),
                gain: stats.gain * task.loss_unit,
            })))
        },
    );
    rules.collect()
}

/// Whether the induced conditions imply the only condition of `original`, as `x.total >= 900` implies `x.total > 500`.
fn is_implied(task: &InductionTask, original: &Rule, rule: &search::ListRule) -> bool {
    let ([condition], [false], Some(subject), Some(scope)) = (
        &original.conditions[..],
        &original.is_binding[..],
        &original.subject,
        &task.problem.answers[rule.answer].scope,
    ) else {
        return false;
    };
    rule.conditions.iter().any(|induced_condition| {
        let rest = condition
            .strip_prefix(&format!("{subject}.{} ", task.features[induced_condition.column].path));
        let bound = rest
            .and_then(|rest| rest.split_once(' '))
            .filter(|(operator, _)| operator.starts_with(['<', '>']));
        bound.is_some_and(|(_, bound)| Value::number(bound).is_some())
            && induced_condition.rows.is_subset(scope)
    })
}

/// Returns the subject variable of the authored rules, or `r` (row) if they have none.
fn find_subject_variable(task: &InductionTask) -> String {
    Rule::list_all(task.theory)
        .into_iter()
        .find_map(|rule| rule.subject)
        .unwrap_or_else(|| "r".to_owned())
}

/// Formats `label` as in its declaration. Other texts are always quoted, for consistency.
fn format_label(task: &InductionTask, label: &Value) -> String {
    match (
        label.as_str(),
        TheoryView(task.theory).schema().find_decision(task.label).map(|field| &field.value_type),
    ) {
        (Some(boolean_text), Some(Type::Bool)) => boolean_text.to_owned(),
        (None, _) | (_, Some(Type::Choice(_))) => label.to_string(),
        (Some(text), _) => format!("{text:?}"),
    }
}

fn render_condition(
    task: &InductionTask,
    list: &mut RuleList,
    (position, condition_index): (usize, usize),
    subject: &str,
    price: f64,
) -> RenderedCondition {
    let condition = list.0[position].conditions[condition_index].clone();
    let Feature { path, value_type, encoding, .. } = &task.features[condition.column];
    let (field, field_name) =
        (format!("{subject}.{path}"), path.rsplit('.').next().unwrap_or(path));
    let new_condition = |text: String, name: String| RenderedCondition { text, name };
    let (term, values) = match encoding {
        Encoding::Word(word) => {
            return new_condition(
                format!("contains(lower({field}), {word:?})"),
                format!("{field_name}_has_{word}"),
            );
        }
        Encoding::Values(values) => (field.clone(), values),
        Encoding::LowercaseValues(values) => (format!("lower({field})"), values),
    };
    let get_value = |code: Code| &values[code as usize - 1];
    let format_value = |code: Code| {
        get_value(code)
            .as_str()
            .map_or_else(|| get_value(code).to_string(), |text| format!("{text:?}"))
    };
    let format_values =
        |codes: &[Code]| Vec::from_iter(codes.iter().copied().map(format_value)).join(", ");
    let render_equality = |code: Code| {
        new_condition(
            format!("{term} = {}", format_value(code)),
            format!("{field_name}_{}", format_value(code)),
        )
    };
    let render_boolean = |is_true: bool| {
        if is_true {
            new_condition(field.clone(), format!("is_{field_name}"))
        } else {
            new_condition(format!("!{field}"), format!("not_{field_name}"))
        }
    };
    let is_true = |codes: &[Code]| get_value(codes[0]).as_str() == Some("true");
    let column_max_code = task.problem.table.columns[condition.column].max_code;
    match &condition.test {
        CellTest::Missing => new_condition(format!("missing({field})"), format!("no_{field_name}")),
        CellTest::Present => {
            new_condition(format!("!missing({field})"), format!("has_{field_name}"))
        }
        CellTest::OneOf(codes) if *value_type == Type::Bool && codes.len() == 1 => {
            render_boolean(is_true(codes))
        }
        CellTest::NoneOf(codes) if *value_type == Type::Bool && codes.len() == 1 => {
            render_boolean(!is_true(codes))
        }
        CellTest::OneOf(codes) if codes.len() == 1 => render_equality(codes[0]),
        CellTest::OneOf(codes) => new_condition(
            format!("{term} in [{}]", format_values(codes)),
            format!("{field_name}_{}_etc", format_value(codes[0])),
        ),
        CellTest::NoneOf(codes) if codes.len() == 1 => new_condition(
            format!("{term} != {}", format_values(codes)),
            format!("{field_name}_not_{}", format_values(codes)),
        ),
        CellTest::NoneOf(codes) => new_condition(
            format!("!({term} in [{}])", format_values(codes)),
            format!("other_{field_name}"),
        ),
        &CellTest::Range(min_code, max_code)
            if min_code == max_code
                && (min_code > 1 && max_code < column_max_code || is_zero_or_one(values)) =>
        {
            render_equality(min_code)
        }
        CellTest::Range(..) => {
            let thresholds = threshold::optimize_thresholds(
                &task.problem,
                list,
                (position, condition_index),
                values,
                price,
            );
            match list.0[position].conditions[condition_index].test {
                CellTest::Range(min_code, max_code)
                    if min_code == max_code && min_code > 1 && max_code < column_max_code =>
                {
                    render_equality(min_code)
                }
                _ => render_range(&field, field_name, value_type, thresholds),
            }
        }
    }
}

fn is_zero_or_one(values: &[Value]) -> bool {
    values == [0.into(), 1.into()]
}

fn render_range(
    field: &str,
    field_name: &str,
    value_type: &Type,
    [lower, upper]: [Option<Threshold>; 2],
) -> RenderedCondition {
    let adjectives = if *value_type == Type::Decimal { ["high", "low"] } else { ["late", "early"] };
    let adjective = if lower.is_some() && upper.is_some() {
        "middle"
    } else {
        adjectives[usize::from(upper.is_some())]
    };
    let format_comparison = |threshold: Threshold, operators: [&str; 2]| {
        format!("{field} {} {}", operators[usize::from(threshold.is_above)], threshold.value)
    };
    let texts = [
        lower.map(|threshold| format_comparison(threshold, [">=", ">"])),
        upper.map(|threshold| format_comparison(threshold, ["<", "<="])),
    ];
    RenderedCondition {
        text: Vec::from_iter(texts.into_iter().flatten()).join(" & "),
        name: format!("{adjective}_{field_name}"),
    }
}

/// Builds a rule name that is not in `used_names`, from the name of the `original` rule and from `conditions`.
fn allocate_rule_name(
    original: Option<&str>,
    conditions: &[RenderedCondition],
    label: &str,
    used_names: &mut Set<String>,
) -> String {
    let to_name_part = |condition: &RenderedCondition| {
        let name = Columns::predicate_for(&condition.name);
        String::from_iter(
            name.chars()
                .filter(|&character| is_functor(&format!("a{character}")))
                .take(MAX_NAME_LENGTH),
        )
    };
    let mut parts =
        original.map(str::to_owned).into_iter().chain(conditions.iter().map(to_name_part));
    let first = parts.next().unwrap_or_else(|| {
        if used_names.contains("otherwise") {
            format!("usual_{label}")
        } else {
            "otherwise".to_owned()
        }
    });
    let mut stem = if is_functor(&first) { first } else { format!("rule_{first}") };
    for part in parts {
        if stem.len() + part.len() > MAX_NAME_LENGTH && !used_names.contains(&stem) {
            break;
        }
        stem = format!("{stem}_{part}");
    }
    let mut names =
        std::iter::once(stem.clone()).chain((2..).map(|suffix| format!("{stem}_{suffix}")));
    names.find(|name| used_names.insert(name.clone())).unwrap_or_default()
}
