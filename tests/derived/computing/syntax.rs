//! The syntax tree of a generated rulebook, and its source text.

use std::fmt::{self, Display, Formatter};

/// The values of every choice. They are not in alphabetical order, so that the order of a decided list is tested.
pub const COLOURS: [&str; 3] = ["Red", "Green", "Blue"];

const DECLARATIONS: &str = "
record Part { size: integer }
record Item { count: integer in 0..=MAX_COUNT, weight: integer?, colour: Red | Green | Blue, parts: [Part] }
record Order {
    limit: integer, bonus: integer? in -3.., colour: Red | Green | Blue, code: text, start: date, sent: timestamp,
    sizes: [integer], items: [Item], main: Item?
}
table Rate { colour: Red | Green | Blue, points: integer } key colour;
table Link { colour: Red | Green | Blue, step: integer, amount: integer? }
const MAX_COUNT = 2 * SHIFT + 1;
const SHIFT = 2;
function clamp(value, low, high) = min(max(value, low), high);
function or_zero(value) = (0 if missing(value) else value);
function load(item) = item.count + SHIFT;
closed Chosen/1;
";

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Order,
    Item,
    Part,
    Integer,
    Colour,
}

pub struct Decision {
    pub record: Type,
    pub name: &'static str,
    /// The type of its value, or of its items.
    pub value_type: Type,
    pub is_list: bool,
}

/// A rule reads only the decisions before its own.
pub const DECISIONS: [Decision; 10] = {
    use Type::*;
    const fn declare(
        record: Type,
        name: &'static str,
        value_type: Type,
        is_list: bool,
    ) -> Decision {
        Decision { record, name, value_type, is_list }
    }
    [
        declare(Order, "cap", Integer, false),
        declare(Part, "score", Integer, false),
        declare(Item, "cost", Integer, false),
        declare(Item, "grade", Colour, false),
        declare(Item, "marks", Colour, true),
        declare(Order, "flags", Colour, true),
        declare(Order, "levels", Integer, true),
        declare(Order, "total", Integer, false),
        declare(Order, "tier", Colour, false),
        declare(Order, "fee", Integer, false),
    ]
};

#[derive(Clone)]
pub enum Term {
    Integer(i64),
    /// A colour, a `const` or a quoted time zone.
    Name(&'static str),
    Variable(usize),
    Field(Box<Term>, &'static str),
    Call(&'static str, Vec<Term>),
    Arithmetic(&'static str, Box<[Term; 2]>),
    /// The table, the keys and the column.
    Lookup(&'static str, Vec<Term>, &'static str),
    Conditional(Box<(Term, Formula, Term)>),
    /// The item, the loop variable, the list and the conjuncts of the condition.
    Comprehension(Box<Term>, usize, Box<Term>, Vec<Formula>),
    List(Vec<Term>),
}

#[derive(Clone)]
pub enum Formula {
    Compare(&'static str, Term, Term),
    In(Term, Term),
    Missing(Term),
    /// A named condition about a record.
    Named(&'static str, Term),
    /// Binds the variable to each member of the list.
    Member(usize, Term),
    /// Binds the variable to the value of the term.
    Assign(usize, Term),
    /// Binds `step` and `amount` in each row of `Link` that has the colour. With no variable, `amount` is `_`.
    Link(Term, usize, Option<usize>),
    /// The operand is a literal or an `Exists`.
    Not(Box<Formula>),
    Or(Box<[Formula; 2]>),
    Exists(usize, Term, Box<Formula>),
    Forall(usize, Term, Box<Formula>),
}

pub enum Claim {
    /// Gives the decision this value, or adds this item to it.
    Value(Term),
    /// Concludes `IDK`, which leaves the decision with no value.
    Abstention,
    /// Keeps this item out of a decided list.
    Exclusion(Term),
    /// Forbids the values that fail the comparison, or the test `in`, with this term.
    Bound(&'static str, Term),
}

pub struct Rule {
    /// The index in [`DECISIONS`].
    pub decision: usize,
    /// The type of variable 0, from which the conditions bind all the others.
    pub root_type: Type,
    pub conditions: Vec<Formula>,
    pub subject: usize,
    pub claim: Claim,
}

/// A colour, and the cells after it.
pub type Row = (&'static str, Vec<Option<i64>>);

pub struct Rulebook {
    /// Best first.
    pub rules: Vec<Rule>,
    /// The predicate and the condition, about variable 0, of each rule for a named condition.
    pub named_conditions: Vec<(&'static str, Formula)>,
    pub tables: [(&'static str, Vec<Row>); 3],
    /// Whether the range of `Band` includes its upper end.
    pub includes_high: bool,
    pub required: Vec<&'static str>,
}

fn join(parts: &[impl Display], separator: &str) -> String {
    Vec::from_iter(parts.iter().map(ToString::to_string)).join(separator)
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Name(name) => write!(f, "{name}"),
            Self::Variable(index) => write!(f, "?v{index}"),
            Self::Field(owner, name) => write!(f, "{owner}.{name}"),
            Self::Call(name, arguments) => write!(f, "{name}({})", join(arguments, ", ")),
            Self::Arithmetic(operator, pair) => write!(f, "({} {operator} {})", pair[0], pair[1]),
            Self::Lookup(table, keys, column) => {
                write!(f, "{table}[{}].{column}", join(keys, ", "))
            }
            Self::Conditional(parts) => write!(f, "({} if {} else {})", parts.0, parts.1, parts.2),
            Self::Comprehension(item, variable, list, conditions) => {
                let keyword = if conditions.is_empty() { "" } else { " if " };
                write!(f, "[{item} for ?v{variable} in {list}{keyword}{}]", join(conditions, " & "))
            }
            Self::List(items) => write!(f, "[{}]", join(items, ", ")),
        }
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Compare(operator, left, right) => write!(f, "{left} {operator} {right}"),
            Self::In(item, list) => write!(f, "{item} in {list}"),
            Self::Missing(term) => write!(f, "missing({term})"),
            Self::Named(name, subject) => write!(f, "{name}({subject})"),
            Self::Member(variable, list) => write!(f, "?v{variable} in {list}"),
            Self::Assign(variable, term) => write!(f, "?v{variable} = {term}"),
            Self::Link(colour, step, Some(amount)) => {
                write!(f, "Link({colour}, ?v{step}, ?v{amount})")
            }
            Self::Link(colour, step, None) => write!(f, "Link({colour}, ?v{step}, _)"),
            Self::Not(operand) => write!(f, "!({operand})"),
            Self::Or(pair) => write!(f, "({} | {})", pair[0], pair[1]),
            Self::Exists(variable, list, body) => {
                write!(f, "(exists ?v{variable}: ?v{variable} in {list} & {body})")
            }
            Self::Forall(variable, list, body) => {
                write!(f, "(forall ?v{variable}: ?v{variable} in {list} => {body})")
            }
        }
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if !self.conditions.is_empty() {
            write!(f, "{} => ", join(&self.conditions, " & "))?;
        }
        let decision = &DECISIONS[self.decision];
        let field = format!("?v{}.{}", self.subject, decision.name);
        match &self.claim {
            Claim::Value(item) if decision.is_list => write!(f, "{item} in {field}"),
            Claim::Value(value) => write!(f, "{field} = {value}"),
            Claim::Abstention => write!(f, "{field} = IDK"),
            Claim::Exclusion(item) => write!(f, "!({item} in {field})"),
            Claim::Bound(operator, limit) => write!(f, "{field} {operator} {limit}"),
        }
    }
}

impl Display for Rulebook {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (choice, range) = (COLOURS.join(" | "), if self.includes_high { "..=" } else { ".." });
        writeln!(
            f,
            "{DECLARATIONS}table Band {{ colour: {choice}, from: integer?, to: integer?, rate: integer? }} key colour, from{range}to;"
        )?;
        for Decision { record, name, value_type, is_list } in &DECISIONS {
            let record = match record {
                Type::Order => "Order",
                Type::Item => "Item",
                _ => "Part",
            };
            let item_type = if *value_type == Type::Integer { "integer" } else { &choice };
            let (open, close) = if *is_list { ("[", "]") } else { ("", "") };
            let modifier = if self.required.contains(name) { " required" } else { "" };
            writeln!(f, "decide {record}.{name}: {open}{item_type}{close}{modifier};")?;
        }
        for (table, rows) in &self.tables {
            for (colour, cells) in rows {
                let cells = cells
                    .iter()
                    .map(|cell| cell.map_or("null".to_owned(), |cell| cell.to_string()));
                writeln!(f, "fact {table}({colour}, {});", Vec::from_iter(cells).join(", "))?;
            }
        }
        for (name, condition) in &self.named_conditions {
            writeln!(f, "fact ?v0.limit > -9 & {condition} => {name}(?v0);")?;
        }
        self.rules
            .iter()
            .enumerate()
            .try_for_each(|(index, rule)| writeln!(f, "default r{index}: {rule};"))
    }
}
