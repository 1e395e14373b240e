//! Lints for names and values that are probably typos for others.

use optacc_grammar::{Span, SpannedDiagnostic};
use optacc_runtime::{DiagnosticCode, Function, Map, OrderedMap, Set, Test, Type, find_nearest};

use crate::lower::source_rule::SourceRule;
use crate::lower::uses::SymbolUses;
use crate::program::{Facts, Program};
use crate::term::{Functor, FunctorKind, Tag, Term, Terms};

/// The maximum number of pairs of names that are compared.
const MAX_COMPARISONS: usize = 2_000_000;
const MAX_LISTED_TYPOS: usize = 8;

pub fn describe_undefined(predicate: &str) -> String {
    format!("no fact or rule gives `{predicate}`")
}

pub fn check_predicate_names(
    uses: &SymbolUses,
    program: &Program,
    facts: &Facts,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    let mut first_by_name = Map::<&str, Functor>::default();
    for (&predicate, &(span, _)) in &uses.predicates {
        let name = terms.get_name(predicate);
        let first = *first_by_name.entry(name).or_insert(predicate);
        // A default is often named after the field that it reads or decides.
        let is_named_after_field = |field, default| {
            uses.fields.contains(&field) && !program.get_predicate(default).hypotheses.is_empty()
        };
        if first != predicate
            && !is_named_after_field(first, predicate)
            && !is_named_after_field(predicate, first)
        {
            let message = format!(
                "`{name}` has arity {} here and {} elsewhere, which are different predicates",
                predicate.arity(),
                first.arity()
            );
            let warning = SpannedDiagnostic::warning(
                DiagnosticCode::UnknownPredicate,
                span,
                message,
                "give it the same arguments in both places, or rename one",
            );
            warnings.push(
                warning.with_label(uses.predicates[&first].0, format!("arity {}", first.arity())),
            );
        }
    }

    let is_defined = |predicate: Functor| {
        let info = program.get_predicate(predicate);
        !info.hypotheses.is_empty()
            || !info.in_conclusions.is_empty()
            || facts.get_relation(predicate).is_some()
            || program.schema.inputs.iter().any(|input| input.name == terms.get_name(predicate))
    };
    let undefined = uses.predicates.iter().filter(|&(&predicate, _)| !is_defined(predicate));
    for (&predicate, &(span, use_count)) in
        undefined.take(MAX_COMPARISONS / uses.predicates.len().max(1))
    {
        let name = terms.get_name(predicate);
        let get_stem = |name| str::trim_end_matches(name, char::is_numeric);
        let candidates = uses.predicates.iter().filter(|&(&other, &(_, other_use_count))| {
            // Names such as `v10` and `r10` differ in their only letter, which is not a typo.
            let is_numbered_variant = get_stem(terms.get_name(other)) == get_stem(name)
                || get_stem(name).chars().count() <= 2 && get_stem(name) != name;
            let is_default = program.get_predicate(other).is_only_assumed()
                && other.arity() != predicate.arity();
            (is_defined(other) || use_count == 1 && other_use_count > 1)
                && !is_numbered_variant
                && !is_default
        });
        let is_rule_name = |candidate: &str| {
            program.hypotheses.iter().any(|hypothesis| hypothesis.name == candidate)
                && candidate.eq_ignore_ascii_case(name)
        };
        if let Some(candidate) = find_nearest(
            name,
            candidates
                .map(|(&other, _)| terms.get_name(other))
                .chain(Test::TEXT_TESTS.map(Test::spelling)),
        )
        .filter(|&candidate| !is_rule_name(candidate))
        {
            let help =
                format!("write `{candidate}`, unless facts for `{name}` are added at run time");
            warnings.push(SpannedDiagnostic::warning(
                DiagnosticCode::UnknownPredicate,
                span,
                describe_undefined(name),
                help,
            ));
        }
    }
}

/// Whether `word` is probably a typo for `candidate`, where both could be intended. `Tier1` and `Tier2`, `GradeA` and
/// `GradeB`, `good` and `vgood`, `Tax` and `Taxi`, or `Iran` and `Iraq` are treated as distinct names.
fn is_typo(word: &str, candidate: &str) -> bool {
    let (word, candidate) = (word.as_bytes(), candidate.as_bytes());
    let max_length = word.len().max(candidate.len());
    let max_distance = if max_length < 10 { 1 } else { 2 };
    if word.len().abs_diff(candidate.len()) > max_distance || word == candidate {
        return false;
    }
    let prefix_length = word.iter().zip(candidate).take_while(|(a, b)| a == b).count();
    let suffix_length = word[prefix_length..]
        .iter()
        .rev()
        .zip(candidate[prefix_length..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (word_difference, candidate_difference) = (
        &word[prefix_length..word.len() - suffix_length],
        &candidate[prefix_length..candidate.len() - suffix_length],
    );
    let is_letters = word_difference.iter().chain(candidate_difference).all(u8::is_ascii_lowercase);
    let is_transposition =
        matches!((word_difference, candidate_difference), (&[a, b], &[c, d]) if (a, b) == (d, c));
    word_difference.eq_ignore_ascii_case(candidate_difference)
        || prefix_length > 0
            && is_letters
            && max_length >= 4
            && (is_transposition
                || word_difference.len().max(candidate_difference.len()) <= max_distance
                    && (max_length > 5
                        || word_difference.len() != candidate_difference.len()
                            && suffix_length > 0))
}

/// The first span and the use count of a name or a value, and whether any rule or fact defines it.
#[derive(Clone, Copy)]
struct Mention<'t> {
    word: &'t str,
    span: Span,
    use_count: usize,
    is_defined: bool,
}

/// Each mention that is used once or never defined, with the word that it is a typo for. Each pair that is compared
/// decrements `remaining_comparisons`.
fn find_typos<'t>(
    mentions: &[Mention<'t>],
    remaining_comparisons: &mut usize,
) -> Vec<(Mention<'t>, &'t str)> {
    let rare = mentions
        .iter()
        .enumerate()
        .filter(|(_, mention)| mention.use_count == 1 || !mention.is_defined);
    let within_budget = rare.map_while(|typo| {
        *remaining_comparisons = remaining_comparisons.checked_sub(mentions.len())?;
        Some(typo)
    });
    let typos = within_budget.filter_map(|(index, &typo)| {
        let is_more_likely = |&(candidate_index, candidate): &(usize, &Mention)| {
            candidate.is_defined
                && (candidate_index < index || candidate.use_count > 1 || !typo.is_defined)
        };
        let (_, candidate) = mentions
            .iter()
            .enumerate()
            .filter(is_more_likely)
            .find(|(_, candidate)| is_typo(typo.word, candidate.word))?;
        Some((typo, candidate.word))
    });
    typos.collect()
}

/// One warning for all the conclusions, and tests of them, that are probably typos for other conclusions.
pub fn check_conclusion_typos(
    rules: &[SourceRule],
    uses: &SymbolUses,
    program: &Program,
    facts: &Facts,
    terms: &Terms,
) -> Option<SpannedDiagnostic> {
    let mut values = OrderedMap::<(Functor, usize), OrderedMap<Term, Mention>>::default();
    for rule in rules {
        let conclusions = rule.conclusions.iter().map(|literal| (literal, literal.is_positive));
        for (literal, is_defined) in
            rule.conditions.iter().map(|literal| (literal, false)).chain(conclusions)
        {
            let (predicate, arguments) =
                (literal.atom.functor(), terms.get_arguments(literal.atom));
            for (index, &value) in
                arguments.iter().enumerate().filter(|(_, value)| value.has_tag(Tag::Text))
            {
                let first = Mention {
                    word: terms.as_text(value).unwrap_or_default(),
                    span: literal.span,
                    use_count: 0,
                    is_defined,
                };
                let mention =
                    values.entry((predicate, index)).or_default().entry(value).or_insert(first);
                (mention.use_count, mention.is_defined) =
                    (mention.use_count + 1, mention.is_defined || is_defined);
            }
        }
    }
    let (mut typos, mut remaining_comparisons) = (Vec::new(), MAX_COMPARISONS);
    for (&(predicate, index), mentions) in &mut values {
        for row in
            facts.get_relation(predicate).into_iter().flat_map(|relation| relation.iter_rows())
        {
            mentions.entry(row[index]).and_modify(|mention| {
                (mention.use_count, mention.is_defined) = (mention.use_count + 1, true)
            });
        }
        // A value outside a declared choice is already an error, and the values in it are distinct by intent.
        let declared = program.schema.find_decision(terms.get_name(predicate));
        if !declared.is_some_and(|field| matches!(field.value_type.item_type(), Type::Choice(_))) {
            typos.extend(find_typos(
                &Vec::from_iter(mentions.values().copied()),
                &mut remaining_comparisons,
            ));
        }
    }

    // An undefined predicate has a separate warning, and the name of a default is not a conclusion.
    let mut predicates = OrderedMap::<usize, Vec<Mention>>::default();
    for (&predicate, &(span, use_count)) in &uses.predicates {
        let info = program.get_predicate(predicate);
        // A table `Rate` from which `rate` is decided is not a typo.
        let is_table_of_decision = info.is_closed
            && !info.is_concluded
            && program.schema.find_decision(&terms.get_name(predicate).to_lowercase()).is_some();
        if info.hypotheses.is_empty()
            && !is_table_of_decision
            && (info.is_concluded || facts.get_relation(predicate).is_some())
        {
            let use_count = use_count + usize::from(info.is_closed);
            predicates.entry(predicate.arity()).or_default().push(Mention {
                word: terms.get_name(predicate),
                span,
                use_count,
                is_defined: true,
            });
        }
    }

    typos.extend(
        predicates.values().flat_map(|mentions| find_typos(mentions, &mut remaining_comparisons)),
    );

    optacc_runtime::sort_by_key(&mut typos, |(typo, _)| typo.span);
    let mut descriptions = Vec::from_iter(
        typos
            .iter()
            .take(MAX_LISTED_TYPOS)
            .map(|(typo, candidate)| format!("`{}` may be a typo for `{candidate}`", typo.word)),
    );
    descriptions.extend(
        (typos.len() > MAX_LISTED_TYPOS)
            .then(|| format!("and {} more possible typos", typos.len() - MAX_LISTED_TYPOS)),
    );
    let warning = SpannedDiagnostic::warning(
        DiagnosticCode::UnknownChoice,
        typos.first()?.0.span,
        descriptions.join(", "),
        "correct the spelling, unless the two are meant to differ",
    );
    Some(typos.iter().take(MAX_LISTED_TYPOS).skip(1).fold(warning, |warning, (typo, _)| {
        warning.with_label(typo.span, format!("`{}`", typo.word))
    }))
}

/// `fee(o, mim(a, b))` concludes a compound term, where a computed value was probably intended.
pub fn check_concluded_functions(
    rules: &[SourceRule],
    uses: &SymbolUses,
    program: &Program,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    let iter_functions = |atom: Term| {
        let parts = terms.iter_subterms(atom, |part| !terms.is_ground(part)).skip(1);
        parts
            .filter(|&part| part.has_tag(Tag::Compound) && !terms.is_ground(part))
            .map(Term::functor)
    };
    // A term that some rule destructures, or builds recursively, is data.
    let mut data_constructors = Set::default();
    for rule in rules {
        let is_recursive = |atom: &Term| {
            rule.conditions.iter().any(|condition| condition.atom.functor() == atom.functor())
        };
        let constructed = rule
            .conclusions
            .iter()
            .map(|literal| literal.atom)
            .filter(|atom| rule.conditions.is_empty() || is_recursive(atom));
        data_constructors.extend(
            rule.conditions
                .iter()
                .map(|literal| literal.atom)
                .chain(constructed)
                .flat_map(iter_functions),
        );
    }
    let function_names = || {
        program
            .foreign
            .iter()
            .map(|&function| terms.get_name(function))
            .chain(Function::iter_names())
    };
    for function in rules
        .iter()
        .flat_map(|rule| &rule.conclusions)
        .flat_map(|literal| iter_functions(literal.atom))
    {
        let (name, candidate) =
            (terms.get_name(function), find_nearest(terms.get_name(function), function_names()));
        let is_like_function = name.starts_with(char::is_lowercase) && name.len() > 1
            || candidate.is_some_and(|candidate| {
                candidate == "lower" || Function::from_name(candidate, function.arity()).is_none()
            });
        if is_like_function
            && terms.get_kind(function) == FunctorKind::Named
            && data_constructors.insert(function)
            && let Some(&span) = uses.functions.get(&function)
        {
            let help = "compute the value with a rule, or declare the function `foreign`; if it is data, give it a capital letter";
            warnings.push(
                SpannedDiagnostic::warning(
                    DiagnosticCode::UnknownFunction,
                    span,
                    format!(
                        "there is no built-in function `{name}`, so this concludes a compound term"
                    ),
                    help,
                )
                .with_suggestion(candidate),
            );
        }
    }
}
