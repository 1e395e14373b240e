//! `#[derive(Decide)]`, as a service would use it.
#![deny(warnings)]

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use optacc::{Answer, Decide, Decimal, ErrorKind, Learner, PlanKind, Result, Sample, Theory, fact};
use serde_json::json;

#[derive(Clone, Copy)]
enum Level {
    Basic,
    OnTrial,
}

struct Buyer {
    tier: Level,
    r#type: Option<Cow<'static, str>>,
}

struct Line {
    price: f64,
    quantity: u64,
}

#[derive(Decide)]
#[optacc(record = "Order", types(tier = Level), theory {
    record Line { price: decimal, quantity: integer }
    record Buyer { tier: Basic | "on trial", type: text? }
    record Order { buyer: Buyer, country: "DE" | "FR", lines: [Line], tags: [text] }
    decide Order.result: Accept | Review;
    decide Order.flags: [Large | Trial];
    decide Order.team: text;
    decide Order.code: text;
    decide Order.fee: decimal;
    closed Rate/2;
    fact Rate("DE", 4.50);

    default large: sum([l.price * l.quantity for l in o.lines]) > 100 => Large in o.flags;
    default trial: o.buyer.tier = "on trial" => Trial in o.flags;
    /// A large order on trial is checked by hand.
    default review: Large in o.flags & Trial in o.flags => o.result = Review;
    default accept: o.result = Accept;
    default own: o.team = o.buyer.type;
    default general: o.team = "general";
    default coded: "gift" in o.tags => o.code = concat(o.country, "-", len(o.lines));
    default rated: Rate(o.country, f) => o.fee = f;
})]
struct Basket<'a> {
    buyer: Box<Buyer>,
    #[optacc(rename = "country")]
    country_code: &'a str,
    lines: &'a [Line],
    tags: BTreeSet<String>,
}

fn make_basket(tier: Level, lines: &[Line]) -> Basket<'_> {
    Basket {
        buyer: Box::new(Buyer { tier, r#type: None }),
        country_code: "DE",
        lines,
        tags: BTreeSet::new(),
    }
}

const LARGE_ORDER_LINES: [Line; 2] =
    [Line { price: 0.1, quantity: 3 }, Line { price: 99.71, quantity: 1 }];

#[test]
fn decide_returns_typed_values_without_allocating() -> Result<()> {
    let order = make_basket(Level::OnTrial, &LARGE_ORDER_LINES);
    let allocations = allocation_counter::measure(|| {
        let decisions = order.decide().unwrap();
        assert_eq!(decisions.result, Some(BasketResult::Review));
        assert_eq!(decisions.flags, [Flags::Large, Flags::Trial]);
        assert_eq!(
            (decisions.team, decisions.code, decisions.fee),
            (Some("general"), None, Some(Decimal::new(45, 1)))
        );
    });
    assert_eq!(allocations.count_total, 0);

    // The total is exactly 100 in decimal arithmetic, but slightly more in floating point.
    let mut order = make_basket(
        Level::Basic,
        &[Line { price: 0.1, quantity: 3 }, Line { price: 99.7, quantity: 1 }],
    );
    order.buyer.r#type = Some("trade".into());
    order.tags.insert("gift".into());
    let expected =
        json!({ "result": "Accept", "flags": [], "team": "trade", "code": "DE-2", "fee": 4.5 });
    assert_eq!(json!(order.decide()?), expected);
    assert_eq!(order.decide_with(Basket::theory())?, order.decide()?);
    Ok(())
}

#[test]
fn invalid_field_value_error_names_field_path() {
    let get_error_message = |order: Basket| order.decide().unwrap_err().to_string();
    let lines = [Line { price: 1.0, quantity: 1 }, Line { price: f64::NAN, quantity: 1 }];
    assert_eq!(
        get_error_message(make_basket(Level::Basic, &lines)),
        "in `order.lines[1].price`, NaN is not `decimal`; correct it"
    );
    assert!(
        get_error_message(make_basket(Level::Basic, &[Line { price: 1.0, quantity: u64::MAX }]))
            .starts_with("in `order.lines[0].quantity`")
    );
    assert_eq!(
        get_error_message(Basket { country_code: "de", ..make_basket(Level::Basic, &[]) }),
        "in `order.country`, \"de\" is not `DE | FR`; correct it"
    );

    #[derive(serde::Serialize)]
    struct Parcel {
        weight: Option<f64>,
    }
    let theory = Theory::parse("record Parcel { weight: decimal? } decide Parcel.free: bool; default d: missing(p.weight) => p.free;").unwrap();
    let error = theory.input(&Parcel { weight: Some(f64::INFINITY) }).unwrap_err();
    assert_eq!(error.to_string(), "in `parcel.weight`, inf is not `decimal`; correct it");
}

#[test]
fn derived_struct_supports_account_learning_and_decide_with() -> Result<()> {
    let order = make_basket(Level::OnTrial, &LARGE_ORDER_LINES);
    assert!(
        order.account("result")?.to_string().contains("A large order on trial is checked by hand.")
    );
    assert_eq!(
        order.query("reslt").unwrap_err().to_string(),
        "no field `reslt` is decided; write `result`"
    );

    let mut theory = Basket::theory().clone();
    assert_eq!(order.decide_with(&theory)?.result, Some(BasketResult::Review));
    let samples = [Sample::labelled(order.query("result")?, BasketResult::Accept)];
    Learner::new(&theory).holdout(0.0).learn(samples)?.apply(&mut theory)?;
    assert_eq!(order.decide_with(&theory)?.result, Some(BasketResult::Accept));

    let order = Basket { country_code: "FR", ..order };
    assert_eq!(order.decide_with(&theory)?.fee, None);
    theory.insert([fact!(Rate("FR", 7))])?;
    assert_eq!(order.decide_with(&theory)?.fee, Some(7.into()));
    theory.remove([fact!(Rate("FR", 7))])?;
    assert_eq!(order.decide_with(&theory)?.fee, None);

    let incompatible_theory = Theory::parse(&theory.to_string().replace("tags", "notes"))?;
    assert!(
        order
            .decide_with(&incompatible_theory)
            .unwrap_err()
            .to_string()
            .contains("differ in the field `Order.notes`")
    );
    Ok(())
}

#[test]
fn ties_errors_and_general_rules_fall_back_to_prover() -> Result<()> {
    #[derive(Decide)]
    #[optacc(theory {
        record Claim { codes: [text], days: integer }
        decide Claim.code: text;
        decide Claim.rate: integer;
        default listed: t in c.codes => c.code = t;
        default daily: c.rate = 100 div c.days;
    })]
    struct Claim {
        codes: Vec<&'static str>,
        days: u8,
    }
    assert_eq!(
        Claim { codes: vec!["a", "a"], days: 3 }.decide()?,
        ClaimDecisions { code: Some("a"), rate: Some(33) }
    );
    assert_eq!(
        Claim { codes: vec!["a", "b"], days: 3 }.decide().unwrap_err().kind(),
        ErrorKind::Undecided
    );
    assert_eq!(Claim { codes: vec![], days: 0 }.decide().unwrap_err().kind(), ErrorKind::BuiltIn);

    #[derive(Decide)]
    #[optacc(theory {
        record Ticket { owner: text }
        decide Ticket.queue: text;
        fact Day(t) | Night(t);
        default either: Day(t) | Night(t) => t.queue = t.owner;
    })]
    struct Ticket {
        owner: String,
    }
    assert!(matches!(
        Ticket::theory().plans().pop().map(|plan| plan.kind),
        Some(PlanKind::Prover { .. })
    ));
    assert_eq!(Ticket { owner: "desk".into() }.decide()?.queue, Some("desk"));
    Ok(())
}

#[test]
fn third_party_decimal_date_and_timestamp_types_convert() -> Result<()> {
    macro_rules! assert_conversions {
        ($money:ty, $date:ty, $instant:ty; $input:expr => $expected:expr) => {{
            #[derive(Decide)]
            #[optacc(types(third = $money, due = $date, ends = $instant), theory {
                record Loan { amount: decimal, made: date, signed: timestamp }
                decide Loan.third: decimal;
                decide Loan.due: date;
                decide Loan.ends: timestamp;
                default share: l.third = l.amount / 3;
                default monthly: l.made = date("1969-12-20") => l.due = l.made + 30;
                default hourly: l.signed = timestamp("1969-12-31T23:00:00.5Z") => l.ends = l.signed + 60 * 1;
            })]
            struct Loan {
                amount: $money,
                made: $date,
                signed: $instant,
            }
            let (amount, made, signed) = $input;
            let loan = Loan { amount, made, signed };
            for decisions in [loan.decide()?, loan.decide_with(Loan::theory())?] {
                assert_eq!(decisions.third.zip(decisions.due).zip(decisions.ends).map(|((a, b), c)| (a, b, c)), Some($expected));
            }
        }};
    }
    let parse_money = |text: &str| text.parse::<rust_decimal::Decimal>().unwrap();
    let (make_date, make_instant) = (
        |y, m, d| chrono::NaiveDate::from_ymd_opt(y, m, d).unwrap(),
        |seconds| chrono::DateTime::from_timestamp(seconds, 500_000_000).unwrap(),
    );
    assert_conversions!(rust_decimal::Decimal, chrono::NaiveDate, chrono::DateTime<chrono::Utc>;
        (parse_money("2.00"), make_date(1969, 12, 20), make_instant(-3600)) => (parse_money("0.6666666666666666666666666667"), make_date(1970, 1, 19), make_instant(-3540)));
    let make_date = |year, day| time::Date::from_ordinal_date(year, day).unwrap();
    let make_instant = |seconds: i128| {
        time::OffsetDateTime::from_unix_timestamp_nanos(seconds * 1_000_000_000 + 500_000_000)
            .unwrap()
    };
    assert_conversions!(f64, time::Date, time::OffsetDateTime; (0.3, make_date(1969, 354), make_instant(-3600)) => (0.1, make_date(1970, 19), make_instant(-3540)));
    let (make_date, make_time_before_epoch) = (optacc::Date::constant, |milliseconds| {
        SystemTime::UNIX_EPOCH - Duration::from_millis(milliseconds)
    });
    assert_conversions!(Decimal, optacc::Date, SystemTime;
        (Decimal::new(-15, 1), make_date(1969, 12, 20), make_time_before_epoch(3_599_500)) => (Decimal::new(-5, 1), make_date(1970, 1, 19), make_time_before_epoch(3_539_500)));
    Ok(())
}

#[test]
fn derive_accepts_shared_pointers_and_output_only_types() -> Result<()> {
    struct Maker {
        name: String,
    }
    struct Product {
        maker: Maker,
    }
    #[derive(Clone, Debug, PartialEq)]
    enum Grade {
        Same,
        Apart,
        #[expect(dead_code, reason = "the rules never give it")]
        Unused,
    }
    #[derive(Decide)]
    #[optacc(types(count = std::num::NonZeroI64), theory {
        record Maker { name: text }
        record Product { maker: Maker }
        record Pair { products: [Product] }
        decide Pair.grade: Same | Apart;
        decide Pair.count: integer;
        decide Pair.alias: text;
        fact Twin(?a, ?a);
        default same: i in p.products & j in p.products & i != j & i.maker = j.maker => p.grade = Same;
        default apart: p.grade = Apart & p.count = len(p.products);
        default named: i in p.products & Twin(lower(i.maker.name), a) => p.alias = a;
    })]
    struct Pair {
        products: Vec<std::sync::Arc<Product>>,
    }
    let pair = Pair { products: vec![Product { maker: Maker { name: "ACME".into() } }.into(); 2] };
    let expected = PairDecisions {
        grade: Some(Grade::Apart),
        count: 2.try_into().ok(),
        alias: Some("acme".to_owned()),
    };
    assert_eq!([pair.decide()?, pair.decide_with(Pair::theory())?], [expected.clone(), expected]);
    Ok(())
}

#[test]
fn decision_typo_is_an_error_without_inferred_record_type() {
    let error = Theory::parse("record Quiz { right: integer } decide Quiz.points: integer; default all: q.pionts = q.right;").unwrap_err();
    assert_eq!(error.diagnostics()[0].help, "write `points`");
}

#[test]
fn answer_round_trips_through_json() {
    let answer = Answer::from([("n", 3)]);
    assert_eq!(
        json!(answer),
        json!({ "reply": "Yes", "bindings": { "n": 3 }, "limit": null, "text": "Yes[?n = 3]" })
    );
    for serialized in [json!(answer), json!("Yes[?n = 3]")] {
        assert_eq!(serde_json::from_value::<Answer>(serialized).unwrap(), answer);
    }
}

#[test]
fn text_search_rules_apply_in_priority_order() {
    #[derive(optacc::Decide)]
    #[optacc(theory {
        record Mail { body: text?, age: integer }
        decide Mail.topic: text;
        default refund: contains(lower(m.body), "refund") & m.age < 30 => m.topic = "refund";
        default code: c = extract(m.body, r"error (E\d+)", "${1}") => m.topic = c;
        default late: matches(m.body, r"(?i)late|delayed") => m.topic = "late";
        default hello: starts_with(m.body, "Hello") => m.topic = "greeting";
        default thanks: ends_with(m.body, "thanks") => m.topic = "thanks";
        default cafe: contains(fold(m.body), "cafe") => m.topic = "food";
        default old: m.age > 60 => m.topic = "old";
    })]
    struct Mail {
        body: Option<String>,
        age: i64,
    }
    let mails = [
        (Some("REFUND, it is late"), 1, Some("refund")),
        (Some("REFUND, it is late"), 40, Some("late")),
        (Some("Hello, error E42"), 1, Some("E42")),
        (Some("Le Café"), 1, Some("food")),
        (Some("hello"), 1, None),
        (None, 70, Some("old")),
    ];
    for (body, age, topic) in mails {
        assert_eq!(
            Mail { body: body.map(str::to_owned), age }.decide().unwrap().topic.as_deref(),
            topic
        );
    }
}

#[test]
fn derive_accepts_type_aliases_for_choices() {
    type Alias = Level;
    type MaybeLevel = Option<Level>;
    type Levels<'a> = &'a [Level];
    type Code = String;
    type Codes = Option<Vec<&'static str>>;

    #[derive(Decide)]
    #[optacc(theory {
        record Member {
            a: Basic | OnTrial, b: Basic | OnTrial?, c: [Basic | OnTrial], d: Basic | OnTrial, e: [Basic | OnTrial]?
        }
        decide Member.grade: Low | High;
        default high: m.a = OnTrial & m.b = OnTrial & OnTrial in m.c & m.d = OnTrial & OnTrial in m.e => m.grade = High;
        default low: m.grade = Low;
    }, types(grade = Code))]
    struct Member<'a> {
        a: Alias,
        b: MaybeLevel,
        c: Levels<'a>,
        d: Code,
        e: Codes,
    }
    let level = Level::OnTrial;
    let mut member = Member {
        a: level,
        b: Some(level),
        c: &[level],
        d: "OnTrial".into(),
        e: Some(vec!["OnTrial"]),
    };
    assert_eq!(member.decide().unwrap().grade, Some("High".to_owned()));
    assert_eq!(member.decide_with(Member::theory()), member.decide());
    member.d = "Basic".into();
    assert_eq!(member.decide().unwrap().grade, Some("Low".to_owned()));
    member.d = "Gold".into();
    assert!(member.decide().unwrap_err().to_string().contains("in `member.d`, \"Gold\""));
}

#[test]
fn derive_accepts_raw_identifiers_wide_integers_and_prelude_names() {
    #[derive(Decide)]
    #[optacc(theory {
        record Lease { r#gen: Basic | OnTrial, amount: decimal, unit: Unit }
        record Unit { gen: integer }
        decide Lease.extend: Yes | No;
        decide Lease.doubled: decimal;
        default renew: l.r#gen = Basic & l.unit.gen = 1 => l.extend = Yes;
        default twice: l.doubled = l.amount * 2.5;
    }, types(doubled = i128))]
    struct Lease {
        r#gen: Level,
        amount: i128,
        unit: Unit,
    }
    struct Unit {
        r#gen: u8,
    }
    fn push_one(items: &mut impl Extend<u8>) {
        items.extend([1]);
    }
    push_one(&mut Vec::new());
    let decide_lease =
        |amount| Lease { r#gen: Level::Basic, amount, unit: Unit { r#gen: 1 } }.decide();
    assert_eq!(
        decide_lease(2 << 90),
        Ok(LeaseDecisions { extend: Some(LeaseExtend::Yes), doubled: Some(5 << 90) })
    );
    assert_eq!(decide_lease(i128::MAX).unwrap_err().kind(), ErrorKind::Data);
}

#[test]
fn last_day_of_9999_is_a_valid_timestamp_input() {
    #[derive(Decide)]
    #[optacc(theory {
        record Contract { ends: timestamp }
        decide Contract.last_day: date;
        default ending: c.last_day = date(c.ends);
    })]
    struct Contract {
        ends: SystemTime,
    }
    let contract = Contract { ends: SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799) };
    assert_eq!(contract.decide().unwrap().last_day, Some(optacc::Date::MAX));
    let theory = Contract::theory();
    let input = theory.input(&json!({ "ends": "9999-12-31T23:59:59Z" })).unwrap();
    assert_eq!(
        json!(theory.decide_by_proving(&input).unwrap()),
        json!({ "last_day": "9999-12-31" })
    );
}

#[test]
fn json_text_is_read_without_an_intermediate_tree() -> Result<()> {
    let theory = Theory::parse(
        "record Pin { x: integer, y: decimal, tags: [text] } decide Pin.seen: bool; default all: p.seen;",
    )?;
    let json = r#"{"x": 1, "y": 2.5, "tags": ["a", "b"]}"#;
    let object = optacc_core::data::JsonObject::parse(json)?;
    theory.input_of_json(json)?;
    // One for the record, and one for the list.
    assert_eq!(
        allocation_counter::measure(|| _ = theory.input_of_json(json).unwrap()).count_total,
        2
    );
    assert_eq!(
        allocation_counter::measure(|| _ = theory.input_from_object(&object).unwrap()).count_total,
        2
    );
    assert!(
        theory
            .input_of_json(r#"{"x": 1, "y": 2.5, "tags": [], "other": {"a": 1, "a": 2}}"#)
            .is_err()
    );
    Ok(())
}
