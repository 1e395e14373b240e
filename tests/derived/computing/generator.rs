//! Generates random, well-typed rulebooks that compute with decisions, tables and functions.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::syntax::{COLOURS, Claim, DECISIONS, Formula, Row, Rule, Rulebook, Term, Type};

const TIME_ZONE: Term = Term::Name("\"Asia/Kolkata\"");

/// The errors that the rules can cause. A rulebook has one kind, because the language does not say which of two is reported.
#[derive(Clone, Copy, PartialEq)]
enum ErrorSource {
    None,
    /// Ties, and `required` decisions with no value.
    Undecided,
    /// Division by zero, and impossible dates.
    BuiltIn,
}

/// What an expression may use.
#[derive(Clone)]
struct Scope {
    /// Each variable, its type, and whether its decisions may be read.
    variables: Vec<(usize, Type, bool)>,
    /// The number of [`DECISIONS`] that may be read.
    decision_count: usize,
    /// The levels of nesting that remain.
    depth: usize,
    /// Within a list or a conditional term, only a positive `exists` may quantify, and predicates must be closed.
    is_in_term: bool,
    /// A predicate that is not closed may be used here, without negation.
    can_use_open_predicate: bool,

    can_raise_error: bool,
}

impl Scope {
    fn descend(&self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self.clone() }
    }

    fn enter_term_condition(&self) -> Self {
        Self {
            is_in_term: true,
            can_use_open_predicate: false,
            can_raise_error: false,
            ..self.descend()
        }
    }
}

struct Generator {
    rng: Pcg64,
    error_source: ErrorSource,
    variable_count: usize,
    can_use_named_conditions: bool,
}

fn make_field(owner: &Term, name: &'static str) -> Term {
    Term::Field(owner.clone().into(), name)
}

fn make_clamp(value: Term, low: i64, high: i64) -> Term {
    Term::Call("clamp", vec![value, Term::Integer(low), Term::Integer(high)])
}

impl Generator {
    fn choose<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.random_range(0..options.len())].clone()
    }

    fn declare_variable(&mut self, scope: &mut Scope, variable_type: Type) -> usize {
        scope.variables.push((self.variable_count, variable_type, true));
        self.variable_count += 1;
        self.variable_count - 1
    }

    /// A variable or a field that has `value_type`, or a list of it. Inner variables and decisions are more likely.
    fn generate_path(&mut self, scope: &Scope, value_type: Type, is_list: bool) -> Option<Term> {
        let mut paths = Vec::new();
        for (position, &(variable, variable_type, can_read_decisions)) in
            scope.variables.iter().enumerate()
        {
            let mut owners = vec![(Term::Variable(variable), variable_type)];
            if variable_type == Type::Order && self.rng.random_bool(0.2) {
                owners.push((make_field(&owners[0].0, "main"), Type::Item));
            }
            for (owner, owner_type) in owners {
                let inputs: &[_] = match (owner_type, value_type, is_list) {
                    (Type::Order, Type::Integer, false) => &["limit", "limit", "bonus"],
                    (Type::Order, Type::Integer, true) => &["sizes"],
                    (Type::Order, Type::Item, true) => &["items"],
                    (Type::Order | Type::Item, Type::Colour, false) => &["colour"],
                    (Type::Item, Type::Integer, false) => &["count", "count", "weight"],
                    (Type::Item, Type::Part, true) => &["parts"],
                    (Type::Part, Type::Integer, false) => &["size"],
                    _ => &[],
                };
                let decisions = DECISIONS[..scope.decision_count].iter().filter(|decision| {
                    can_read_decisions
                        && (decision.record, decision.value_type, decision.is_list)
                            == (owner_type, value_type, is_list)
                });
                paths.extend(inputs.iter().map(|name| (make_field(&owner, name), 1 + position)));
                paths.extend(
                    decisions.map(|decision| (make_field(&owner, decision.name), 3 + 3 * position)),
                );
                if owner_type == value_type && !is_list {
                    paths.push((owner, 4 + 4 * position));
                }
            }
        }
        paths.choose_weighted(&mut self.rng, |path| path.1).ok().map(|path| path.0.clone())
    }

    /// A list, and a new variable in `scope` for its members.
    fn generate_iteration(&mut self, scope: &mut Scope) -> Option<(usize, Term)> {
        let mut item_types = [Type::Item, Type::Item, Type::Part, Type::Colour, Type::Integer];
        item_types.shuffle(&mut self.rng);
        let (list, item_type) = item_types
            .into_iter()
            .find_map(|item_type| Some((self.generate_path(scope, item_type, true)?, item_type)))?;
        Some((self.declare_variable(scope, item_type), list))
    }

    fn generate_join(&mut self, scope: &mut Scope, can_have_wildcard: bool) -> Formula {
        let colour = self.generate_colour(&Scope { depth: 0, ..scope.clone() });
        let step = self.declare_variable(scope, Type::Integer);
        let has_wildcard = can_have_wildcard && self.rng.random();
        Formula::Link(
            colour,
            step,
            (!has_wildcard).then(|| self.declare_variable(scope, Type::Integer)),
        )
    }

    fn generate_aggregate(&mut self, scope: &Scope) -> Option<Term> {
        let function = self.choose(&["sum", "sum", "product", "min", "max", "len"]);
        let is_accumulation = matches!(function, "sum" | "product");
        if !is_accumulation && self.rng.random_bool(0.3) {
            let item_type = if function == "len" { Type::Colour } else { Type::Integer };
            return Some(Term::Call(function, vec![self.generate_path(scope, item_type, true)?]));
        }
        let mut scope = scope.clone();
        let (variable, list) = self.generate_iteration(&mut scope)?;
        let mut conditions = Vec::from_iter(
            self.rng.random_bool(0.3).then(|| self.generate_join(&mut scope, !is_accumulation)),
        );
        conditions.extend(
            self.rng
                .random_bool(0.5)
                .then(|| self.generate_condition(&scope.enter_term_condition())),
        );
        let item = self.generate_integer(&scope.descend());
        let item = if function == "product" { make_clamp(item, -1, 2) } else { item };
        Some(Term::Call(
            function,
            vec![Term::Comprehension(item.into(), variable, list.into(), conditions)],
        ))
    }

    fn generate_calendar_term(&mut self, scope: &Scope) -> Option<Term> {
        let order = self.generate_path(scope, Type::Order, false)?;
        let (start, sent) = (make_field(&order, "start"), make_field(&order, "sent"));
        let operand = self.generate_integer(&scope.descend());
        Some(match self.rng.random_range(0..6) {
            0 => Term::Call(
                "day",
                vec![Term::Call("add_months", vec![start, make_clamp(operand, -30, 30)])],
            ),
            1 => {
                let offset = Term::Arithmetic("+", [operand, Term::Integer(24)].into());
                let day = make_clamp(offset, 26, if scope.can_raise_error { 29 } else { 28 });
                let end = Term::Call("date", vec![Term::Integer(2022), Term::Integer(2), day]);
                Term::Call("years_between", vec![start, end])
            }
            2 => Term::Call("day", vec![Term::Call("date", vec![sent, TIME_ZONE])]),
            3 => Term::Call(self.choose(&["hour", "minute"]), vec![sent]),
            _ => Term::Call(
                self.choose(&["year", "month", "day", "weekday", "hour", "minute"]),
                vec![sent, TIME_ZONE],
            ),
        })
    }

    fn generate_conditional(
        &mut self,
        scope: &Scope,
        generate_branch: fn(&mut Self, &Scope) -> Term,
    ) -> Term {
        let condition = self.generate_condition(&scope.enter_term_condition());
        let [value, otherwise] = [(); 2].map(|_| generate_branch(self, &scope.descend()));
        Term::Conditional((value, condition, otherwise).into())
    }

    fn generate_lookup(&mut self, scope: &Scope) -> Term {
        let colour = self.generate_colour(scope);
        match self.rng.random() {
            true => Term::Lookup("Rate", vec![colour], "points"),
            false => Term::Lookup(
                "Band",
                vec![colour, self.generate_integer(scope)],
                self.choose(&["rate", "rate", "to"]),
            ),
        }
    }

    fn generate_integer(&mut self, scope: &Scope) -> Term {
        let inner = scope.descend();
        let term = match self.rng.random_range(0..if scope.depth == 0 { 5 } else { 21 }) {
            0 => None,
            1..5 => self.generate_path(scope, Type::Integer, false),
            5..10 => self.generate_aggregate(scope),
            10 | 11 => Some(self.generate_conditional(scope, Self::generate_integer)),
            12 | 13 => Some(self.generate_lookup(&inner)),
            14 | 15 => {
                let operator = self.choose(&["+", "-"]);
                Some(Term::Arithmetic(
                    operator,
                    [(); 2].map(|_| self.generate_integer(&inner)).into(),
                ))
            }
            16 | 17 => {
                let dividend = self.generate_integer(&inner);
                let divisor = if scope.can_raise_error {
                    self.generate_integer(&inner)
                } else {
                    Term::Integer(self.choose(&[2, -2, 3]))
                };
                let quotient = Term::Arithmetic("/", [dividend, divisor].into());
                Some(Term::Call(self.choose(&["ceil", "round"]), vec![quotient]))
            }
            18 => self.generate_calendar_term(scope),
            19 => Some(Term::Call(
                "or_zero",
                vec![self.generate_integer(&Scope { can_raise_error: false, ..inner })],
            )),
            _ if self.rng.random() => self
                .generate_path(scope, Type::Item, false)
                .map(|item| Term::Call("load", vec![item])),
            _ => self.generate_path(scope, Type::Order, false).map(|order| {
                Term::Call("round", vec![Term::Call("number", vec![make_field(&order, "code")])])
            }),
        };
        term.unwrap_or_else(|| match self.rng.random_range(-1..7) {
            6 => Term::Name("MAX_COUNT"),
            integer => Term::Integer(integer),
        })
    }

    fn generate_colour(&mut self, scope: &Scope) -> Term {
        let term = match self.rng.random_range(0..6) {
            0 if scope.depth > 0 => Some(self.generate_conditional(scope, Self::generate_colour)),
            0..4 => self.generate_path(scope, Type::Colour, false),
            _ => None,
        };
        term.unwrap_or_else(|| Term::Name(self.choose(&COLOURS)))
    }

    fn generate_quantifier(&mut self, scope: &Scope) -> Option<Formula> {
        let mut body_scope = Scope { is_in_term: true, ..scope.descend() };
        let (variable, list) = self.generate_iteration(&mut body_scope)?;
        let is_universal = !scope.is_in_term && self.rng.random();
        // A `forall` requires the decisions of outer variables to have values, which the evaluator does not model.
        for entry in
            body_scope.variables.iter_mut().filter(|entry| is_universal && entry.0 != variable)
        {
            entry.2 = false;
        }
        let is_negated = !is_universal && !scope.is_in_term && self.rng.random();
        body_scope.can_use_open_predicate &= !is_negated;

        let body = self.generate_condition(&body_scope).into();
        Some(match is_universal {
            true => Formula::Forall(variable, list, body),
            false if !is_negated => Formula::Exists(variable, list, body),
            false => Formula::Not(Formula::Exists(variable, list, body).into()),
        })
    }

    fn generate_condition(&mut self, scope: &Scope) -> Formula {
        let literal = match self.rng.random_range(0..13) {
            0 if scope.depth > 0 => {
                return Formula::Or(
                    [(); 2].map(|_| self.generate_condition(&scope.descend())).into(),
                );
            }
            1 | 2
                if scope.depth > 0
                    && let Some(quantifier) = self.generate_quantifier(scope) =>
            {
                return quantifier;
            }
            3 | 4 => self
                .generate_path(scope, Type::Colour, true)
                .map(|list| Formula::In(self.generate_colour(&scope.descend()), list)),
            5 => self
                .generate_path(scope, Type::Integer, true)
                .map(|list| Formula::In(self.generate_integer(&scope.descend()), list)),
            6 => self
                .generate_path(scope, Type::Integer, false)
                .filter(|path| matches!(path, Term::Field(..)))
                .map(Formula::Missing),
            7 if scope.depth > 0 => Some(Formula::Missing(self.generate_lookup(&scope.descend()))),
            8 => self.generate_path(scope, Type::Colour, false).map(|path| {
                Formula::Compare(
                    self.choose(&["=", "!="]),
                    path,
                    self.generate_colour(&scope.descend()),
                )
            }),
            9 if self.can_use_named_conditions
                && let Some(order) = self.generate_path(scope, Type::Order, false) =>
            {
                if scope.can_use_open_predicate && self.rng.random() {
                    return Formula::Named("Open", order);
                }
                Some(Formula::Named("Chosen", order))
            }
            _ => None,
        };
        let literal = literal.unwrap_or_else(|| {
            let operator = self.choose(&["<", "<=", ">", ">=", "=", "!="]);
            Formula::Compare(
                operator,
                self.generate_integer(scope),
                self.generate_integer(&Scope { depth: 0, ..scope.clone() }),
            )
        });
        if self.rng.random_bool(0.3) { Formula::Not(literal.into()) } else { literal }
    }

    fn create_scope(&mut self, root_type: Type, decision_count: usize) -> Scope {
        self.variable_count = 1;
        Scope {
            variables: vec![(0, root_type, true)],
            decision_count,
            depth: 2,
            is_in_term: false,
            can_use_open_predicate: true,

            can_raise_error: false,
        }
    }

    fn generate_rule(&mut self, decision_index: usize, is_last: bool) -> Rule {
        let decision = &DECISIONS[decision_index];
        let root_type = match decision.record {
            Type::Part if !is_last => self.choose(&[Type::Part, Type::Item, Type::Order]),
            Type::Item if !is_last => self.choose(&[Type::Item, Type::Order]),
            record => record,
        };
        let (mut scope, mut conditions) =
            (self.create_scope(root_type, decision_index), Vec::new());
        let (mut subject, mut subject_type) = (0, root_type);
        while subject_type != decision.record {
            let container = Term::Variable(subject);
            subject_type = if subject_type == Type::Order { Type::Item } else { Type::Part };
            subject = self.declare_variable(&mut scope, subject_type);
            conditions.push(match subject_type {
                Type::Part => Formula::Member(subject, make_field(&container, "parts")),
                _ if self.rng.random_bool(0.2) => {
                    Formula::Assign(subject, make_field(&container, "main"))
                }
                _ => Formula::Member(subject, make_field(&container, "items")),
            });
        }
        let mut claim_scope = scope.clone();
        if !is_last {
            match self.rng.random_range(0..5) {
                0 => conditions.push(self.generate_join(&mut scope, true)),
                1 | 2 => conditions.extend(
                    self.generate_iteration(&mut scope)
                        .map(|(variable, list)| Formula::Member(variable, list)),
                ),
                _ => {}
            }
            conditions
                .extend((0..self.rng.random_range(1..3)).map(|_| self.generate_condition(&scope)));
        }
        // A value that depends on a member or on a row can tie with itself.
        if decision.is_list || self.error_source == ErrorSource::Undecided {
            claim_scope = scope;
        }
        let is_integer = decision.value_type == Type::Integer;
        claim_scope.can_raise_error =
            self.error_source == ErrorSource::BuiltIn && is_integer && self.rng.random_bool(0.6);
        let is_restriction = !is_last && self.rng.random_bool(0.15);
        let claim = if is_restriction && !decision.is_list {
            match is_integer {
                true => Claim::Bound(
                    self.choose(&["<=", ">", "!="]),
                    Term::Integer(self.rng.random_range(0..5)),
                ),
                false => Claim::Bound(
                    "in",
                    Term::List(COLOURS.sample(&mut self.rng, 2).copied().map(Term::Name).collect()),
                ),
            }
        } else if !is_last && !decision.is_list && self.rng.random_bool(0.05) {
            Claim::Abstention
        } else {
            claim_scope.can_raise_error &= !is_restriction;
            let value = if is_integer {
                self.generate_integer(&claim_scope)
            } else {
                self.generate_colour(&claim_scope)
            };
            if is_restriction { Claim::Exclusion(value) } else { Claim::Value(value) }
        };
        Rule { decision: decision_index, root_type, conditions, subject, claim }
    }

    fn generate_cell(&mut self) -> Option<i64> {
        self.rng.random_bool(0.8).then(|| self.rng.random_range(0..6))
    }

    /// The ranges of each colour are disjoint, and may have gaps between them.
    fn generate_tables(&mut self, includes_high: bool) -> [(&'static str, Vec<Row>); 3] {
        let [mut rates, mut links, mut bands] = [(); 3].map(|_| Vec::new());
        for colour in COLOURS {
            rates.extend(self.generate_cell().map(|points| (colour, vec![Some(points)])));
            links.extend(
                (0..self.rng.random_range(0..3))
                    .map(|step| (colour, vec![Some(step), self.generate_cell()])),
            );
            let mut low = self.rng.random_range(-1..1);
            for index in 0..3 {
                let high = low + self.rng.random_range(1..3);
                let from = (index > 0 || self.rng.random()).then_some(low);
                let to = (index < 2 || self.rng.random()).then_some(high);
                bands.push((colour, vec![from, to, self.generate_cell()]));
                low = high + i64::from(includes_high) + i64::from(self.rng.random_bool(0.2));
            }
        }
        bands.shuffle(&mut self.rng);
        [("Rate", rates), ("Link", links), ("Band", bands)]
    }
}

pub fn generate_rulebook(seed: u64) -> Rulebook {
    let error_source =
        [ErrorSource::None, ErrorSource::Undecided, ErrorSource::BuiltIn][seed as usize % 3];
    let rng = Pcg64::seed_from_u64(seed);
    let mut generator =
        Generator { rng, error_source, variable_count: 0, can_use_named_conditions: false };
    let named_conditions = Vec::from_iter(["Chosen", "Chosen", "Open"].map(|name| {
        let scope = generator.create_scope(Type::Order, 0).descend();
        (name, generator.generate_condition(&scope))
    }));
    generator.can_use_named_conditions = true;

    let (mut rules, mut last_rules, mut required) = (Vec::new(), Vec::new(), Vec::new());
    for (index, decision) in DECISIONS.iter().enumerate() {
        rules.extend(
            (0..generator.rng.random_range(1..4)).map(|_| generator.generate_rule(index, false)),
        );
        if generator.rng.random_bool(0.7) {
            last_rules.push(generator.generate_rule(index, true));
            if error_source == ErrorSource::Undecided
                && !decision.is_list
                && generator.rng.random_bool(0.2)
            {
                required.push(decision.name);
            }
        }
    }
    rules.shuffle(&mut generator.rng);
    rules.append(&mut last_rules);
    let includes_high = generator.rng.random();
    Rulebook {
        rules,
        named_conditions,
        tables: generator.generate_tables(includes_high),
        includes_high,
        required,
    }
}
