//! The built-in tests and functions, and their names.

use serde::{Deserialize, Serialize};

/// Declares an enum of built-ins, with the list of its variants and the source spelling of each.
macro_rules! built_ins {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $spelling:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[allow(missing_docs)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn spelling(self) -> &'static str {
                [$($spelling),*][self as usize]
            }
        }
    };
}

built_ins! {
    /// A built-in that compares two terms. From `Less` to `NotMatches`, they come in opposite pairs.
    Test {
        Differ "!=",
        Less "<",
        GreaterEqual ">=",
        Greater ">",
        LessEqual "<=",
        Contains "contains",
        NotContains "!contains",
        StartsWith "starts_with",
        NotStartsWith "!starts_with",
        EndsWith "ends_with",
        NotEndsWith "!ends_with",
        Matches "matches",
        NotMatches "!matches",
        /// The terms differ under every interpretation of the unnamed individuals in them.
        Apart "!=",
        /// Like `Differ`, but it stays delayed if the result depends on the identity of an unnamed individual.
        Distinct "!=",
        /// The first term contains no Skolem term.
        Named "named",
        Unnamed "!named",
        /// The first term is bound, or the second is not. It is never delayed.
        Forwards "forwards",
        Backwards "backwards",
        /// The hypothesis whose index is the first term may be assumed, or the second term is the
        /// index of a predicate that has ground facts.
        Assumable "assumable",
    }
}

built_ins! {
    /// A built-in that computes a term from two others. One that takes one argument ignores the second.
    Function {
        Add "+",
        Subtract "-",
        Multiply "*",
        Divide "/",
        Remainder "%",
        Quotient "div",
        Min "min",
        Max "max",
        Round "round",
        Pow "pow",
        Concat "concat",
        /// The second term is a list of the pattern and the template.
        Extract "extract",
        AddMonths "add_months",
        YearsBetween "years_between",
        Abs "abs",
        Floor "floor",
        Ceil "ceil",
        Lower "lower",
        Trim "trim",
        Fold "fold",
        Length "len",
        Number "number",
        Date "date",
        Timestamp "timestamp",
        Year "year",
        Month "month",
        Day "day",
        Weekday "weekday",
        Hour "hour",
        Minute "minute",
        Sum "sum",
        Product "product",
        ListMin "min",
        ListMax "max",
        /// The timestamp that reads in UTC as the first term does in the time zone that the second names.
        InZone "zone",
        /// The first day of a year and a month.
        StartOfMonth "date",
        /// A date, with its day of the month replaced.
        WithDay "date",
        /// The first term is a row of a table with only its keys given, and the second is the index of a column.
        Lookup "[]",
        /// The first term is the bits of a decision's functor, and the second is a subject.
        Settled ".",
        /// Checks that the first term is a list, and returns it.
        Items "in",
        /// The first term is the index of a comprehension, and the second is a list of its inputs.
        Collect "for",
        /// The first term is a call of a Rust function.
        Foreign "",
    }
}

impl Function {
    /// The function that a term with this `name` and `arity` calls.
    pub fn from_name(name: &str, arity: usize) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|function| function.accepts_arity(arity) && function.spelling() == name)
    }

    /// The names of the functions that are written as terms.
    pub fn iter_names<'n>() -> impl Iterator<Item = &'n str> {
        Self::ALL
            .iter()
            .filter(|function| (1..=3).any(|arity| function.accepts_arity(arity)))
            .map(|function| -> &'n str { function.spelling() })
    }

    pub fn accepts_arity(self, arity: usize) -> bool {
        match self {
            Self::Min | Self::Max | Self::Pow | Self::AddMonths | Self::YearsBetween => arity == 2,
            Self::Concat => arity >= 2,
            Self::Extract => arity == 3,
            Self::Date => (1..=3).contains(&arity),
            Self::Timestamp => arity == 1,
            _ if self == Self::Round || self.takes_date() => (1..=2).contains(&arity),
            _ => {
                arity == 1
                    && (Self::Abs as usize..=Self::ListMax as usize).contains(&(self as usize))
            }
        }
    }

    /// The functions of two terms that make up a call with `arity` arguments. The result starts as the first
    /// argument. Each step applies to it and to the next argument, or to 0 if none is left.
    pub fn list_steps(self, arity: usize) -> Vec<Self> {
        match (self, arity) {
            (Self::Date, 3) => vec![Self::StartOfMonth, Self::WithDay],
            (_, 2) if self.takes_date() => vec![Self::InZone, self],
            _ => vec![self; arity.max(2) - 1],
        }
    }

    /// For an aggregate, the function that combines two items, and its result for an empty list.
    pub fn as_aggregate(self) -> Option<(Self, Option<i64>)> {
        match self {
            Self::Sum => Some((Self::Add, Some(0))),
            Self::Product => Some((Self::Multiply, Some(1))),
            Self::ListMin => Some((Self::Min, None)),
            Self::ListMax => Some((Self::Max, None)),
            _ => None,
        }
    }

    /// Whether it is `sum` or `product`, whose result changes if an item is repeated.
    pub fn is_accumulation(self) -> bool {
        matches!(self, Self::Sum | Self::Product)
    }

    /// Whether it can have no value without that being an evaluation error.
    pub fn is_partial(self) -> bool {
        matches!(
            self,
            Self::Extract
                | Self::ListMin
                | Self::ListMax
                | Self::Collect
                | Self::Number
                | Self::Lookup
                | Self::Settled
        )
    }

    pub fn takes_text(self) -> bool {
        matches!(
            self,
            Self::Concat
                | Self::Extract
                | Self::Lower
                | Self::Trim
                | Self::Fold
                | Self::Length
                | Self::Number
        )
    }

    /// Whether it takes one date or timestamp.
    pub fn takes_date(self) -> bool {
        (Self::Date as usize..=Self::Minute as usize).contains(&(self as usize))
    }

    /// Whether it computes with the calendar, from two terms.
    pub fn is_calendar_arithmetic(self) -> bool {
        matches!(
            self,
            Self::AddMonths
                | Self::YearsBetween
                | Self::InZone
                | Self::StartOfMonth
                | Self::WithDay
        )
    }

    pub fn takes_numbers(self) -> bool {
        self as usize <= Self::Pow as usize || matches!(self, Self::Abs | Self::Floor | Self::Ceil)
    }
}

impl Test {
    pub const TEXT_TESTS: [Self; 4] =
        [Self::Contains, Self::StartsWith, Self::EndsWith, Self::Matches];

    /// The text search that an atom with this name and two arguments calls.
    pub fn find_text_test(name: &str) -> Option<Self> {
        Self::TEXT_TESTS.into_iter().find(|test| test.spelling() == name)
    }

    /// The test that holds exactly when this one fails. `Differ` has none, because its negation is unification.
    pub fn negate(self) -> Option<Test> {
        let has_negation =
            (Test::Less as usize..=Test::NotMatches as usize).contains(&(self as usize));
        has_negation.then(|| Self::ALL[((self as usize - 1) ^ 1) + 1])
    }

    /// The equivalent comparison with the operands swapped.
    pub fn swap_operands(self) -> Test {
        match self {
            Self::Less => Self::Greater,
            Self::LessEqual => Self::GreaterEqual,
            Self::Greater => Self::Less,
            Self::GreaterEqual => Self::LessEqual,
            other => other,
        }
    }

    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Less | Self::LessEqual | Self::Greater | Self::GreaterEqual)
    }

    /// Whether it is a negated text search, such as `!contains`.
    pub fn is_negated(self) -> bool {
        matches!(
            self,
            Self::NotContains | Self::NotStartsWith | Self::NotEndsWith | Self::NotMatches
        )
    }

    /// Whether it is a text search, negated or not.
    pub fn is_text_search(self) -> bool {
        (Self::Contains as usize..=Self::NotMatches as usize).contains(&(self as usize))
    }

    /// Evaluates `contains`, `starts_with` or `ends_with`. A negated test gives the result of its positive form.
    #[inline(always)]
    pub fn search_text(self, text: &str, needle: &str) -> bool {
        match self {
            Self::StartsWith | Self::NotStartsWith => text.starts_with(needle),
            Self::EndsWith | Self::NotEndsWith => text.ends_with(needle),
            _ => text.contains(needle),
        }
    }

    /// Evaluates `!=` or an ordering comparison.
    #[inline(always)]
    pub fn compare_values<T: Ord>(self, a: T, b: T) -> bool {
        match self {
            Self::Less => a < b,
            Self::LessEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterEqual => a >= b,
            _ => a != b,
        }
    }
}
