//! Threshold rounding. The rows determine only an interval for each threshold, so a round number in it is chosen.

use optacc_core::view::sort_by;
use optacc_runtime::Type;

use super::search::{CellTest, Code, Condition, RuleList, SearchProblem};
use crate::Value;

/// The cost, in bits, of one more digit in a threshold.
const BITS_PER_DIGIT: f64 = 1.5;
/// Only the highest-gain gaps of a column, up to this many, are searched for a round number.
const MAX_GAPS: usize = 50;

/// The split point of a test: just below `value`, or just above it.
#[derive(Clone)]
pub struct Threshold {
    pub value: Value,
    /// Whether the split is above `value`, so that `value` is on the lower side.
    pub is_above: bool,
    /// Increases by 1 for each significant digit fewer.
    roundness: f64,
}

/// Moves each end of a range to the best exact threshold, with a bonus for round ones. `price` is the cost of a bit.
/// The range is condition `condition_index` of the rule at `position`. Returns its lower and upper thresholds, if any.
pub fn optimize_thresholds(
    problem: &SearchProblem,
    list: &mut RuleList,
    (position, condition_index): (usize, usize),
    values: &[Value],
    price: f64,
) -> [Option<Threshold>; 2] {
    let rule = &list.0[position];
    let mut conditions = rule.conditions.clone();
    let Condition { column: column_index, test, .. } = conditions.remove(condition_index);
    let column = &problem.table.columns[column_index];
    let CellTest::Range(mut min_code, mut max_code) = test else { return [None, None] };

    let (relaxed_rule, mut gains) = (rule.with_conditions(problem, conditions.clone()), Vec::new());
    list.for_each_gain(
        problem,
        position + 1,
        rule.answer,
        &list.filter_undecided(position, &relaxed_rule.rows),
        |row, gain| {
            gains.extend((gain != 0.0 && column.code(row) > 0).then_some((column.code(row), gain)));
        },
    );
    gains.sort_by_key(|&(code, _)| code);
    let is_integral = values.iter().all(|value| value.as_i64().is_some());
    // Returns the lowest code above the best threshold in `gaps`, and that threshold.
    let choose_threshold = |mut gaps: Vec<(f64, [Code; 2])>, current_gap: [Code; 2]| {
        sort_by(&mut gaps, |a, b| b.0.total_cmp(&a.0));
        let threshold_in_gap = |[first, second]: [Code; 2]| {
            find_round_threshold(
                &values[first.min(second) as usize - 1],
                &values[first.max(second) as usize - 1],
                is_integral,
            )
        };
        let scored = gaps.iter().take(MAX_GAPS).map(|&(gain, gap)| {
            let threshold = threshold_in_gap(gap);
            (gain + BITS_PER_DIGIT * price * threshold.roundness, threshold)
        });
        let threshold = scored
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or_else(|| threshold_in_gap(current_gap), |best| best.1);
        let is_lower = |value: &Value| {
            *value < threshold.value || threshold.is_above && *value == threshold.value
        };
        (values.partition_point(is_lower) as Code + 1, threshold)
    };

    let mut thresholds = [None, None];
    if min_code > 1 {
        let end = gains.partition_point(|&(code, _)| code <= max_code);
        let (code, threshold) =
            choose_threshold(find_gaps(gains[..end].iter().rev()), [min_code - 1, min_code]);
        (min_code, thresholds[0]) = (code, Some(threshold));
    }
    if max_code < column.max_code {
        let start = gains.partition_point(|&(code, _)| code < min_code);
        let (code, threshold) =
            choose_threshold(find_gaps(gains[start..].iter()), [max_code, max_code + 1]);
        (max_code, thresholds[1]) = (code - 1, Some(threshold));
    }
    let test = CellTest::Range(min_code, max_code);
    conditions.insert(
        condition_index,
        Condition { column: column_index, rows: column.select_rows(&test).into(), test },
    );
    list.0[position] = rule.with_conditions(problem, conditions);
    thresholds
}

/// Returns each split point in `gains`: the cumulative gain before it, and the codes on either side of it.
fn find_gaps<'g>(gains: impl Iterator<Item = &'g (Code, f64)>) -> Vec<(f64, [Code; 2])> {
    let (mut sum, mut previous_code, mut gaps) = (0.0, None, Vec::new());
    for &(code, gain) in gains {
        gaps.extend(
            previous_code
                .replace(code)
                .filter(|&previous_code| previous_code != code)
                .map(|previous_code| (sum, [previous_code, code])),
        );
        sum += gain;
    }
    gaps
}

/// Returns a round threshold that has `below` on its lower side and `above` on its upper side.
fn find_round_threshold(below: &Value, above: &Value, is_integral: bool) -> Threshold {
    let rounded = match above.as_iso() {
        Some(iso) => round_date(below, &iso),
        None => below
            .as_f64()
            .zip(above.as_f64())
            .and_then(|(below, above)| round_number(below, above, is_integral)),
    };
    let unrounded = || {
        (above.as_f64().map_or(-1.0, |above| above.abs().max(1e-300).log10() - 17.0), above.clone())
    };
    let (roundness, value) =
        rounded.filter(|(_, value)| (below..=above).contains(&value)).unwrap_or_else(unrounded);
    Threshold { is_above: value == *below, value, roundness }
}

/// Returns the first of the starts of the year, month and day of `iso` that is after `below`, with its roundness.
fn round_date(below: &Value, iso: &str) -> Option<(f64, Value)> {
    let day = iso.split('T').next()?;
    let (month, _) = day.rsplit_once('-')?;
    let (year, _) = month.rsplit_once('-')?;
    let starts =
        [(2.0, format!("{year}-01-01")), (1.0, format!("{month}-01")), (0.0, day.to_owned())];
    let parse = |day: &str| {
        if below.infer_type() == Some(Type::Timestamp) {
            Value::timestamp(&format!("{day}T00:00:00Z"))
        } else {
            Value::date(day)
        }
    };
    starts
        .iter()
        .filter_map(|(roundness, day)| Some((*roundness, parse(day)?)))
        .find(|(_, start)| start > below)
}

/// The penalty, in digits, for a number at the edge of the gap.
const EDGE_PENALTY: f64 = 1.2;

/// Returns the number in the gap with the fewest digits, with a preference for the midpoint, and its roundness.
fn round_number(below: f64, above: f64, is_integral: bool) -> Option<(f64, Value)> {
    let (midpoint, half_width) = (below / 2.0 + above / 2.0, above / 2.0 - below / 2.0);
    let min_exponent =
        (half_width.log10().floor() as i32).clamp(if is_integral { 0 } else { -320 }, 300);
    let steps = (min_exponent..min_exponent + 18)
        .flat_map(|exponent| [(1.0, exponent, 0.0), (5.0, exponent, 0.5)]);
    let candidates = steps.filter_map(|(factor, exponent, roundness_bonus): (f64, i32, f64)| {
        let multiple = (midpoint / (factor * 10_f64.powi(exponent))).round() * factor;
        let value = Value::number(&format!("{}e{exponent}", multiple as i64))?;
        let offset = (value.as_f64()? - midpoint).abs() / half_width;
        // Zero is a multiple of every step, so its roundness is set to just above the magnitude of the gap.
        let roundness = if multiple == 0.0 {
            f64::from(min_exponent) + 1.0
        } else {
            f64::from(exponent) + roundness_bonus
        };
        (offset <= 1.0 + 1e-9).then_some((roundness - EDGE_PENALTY * offset * offset, value))
    });
    candidates.max_by(|a, b| a.0.total_cmp(&b.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_threshold(below: &str, above: &str) -> String {
        let parse_value = |text| Value::number(text).or_else(|| Value::date(text)).unwrap();
        let is_integral = !format!("{below}{above}").contains('.');
        let Threshold { value, is_above, .. } =
            find_round_threshold(&parse_value(below), &parse_value(above), is_integral);
        format!("{} {value}", if is_above { ">" } else { ">=" })
    }

    #[test]
    fn threshold_is_roundest_value_in_gap() {
        assert_eq!(format_threshold("100", "101"), "> 100");
        assert_eq!(format_threshold("49", "50"), ">= 50");
        assert_eq!(format_threshold("99.2", "100.1"), ">= 100");
        assert_eq!(format_threshold("0", "7298"), ">= 5000");
        assert_eq!(format_threshold("6849", "7298"), ">= 7000");
        assert_eq!(format_threshold("-0.021", "0.034"), ">= 0");
        assert_eq!(format_threshold("0.1234", "0.1291"), ">= 0.125");
        assert_eq!(format_threshold("2024-02-27", "2024-03-04"), r#">= date("2024-03-01")"#);
        assert_eq!(format_threshold("9007199254740993", "9007199254740995"), ">= 9007199254740994");
    }
}
