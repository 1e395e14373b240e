//! Linear arithmetic, and the intervals that terms lie in. Arithmetic is taken to be exact.

use std::collections::BTreeMap;

use optacc_runtime::{Function, Number, Type};

use super::{Bound, Formula, Graph, Lit, MAX_RECURSION_DEPTH, Node, NodeId, TRUE, to_number};

/// A term with more operations than this is not flattened.
const MAX_FLATTENED_NODES: usize = 4096;

/// (Σ coefficient × term + `constant`) / `denominator`, where the denominator is positive.
pub struct LinearForm {
    coefficients: BTreeMap<NodeId, Number>,
    constant: Number,
    denominator: Number,
}

/// The least and the greatest value of a term, where they are known.
#[derive(Clone, Copy, Default)]
pub struct Interval {
    pub low: Option<Number>,
    pub high: Option<Number>,
}

fn apply(function: Function, left: Number, right: Number) -> Option<Number> {
    left.apply_function(function, right).ok()
}

fn multiply(left: Number, right: Number) -> Option<Number> {
    apply(Function::Multiply, left, right)
}

/// `None` if the quotient would be rounded.
pub fn divide_exactly(dividend: Number, divisor: Number) -> Option<Number> {
    apply(Function::Divide, dividend, divisor).filter(|&quotient| {
        !may_be_rounded(quotient) && multiply(quotient, divisor) == Some(dividend)
    })
}

/// Whether `number` has so many digits that it may be the result of rounding.
pub fn may_be_rounded(number: Number) -> bool {
    number.to_string().bytes().filter(u8::is_ascii_digit).count() >= Number::DIGITS as usize - 4
}

impl LinearForm {
    /// Flattens a sum of terms with coefficients. `None` on overflow.
    pub fn from_addends(graph: &Graph, addends: &[(NodeId, Number)]) -> Option<Self> {
        let zero = Number::from(0);
        let mut form =
            Self { coefficients: BTreeMap::new(), constant: zero, denominator: 1.into() };
        let (mut stack, mut visit_count) = (addends.to_vec(), 0);
        let get_constant = |node| graph.as_constant(node)?.as_number();
        while let Some((node, coefficient)) = stack.pop() {
            visit_count += 1;
            match *graph.get_node(node) {
                _ if visit_count > MAX_FLATTENED_NODES => return None,
                Node::Constant(ref value) => {
                    form.constant = apply(
                        Function::Add,
                        form.constant,
                        multiply(coefficient, to_number(value)?)?,
                    )?
                }
                Node::Apply(Function::Add, [left, right]) => {
                    stack.extend([(left, coefficient), (right, coefficient)])
                }
                Node::Apply(Function::Subtract, [left, right]) => stack
                    .extend([(left, coefficient), (right, multiply(coefficient, (-1).into())?)]),
                Node::Apply(Function::Multiply, [left, right])
                    if let Some((factor, other)) = get_constant(left)
                        .zip(Some(right))
                        .or(get_constant(right).zip(Some(left))) =>
                {
                    stack.push((other, multiply(coefficient, factor)?));
                }
                // A quotient that may be rounded, such as `x / 3`, is a term of its own.
                Node::Apply(Function::Divide, [dividend, divisor])
                    if let Some(divisor) = get_constant(divisor)
                        && divide_exactly(1.into(), divisor).is_some() =>
                {
                    let magnitude = apply(Function::Abs, divisor, zero)?;
                    let scaled = form
                        .coefficients
                        .values_mut()
                        .chain(stack.iter_mut().map(|addend| &mut addend.1));
                    for number in scaled.chain([&mut form.constant, &mut form.denominator]) {
                        *number = multiply(*number, magnitude)?;
                    }
                    stack.push((
                        dividend,
                        multiply(coefficient, if divisor < zero { -1 } else { 1 }.into())?,
                    ));
                }
                _ => {
                    let total = form.coefficients.entry(node).or_insert(zero);
                    *total = apply(Function::Add, *total, coefficient)?;
                }
            }
        }
        form.coefficients.retain(|_, coefficient| *coefficient != zero);
        Some(form)
    }
}

impl Graph {
    /// The test that the sum of `addends` is at or above `bound`. `None` on overflow.
    pub fn add_sum_test(&mut self, addends: &[(NodeId, Number)], bound: Bound) -> Option<Lit> {
        self.add_linear_test(LinearForm::from_addends(self, addends)?, bound, false)
    }

    /// The test that `form` is at or above `bound`, as a threshold on one term whose first coefficient is positive.
    /// If it `is_integral`, a term of unknown type is a whole number.
    pub(super) fn add_linear_test(
        &mut self,
        form: LinearForm,
        bound: Bound,
        is_integral: bool,
    ) -> Option<Lit> {
        let limit =
            apply(Function::Subtract, multiply(bound.number, form.denominator)?, form.constant)?;
        let Some((_, &first)) = form.coefficients.first_key_value() else {
            return Some(TRUE.with_sign(Bound { number: limit, ..bound }.is_reached_by(0.into())));
        };
        let is_whole = |node| {
            self.get_type(node)
                .map_or(is_integral, |known| matches!(known, Type::Integer | Type::Date))
        };
        let divide_form = |divisor| {
            let addends = form
                .coefficients
                .iter()
                .map(|(&node, &coefficient)| Some((node, divide_exactly(coefficient, divisor)?)));
            let addends = addends.collect::<Option<Vec<_>>>()?;
            let is_integer = addends
                .iter()
                .all(|&(node, coefficient)| is_whole(node) && coefficient.as_integer().is_some());
            // A quotient that is rounded is not an integer, so it is between the same two integers as the exact one.
            let rounded = || {
                apply(Function::Divide, limit, divisor)
                    .filter(|quotient| is_integer && quotient.as_integer().is_none())
            };
            Some((addends, divide_exactly(limit, divisor).or_else(rounded)?, is_integer))
        };
        let is_flipped = first < 0.into();
        let (addends, number, is_integer) =
            divide_form(first).or_else(|| divide_form(if is_flipped { -1 } else { 1 }.into()))?;
        let bound = Bound { number, is_strict: bound.is_strict != is_flipped };
        let node = match addends[..] {
            [(node, coefficient)] if coefficient == 1.into() => node,
            _ => self.add_node(Node::Sum(addends.into()), Some(Type::Decimal)),
        };
        let bound =
            bound.find_least_integer().filter(|_| is_integer).map_or(bound, Bound::inclusive);
        Some(self.add_formula(Formula::AtLeast(node, bound)).with_sign(!is_flipped))
    }

    pub fn get_interval(&mut self, node: NodeId) -> Interval {
        if let Some(&cached) = self.intervals.get(&node) {
            return cached;
        }
        let interval = self.compute_interval(node);
        self.intervals.insert(node, interval);
        interval
    }

    fn compute_interval(&mut self, node: NodeId) -> Interval {
        let between = |low: i64, high: Option<i64>| Interval {
            low: Some(low.into()),
            high: high.map(Number::from),
        };
        match self.get_node(node).clone() {
            _ if self.get_depths(node).path_length > MAX_RECURSION_DEPTH => Interval::default(),
            Node::Constant(value) => Interval::from_point(to_number(&value)),
            Node::Input(input) => {
                self.inputs[input].range.as_ref().map_or(Interval::default(), |range| {
                    let [low, high] =
                        [&range.low, &range.high].map(|end| end.as_ref().and_then(to_number));
                    Interval { low, high }
                })
            }
            Node::Length(_) | Node::Apply(Function::Length | Function::Abs, _) => between(0, None),
            Node::Apply(Function::Month, _) => between(1, Some(12)),
            Node::Apply(Function::Day, _) => between(1, Some(31)),
            Node::Apply(Function::Weekday, _) => between(1, Some(7)),
            Node::Apply(Function::Hour, _) => between(0, Some(23)),
            Node::Apply(Function::Minute, _) => between(0, Some(59)),
            Node::Apply(function, [left, right]) => {
                self.get_interval(left).apply(function, self.get_interval(right))
            }
            Node::Sum(addends) => {
                addends.iter().fold(between(0, Some(0)), |sum, &(addend, coefficient)| {
                    let product = self
                        .get_interval(addend)
                        .apply(Function::Multiply, Interval::from_point(Some(coefficient)));
                    sum.apply(Function::Add, product)
                })
            }
            Node::Cases(cases) => {
                Interval::enclose(cases.iter().map(|case| self.get_interval(case.1)))
            }
            Node::Lookup(table, _) => Interval::enclose(
                self.get_table(table)
                    .rows
                    .iter()
                    .map(|row| Interval::from_point(to_number(&row.value))),
            ),
            Node::Tail { combine: Function::Add | Function::Multiply, item, .. }
                if self.get_interval(item).low >= Some(0.into()) =>
            {
                between(0, None)
            }
            Node::Tail { .. } | Node::Extract(_) | Node::Opaque(_) => Interval::default(),
        }
    }
}

impl Interval {
    fn from_point(number: Option<Number>) -> Self {
        Self { low: number, high: number }
    }

    fn enclose(intervals: impl Iterator<Item = Self>) -> Self {
        let join = |left: Self, right: Self| Self {
            low: left.low.min(right.low),
            high: left.high.zip(right.high).map(|(left, right)| left.max(right)),
        };
        intervals.reduce(join).unwrap_or_default()
    }

    fn apply(self, function: Function, other: Self) -> Self {
        let combine = |left: Option<Number>, right: Option<Number>| apply(function, left?, right?);
        let [is_non_negative, is_other_non_negative] =
            [self, other].map(|interval| interval.low >= Some(0.into()));
        let is_other_constant = other.low.is_some() && other.low == other.high;
        let (low, high) = match function {
            Function::Add => (combine(self.low, other.low), combine(self.high, other.high)),
            Function::Subtract => (combine(self.low, other.high), combine(self.high, other.low)),
            Function::Min => {
                (self.low.min(other.low), self.high.into_iter().chain(other.high).min())
            }
            Function::Max => {
                (self.low.max(other.low), Self::enclose([self, other].into_iter()).high)
            }
            Function::Multiply if is_non_negative && is_other_non_negative => {
                (combine(self.low, other.low), combine(self.high, other.high))
            }
            Function::Multiply | Function::Divide
                if is_other_constant && !is_other_non_negative =>
            {
                (combine(self.high, other.low), combine(self.low, other.low))
            }
            Function::Multiply
            | Function::Divide
            | Function::Floor
            | Function::Ceil
            | Function::Round
                if is_other_constant =>
            {
                (combine(self.low, other.low), combine(self.high, other.low))
            }
            Function::Remainder
                if is_other_constant && is_non_negative && other.low > Some(0.into()) =>
            {
                (Some(0.into()), other.high)
            }
            _ => (None, None),
        };
        Self { low, high }
    }
}
