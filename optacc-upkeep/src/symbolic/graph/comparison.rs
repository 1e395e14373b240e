//! Comparisons. One between numbers, dates or timestamps becomes a threshold on a single term.

use optacc_compiler::hir::Comparison;
use optacc_runtime::{Decimal, Function, Number, Temporal, Test, Type, Value};

use super::linear::LinearForm;
use super::{FALSE, Formula, Graph, Lit, NodeId, TRUE};

/// A point between numbers: just below `number`, or just above it if it `is_strict`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound {
    pub number: Number,
    pub is_strict: bool,
}

impl Bound {
    pub fn inclusive(number: Number) -> Self {
        Self { number, is_strict: false }
    }

    pub fn exclusive(number: Number) -> Self {
        Self { number, is_strict: true }
    }

    pub fn is_reached_by(self, number: Number) -> bool {
        self <= Self::inclusive(number)
    }

    /// The least integer that reaches it. `None` on overflow.
    pub fn find_least_integer(self) -> Option<Number> {
        let floor = self.number.apply_function(Function::Floor, 0.into()).ok()?;
        let least = if self.is_reached_by(floor) {
            floor
        } else {
            floor.apply_function(Function::Add, 1.into()).ok()?
        };
        self.is_reached_by(least).then_some(least)
    }
}

/// A number itself, a date as days, or a timestamp as seconds.
pub fn to_number(value: &Value) -> Option<Number> {
    match value.as_temporal() {
        Some(Temporal::Date(date)) => Some(Temporal::to_epoch_days(date).into()),
        Some(Temporal::Timestamp(seconds, nanoseconds)) => {
            Some(Temporal::to_epoch_seconds(seconds, nanoseconds).to_number())
        }
        None => value.as_number(),
    }
}

/// The inverse of [`to_number`]. `None` if no value of `value_type` is that number.
pub fn from_number(number: Number, value_type: Option<&Type>) -> Option<Value> {
    match value_type {
        Some(Type::Date) => {
            Temporal::from_epoch_days(number.as_integer()?).map(Value::from_temporal)
        }
        Some(Type::Timestamp) => {
            Temporal::from_epoch_seconds(Decimal::from_number(number)).map(Value::from_temporal)
        }
        Some(Type::Integer) => number.as_integer().map(Value::from),
        _ => Some(Value::from_number(number)),
    }
}

impl Graph {
    /// Whether `node` may be a number, a date or a timestamp.
    pub fn may_be_numeric(&self, node: NodeId) -> bool {
        match self.as_constant(node) {
            Some(value) => to_number(value).is_some(),
            None => matches!(
                self.get_type(node),
                None | Some(Type::Integer | Type::Decimal | Type::Date | Type::Timestamp)
            ),
        }
    }

    /// The result of the comparison, if both terms have values.
    pub fn add_comparison(&mut self, comparison: Comparison, left: NodeId, right: NodeId) -> Lit {
        for (node, other) in [(left, right), (right, left)] {
            let example_type = match self.as_constant(other).and_then(Value::as_str) {
                Some("true" | "false") => Some(Type::Bool),
                _ => self.get_type(other).map(Type::widest_type),
            };
            self.infer_input_type(node, example_type);
        }
        match comparison {
            Comparison::Equal => self.add_equality(left, right),
            Comparison::NotEqual => !self.add_equality(left, right),
            Comparison::Less => self.add_less(left, right),
            Comparison::GreaterEqual => !self.add_less(left, right),
            Comparison::Greater => self.add_less(right, left),
            Comparison::LessEqual => !self.add_less(right, left),
        }
    }

    pub fn add_equality(&mut self, left: NodeId, right: NodeId) -> Lit {
        let is_numeric = self.may_be_numeric(left) && self.may_be_numeric(right);
        match (self.as_constant(left), self.as_constant(right)) {
            _ if left == right => TRUE,
            (Some(_), Some(_)) => FALSE,
            (Some(_), None) => self.add_equality(right, left),
            (None, Some(_)) if is_numeric => self.add_numeric_equality(left, right),
            (None, Some(constant))
                if self
                    .get_type(left)
                    .is_some_and(|known| known.find_type_error(constant).is_some()) =>
            {
                FALSE
            }
            (None, Some(_)) => self.add_formula(Formula::Equal(left, right)),
            (None, None) => self.add_record_identity(left, right).unwrap_or_else(|| {
                self.add_formula(Formula::Equal(left.min(right), left.max(right)))
            }),
        }
    }

    /// `None` unless both terms are records in the input. They are different parts of it.
    fn add_record_identity(&mut self, left: NodeId, right: NodeId) -> Option<Lit> {
        let parts = [&self.inputs[self.as_input(left)?], &self.inputs[self.as_input(right)?]];
        parts.iter().all(|part| part.as_record().is_some()).then_some(())?;
        let may_coincide = parts.iter().all(|part| part.generic_depth > 0);
        Some(if may_coincide {
            self.add_unknown((left.min(right), left.max(right)), None)
        } else {
            FALSE
        })
    }

    pub fn add_numeric_equality(&mut self, left: NodeId, right: NodeId) -> Lit {
        let tests = [!self.add_less(left, right), !self.add_less(right, left)];
        self.add_and(tests)
    }

    pub fn add_less(&mut self, left: NodeId, right: NodeId) -> Lit {
        if !self.may_be_numeric(left) || !self.may_be_numeric(right) {
            return self.add_text_test(Test::Less, left, right);
        }
        // Only a date can be compared with a date, so an undeclared field is a whole number of days here.
        let is_integral =
            [left, right].iter().any(|&side| self.get_type(side) == Some(&Type::Date));
        let difference = LinearForm::from_addends(self, &[(left, 1.into()), (right, (-1).into())]);
        match difference
            .and_then(|form| self.add_linear_test(form, Bound::inclusive(0.into()), is_integral))
        {
            Some(is_at_least) => !is_at_least,
            None => self.add_unknown(("less", left, right), None),
        }
    }

    /// The test that `node` is at or above `bound`.
    pub fn add_threshold(&mut self, node: NodeId, bound: Bound) -> Lit {
        let form = LinearForm::from_addends(self, &[(node, 1.into())]);
        form.and_then(|form| self.add_linear_test(form, bound, false))
            .unwrap_or_else(|| self.add_formula(Formula::AtLeast(node, bound)))
    }

    pub fn add_text_test(&mut self, test: Test, text: NodeId, operand: NodeId) -> Lit {
        let texts = [text, operand].map(|node| self.as_constant(node).and_then(Value::as_str));
        match (test, texts) {
            (Test::Less, _) if text == operand => FALSE,
            (Test::Less, [Some(text), Some(operand)]) => TRUE.with_sign(text < operand),
            (_, [Some(text), Some(operand)]) if test != Test::Matches => {
                TRUE.with_sign(test.search_text(text, operand))
            }
            _ => self.add_formula(Formula::TextTest(test, text, operand)),
        }
    }
}
