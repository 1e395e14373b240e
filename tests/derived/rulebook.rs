//! Generates random typed rulebooks with several stages.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const DECLARATIONS: &str = r#"
record Item { sku: text, price: decimal, quantity: integer, fragile: bool, weight: decimal? }
record Customer { tier: Basic | Silver | Gold, age: integer, email: text }
record Order {
    customer: Customer, referrer: Customer?, country: text, total: decimal, count: integer, vip: bool,
    placed: date, paid: timestamp?, coupon: text?, tags: [text], items: [Item]
}
decide Customer.class: Young | Old;
decide Item.bulky: bool;
decide Order.risk: Low | Medium | High;
decide Order.flags: [Fraud | Bulk | Gift];
decide Order.labels: [text];
decide Order.ship: Air | Road | Hold;
decide Order.days: integer;
decide Order.fee: decimal;
decide Order.due: date;
decide Order.note: text;
decide Order.gross: decimal;

closed Rate/3, Band/3, Part/2, Within/2, Heavy/1;
fact Rate("DE", Air, 9.90), Rate("DE", Road, 4), Rate("FR", Air, 12.50), Rate("US", Road, 1), Rate("US", Road, 2);
fact Band(0, 50, 1), Band(50, 200, 2), Band(200, 9999, 3);
fact Part("DE", Europe), Part("FR", Europe), Part(Europe, World), Part("US", World);
fact Part(a, b) => Within(a, b);
fact Within(a, b) & Part(b, c) => Within(a, c);
fact i in o.items & i.weight > 2 => Heavy(o);
fact o.count > 3 => Heavy(o);
fact o.gross = o.total * 1.19;
fact Example.count = 2, Example.tags = ["a"];

default young: c.age < 30 => c.class = Young;
default old: c.tier != Basic => c.class = Old;
default large: i.quantity > 2 => i.bulky;
default small: i.price < 50 => !i.bulky;
"#;

/// Condition templates. `#` expands to a small integer, `%` to an amount, and `$` to a new variable.
const CONDITIONS: [&str; 43] = [
    "o.vip",
    "!o.vip",
    "o.count > #",
    "o.count <= #",
    "o.count = #",
    "o.count != #",
    "o.count in [#, #, 2.5]",
    "o.total >= %",
    "o.total < %",
    "o.total = %",
    "o.total > o.count * 20",
    "o.country = \"DE\"",
    "o.country != \"FR\"",
    "o.country in [\"US\", \"FR\"]",
    "!(o.country in [\"DE\", \"XX\"])",
    "o.country < \"E\"",
    "Within(o.country, Europe)",
    "Part($a, World) & Part($, $a) & country(o, $)",
    "o.customer.tier = Gold",
    "o.customer.tier in [Basic, Silver]",
    "o.customer.tier = o.referrer.tier",
    "o.referrer.age > o.customer.age",
    "o.customer.class = Young",
    "o.referrer.class = Old",
    "missing(o.referrer.age)",
    "missing(o.coupon)",
    "o.coupon = \"FREE\"",
    "starts_with(lower(o.customer.email), \"a\")",
    "!matches(o.coupon, \"^F\")",
    "\"gift\" in o.tags",
    "len(o.tags) > #",
    "o.items = []",
    "$ in o.items & $.fragile & $.bulky",
    "(forall $: $ in o.items => $.price < %)",
    "sum([$.price * $.quantity for $ in o.items if !$.fragile]) > %",
    "max([$.weight for $ in o.items]) >= #",
    "\"A\" in [$.sku for $ in o.items]",
    "Heavy(o)",
    "!Heavy(o)",
    "weekday(o.placed) > #",
    "date(o.paid) - o.placed >= #",
    "o.paid < timestamp(\"2024-03-02T12:00:00Z\")",
    "(o.count > 0 & o.total / o.count > % | o.gross > 300)",
];

const NO_FRAUD: &str = "!(Fraud in o.flags)";

/// For each stage: templates of its claims, and templates of the conditions by which later stages read it.
const STAGES: [(&[&str], &[&str]); 4] = [
    (
        &[
            "o.risk = Low",
            "o.risk = Medium",
            "o.risk = High",
            "o.risk != High",
            "Odd(o)",
            "!Odd(o)",
        ],
        &["o.risk = High", "o.risk != Low", "o.risk in [Low, Medium]", "Odd(o)", "!Odd(o)"],
    ),
    (
        &[
            "Fraud in o.flags",
            "Bulk in o.flags",
            "Gift in o.flags",
            "!(Fraud in o.flags)",
            "o.days = #",
            "o.days = o.count + #",
        ],
        &["Fraud in o.flags", NO_FRAUD, "o.days > #"],
    ),
    (
        &["o.ship = Air", "o.ship = Road", "o.ship = Hold", "o.ship in [Road, Hold]"],
        &["o.ship = Air", "o.ship != Hold"],
    ),
    (
        &[
            "o.fee = %",
            "o.fee = round(o.total * 0.035, 2)",
            "o.fee = o.total / 3",
            "o.fee = min([$.price for $ in o.items])",
            "o.fee = max(o.total - %, 0)",
            "Rate(o.country, o.ship, $) => o.fee = $",
            "Band($a, $b, $) & o.total >= $a & o.total < $b => o.fee = $",
            "$ in o.items => o.fee = $.price",
            "o.due = o.placed + #",
            "o.note = o.coupon",
            "o.note = \"plain\"",
            "o.note = concat(o.country, \"-\", o.count)",
            "o.note = extract(o.customer.email, \"@(.*)\", \"${1}\")",
            "$ in o.tags => $ in o.labels",
            "\"new\" in o.labels",
        ],
        &[],
    ),
];

/// The effect of an edge-case rule on its rulebook, other than that some inputs may be inconsistent with it.
#[derive(Clone, Copy, PartialEq)]
enum EdgeCase {
    Plain,
    DividesByZero,
    /// No procedure supports the rule.
    NeedsProver,
}

/// Rules that some inputs contradict or cause an evaluation error in, and rules that couple several conclusions.
#[rustfmt::skip]
const EDGE_CASE_RULES: [(EdgeCase, &str); 14] = [
    (EdgeCase::DividesByZero, "default ratios: 50 in [i.price / (i.quantity - 1) for i in o.items] => o.risk = High;"),
    (EdgeCase::DividesByZero, "closed Shared/1; fact o.total / o.count = x => Shared(o); default alone: !Shared(o) => o.risk = High;"),
    (EdgeCase::NeedsProver, "decide Order.top: decimal; fact i in o.items & o.vip => Shop.top = i.price;"),
    (EdgeCase::NeedsProver, "default safe: Safe(c); fact o.country = c & o.tags = [\"gift\"] => Safe(c); fact !Safe(\"DE\");"),
    (EdgeCase::Plain, "default twins: i in o.items & j in o.items & i != j & i.sku = j.sku => Bulk in o.flags;"),
    (EdgeCase::Plain, "default own: o.customer = o.referrer => o.risk = High;"),
    (EdgeCase::Plain, "fact o.vip => o.fee <= 50;"),
    (EdgeCase::Plain, "constraint o.days = d => d <= 3;"),
    (EdgeCase::Plain, "fact !(Fraud in o.flags & Gift in o.flags);"),
    (EdgeCase::Plain, "constraint !(o.risk = Medium & o.ship = Air);"),
    (EdgeCase::Plain, "fact o.vip => o.count < 5;"),
    (EdgeCase::Plain, "fact i in o.items & i.quantity > 3 => i.price < 100;"),
    (EdgeCase::Plain, "fact i.fragile => i.bulky; fact i.quantity = 4 => !i.bulky;"),
    (EdgeCase::DividesByZero, "default ratio: o.total / o.count > 50 => o.risk = High;"),
];

struct RuleGenerator {
    rng: Pcg64,
    variable_count: usize,
}

impl RuleGenerator {
    fn expand_random_template(&mut self, templates: &[&str]) -> String {
        let template = templates.choose(&mut self.rng).copied().unwrap_or_default();
        self.variable_count += 1;
        let mut text = String::new();
        for (offset, character) in template.char_indices() {
            match character {
                '#' => text += &self.rng.random_range(0..6).to_string(),
                '%' => {
                    text += ["0", "19.99", "50", "100.00", "120.5", "333.333"]
                        [self.rng.random_range(0..6)]
                }
                '$' if !template[offset..].starts_with("${") => {
                    text += &format!("?v{}", self.variable_count)
                }
                _ => text.push(character),
            }
        }
        text
    }

    fn generate_rule(&mut self, rule_number: usize, stage: usize) -> String {
        // The rule index discriminates between rules that test the same few fields.
        let templates = if self.rng.random_bool(0.5) { &CONDITIONS[..19] } else { &CONDITIONS[..] };
        let mut conditions = Vec::from_iter(
            (0..self.rng.random_range(1..4)).map(|_| self.expand_random_template(templates)),
        );
        if stage > 0 && self.rng.random_bool(0.5) {
            let earlier_stage = self.rng.random_range(0..stage);
            let condition = self.expand_random_template(STAGES[earlier_stage].1);
            // One claim may conclude both `flags` and `ship`, so a rule for `ship` that settled `flags` could be a cycle.
            conditions.extend((condition != NO_FRAUD || stage == 3).then_some(condition));
        }
        let (claim, conditions) =
            (self.expand_random_template(STAGES[stage].0), conditions.join(" & "));
        let can_be_hard_rule =
            !claim.contains("=>") && !claim.contains("Odd") && !conditions.contains("Odd");
        match self.rng.random_range(0..24) {
            0 if can_be_hard_rule && stage.is_multiple_of(2) => {
                format!("fact {conditions} => {claim};")
            }
            1 if can_be_hard_rule && stage.is_multiple_of(2) => {
                format!("constraint {conditions} => {claim};")
            }
            2 | 3 if stage < 3 => format!(
                "default d{rule_number}: {conditions} => {claim} & {};",
                self.expand_random_template(STAGES[2].0)
            ),
            4 if stage < 3 && !conditions.contains('?') => {
                format!(
                    "default d{rule_number}: {conditions} => {claim}; fact {} => !d{rule_number}(o);",
                    self.expand_random_template(&CONDITIONS[..19])
                )
            }
            5 if !claim.contains("=>") => format!("default d{rule_number}: {claim};"),
            _ => format!("default d{rule_number}: {conditions} => {claim};"),
        }
    }
}

/// A generated rulebook, and what a test may expect of it.
pub struct Rulebook {
    pub text: String,
    /// Whether `record Order` compiles to a procedure.
    pub has_procedure: bool,
    /// Whether some input causes a division by zero.
    pub can_divide_by_zero: bool,
}

/// Generates the rulebook for `seed`. Every third rulebook has enough rules to get a rule index.
pub fn generate_rulebook(seed: u64) -> Rulebook {
    let mut generator = RuleGenerator { rng: Pcg64::seed_from_u64(seed), variable_count: 0 };
    let rule_count = if seed.is_multiple_of(3) { 60 } else { 14 };
    let mut rules = Vec::from_iter(
        (0..rule_count)
            .map(|rule_number| generator.generate_rule(rule_number, rule_number % STAGES.len())),
    );
    let (edge_case, edge_case_rule) = EDGE_CASE_RULES.get(seed as usize % 19).copied().unzip();
    rules.extend(edge_case_rule.map(str::to_owned));
    rules.shuffle(&mut generator.rng);
    Rulebook {
        text: format!("{DECLARATIONS}\n{}\n", rules.join("\n")),
        has_procedure: edge_case != Some(EdgeCase::NeedsProver),
        can_divide_by_zero: edge_case == Some(EdgeCase::DividesByZero),
    }
}
