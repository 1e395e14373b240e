//! Builds the [`AttributeIndex`]es of a stage. An index may pass a rule that will fail, but never filters out one that
//! would apply.

use optacc_runtime::text::{RequiredLiterals, TextIndex};
use optacc_runtime::{Map, Number, OrderKey, RuleIndex, Test, sort_by};

use super::searches::{TextSearch, find_searches};
use super::steps::IndexInput;
use crate::program::{AttributeIndex, Program};
use crate::term::{Functor, Goal, Role, Tag, Term, Terms, TextInterner};

/// With more attributes than this, one is indexed only if it is tested by a minimum share of the rules.
const ATTRIBUTE_PRUNING_THRESHOLD: usize = 32;
/// That share is one in this many rules.
const MIN_SHARE_DIVISOR: usize = 32;
const MAX_ATTRIBUTE_INDEXES: usize = 64;
/// The maximum number of texts, and of numbers, that one index distinguishes.
const MAX_INDEXED_VALUES: usize = 256;
/// A predicate, and the position of its first argument in the stage's subject.
type Attribute = (Functor, usize);

/// What one rule requires of an attribute's value.
#[derive(Default)]
struct AttributeRequirement<'t> {
    /// Whether the attribute must have a value (`true`) or must have none (`false`).
    presence: Option<bool>,
    /// The value must be one of these texts.
    choices: Option<Vec<&'t str>>,
    /// The value must not be one of these texts.
    excluded: Vec<&'t str>,
    bounds: Vec<(Test, OrderKey)>,
    searches: Vec<TextSearch>,
}

/// What one rule requires of each attribute.
#[derive(Default)]
struct RuleRequirements<'t> {
    by_attribute: Map<Attribute, AttributeRequirement<'t>>,
    /// The requirements are equivalent to all of the rule's private conditions.
    is_complete: bool,
}

/// Returns the attribute indexes, and for each rule or guard whether they test all of its private conditions.
pub fn build_rule_index(
    inputs: &[IndexInput],
    program: &Program,
    terms: &Terms,
) -> (Vec<AttributeIndex>, Vec<bool>) {
    let requirements =
        Vec::from_iter(inputs.iter().map(|input| RuleRequirements::new(input, program, terms)));

    let mut use_counts = Map::<Attribute, usize>::default();
    for rule in &requirements {
        for &attribute in rule.by_attribute.keys() {
            *use_counts.entry(attribute).or_default() += 1;
        }
    }
    let mut attributes = Vec::new();
    for (&attribute, &use_count) in &use_counts {
        if use_counts.len() <= ATTRIBUTE_PRUNING_THRESHOLD
            || use_count > 1 + requirements.len() / MIN_SHARE_DIVISOR
        {
            attributes.push(attribute);
        }
    }
    sort_by(&mut attributes, Ord::cmp);
    attributes.truncate(MAX_ATTRIBUTE_INDEXES);
    let indexes = Vec::from_iter(
        attributes.iter().map(|&attribute| build_attribute_index(attribute, &requirements)),
    );
    let is_tested = |(&attribute, requirement): (&Attribute, &AttributeRequirement)| {
        let index =
            indexes.iter().find(|index| (index.attribute, index.subject_position) == attribute);
        index.is_some_and(|index| requirement.is_decided_by(index))
    };
    let is_fully_indexed = requirements
        .iter()
        .map(|requirements| {
            requirements.is_complete && requirements.by_attribute.iter().all(is_tested)
        })
        .collect();
    (indexes, is_fully_indexed)
}

fn build_attribute_index(attribute: Attribute, rules: &[RuleRequirements]) -> AttributeIndex {
    let requirements =
        Vec::from_iter(rules.iter().map(|requirements| requirements.by_attribute.get(&attribute)));
    let (mut texts, mut thresholds) = (TextInterner::new(), Vec::new());
    let (mut required_literals, mut functions) = (Vec::new(), Vec::new());
    for requirement in &requirements {
        let Some(requirement) = requirement else {
            required_literals.push(RequiredLiterals::default());
            continue;
        };
        for text in requirement.iter_texts() {
            if texts.len() < MAX_INDEXED_VALUES {
                texts.intern(text);
            }
        }
        for &(_, threshold) in &requirement.bounds {
            thresholds.push(threshold);
        }
        let mut literals = Vec::new();
        for search in &requirement.searches {
            literals.push(search.required_literals.clone());
            functions.extend(search.function);
        }
        required_literals.push(RequiredLiterals::from_conjunction(literals));
    }
    sort_by(&mut thresholds, OrderKey::cmp);
    thresholds.dedup();
    let thresholds = Vec::from_iter(
        thresholds.iter().copied().step_by(1 + thresholds.len() / MAX_INDEXED_VALUES),
    );
    // Each threshold occurs twice, so the buckets alternate between open intervals and single values.
    let mut bucket_bounds = vec![OrderKey::MIN];
    for &threshold in &thresholds {
        bucket_bounds.extend_from_slice(&[threshold; 2]);
    }
    bucket_bounds.push(OrderKey::MAX);
    let first_number = AttributeIndex::FIRST_TEXT + texts.len();
    let mut index = RuleIndex::new(requirements.len(), first_number + bucket_bounds.len() - 1);
    for (rule, requirement) in requirements.iter().enumerate() {
        let Some(requirement) = requirement else { continue };
        index.restrict_rule(rule, &|bucket| match (bucket, bucket.checked_sub(first_number)) {
            (AttributeIndex::ABSENT, _) => requirement.presence != Some(true),
            (AttributeIndex::OTHER, _) => requirement.allows_other_than(&texts),
            (_, None) => requirement.allows_text(texts.get(bucket - AttributeIndex::FIRST_TEXT)),
            (_, Some(range)) => {
                requirement.allows_range(bucket_bounds[range], bucket_bounds[range + 1])
            }
        });
    }
    AttributeIndex {
        text_index: TextIndex::new(&required_literals, functions),
        attribute: attribute.0,
        subject_position: attribute.1,
        rules: index,
        texts,
        thresholds,
        finder: None,
    }
}

impl<'t> RuleRequirements<'t> {
    fn new(input: &IndexInput, program: &Program, terms: &'t Terms) -> Self {
        let mut requirements = Self::default();
        requirements.is_complete =
            requirements.add_goals(&input.private, &input.subject, program, terms)
                && !input.private.is_empty();
        requirements.add_goals(&input.shared, &input.subject, program, terms);
        requirements
    }

    /// Records what `goals` require of the attributes of `subject`. Returns whether that covers every goal.
    fn add_goals(
        &mut self,
        goals: &[Term],
        subject: &[Term],
        program: &Program,
        terms: &'t Terms,
    ) -> bool {
        let get_order_key = |term| terms.as_number(term).map(Number::to_order_key);

        // The attribute that each variable is the value of.
        let (mut attribute_by_variable, mut covered_count) = (Map::<Term, Attribute>::default(), 0);
        for &goal in goals {
            let (Goal::Call(atom) | Goal::Rows(atom) | Goal::Absent(atom)) =
                terms.decode_goal(goal)
            else {
                continue;
            };
            let role = goal.functor().role();
            let [first, value @ ..] = terms.get_arguments(atom) else { continue };
            let is_stored = role == Role::Rows || program.is_stored(atom.functor(), terms);
            // A Skolem term might equal the individual whose absence is tested.
            let is_indexable =
                value.len() <= 1 && (role != Role::Absent || program.equality_predicate.is_none());
            let Some(position) =
                subject.iter().position(|term| term == first).filter(|_| is_stored && is_indexable)
            else {
                continue;
            };
            let requirement = self.by_attribute.entry((atom.functor(), position)).or_default();
            let is_covered = match *value {
                [] | [Term::WILDCARD] if role == Role::Absent => {
                    !*requirement.presence.get_or_insert(false)
                }
                [value] if role == Role::Absent => {
                    terms.as_text(value).map(|text| requirement.excluded.push(text)).is_some()
                }
                _ if !*requirement.presence.get_or_insert(true) => false,
                [value] if let Some(text) = terms.as_text(value) => {
                    requirement.restrict_choices(vec![text]);
                    true
                }
                [value] if let Some(number) = get_order_key(value) => {
                    requirement
                        .bounds
                        .extend([(Test::GreaterEqual, number), (Test::LessEqual, number)]);
                    true
                }
                [value] => {
                    value.has_tag(Tag::Variable)
                        && attribute_by_variable.insert(value, (atom.functor(), position)).is_none()
                        && !subject.contains(&value)
                }
                _ => true,
            };
            covered_count += usize::from(is_covered);
        }
        for &goal in goals {
            let (test, left, right) = match terms.decode_goal(goal) {
                Goal::Test(test, left, right, _) => (Some(test), left, right),
                Goal::Unify(left, right) => (None, left, right),
                Goal::Call(atom) | Goal::Absent(atom)
                    if let (Functor::MEMBER, &[value, list]) =
                        (atom.functor(), terms.get_arguments(atom)) =>
                {
                    let texts: Option<Vec<&str>> =
                        terms.iter_items(list).map(|item| terms.as_text(item)).collect();
                    let requirement = attribute_by_variable
                        .get(&value)
                        .and_then(|attribute| self.by_attribute.get_mut(attribute));
                    if let Some((requirement, texts)) =
                        requirement.zip(texts).filter(|_| terms.is_ground(list))
                    {
                        if goal == atom {
                            requirement.restrict_choices(texts)
                        } else {
                            requirement.excluded.extend(texts)
                        }
                        covered_count += 1;
                    }
                    continue;
                }
                _ => continue,
            };
            for (test, value, other) in
                [(test, left, right), (test.map(Test::swap_operands), right, left)]
            {
                let Some(requirement) = attribute_by_variable
                    .get(&value)
                    .and_then(|attribute| self.by_attribute.get_mut(attribute))
                else {
                    continue;
                };
                match (test, terms.as_text(other), get_order_key(other)) {
                    (None, Some(text), _) => requirement.restrict_choices(vec![text]),
                    (None, _, Some(number)) => requirement
                        .bounds
                        .extend([(Test::GreaterEqual, number), (Test::LessEqual, number)]),
                    (Some(Test::Differ), Some(text), _) => requirement.excluded.push(text),
                    (Some(test), _, Some(number)) if test.is_ordering() => {
                        requirement.bounds.push((test, number))
                    }
                    _ => continue,
                }
                covered_count += 1;
            }
        }
        for (value, attribute) in attribute_by_variable {
            let requirement = self.by_attribute.entry(attribute).or_default();
            requirement.searches.extend(find_searches(value, goals, terms));
        }
        covered_count == goals.len()
    }
}

impl<'t> AttributeRequirement<'t> {
    fn restrict_choices(&mut self, mut texts: Vec<&'t str>) {
        texts.retain(|text| self.choices.as_ref().is_none_or(|choices| choices.contains(text)));
        self.choices = Some(texts);
    }

    fn iter_texts(&self) -> impl Iterator<Item = &'t str> {
        self.choices.as_deref().unwrap_or_default().iter().chain(&self.excluded).copied()
    }

    fn allows_text(&self, text: &str) -> bool {
        self.presence != Some(false)
            && self.choices.as_ref().is_none_or(|choices| choices.contains(&text))
            && !self.excluded.contains(&text)
    }

    /// Whether some value that is not in `texts` might satisfy it.
    fn allows_other_than(&self, texts: &TextInterner) -> bool {
        self.presence != Some(false)
            && self
                .choices
                .as_ref()
                .is_none_or(|choices| choices.iter().any(|text| texts.find(text).is_none()))
    }

    /// Whether a number strictly between `low` and `high` might satisfy the bounds, or `low` itself if they are equal.
    fn allows_range(&self, low: OrderKey, high: OrderKey) -> bool {
        let satisfies_bound = |&(test, bound): &(Test, OrderKey)| match test {
            Test::Less | Test::LessEqual if low < bound => true,
            Test::Greater | Test::GreaterEqual if high > bound => true,
            Test::LessEqual | Test::GreaterEqual => low == bound && high == bound,
            _ => false,
        };
        self.presence != Some(false)
            && self.choices.is_none()
            && self.bounds.iter().all(satisfies_bound)
    }

    /// Whether `index` passes the rule only if this requirement is satisfied.
    fn is_decided_by(&self, index: &AttributeIndex) -> bool {
        self.iter_texts().all(|text| index.texts.find(text).is_some())
            && self.bounds.iter().all(|(_, bound)| index.thresholds.contains(bound))
    }
}
