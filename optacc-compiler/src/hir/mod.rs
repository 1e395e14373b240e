//! The high-level intermediate representation: every statement with its names resolved and its expressions typed.
//!
//! Lints, lowering, accounts, the learner, the audit and the diff all read this form. None of them parses source text.

mod claim;
mod definite;
mod evaluate;
mod expr;
mod field;
mod print;
mod rule;
mod schema;
mod signature;
mod table;

use optacc_grammar::Span;
use optacc_grammar::syntax::Definition;
use optacc_runtime::Map;
use optacc_runtime::Set;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub use optacc_grammar::syntax::{Arithmetic, Comparison, Name, Quantifier};

pub use claim::{Claim, ClaimValue};
pub use evaluate::get_arithmetic_function;
pub use expr::{Callee, Expr, ExprId, ExprKind, Reference, VariableId};
pub use field::Field;
pub use rule::{Binding, Rule, Variable};
pub use schema::Schema;
pub use signature::{infer_arithmetic_type, infer_builtin_type, is_comparable, is_numeric};
pub use table::{KeyRange, Table};

/// The statements of a theory, in source order.
#[derive(Clone, Debug, Default)]
pub struct Hir {
    pub statements: Vec<Statement>,
    /// Each valid `const` and `function`. Rules have them expanded, and queries are resolved against them.
    pub definitions: Definitions,
}

/// Definitions by name.
pub type Definitions = Map<SmolStr, Definition>;

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// From its keyword to its `;`.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Fact(Vec<Rule>),
    Constraint(Vec<Rule>),
    /// `hyp name: literal;`, where the name is optional.
    Hyp(Option<Name>, Box<Rule>),
    /// `default name(parameters): rule;`. The parameters use the rule's variables.
    Default(Name, Option<Vec<Expr>>, Box<Rule>),
    Prefer(Vec<Name>),
    Order(Vec<Name>),
    Disable(Vec<Name>),
    Closed(Vec<NameArity>),
    Foreign(Vec<NameArity>),
    Semantics(Semantics),
    /// The name of a record, and the span of each field's declaration. The types are in the [`Schema`].
    Record(Name, Vec<Span>),
    /// `decide record.name: …;`, where the record is optional.
    Decide(Option<Name>, Name),
    /// The name of a table. Its columns are in the [`Schema`].
    Table(Name),
    /// The name of a `const` or a `function`.
    Definition(Name),
}

/// `name/arity`
#[derive(Clone, Debug)]
pub struct NameArity {
    pub name: Name,
    pub arity: usize,
    pub arity_span: Span,
}

/// Which sets of hypothesis instances may explain an answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Semantics {
    /// Any set of uncontested instances, so that all answers hold together.
    #[default]
    Coherent,
    /// No instance, or one.
    Single,
    /// Any consistent set.
    Lexicographic,
}

impl Hir {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.statements.iter().flat_map(Statement::rules)
    }

    /// The names that are declared `foreign`, with any arity.
    pub fn foreign_names(&self) -> Set<&str> {
        let mut names = Set::default();
        for statement in &self.statements {
            if let StatementKind::Foreign(functions) = &statement.kind {
                names.extend(functions.iter().map(|function| function.name.text.as_str()));
            }
        }
        names
    }

    /// The rule whose [`Rule::span`] starts where `span` does.
    pub fn find_rule(&self, span: Span) -> Option<&Rule> {
        let rules = self.find_statement(span)?.rules();
        let index = rules.binary_search_by_key(&span.start, |rule| rule.span.start).ok()?;
        Some(&rules[index])
    }

    /// The statement that contains the start of `span`, or else the next one.
    pub fn find_statement(&self, span: Span) -> Option<&Statement> {
        self.statements
            .get(self.statements.partition_point(|statement| statement.span.end <= span.start))
    }
}

impl Statement {
    pub fn rules(&self) -> &[Rule] {
        match &self.kind {
            StatementKind::Fact(rules) | StatementKind::Constraint(rules) => rules,
            StatementKind::Default(.., rule) | StatementKind::Hyp(_, rule) => {
                std::slice::from_ref(rule)
            }
            _ => &[],
        }
    }

    pub(crate) fn rules_mut(&mut self) -> &mut [Rule] {
        match &mut self.kind {
            StatementKind::Fact(rules) | StatementKind::Constraint(rules) => rules,
            StatementKind::Default(.., rule) | StatementKind::Hyp(_, rule) => {
                std::slice::from_mut(rule)
            }
            _ => &mut [],
        }
    }

    /// The name and the rule, if this is a `default`.
    pub fn as_default(&self) -> Option<(&str, &Rule)> {
        match &self.kind {
            StatementKind::Default(name, _, rule) => Some((&name.text, rule)),
            _ => None,
        }
    }

    /// The names in this statement if it is a `disable`, and otherwise none.
    pub fn disabled_names(&self) -> &[Name] {
        if let StatementKind::Disable(names) = &self.kind { names } else { &[] }
    }

    /// Whether this is an `order` or a `disable`, which the learner rewrites.
    pub fn is_priority(&self) -> bool {
        matches!(self.kind, StatementKind::Order(_) | StatementKind::Disable(_))
    }

    /// Whether this is an `order`, a `disable` or a `prefer`.
    pub fn is_ranking(&self) -> bool {
        self.is_priority() || matches!(self.kind, StatementKind::Prefer(_))
    }
}
