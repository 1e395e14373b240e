//! Decimal arithmetic, checked against fixed-point integer arithmetic in thousandths.

use optacc::{Decimal, ErrorKind, Prepared, Theory, Value};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn make_decimal(coefficient: i128, exponent: i32) -> Value {
    Value::number(&format!("{coefficient}e{exponent}")).unwrap()
}

#[test]
fn arithmetic_and_comparison_are_exact() {
    let theory = Theory::parse("").unwrap();
    let query =
        "?a + ?b = ?s & ?a - ?b = ?d & ?a * ?b = ?p & ?a % ?b = ?r & ?a div ?b = ?q & ?p / ?b = ?o";
    let (query, mut rng) = (Prepared::new(query, &["a", "b"]).unwrap(), Pcg64::seed_from_u64(1));
    for _ in 0..3000 {
        // An odd coefficient keeps each operand non-integral, because a product of integers could overflow.
        let [a, b] = [(); 2].map(|()| {
            let max_coefficient = 10_i128.pow(rng.random_range(1..=17)) - 1;
            rng.random_range(-max_coefficient..max_coefficient) | 1
        });
        let answer = theory.ask(query.with([make_decimal(a, -3), make_decimal(b, -3)])).unwrap();
        let expected = [(a + b, -3), (a - b, -3), (a * b, -6), (a % b, -3), (a / b, 0), (a, -3)];
        for (name, (coefficient, exponent)) in
            ["s", "d", "p", "r", "q", "o"].into_iter().zip(expected)
        {
            assert_eq!(
                answer.get(name),
                Some(&make_decimal(coefficient, exponent)),
                "{name} of {a} and {b}"
            );
        }
        assert_eq!(make_decimal(a, -3).cmp(&make_decimal(b, -1)), a.cmp(&(100 * b)));
        assert_eq!(answer.to_string().parse(), Ok(answer));
    }
}

#[test]
fn float_converts_by_shortest_representation() {
    assert_eq!(Value::from(0.1), make_decimal(1, -1));
    let mut rng = Pcg64::seed_from_u64(2);
    let floats = (0..3000).map(|_| f64::from_bits(rng.random())).filter(|float| float.is_finite());
    for float in floats.chain([f64::MAX, f64::MIN_POSITIVE, 5e-324, 19.99, -0.0, i64::MIN as f64]) {
        assert_eq!(Value::from(float).as_f64(), Some(float));
    }
    assert_eq!([f64::NAN, f64::INFINITY].map(Value::decimal), [None, None]);
}

#[test]
fn out_of_range_number_is_an_error() {
    let theory = Theory::parse("").unwrap();
    for expression in ["1e300 * 1e300", "1e300 % 0.7", "1e40 div 0.7", "0.5 / 0.0"] {
        assert_eq!(
            theory.ask(format!("{expression} = ?n")).unwrap_err().kind(),
            ErrorKind::BuiltIn,
            "{expression}"
        );
    }
    assert_eq!(["1e309", "1e", ".", "1.2.3", "NaN", ""].map(Value::number), [const { None }; 6]);
}

#[test]
fn value_size_is_24_bytes() {
    assert_eq!(size_of::<Value>(), 24);
}

/// Each expected value is the exact result, rounded to 34 digits with ties to even.
#[test]
fn inexact_results_are_rounded_once() {
    let theory = Theory::parse("").unwrap();
    for (expression, expected) in [
        ("1.25 / 99999999999999998", "1.250000000000000025000000000000001e-17"),
        ("2 / 3", "6.666666666666666666666666666666667e-1"),
        ("-1 / 7e300", "-1.428571428571428571428571428571429e-301"),
        (
            "1.000000000000000000000000000000000 + 5.000000001e-34",
            "1.000000000000000000000000000000001e0",
        ),
        (
            "1.000000000000000000000000000000001 + 4.999999999e-34",
            "1.000000000000000000000000000000001e0",
        ),
        ("1 - 5.00000001e-35", "9.999999999999999999999999999999999e-1"),
        ("1e300 - 1e-300", "1e300"),
        (
            "1.000000000000000000000000000000001 * 2.500000000000000000000000000000001",
            "2.500000000000000000000000000000004e0",
        ),
        (
            "9.999999999999999999999999999999999 * -9.999999999999999999999999999999999",
            "-9.999999999999999999999999999999998e1",
        ),
        ("1.000000000000000000000000000000003 * 1.5", "1.500000000000000000000000000000004e0"),
    ] {
        let answer = theory.ask(format!("{expression} = ?n")).unwrap();
        assert_eq!(answer.get("n"), Value::number(expected).as_ref(), "{expression}");
    }
    for expression in
        ["pow(10, 19)", "pow(0.1, -500)", "pow(0, -1)", "pow(1.5, 9223372036854775807)"]
    {
        assert_eq!(
            theory.ask(format!("{expression} = ?n")).unwrap_err().kind(),
            ErrorKind::BuiltIn,
            "{expression}"
        );
    }
}

fn parse_decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

#[test]
fn decimal_display_applies_precision_width_and_sign() {
    let format_cents = |text| format!("{:.2}", parse_decimal(text));
    assert_eq!(
        ["100.5", "2.675", "-0.005", "-0.004", "0", "99.999", "1e20", "1e-20"].map(format_cents),
        ["100.50", "2.68", "-0.01", "0.00", "0.00", "100.00", "100000000000000000000.00", "0.00"]
    );
    let [positive, negative] = ["2.5", "-2.5"].map(parse_decimal);
    assert_eq!(
        format!(
            "{positive:.0}|{positive:+}|{positive:6}|{positive:<6}|{positive:*^7}|{negative:07.2}"
        ),
        "3|+2.5|   2.5|2.5   |**2.5**|-002.50"
    );
}

#[test]
fn decimal_serialization_keeps_every_digit() {
    for (text, expected) in [
        ("19.99", "19.99"),
        ("7", "7"),
        ("0.30000000000000004", "0.30000000000000004"),
        ("12345678901234567.89", r#""12345678901234567.89""#),
        ("9007199254740993", r#""9007199254740993""#),
        ("1e-400", r#""1e-400""#),
    ] {
        let decimal = parse_decimal(text);
        assert_eq!(serde_json::to_string(&decimal).unwrap(), expected);
        assert_eq!(serde_json::from_str::<Decimal>(expected).unwrap(), decimal);
    }
    let answer =
        Theory::parse("").unwrap().ask("1 / 3 = ?a & 1 / 4 = ?b & 9007199254740993 = ?c").unwrap();
    assert_eq!(
        serde_json::json!(answer)["bindings"].to_string(),
        r#"{"a":"0.3333333333333333333333333333333333","b":0.25,"c":9007199254740993}"#
    );
}

#[test]
fn input_keeps_every_digit() {
    let digits = "12345678901234567.89";
    let data =
        std::collections::BTreeMap::from([("total", digits.parse::<optacc::Decimal>().unwrap())]);
    for record in ["", "record R { total: decimal }"] {
        let theory =
            Theory::parse(&format!("{record} decide copy: decimal; default d: r.copy = r.total;"))
                .unwrap();
        for input in
            [theory.input(&data), theory.input_of_json(&format!(r#"{{"total": {digits}}}"#))]
        {
            assert_eq!(
                theory.ask(input.unwrap().query("copy")).unwrap().value(),
                optacc::Value::number(digits).as_ref()
            );
        }
    }
}
