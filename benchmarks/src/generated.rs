//! Generated data: a taxonomy, and a census.

use optacc::Value;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::Serialize;

use crate::rulebook::{self, NUMBER_COLUMN_COUNT, TEXT_COLUMN_COUNT, WORDS};

/// Returns `[child, parent]` edges. Every thirtieth child has a second parent.
pub fn generate_taxonomy(node_count: usize) -> Vec<[String; 2]> {
    let mut rng = Pcg64::seed_from_u64(0);
    let children = (1..node_count).chain((30..node_count).step_by(30));
    children
        .map(|child| [child, rng.random_range(0..child)].map(|node| format!("N{node}")))
        .collect()
}

pub struct Person {
    pub texts: [String; TEXT_COLUMN_COUNT],
    pub numbers: [i64; NUMBER_COLUMN_COUNT],
    pub income: &'static str,
}

pub fn list_headers() -> Vec<String> {
    (0..TEXT_COLUMN_COUNT)
        .map(|index| format!("text{index}"))
        .chain((0..NUMBER_COLUMN_COUNT).map(|index| format!("number{index}")))
        .collect()
}

pub fn generate_people(person_count: usize) -> Vec<Person> {
    let mut rng = Pcg64::seed_from_u64(0);
    let generate_person = |_| {
        let texts =
            [(); TEXT_COLUMN_COUNT].map(|()| WORDS[rng.random_range(0..WORDS.len())].to_owned());
        let numbers = [(); NUMBER_COLUMN_COUNT].map(|()| rng.random_range(0..100));
        let is_high = numbers[0] + numbers[1] + rng.random_range(0..60)
            > 140 - 40 * i64::from(texts[0] == WORDS[0]);
        Person { texts, numbers, income: if is_high { "High" } else { "Low" } }
    };
    (0..person_count).map(generate_person).collect()
}

impl Person {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.texts.iter().map(Value::from).chain(self.numbers.map(Value::from))
    }
}

pub fn format_census(people: &[Person]) -> String {
    let rows = people.iter().map(|person| {
        format!(
            "{},{}\n",
            Vec::from_iter(person.values().map(|value| value.to_string())).join(","),
            person.income
        )
    });
    format!("{},income\n{}", list_headers().join(","), String::from_iter(rows))
}

pub fn generate_rules(rule_count: usize) -> String {
    rulebook::format_defaults("fact income(x, a) & income(x, b) => a = b;\n", rule_count)
}

pub fn format_lines<T>(
    items: impl IntoIterator<Item = T>,
    format_line: impl Fn(T) -> String,
) -> String {
    items.into_iter().map(|item| format_line(item) + "\n").collect()
}

/// The decision of the generated rules.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Income {
    Low,
    High,
}
