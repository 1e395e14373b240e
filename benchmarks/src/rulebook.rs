//! Generated rules about a census. The build script reads this too.

pub const WORDS: [&str; 8] =
    ["Private", "Married", "Sales", "Graduate", "Urban", "Retired", "Tenant", "Abroad"];
pub const TEXT_COLUMN_COUNT: usize = 8;
pub const NUMBER_COLUMN_COUNT: usize = 6;

/// Three conditions, each a column and a value, and a conclusion.
#[derive(Clone, Copy)]
pub struct CensusRule {
    pub text: (usize, &'static str),
    pub lower_bound: (usize, i64),
    pub upper_bound: (usize, i64),
    pub income: &'static str,
}

/// A constant function, so that rustc can turn the rules into a chain of `if`s.
pub const fn generate_rule(index: usize) -> CensusRule {
    let bits = ((index as u64 + 1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        .rotate_left(31)
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        >> 32) as usize;
    let column = bits / 64 % NUMBER_COLUMN_COUNT;
    CensusRule {
        text: (bits % TEXT_COLUMN_COUNT, WORDS[bits / 8 % WORDS.len()]),
        lower_bound: (column, 10 * (1 + bits / 384 % 9) as i64),
        upper_bound: (
            (column + 1 + bits / 3456 % 5) % NUMBER_COLUMN_COUNT,
            10 * (1 + bits / 17280 % 9) as i64,
        ),
        income: if (column < 2) == (bits / 155_520 % 5 < 4) { "High" } else { "Low" },
    }
}

pub fn format_defaults(preamble: &str, rule_count: usize) -> String {
    let format_default = |index| {
        let CensusRule { text, lower_bound, upper_bound, income } = generate_rule(index);
        format!(
            "default r{index}: text{}(x, {}) & number{}(x, u) & u >= {} & number{}(x, v) & v < {} => income(x, {income});\n",
            text.0, text.1, lower_bound.0, lower_bound.1, upper_bound.0, upper_bound.1
        )
    };
    preamble.to_owned() + &*String::from_iter((0..rule_count).map(format_default))
}

/// The same rules, with a record and a `decide`.
#[allow(dead_code, reason = "only the build script calls it")]
pub fn format_typed_theory(rule_count: usize) -> String {
    let fields = (0..TEXT_COLUMN_COUNT)
        .map(|index| format!("text{index}: text"))
        .chain((0..NUMBER_COLUMN_COUNT).map(|index| format!("number{index}: integer")));
    format_defaults(
        &format!(
            "record Person {{ {} }}\ndecide Person.income: Low | High;\n",
            Vec::from_iter(fields).join(", ")
        ),
        rule_count,
    )
}
