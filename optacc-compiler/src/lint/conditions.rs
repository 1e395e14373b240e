//! Lints for conditions that cannot hold.

use optacc_grammar::SpannedDiagnostic;
use optacc_runtime::text::Pattern;
use optacc_runtime::{DiagnosticCode, Function, Map, Number, Set, Test, fold_text};

use crate::lower::formula::{Atom, Formula};
use crate::lower::source_rule::SourceRule;
use crate::program::{Facts, Program};
use crate::term::{Functor, Goal, Tag, Term, Terms};

/// Warns of each test in `formula` that no value can pass.
pub fn check_impossible_tests(
    formula: &Formula,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    if matches!(formula, Formula::Atom(atom) if atom.computations.is_empty()) {
        return;
    }
    let mut atoms = Vec::new();
    for atom in formula.iter_atoms() {
        atoms.push(atom);
    }
    let mut case_conversions = Map::default();
    for atom in &atoms {
        for &goal in &atom.computations {
            if let Goal::Compute(function @ (Function::Lower | Function::Fold), _, _, result, _) =
                terms.decode_goal(goal)
            {
                case_conversions.insert(result, function);
            }
        }
    }
    // After `l = lower(p) & …`, `l` is in lower case too.
    for part in formula.walk() {
        let Formula::And(conjuncts) = part else { continue };
        for conjunct in conjuncts {
            if let Formula::Atom(atom) = conjunct
                && let Goal::Unify(a, b) = terms.decode_goal(atom.goal)
                && let Some(&function) = case_conversions.get(&a).or(case_conversions.get(&b))
            {
                for side in [a, b] {
                    if side.has_tag(Tag::Variable) {
                        case_conversions.insert(side, function);
                    }
                }
            }
        }
    }
    for atom in &atoms {
        warnings.extend(check_case_mismatch(atom, &case_conversions, terms));
    }
    for atom in &atoms {
        warnings.extend(check_quoted_bound(atom, terms));
    }
    for part in formula.walk() {
        if let Formula::And(parts) = part {
            warnings.extend(check_empty_range(parts, terms));
        }
    }
}

/// Detects `contains(lower(p), "TESCO")` or `fold(p) = "straße"`. `case_conversions` maps each variable to the
/// function that computes it.
fn check_case_mismatch(
    atom: &Atom,
    case_conversions: &Map<Term, Function>,
    terms: &Terms,
) -> Option<SpannedDiagnostic> {
    let (test, variable, text) = match terms.decode_goal(atom.goal) {
        Goal::Test(test, a, b, _) if test.is_text_search() => (test, a, b),
        Goal::Unify(a, b) | Goal::Test(Test::Differ, a, b, _)
            if case_conversions.contains_key(&a) =>
        {
            (Test::Differ, a, b)
        }
        Goal::Unify(a, b) | Goal::Test(Test::Differ, a, b, _) => (Test::Differ, b, a),
        _ => return None,
    };
    let (&function, text) = case_conversions.get(&variable).zip(terms.as_text(text))?;
    let (description, converted) = match function {
        Function::Fold => ("folded text", fold_text(text)),
        _ => ("text in lower case", text.to_lowercase()),
    };
    let help = match test {
        Test::Matches => Pattern::requires_uppercase(text).then(|| {
            format!("write the pattern in lower case, or remove `{}`", function.spelling())
        })?,
        _ => (converted != text).then(|| format!("write {converted:?}"))?,
    };
    Some(SpannedDiagnostic::warning(
        DiagnosticCode::ImpossibleCondition,
        atom.span,
        format!("{description} can never match {text:?}"),
        help,
    ))
}

/// `t > "100"` compares texts lexicographically, so "9" passes. Likewise "1.10.0" fails `v >= "1.9.0"`.
fn check_quoted_bound(atom: &Atom, terms: &Terms) -> Option<SpannedDiagnostic> {
    let Goal::Test(test, a, b, _) = terms.decode_goal(atom.goal) else { return None };
    let text =
        [a, b].into_iter().find_map(|side| terms.as_text(side)).filter(|_| test.is_ordering())?;
    let (message, help) = if Number::parse(text).is_some() {
        (
            format!("{text:?} is text, so this compares letter by letter"),
            "remove the quotes to compare numbers",
        )
    } else if is_version(text) {
        (
            format!(
                "{text:?} looks like a version, but texts compare letter by letter, so \"1.10.0\" is less than \"1.9.0\""
            ),
            "put the major, minor and patch numbers in separate integer fields, and compare those",
        )
    } else {
        return None;
    };
    Some(SpannedDiagnostic::warning(DiagnosticCode::ImpossibleCondition, atom.span, message, help))
}

/// Whether `text` is like `1.9.0`, `v2.1` or `1.4-beta`. A date such as `2024.01.31` sorts correctly, and does not count.
fn is_version(text: &str) -> bool {
    let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
    let numbers = text
        .split(|character: char| !character.is_ascii_digit() && character != '.')
        .next()
        .unwrap_or_default();
    let lengths = Vec::from_iter(numbers.trim_end_matches('.').split('.').map(str::len));
    lengths.len() > 1 && !lengths.contains(&0) && lengths != [4, 2, 2]
}

/// Detects contradictory conjuncts, such as `t > 100 & t < 50` or `c = "DE" & c = "FR"`.
fn check_empty_range(parts: &[Formula], terms: &Terms) -> Option<SpannedDiagnostic> {
    // For each variable, its required value and its tightest bounds. The `i8` offsets a strict bound just above or
    // below its number.
    let mut values = Map::<Term, Term>::default();
    let mut ranges = Map::<Term, [Option<(Number, i8)>; 2]>::default();
    for part in parts {
        let Formula::Atom(atom) = part else { continue };
        let (test, variable, value) = match terms.decode_goal(atom.goal) {
            Goal::Test(test, a, b, _) if test.is_ordering() && a.has_tag(Tag::Variable) => {
                (Some(test), a, b)
            }
            Goal::Test(test, a, b, _) if test.is_ordering() => (Some(test.swap_operands()), b, a),
            Goal::Unify(a, b) => {
                if a.has_tag(Tag::Variable) {
                    (None, a, b)
                } else {
                    (None, b, a)
                }
            }
            _ => continue,
        };
        if !variable.has_tag(Tag::Variable) || !terms.is_ground(value) {
            continue;
        }
        let [low, high] = ranges.entry(variable).or_default();
        if let Some(number) = terms.as_number(value) {
            if !matches!(test, Some(Test::Less | Test::LessEqual)) {
                *low = (*low).max(Some((number, i8::from(test == Some(Test::Greater)))));
            }
            if !matches!(test, Some(Test::Greater | Test::GreaterEqual)) {
                let bound = (number, -i8::from(test == Some(Test::Less)));
                *high = Some(high.map_or(bound, |high| high.min(bound)));
            }
        }
        if low.zip(*high).is_some_and(|(low, high)| low > high)
            || test.is_none() && *values.entry(variable).or_insert(value) != value
        {
            let help = "correct one of the tests, or join them with `|` if either is sufficient";
            return Some(SpannedDiagnostic::warning(
                DiagnosticCode::ImpossibleCondition,
                atom.span,
                "no value passes both this test and those before it",
                help,
            ));
        }
    }
    None
}

/// Detects `country(x, ["DE", "FR"])` or `note(x, "")`, where only table rows can supply the predicate.
pub fn check_impossible_cells(
    rules: &[SourceRule],
    program: &Program,
    facts: &Facts,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    for (rule, condition) in
        rules.iter().flat_map(|rule| rule.conditions.iter().map(move |condition| (rule, condition)))
    {
        let (predicate, info) =
            (condition.atom.functor(), program.get_predicate(condition.atom.functor()));
        let &[_, value] = terms.get_arguments(condition.atom) else { continue };
        let is_declared =
            program.schema.inputs.iter().any(|input| input.name == terms.get_name(predicate));
        if is_declared
            || info.is_concluded
            || !info.hypotheses.is_empty()
            || facts.get_relation(predicate).is_some()
        {
            continue;
        }
        let mut compared_values = Vec::new();
        for &(sides, span) in &rule.equations {
            if value.has_tag(Tag::Variable) && sides.contains(&value) {
                compared_values.extend_from_slice(&[(sides[0], span), (sides[1], span)]);
            }
        }
        compared_values.push((value, condition.span));
        for (value, span) in compared_values {
            let name = terms.get_name(predicate);
            if terms.as_text(value) == Some("") {
                let help = format!(
                    "to test for an empty cell, declare `closed {name}/2;` and write `!{name}(x, _)`"
                );
                warnings.push(SpannedDiagnostic::warning(
                    DiagnosticCode::ImpossibleCondition,
                    span,
                    format!("an empty cell gives no fact, so the column `{name}` is never \"\""),
                    help,
                ));
            } else if value.has_functor(Functor::CONS) && terms.is_ground(value) {
                let help = "to accept any of these values, test the cell with `in`";
                warnings.push(SpannedDiagnostic::warning(
                    DiagnosticCode::ImpossibleCondition,
                    span,
                    format!("a cell is never a list, so the column `{name}` cannot equal this one"),
                    help,
                ));
            }
        }
    }
}

/// Detects `!Risk(o, _)` as the condition of a default, where the absence of a value cannot be proved.
pub fn check_unprovable_absences(
    rules: &[SourceRule],
    program: &Program,
    terms: &Terms,
    warnings: &mut Vec<SpannedDiagnostic>,
) {
    let (mut conditions, mut concluded) = (Vec::new(), Set::default());
    for rule in rules.iter().filter(|rule| rule.default.is_some()) {
        conditions.extend(&rule.conditions);
        for claim in &rule.conclusions {
            concluded.insert(claim.atom.functor());
        }
    }
    for condition in conditions {
        let (predicate, info) =
            (condition.atom.functor(), program.get_predicate(condition.atom.functor()));
        if condition.is_quantified && !condition.is_positive && !info.is_closed {
            let name = terms.get_name(predicate);
            let help = match concluded.contains(&predicate) {
                true => format!(
                    "add a last default that gives `{name}` a value such as `None`, and test for that"
                ),
                false => format!("add `closed {name}/{};`", predicate.arity()),
            };
            let message = format!(
                "this condition needs a proof that `{name}` has no value, and as `{name}` is not closed, a lack of facts does not prove that"
            );
            warnings.push(SpannedDiagnostic::warning(
                DiagnosticCode::NotClosed,
                condition.span,
                message,
                help,
            ));
        }
    }
}
