//! The syntax tree. Formulas and terms share one expression type; the compiler tells them apart.

use optacc_runtime::{DiagnosticCode, Nesting};
use smol_str::SmolStr;

use crate::{Span, SpannedDiagnostic};

/// How deeply an expression may nest. Lists, and chains of `&` or `|`, count once.
pub const MAX_DEPTH: usize = 200;
/// Recursion to this depth is safe on a small stack.
pub const MAX_SHALLOW_DEPTH: usize = 20;

/// An identifier.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    /// Its text.
    pub text: SmolStr,
    /// Its span.
    pub span: Span,
}

/// The result of one run of the generated parser.
pub(crate) enum Input {
    Statement(StatementKind),
    Query(Expr),
    Answer(Answer),
}

/// A statement.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// Its kind.
    pub kind: StatementKind,
    /// From its keyword to its `;`.
    pub span: Span,
}

/// The kinds of statement.
#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// `fact F, G;`
    Fact(Vec<Expr>),
    /// `hyp name: L;`
    Hyp(Option<Name>, Expr),
    /// `default name(parameters): F;`
    Default(Name, Option<Vec<Expr>>, Expr),
    /// `constraint F;`
    Constraint(Vec<Expr>),
    /// `prefer a > b;`
    Prefer(Vec<Name>),
    /// `order a, b;`
    Order(Vec<Name>),
    /// `disable a, b;`
    Disable(Vec<Name>),
    /// `closed P/1, Q/2;`
    Closed(Vec<(Name, Expr)>),
    /// `foreign P/1, f/2;`
    Foreign(Vec<(Name, Expr)>),
    /// `semantics coherent;`
    Semantics(Name),
    /// `record Order { total: decimal }`
    Record(Name, Vec<(Name, Type)>),
    /// `decide Order.risk: Low | High;`, where the record is optional.
    Decide(Option<Name>, Name, Type),
    /// `table Rate { country: text, fee: decimal } key country;`
    Table(Name, Vec<(Name, Type)>, Option<Box<Key>>),
    /// `const MAX = 5;` or `function double(n) = 2 * n;`
    Definition(Box<Definition>),
}

/// A `const` or a `function`.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// What it defines.
    pub name: Name,
    /// `None` for a `const`.
    pub parameters: Option<Vec<Name>>,
    /// The term that it stands for.
    pub body: Expr,
}

/// The `key` of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    /// If there is a range, the last is its lower end.
    pub columns: Vec<Name>,
    /// Whether the range includes its upper end, and the column of that end.
    pub range: Option<(bool, Name)>,
}

/// `low..high` or `low..=high`, where either end is optional.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Range {
    pub low: Option<Expr>,
    pub high: Option<Expr>,
    pub includes_high: bool,
    pub span: Span,
}

/// The type of a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    /// Its kind.
    pub kind: TypeKind,
    /// It ends in `?`, so the value may be missing.
    pub is_optional: bool,
    /// It is followed by `required`.
    pub is_required: bool,
    /// What follows its `in`.
    pub range: Option<Box<Range>>,
    /// Its span.
    pub span: Span,
}

/// The kinds of a type.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `text`, or the name of a record.
    Named(Name),
    /// `Low | High`
    Choice(Vec<Name>),
    /// `[text]`
    List(Box<Type>),
}

/// An answer in its printed form: a keyword, and optional bindings.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// `Yes`, `No` or `IDK`, if the answer is well formed.
    pub word: Name,
    /// The word in brackets after it, as in `IDK (limit)`.
    pub remark: Option<Name>,
    /// Each `?name = term`.
    pub bindings: Vec<(Name, Expr)>,
}

/// A formula or a term.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    /// Its kind.
    pub kind: ExprKind,
    /// Its span.
    pub span: Span,
    depth: usize,
}

/// The kinds of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A bare word: a constant, a variable or a proposition.
    Name(SmolStr),
    /// `?name`, without the `?`.
    Variable(SmolStr),
    /// A string.
    Text(SmolStr),
    /// An integer, without its sign.
    Integer(u64),
    /// The digits of a decimal, without its sign, its suffix or any `_`.
    Decimal(SmolStr),
    /// `true` or `false`.
    Boolean(bool),
    /// `name(arguments)`
    Apply(Name, Vec<Expr>),
    /// `[items | tail]`
    List(Vec<Expr>, Option<Box<Expr>>),
    /// `term.name`
    Field(Box<Expr>, Name),
    /// `[item for v in list if F]`, with the item, the list and the optional F.
    ForMembers(Name, Vec<Expr>),
    /// `[item for x, y: F]`
    ForBindings(Vec<Name>, Box<[Expr; 2]>),
    /// `Table[keys].column`, with the names of the table and the column.
    Lookup(Box<[Name; 2]>, Vec<Expr>),
    /// `(term if F else term)`
    Conditional(Box<[Expr; 3]>),
    /// `term in list`
    In(Box<[Expr; 2]>),
    /// `-term`
    Negative(Box<Expr>),
    /// `term + term` and the like.
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    /// `term < term` and the like.
    Compare(Comparison, Box<[Expr; 2]>),
    /// `!F`
    Not(Box<Expr>),
    /// `F & G & …`
    And(Vec<Expr>),
    /// `F | G | …`
    Or(Vec<Expr>),
    /// `F => G`
    Implies(Box<[Expr; 2]>),
    /// `F <=> G`
    Iff(Box<[Expr; 2]>),
    /// `forall x: F` or `exists x: F`
    Quantified(Quantifier, Vec<Name>, Box<Expr>),
}

/// `+`, `-`, `*`, `/`, `%` and `div`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Quotient,
}

/// `=`, `!=`, `<`, `<=`, `>` and `>=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

/// `forall` and `exists`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Quantifier {
    Forall,
    Exists,
}

impl StatementKind {
    /// The formulas that it has.
    pub fn formulas(&self) -> &[Expr] {
        match self {
            Self::Fact(formulas) | Self::Constraint(formulas) => formulas,
            Self::Default(_, _, formula) | Self::Hyp(_, formula) => std::slice::from_ref(formula),
            _ => &[],
        }
    }
}

impl Statement {
    /// The [nesting](Expr::nesting) of its deepest expression.
    pub fn nesting(&self) -> Nesting {
        let mut nesting = Nesting::default();
        let mut visit = |expr: &Expr| nesting = nesting.max(expr.nesting());
        self.kind.formulas().iter().for_each(&mut visit);
        match &self.kind {
            StatementKind::Default(_, Some(parameters), _) => parameters.iter().for_each(visit),
            // Expanding a definition deepens the expressions that use it.
            StatementKind::Definition(_) => return Nesting::Deep,
            StatementKind::Record(_, fields) | StatementKind::Table(_, fields, _) => {
                for range in fields.iter().filter_map(|(_, field_type)| field_type.range.as_ref()) {
                    range.low.iter().chain(&range.high).for_each(&mut visit);
                }
            }
            _ => {}
        }
        nesting
    }
}

impl Type {
    /// Applies the word that follows the type of a decision.
    pub(crate) fn with_modifier(self, modifier: Option<Name>) -> Result<Self, SpannedDiagnostic> {
        match modifier {
            None => Ok(self),
            Some(word) if word.text == "required" => Ok(Self { is_required: true, ..self }),

            Some(word) => {
                let message = format!("expected `;` or `required`, found `{}`", word.text);
                let error = SpannedDiagnostic::error(
                    DiagnosticCode::Syntax,
                    word.span,
                    message,
                    "remove it",
                );
                Err(error.with_suggestion(optacc_runtime::find_nearest(&word.text, ["required"])))
            }
        }
    }
}

impl Expr {
    /// Rejects an expression so deep that recursion over it could overflow the stack.
    pub(crate) fn new(kind: ExprKind, span: Span) -> Result<Self, SpannedDiagnostic> {
        let mut expr = Self { kind, span, depth: 0 };
        expr.depth = expr.children().map(|child| child.depth + 1).max().unwrap_or(0);
        if expr.depth > MAX_DEPTH { Err(make_depth_error(span)) } else { Ok(expr) }
    }

    /// Joins `children` with `&` or `|`, unless there is only one.
    pub(crate) fn join_operands(
        join: fn(Vec<Expr>) -> ExprKind,
        mut children: Vec<Expr>,
        last: Expr,
    ) -> Result<Self, SpannedDiagnostic> {
        let span = children.first().unwrap_or(&last).span.to(last.span);
        children.push(last);
        Self::new(join(children), span)
    }

    /// Whether recursing through it could overflow a small stack.
    pub fn nesting(&self) -> Nesting {
        if self.depth > MAX_SHALLOW_DEPTH { Nesting::Deep } else { Nesting::Shallow }
    }

    /// This expression and all within it, in the order written.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let expr = stack.pop()?;
            stack.extend(expr.children().rev());
            Some(expr)
        })
    }

    /// The expressions directly within it, in the order written.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Expr> {
        use ExprKind::*;
        let (leading, last): (&[Expr], _) = match &self.kind {
            Name(_) | Variable(_) | Text(_) | Integer(_) | Decimal(_) | Boolean(_) => (&[], None),
            Apply(_, children)
            | Lookup(_, children)
            | ForMembers(_, children)
            | And(children)
            | Or(children) => (children, None),
            List(items, tail) => (items, tail.as_deref()),
            Conditional(parts) => (&**parts, None),
            Field(child, _) | Negative(child) | Not(child) | Quantified(_, _, child) => {
                (&[], Some(&**child))
            }
            Arithmetic(_, pair)
            | Compare(_, pair)
            | Implies(pair)
            | Iff(pair)
            | In(pair)
            | ForBindings(_, pair) => (&**pair, None),
        };
        leading.iter().chain(last)
    }
}

pub(crate) fn make_depth_error(span: Span) -> SpannedDiagnostic {
    SpannedDiagnostic::error(
        DiagnosticCode::SizeLimit,
        span,
        format!("this nests more than {MAX_DEPTH} deep"),
        "split it into several rules, or use a list",
    )
}
