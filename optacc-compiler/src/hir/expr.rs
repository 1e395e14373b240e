//! Formulas and terms. They share one type, and resolution has checked that each is in a valid position.

use optacc_grammar::Span;
use optacc_grammar::syntax::MAX_SHALLOW_DEPTH;
use optacc_grammar::syntax::{Arithmetic, Comparison, Name, Quantifier};
use optacc_runtime::Nesting;
use optacc_runtime::{Function, Number, Test, Type};
use smol_str::SmolStr;

/// An index into [`Rule::variables`](super::Rule::variables).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub u32);

/// The index of an expression within its rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExprId(pub u32);

#[derive(Clone, Debug)]
pub struct Expr {
    pub id: ExprId,
    pub kind: ExprKind,
    /// It includes any enclosing parentheses.
    pub span: Span,
    /// It is written as a bare word: a variable with no `?`, a text with no quotes, or an atom with no parentheses.
    pub is_bare: bool,
    /// The use of a `const` or a `function` that it is the expansion of. Its subexpressions have the spans of the
    /// definition, except in a query.
    pub reference: Option<Box<Reference>>,
}

/// A use of a `const` or a `function`, as it is written.
#[derive(Clone, Debug)]
pub struct Reference {
    pub name: SmolStr,
    /// `None` for a `const`.
    pub arguments: Option<Vec<Expr>>,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Variable(VariableId),
    /// `_`
    Wildcard,
    /// `IDK`
    Abstention,
    /// `null`, in a row of a table.
    Null,
    /// A string or a capitalised name.
    Text(SmolStr),
    Integer(i64),
    /// The value, and its digits as written.
    Decimal(Number, SmolStr),
    /// A formula or a term, depending on its position.
    Boolean(bool),
    /// `name(arguments)`, or a proposition.
    Call(Callee, Name, Vec<Expr>),
    /// `[items | tail]`
    List(Vec<Expr>, Option<Box<Expr>>),
    /// `owner.name`. As a formula, it tests that the field is `true`.
    Field(Box<Expr>, Name),
    /// `[item for variable in list if condition]`, with the item, the list and the optional condition.
    /// The variables after the first are those that the condition binds.
    ForMembers(Vec<VariableId>, Vec<Expr>),
    /// `Table[keys].column`, with the names of the table and the column.
    Lookup(Box<[Name; 2]>, Vec<Expr>),
    /// `(term if condition else term)`
    Conditional(Box<[Expr; 3]>),
    /// `[item for variables: condition]`
    ForBindings(Vec<VariableId>, Box<[Expr; 2]>),
    Negative(Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    /// `item in list`
    In(Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Implies(Box<[Expr; 2]>),
    Iff(Box<[Expr; 2]>),
    Quantified(Quantifier, Vec<VariableId>, Box<Expr>),
    /// An expression for which resolution reported an error.
    Error,
}

/// What the name in a call resolves to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Predicate,
    ForeignPredicate,
    /// `contains`, `starts_with`, `ends_with` or `matches`, with two arguments.
    TextTest(Test),
    /// `missing`, whose one argument is a field or a lookup.
    Missing,
    Builtin(Function),
    ForeignFunction,
    /// The function symbol of a compound term.
    Constructor,
}

impl VariableId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Expr {
    /// The direct subexpressions, in source order.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Expr> {
        use ExprKind::*;
        let (leading, last): (&[Expr], _) = match &self.kind {
            Variable(_) | Wildcard | Abstention | Null | Text(_) | Integer(_) | Decimal(..)
            | Boolean(_) | Error => (&[], None),
            Call(.., children)
            | Lookup(_, children)
            | ForMembers(_, children)
            | And(children)
            | Or(children) => (children, None),
            List(items, tail) => (items, tail.as_deref()),
            Conditional(parts) => (&**parts, None),
            Field(child, _) | Negative(child) | Not(child) | Quantified(.., child) => {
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

    pub(crate) fn children_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        use ExprKind::*;
        let (leading, last): (&mut [Expr], _) = match &mut self.kind {
            Variable(_) | Wildcard | Abstention | Null | Text(_) | Integer(_) | Decimal(..)
            | Boolean(_) | Error => (&mut [], None),
            Call(.., children)
            | Lookup(_, children)
            | ForMembers(_, children)
            | And(children)
            | Or(children) => (children, None),
            List(items, tail) => (items, tail.as_deref_mut()),
            Conditional(parts) => (&mut **parts, None),
            Field(child, _) | Negative(child) | Not(child) | Quantified(.., child) => {
                (&mut [], Some(&mut **child))
            }
            Arithmetic(_, pair)
            | Compare(_, pair)
            | Implies(pair)
            | Iff(pair)
            | In(pair)
            | ForBindings(_, pair) => (&mut **pair, None),
        };
        leading.iter_mut().chain(last)
    }

    /// This expression and all its subexpressions, in source order.
    pub fn walk(&self) -> Walk<'_> {
        Walk(smallvec::smallvec![self])
    }

    pub(crate) fn compute_depth(&self) -> usize {
        self.children().map(|child| child.compute_depth() + 1).max().unwrap_or(0)
    }

    pub(crate) fn nesting(&self) -> Nesting {
        if self.compute_depth() > MAX_SHALLOW_DEPTH { Nesting::Deep } else { Nesting::Shallow }
    }

    pub fn as_variable(&self) -> Option<VariableId> {
        if let ExprKind::Variable(variable) = self.kind { Some(variable) } else { None }
    }

    pub fn as_text(&self) -> Option<&SmolStr> {
        if let ExprKind::Text(text) = &self.kind { Some(text) } else { None }
    }

    pub fn as_field(&self) -> Option<(&Expr, &Name)> {
        if let ExprKind::Field(owner, name) = &self.kind { Some((owner, name)) } else { None }
    }

    /// The name and the arguments, if this is an atom of a predicate that the theory defines.
    pub fn as_atom(&self) -> Option<(&Name, &[Expr])> {
        match &self.kind {
            ExprKind::Call(Callee::Predicate, name, arguments) => Some((name, arguments)),
            _ => None,
        }
    }

    /// The name of a call, a field or a table that is looked up, and its arity. A field is a predicate with two arguments.
    pub fn name_and_arity(&self) -> Option<(&str, usize)> {
        match &self.kind {
            ExprKind::Call(_, name, arguments) => Some((&name.text, arguments.len())),
            ExprKind::Field(_, name) => Some((&name.text, 2)),
            ExprKind::Lookup(names, keys) => Some((&names[0].text, keys.len())),
            _ => None,
        }
    }

    pub fn is_wildcard(&self) -> bool {
        matches!(self.kind, ExprKind::Wildcard)
    }

    pub fn is_abstention(&self) -> bool {
        matches!(self.kind, ExprKind::Abstention)
    }

    pub fn is_comprehension(&self) -> bool {
        matches!(self.kind, ExprKind::ForMembers(..) | ExprKind::ForBindings(..))
    }

    /// Whether it is a term that has conditions of its own: a comprehension or a conditional.
    pub fn has_conditions(&self) -> bool {
        self.is_comprehension() || matches!(self.kind, ExprKind::Conditional(_))
    }

    /// The type, if this is a text, a number or a boolean that is written out.
    pub fn literal_type(&self) -> Option<Type> {
        match self.kind {
            ExprKind::Text(_) => Some(Type::Text),
            ExprKind::Integer(_) => Some(Type::Integer),
            ExprKind::Decimal(..) => Some(Type::Decimal),
            ExprKind::Boolean(_) => Some(Type::Bool),
            _ => None,
        }
    }

    /// Each occurrence of a variable, in source order.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.walk().filter_map(Self::as_variable)
    }

    /// Each occurrence of a variable that no quantifier or comprehension within this expression binds.
    pub fn free_variables(&self) -> impl Iterator<Item = VariableId> {
        let mut bound = Vec::new();
        self.walk().filter_map(move |expr| {
            bound.extend_from_slice(expr.binders());
            expr.as_variable().filter(|variable| !bound.contains(variable))
        })
    }

    /// The variables that this expression itself binds, if it is a quantifier or a comprehension.
    pub fn binders(&self) -> &[VariableId] {
        match &self.kind {
            ExprKind::ForMembers(variables, _)
            | ExprKind::ForBindings(variables, _)
            | ExprKind::Quantified(_, variables, _) => variables,
            _ => &[],
        }
    }

    /// The name of each call and field in this expression.
    pub fn referenced_names(&self) -> impl Iterator<Item = &str> {
        self.walk().filter_map(|expr| Some(expr.name_and_arity()?.0))
    }

    /// The operands of nested `&`, or this expression alone if it is not a conjunction.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        let (mut conjuncts, mut stack) = (Vec::new(), vec![self]);
        while let Some(expr) = stack.pop() {
            match &expr.kind {
                ExprKind::And(operands) => stack.extend(operands.iter().rev()),
                _ => conjuncts.push(expr),
            }
        }
        conjuncts
    }
}

/// A pre-order traversal that does not recurse.
pub struct Walk<'h>(smallvec::SmallVec<[&'h Expr; 8]>);

impl<'h> Iterator for Walk<'h> {
    type Item = &'h Expr;

    fn next(&mut self) -> Option<&'h Expr> {
        let expr = self.0.pop()?;
        self.0.extend(expr.children().rev());
        Some(expr)
    }
}
