//! Generates small random theories, and formats them as source text.

use std::fmt::{self, Display, Formatter};

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, RngExt};

/// Two constants, two unnamed individuals, and the arbitrary individual ("any x") of a `No` answer.
pub const INDIVIDUALS: [&str; 5] = ["A", "B", "_", "_", "any#1"];
pub const PREDICATES: [&str; 3] = ["P", "Q", "R"];
/// `L` is a relation between individuals, and `M` maps an individual to values.
pub const RELATIONS: [&str; 2] = ["L", "M"];
pub const SEMANTICS: [&str; 3] = ["coherent", "single", "lexicographic"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Variable(usize),
    Individual(usize),
}

#[derive(Clone, Debug)]
pub enum Formula {
    /// The one proposition, `T`.
    Proposition,
    Atom(usize, Term),
    Relation(usize, Term, Term),
    Equal(Term, Term),
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Implies(Box<[Formula; 2]>),
    Iff(Box<[Formula; 2]>),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Fact(Formula),
    Constraint(Formula),
    Default(usize, Formula),
}

/// The syntax tree of a generated theory. `Display` writes one statement per line.
#[derive(Clone, Debug)]
pub struct RandomTheory {
    pub statements: Vec<Statement>,
    pub order: Vec<usize>,
    pub semantics: &'static str,
}

fn generate_atom(rng: &mut impl Rng, variable_probability: f64) -> Formula {
    let term = if rng.random_bool(variable_probability) {
        Term::Variable(0)
    } else {
        Term::Individual(rng.random_range(0..2))
    };
    match rng.random_range(0..10) {
        0 => Formula::Proposition,
        1 | 2 => Formula::Relation(1, term, Term::Individual(rng.random_range(0..2))),
        _ => Formula::Atom(rng.random_range(0..3), term),
    }
}

fn generate_literal(
    rng: &mut impl Rng,
    variable_probability: f64,
    negation_probability: f64,
) -> Formula {
    let atom = generate_atom(rng, variable_probability);
    if rng.random_bool(negation_probability) { Formula::Not(Box::new(atom)) } else { atom }
}

fn generate_formula(rng: &mut impl Rng, depth: usize, negation_probability: f64) -> Formula {
    let kind = if depth == 0 { 0 } else { rng.random_range(0..14) };
    let mut generate_operands =
        || [(); 2].map(|()| generate_formula(rng, depth - 1, negation_probability));
    match kind {
        9 | 10 => Formula::And(generate_operands().into()),
        11 | 12 => Formula::Or(generate_operands().into()),
        13 => Formula::Iff(Box::new(generate_operands())),
        _ => generate_literal(rng, 0.8, negation_probability),
    }
}

fn generate_rule(rng: &mut impl Rng, negation_probability: f64) -> Formula {
    let (conditions, conclusion) =
        (generate_formula(rng, 2, 0.1), generate_formula(rng, 2, negation_probability));
    let ([x, y], make_implication) =
        ([0, 1].map(Term::Variable), |a, b| Formula::Implies(Box::new([a, b])));
    let (relation, predicate) = (Formula::Relation(0, x, y), rng.random_range(0..3));
    match rng.random_range(0..14) {
        0 => conclusion,
        2 => make_implication(relation, Formula::Relation(1, x, y)),
        3 => make_implication(
            Formula::And(vec![relation, Formula::Atom(predicate, y)]),
            Formula::Atom(predicate, x),
        ),
        4 => {
            make_implication(Formula::And(vec![relation, Formula::Atom(predicate, y)]), conclusion)
        }
        1 => {
            let inequality =
                Formula::Not(Box::new(Formula::Equal(Term::Variable(0), Term::Individual(0))));
            Formula::Implies(Box::new([Formula::And(vec![inequality, conditions]), conclusion]))
        }
        _ => Formula::Implies(Box::new([conditions, conclusion])),
    }
}

/// Generates a query of one or two literals, with at most one variable.
pub fn generate_query(rng: &mut impl Rng) -> Formula {
    if rng.random_bool(0.15) {
        return Formula::Relation(1, Term::Individual(rng.random_range(0..2)), Term::Variable(0));
    }
    let variable_probability = *[0.0, 0.0, 1.0].choose(rng).unwrap();
    Formula::And(
        (0..*[1, 1, 1, 2].choose(rng).unwrap())
            .map(|_| generate_literal(rng, variable_probability, 0.2))
            .collect(),
    )
}

impl RandomTheory {
    pub fn new(rng: &mut impl Rng) -> Self {
        let mut statements: Vec<_> = (0..rng.random_range(1..4))
            .map(|_| Statement::Fact(generate_literal(rng, 0.0, 0.1)))
            .collect();
        statements
            .extend((0..rng.random_range(0..3)).map(|_| Statement::Fact(generate_rule(rng, 0.3))));
        for _ in 0..rng.random_range(0..3) {
            let [a, b] = [(); 2].map(|()| Term::Individual(rng.random_range(0..2)));
            statements.push(Statement::Fact(Formula::Relation(0, a, b)));
        }
        if rng.random_bool(0.6) {
            let [x, y, z] = [0, 1, 2].map(Term::Variable);
            let conjunction =
                Formula::And(vec![Formula::Relation(1, x, y), Formula::Relation(1, x, z)]);
            statements.push(Statement::Fact(Formula::Implies(Box::new([
                conjunction,
                Formula::Equal(y, z),
            ]))));
        }
        if rng.random_bool(0.2) {
            statements.push(Statement::Constraint(generate_rule(rng, 0.7)));
        }
        if rng.random_bool(0.15) {
            let [x, y] = [0, 1].map(Term::Variable);
            let conjunction = Formula::And(vec![Formula::Atom(2, x), Formula::Atom(2, y)]);
            statements.push(Statement::Fact(Formula::Implies(Box::new([
                conjunction,
                Formula::Equal(x, y),
            ]))));
        }
        let mut order: Vec<usize> = (0..rng.random_range(2..5)).collect();
        statements
            .extend(order.iter().map(|&name| Statement::Default(name, generate_rule(rng, 0.45))));
        order.shuffle(rng);
        Self {
            statements,
            order,
            semantics: SEMANTICS[rng.random_range(0..6_usize).saturating_sub(3)],
        }
    }

    /// Returns a copy with the statements, and the operands of each `&` and `|`, shuffled.
    pub fn to_shuffled(&self, rng: &mut impl Rng) -> Self {
        let mut copy = self.clone();
        copy.statements.shuffle(rng);
        for Statement::Fact(formula)
        | Statement::Constraint(formula)
        | Statement::Default(_, formula) in &mut copy.statements
        {
            formula.shuffle_operands(rng);
        }
        copy
    }
}

impl Formula {
    fn shuffle_operands(&mut self, rng: &mut impl Rng) {
        match self {
            Self::And(operands) | Self::Or(operands) => {
                operands.shuffle(rng);
                operands.iter_mut().for_each(|operand| operand.shuffle_operands(rng));
            }
            Self::Implies(pair) | Self::Iff(pair) => {
                pair.iter_mut().for_each(|operand| operand.shuffle_operands(rng))
            }
            _ => {}
        }
    }

    /// Returns the indices of the formula's variables, in order of first occurrence.
    pub fn collect_variables(&self) -> Vec<usize> {
        let mut indices = Vec::new();
        for index in self.to_string().split("?v").skip(1).map(|rest| rest[..1].parse().unwrap()) {
            if !indices.contains(&index) {
                indices.push(index);
            }
        }
        indices
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(index) => write!(f, "?v{index}"),
            Self::Individual(index) => f.write_str(INDIVIDUALS[*index]),
        }
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let join_operands = |operands: &[Formula], operator| {
            operands.iter().map(Formula::to_string).collect::<Vec<_>>().join(operator)
        };
        match self {
            Self::Proposition => f.write_str("T"),
            Self::Atom(predicate, term) => write!(f, "{}({term})", PREDICATES[*predicate]),
            Self::Relation(relation, a, b) => write!(f, "{}({a}, {b})", RELATIONS[*relation]),
            Self::Equal(a, b) => write!(f, "({a} = {b})"),
            Self::Not(operand) => write!(f, "!{operand}"),
            Self::And(operands) => write!(f, "({})", join_operands(operands, " & ")),
            Self::Or(operands) => write!(f, "({})", join_operands(operands, " | ")),
            Self::Implies(pair) => write!(f, "({})", join_operands(&**pair, " => ")),
            Self::Iff(pair) => write!(f, "({})", join_operands(&**pair, " <=> ")),
        }
    }
}

impl Display for RandomTheory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for statement in &self.statements {
            match statement {
                Statement::Fact(formula) => writeln!(f, "fact {formula};"),
                Statement::Constraint(formula) => writeln!(f, "constraint {formula};"),
                Statement::Default(name, formula) => writeln!(f, "default d{name}: {formula};"),
            }?;
        }
        let order: Vec<String> = self.order.iter().map(|name| format!("d{name}")).collect();
        writeln!(f, "order {};\nsemantics {};", order.join(", "), self.semantics)
    }
}
