//! A direct evaluator of generated rulebooks. It shares no code with the library, apart from the names of errors.

use std::collections::{BTreeMap, BTreeSet};

use optacc::ErrorKind;
use serde_json::{Map, Value as Json, json};

use super::syntax::{COLOURS, Claim, DECISIONS, Formula, Row, Rule, Rulebook, Term, Type};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Integer(i64),
    /// A numerator, and a positive denominator.
    Fraction(i64, i64),
    /// An index in [`COLOURS`].
    Colour(usize),
    Text(String),
    /// The year, the month and the day.
    Date([i64; 3]),
    List(Vec<Value>),
    /// An index in [`Evaluator::records`].
    Record(usize),
    /// A concluded `IDK`.
    Abstention,
}

/// Why a term has no value. A missing operand takes precedence over an error in another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    Missing,
    Error,
}

type Bindings = BTreeMap<usize, Value>;

struct Evaluator<'r> {
    rulebook: &'r Rulebook,
    /// The type of each record, and its inputs and settled decisions.
    records: Vec<(Type, BTreeMap<String, Value>)>,
}

/// The decisions about `order`, in the shape of the input.
pub fn decide_order(rulebook: &Rulebook, order: &Json) -> Result<Json, ErrorKind> {
    let mut evaluator = Evaluator { rulebook, records: Vec::new() };
    let root = evaluator.read_input("order", order)?;
    for index in 0..DECISIONS.len() {
        evaluator.settle_decision(index)?;
    }
    Ok(evaluator.format_output(&root))
}

fn parse_colour(name: &str) -> Option<Value> {
    COLOURS.iter().position(|colour| *colour == name).map(Value::Colour)
}

fn count_days(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn count_years(start: [i64; 3], end: [i64; 3]) -> i64 {
    if end < start {
        -count_years(end, start)
    } else {
        end[0] - start[0] - i64::from(end[1..] < start[1..])
    }
}

fn compare_values(operator: &str, left: &Value, right: &Value) -> bool {
    match (operator, right) {
        ("in", Value::List(items)) => items.contains(left),
        ("=", _) => left == right,
        ("!=", _) => left != right,
        ("<", _) => left < right,
        ("<=", _) => left <= right,
        (">", _) => left > right,
        (">=", _) => left >= right,
        _ => panic!("cannot apply `{operator}` to {right:?}"),
    }
}

fn apply_function(name: &str, arguments: &[Value]) -> Result<Value, Failure> {
    use Value::{Date, Fraction, Integer, List, Text};
    let to_integer = |value: &Value| {
        if let Integer(integer) = value { *integer } else { panic!("{value:?} is not an integer") }
    };
    Ok(match (name, arguments) {
        ("+", [Integer(a), Integer(b)]) => Integer(a + b),
        ("-", [Integer(a), Integer(b)]) => Integer(a - b),
        ("/", [_, Integer(0)]) => return Err(Failure::Error),
        ("/", [Integer(a), Integer(b)]) => Fraction(a * b.signum(), b.abs()),
        ("ceil", [Fraction(a, b)]) => Integer(-(-a).div_euclid(*b)),
        ("round", [Fraction(a, b)]) => Integer(a.signum() * ((2 * a.abs() + b) / (2 * b))),
        ("number", [Text(text)]) => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let numerator = format!("{whole}{fraction}").parse().map_err(|_| Failure::Missing)?;
            Fraction(numerator, 10_i64.pow(fraction.len() as u32))
        }
        ("clamp", [value, low, high]) => value.clamp(low, high).clone(),
        ("sum", [List(items)]) => Integer(items.iter().map(to_integer).sum()),
        ("product", [List(items)]) => Integer(items.iter().map(to_integer).product()),
        ("min", [List(items)]) => items.iter().min().ok_or(Failure::Missing)?.clone(),
        ("max", [List(items)]) => items.iter().max().ok_or(Failure::Missing)?.clone(),
        ("len", [List(items)]) => Integer(items.len() as i64),
        ("date", &[Integer(year), Integer(month), Integer(day)]) => (day
            <= count_days(year, month))
        .then_some(Date([year, month, day]))
        .ok_or(Failure::Error)?,
        ("day", [Date(date)]) => Integer(date[2]),
        ("add_months", &[Date([year, month, day]), Integer(month_count)]) => {
            let month_index = 12 * year + month - 1 + month_count;
            let (year, month) = (month_index / 12, month_index % 12 + 1);
            Date([year, month, day.min(count_days(year, month))])
        }
        ("years_between", &[Date(start), Date(end)]) => Integer(count_years(start, end)),
        ("hour" | "minute", [Text(timestamp), zone @ ..]) => {
            let [hour, minute] =
                [11..13, 14..16].map(|range| timestamp[range].parse::<i64>().unwrap());
            // The only zone is India's, at UTC+05:30.
            let minutes = 60 * hour + minute + if zone.is_empty() { 0 } else { 330 };
            Integer(if name == "hour" { minutes / 60 % 24 } else { minutes % 60 })
        }
        ("date" | "year" | "month" | "day" | "weekday", [Text(timestamp), _]) => {
            // Each timestamp is on Tuesday 31 December 2024 in UTC, and India's day ends at 18:30.
            let is_next_day = &timestamp[11..16] >= "18:30";
            let (date, weekday) = if is_next_day { ([2025, 1, 1], 3) } else { ([2024, 12, 31], 2) };
            match name {
                "date" => Date(date),
                "year" => Integer(date[0]),
                "month" => Integer(date[1]),
                "day" => Integer(date[2]),
                _ => Integer(weekday),
            }
        }
        _ => panic!("cannot apply `{name}` to {arguments:?}"),
    })
}

fn bind_variable(bindings: &Bindings, variable: usize, value: Value) -> Bindings {
    let mut bindings = bindings.clone();
    bindings.insert(variable, value);
    bindings
}

impl Evaluator<'_> {
    /// `name` is the field that holds `json`.
    fn read_input(&mut self, name: &str, json: &Json) -> Result<Value, ErrorKind> {
        Ok(match json {
            Json::Array(items) => Value::List(
                items.iter().map(|item| self.read_input(name, item)).collect::<Result<_, _>>()?,
            ),
            Json::Object(members) => {
                let mut fields = BTreeMap::new();
                for (name, member) in members.iter().filter(|(_, member)| !member.is_null()) {
                    fields.insert(name.clone(), self.read_input(name, member)?);
                }
                let record_type = match name {
                    "order" => Type::Order,
                    "parts" => Type::Part,
                    _ => Type::Item,
                };
                self.records.push((record_type, fields));
                Value::Record(self.records.len() - 1)
            }
            Json::String(text) if name == "start" => {
                Value::Date([0..4, 5..7, 8..10].map(|range| text[range].parse().unwrap()))
            }
            Json::String(text) => parse_colour(text).unwrap_or_else(|| Value::Text(text.clone())),
            _ => match (name, json.as_i64().unwrap()) {
                ("count", ..0 | 6..) | ("bonus", ..-3) => return Err(ErrorKind::Data),
                (_, integer) => Value::Integer(integer),
            },
        })
    }

    fn format_output(&self, value: &Value) -> Json {
        match value {
            Value::Integer(integer) => json!(integer),
            Value::Colour(index) => json!(COLOURS[*index]),
            Value::List(items) => items.iter().map(|item| self.format_output(item)).collect(),
            Value::Record(index) => {
                let (record_type, fields) = &self.records[*index];
                let inner_names: &[_] = match record_type {
                    Type::Order => &["items", "main"],
                    Type::Item => &["parts"],
                    _ => &[],
                };
                let decisions = DECISIONS.iter().filter(|decision| decision.record == *record_type);
                let names =
                    decisions.map(|decision| decision.name).chain(inner_names.iter().copied());
                let format_field = |name: &str| {
                    (
                        name.to_owned(),
                        fields.get(name).map_or(Json::Null, |value| self.format_output(value)),
                    )
                };
                Json::Object(Map::from_iter(names.map(format_field)))
            }
            _ => panic!("{value:?} is not the value of a decision"),
        }
    }

    fn list_records(&self, record_type: Type) -> Vec<usize> {
        (0..self.records.len()).filter(|&index| self.records[index].0 == record_type).collect()
    }

    fn settle_decision(&mut self, decision_index: usize) -> Result<(), ErrorKind> {
        let decision = &DECISIONS[decision_index];
        for subject in self.list_records(decision.record) {
            let (mut accepted, mut bounds) = (BTreeSet::new(), Vec::new());
            for rule in self.rulebook.rules.iter().filter(|rule| rule.decision == decision_index) {
                let mut values = self.collect_claimed_values(rule, subject)?;
                match rule.claim {
                    Claim::Bound(operator, _) => {
                        bounds.extend(values.into_iter().map(|limit| (operator, limit)))
                    }
                    Claim::Exclusion(_) => {
                        bounds.extend(values.into_iter().map(|item| ("!=", item)))
                    }
                    Claim::Abstention => accepted.extend(values),
                    Claim::Value(_) => {
                        values.retain(|value| {
                            bounds
                                .iter()
                                .all(|(operator, limit)| compare_values(operator, value, limit))
                        });
                        accepted.extend(values);
                    }
                }
                if !decision.is_list && !accepted.is_empty() {
                    break;
                }
            }
            accepted.remove(&Value::Abstention);
            let value = match accepted.len() {
                _ if decision.is_list => Some(Value::List(Vec::from_iter(accepted))),
                0 if !self.rulebook.required.contains(&decision.name) => None,
                1 => accepted.pop_first(),
                _ => return Err(ErrorKind::Undecided),
            };
            self.records[subject].1.extend(value.map(|value| (decision.name.to_owned(), value)));
        }
        Ok(())
    }

    /// The value of the claim's term in each instance of `rule` about `subject`.
    fn collect_claimed_values(&self, rule: &Rule, subject: usize) -> Result<Vec<Value>, ErrorKind> {
        let term = match &rule.claim {
            Claim::Value(term) | Claim::Exclusion(term) | Claim::Bound(_, term) => Some(term),
            Claim::Abstention => None,
        };
        let mut values = Vec::new();
        for root in self.list_records(rule.root_type) {
            let instances = self
                .solve_conjunction(&rule.conditions, Bindings::from([(0, Value::Record(root))]));
            for bindings in instances
                .iter()
                .filter(|bindings| bindings[&rule.subject] == Value::Record(subject))
            {
                match term.map_or(Ok(Value::Abstention), |term| self.evaluate_term(term, bindings))
                {
                    Err(Failure::Error) => return Err(ErrorKind::BuiltIn),
                    result => values.extend(result.ok()),
                }
            }
        }
        Ok(values)
    }

    fn solve_conjunction(&self, conditions: &[Formula], bindings: Bindings) -> Vec<Bindings> {
        conditions.iter().fold(vec![bindings], |solutions, condition| {
            solutions
                .iter()
                .flat_map(|bindings| self.solve_condition(condition, bindings))
                .collect()
        })
    }

    fn solve_condition(&self, condition: &Formula, bindings: &Bindings) -> Vec<Bindings> {
        match condition {
            Formula::Member(variable, list) => {
                self.bind_members(*variable, list, bindings).unwrap_or_default()
            }
            Formula::Assign(variable, term) => Vec::from_iter(
                self.evaluate_term(term, bindings)
                    .map(|value| bind_variable(bindings, *variable, value)),
            ),
            Formula::Link(colour, step, amount) => {
                let Ok(colour) = self.evaluate_term(colour, bindings) else { return Vec::new() };
                let bind_row = |(_, cells): &Row| {
                    let bindings = bind_variable(bindings, *step, Value::Integer(cells[0]?));
                    let Some(amount) = amount else { return Some(bindings) };
                    Some(bind_variable(&bindings, *amount, Value::Integer(cells[1]?)))
                };
                self.find_rows("Link", &colour).into_iter().filter_map(bind_row).collect()
            }
            _ => Vec::from_iter(self.holds(condition, bindings).then(|| bindings.clone())),
        }
    }

    fn bind_members(
        &self,
        variable: usize,
        list: &Term,
        bindings: &Bindings,
    ) -> Result<Vec<Bindings>, Failure> {
        let Value::List(items) = self.evaluate_term(list, bindings)? else {
            panic!("`{list}` is not a list")
        };
        Ok(items.into_iter().map(|item| bind_variable(bindings, variable, item)).collect())
    }

    fn find_rows(&self, table: &str, colour: &Value) -> Vec<&Row> {
        let rows = self
            .rulebook
            .tables
            .iter()
            .filter(|(name, _)| *name == table)
            .flat_map(|(_, rows)| rows);
        rows.filter(|row| parse_colour(row.0).as_ref() == Some(colour)).collect()
    }

    fn holds(&self, formula: &Formula, bindings: &Bindings) -> bool {
        self.evaluate_formula(formula, bindings) == Some(true)
    }

    /// `None` if an operand has no value, so that neither `formula` nor its negation holds.
    fn evaluate_formula(&self, formula: &Formula, bindings: &Bindings) -> Option<bool> {
        let evaluate = |term| self.evaluate_term(term, bindings).ok();
        let test_members = |variable: &usize, list, body| {
            let members = self.bind_members(*variable, list, bindings).unwrap_or_default();
            members.into_iter().map(move |bindings| self.holds(body, &bindings))
        };
        Some(match formula {
            Formula::Compare(operator, left, right) => {
                compare_values(operator, &evaluate(left)?, &evaluate(right)?)
            }
            Formula::In(item, list) => compare_values("in", &evaluate(item)?, &evaluate(list)?),
            Formula::Missing(term) => evaluate(term).is_none(),
            Formula::Named(name, subject) => {
                let bindings = Bindings::from([(0, evaluate(subject)?)]);
                self.rulebook
                    .named_conditions
                    .iter()
                    .any(|(other, condition)| other == name && self.holds(condition, &bindings))
            }
            Formula::Not(operand) => !self.evaluate_formula(operand, bindings)?,
            Formula::Or(pair) => pair.iter().any(|operand| self.holds(operand, bindings)),
            Formula::Exists(variable, list, body) => {
                test_members(variable, list, body).any(|holds| holds)
            }
            Formula::Forall(variable, list, body) => {
                test_members(variable, list, body).all(|holds| holds)
            }
            _ => panic!("`{formula}` binds a variable outside a conjunction"),
        })
    }

    fn evaluate_terms(&self, terms: &[Term], bindings: &Bindings) -> Result<Vec<Value>, Failure> {
        let results = Vec::from_iter(terms.iter().map(|term| self.evaluate_term(term, bindings)));
        let failure = results.iter().filter_map(|result| result.as_ref().err().copied()).min();
        failure.map_or_else(|| results.into_iter().collect(), Err)
    }

    fn evaluate_term(&self, term: &Term, bindings: &Bindings) -> Result<Value, Failure> {
        match term {
            Term::Integer(integer) => Ok(Value::Integer(*integer)),
            Term::Name("MAX_COUNT") => Ok(Value::Integer(5)),
            Term::Name(name) => {
                Ok(parse_colour(name).unwrap_or_else(|| Value::Text(name.to_string())))
            }
            Term::Variable(variable) => Ok(bindings[variable].clone()),
            Term::Field(owner, name) => {
                let Value::Record(index) = self.evaluate_term(owner, bindings)? else {
                    panic!("`{owner}` is not a record")
                };
                self.records[index].1.get(*name).cloned().ok_or(Failure::Missing)
            }
            Term::Call("or_zero", arguments) => {
                self.evaluate_term(&arguments[0], bindings).or(Ok(Value::Integer(0)))
            }
            Term::Call("load", arguments) => {
                let count = self
                    .evaluate_term(&Term::Field(arguments[0].clone().into(), "count"), bindings)?;
                apply_function("+", &[count, Value::Integer(2)])
            }
            Term::Call(name, arguments) => {
                apply_function(name, &self.evaluate_terms(arguments, bindings)?)
            }
            Term::Arithmetic(operator, pair) => {
                apply_function(operator, &self.evaluate_terms(&**pair, bindings)?)
            }
            Term::Lookup(table, keys, column) => {
                let keys = self.evaluate_terms(keys, bindings)?;
                let is_in_range = |(_, cells): &&Row| {
                    let Some(&Value::Integer(key)) = keys.get(1) else { return true };
                    cells[0].is_none_or(|low| low <= key)
                        && cells[1]
                            .is_none_or(|high| key < high + i64::from(self.rulebook.includes_high))
                };
                let row = self.find_rows(table, &keys[0]).into_iter().find(is_in_range);
                let cell =
                    row.and_then(
                        |(_, cells)| {
                            if *column == "to" { cells[1] } else { cells[cells.len() - 1] }
                        },
                    );
                cell.map(Value::Integer).ok_or(Failure::Missing)
            }
            Term::Conditional(parts) => self.evaluate_term(
                if self.holds(&parts.1, bindings) { &parts.0 } else { &parts.2 },
                bindings,
            ),
            Term::Comprehension(item, variable, list, conditions) => {
                let members = self.bind_members(*variable, list, bindings)?;
                let solutions = members
                    .into_iter()
                    .flat_map(|bindings| self.solve_conjunction(conditions, bindings));
                solutions
                    .map(|bindings| self.evaluate_term(item, &bindings))
                    .collect::<Result<_, _>>()
                    .map(Value::List)
            }
            Term::List(items) => self.evaluate_terms(items, bindings).map(Value::List),
        }
    }
}
