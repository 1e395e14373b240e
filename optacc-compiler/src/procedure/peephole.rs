//! Removes the operations that the builder's composition makes redundant. The interpreter pays for each one.

use std::mem::take;

use optacc_runtime::Test;
use optacc_runtime::procedure::{Block, Condition, Datum, Expr, LocalId, Op, Procedure, TraceOp};

pub struct Simplifier {
    pub is_traced: bool,
    /// The local that is assigned only to test that an expression has a value.
    pub discard_local: Option<LocalId>,
}

impl Simplifier {
    pub fn simplify_procedure(&self, procedure: &mut Procedure) {
        let shared_blocks = procedure.shared_values.iter_mut().map(|shared| &mut shared.block);
        for block in shared_blocks.chain([&mut procedure.body]) {
            self.simplify_sequence(block);
        }
    }

    fn simplify_sequence(&self, block: &mut Block) {
        for mut op in take(block) {
            self.simplify_op(&mut op);
            match op {
                Op::Try(nested) if nested.iter().all(is_infallible) => block.extend(nested),
                Op::Require(Condition::IsSet(store), true)
                    if !self.is_traced
                        && matches!(block.last(), Some(&Op::Insert(inserted, ..)) if inserted == store) =>
                    {}
                _ => {
                    block.pop_if(|last| self.is_implied_by(last, &op));
                    block.push(op);
                }
            }
        }
    }

    /// `block` must be one whose failure is equivalent to its completion.
    fn simplify_block(&self, block: &mut Block) {
        self.simplify_sequence(block);
        block.pop_if(|last| matches!(last, Op::Require(Condition::IsSet(_), _)));
        if let Some(Op::Try(nested)) = block.pop_if(|last| matches!(last, Op::Try(_))) {
            block.extend(nested);
        }
    }

    fn simplify_op(&self, op: &mut Op) {
        op.blocks_mut().iter_mut().for_each(|block| self.simplify_block(block));
        let simplified = match op {
            Op::Rules(field_indexes, text_indexes, rules)
                if field_indexes.is_empty() && text_indexes.is_empty() =>
            {
                simplify_single_rule(rules)
            }
            Op::Require(Condition::Compare(test, operands), expected) => {
                simplify_comparison(*test, operands, *expected)
            }
            Op::Require(Condition::Any(search), false) if !self.is_traced => {
                simplify_universal_test(search)
            }
            _ => None,
        };
        if let Some(simplified) = simplified {
            *op = simplified;
        }
    }

    /// Whether `test` only requires a value that `op` evaluates.
    fn is_implied_by(&self, test: &Op, op: &Op) -> bool {
        let required = match test {
            Op::Require(Condition::IsSet(store), true) => &Expr::Stored(*store),
            Op::Let(local, value) if Some(*local) == self.discard_local => value,
            _ => return false,
        };

        let evaluated = match op {
            Op::Set(_, value)
            | Op::Insert(_, value, _)
            | Op::Let(_, value)
            | Op::Require(Condition::InRange(value, ..), _) => std::slice::from_ref(value),
            Op::Require(Condition::Compare(_, operands) | Condition::Search(_, operands), _) => {
                operands
            }
            _ => &[],
        };
        if self.is_traced {
            // An unknown operand would end the evaluation before a later one is found to be missing.
            return evaluated.first() == Some(required);
        }
        evaluated.iter().any(|value| !value.all_subexpressions(&|part| part != required))
    }
}

/// A list of one rule needs no `BreakRules` at its end.
fn simplify_single_rule(rules: &mut [Block]) -> Option<Op> {
    let [rule] = rules else { return None };
    let (Op::BreakRules, leading_ops) = rule.split_last_mut()? else { return None };
    (!leading_ops.iter_mut().any(may_break)).then(|| {
        rule.pop();
        Op::Try(take(rule))
    })
}

/// A comparison with an integer constant is a test for a range.
fn simplify_comparison(test: Test, operands: &[Expr; 2], expected: bool) -> Option<Op> {
    let (value, test, constant) = match operands {
        [value, Expr::Constant(Datum::Integer(constant))] => (value, test, *constant),
        [Expr::Constant(Datum::Integer(constant)), value] => {
            (value, test.swap_operands(), *constant)
        }
        _ => return None,
    };
    let (low, high, is_inside) = match test {
        Test::Less => (constant, i64::MAX, false),
        Test::GreaterEqual => (constant, i64::MAX, true),
        Test::Greater => (i64::MIN, constant, false),
        Test::LessEqual => (i64::MIN, constant, true),
        _ => (constant, constant, false),
    };
    Some(Op::Require(Condition::InRange(value.clone(), low, high), is_inside == expected))
}

/// The test that no row lacks a solution is one loop, if that solution is the only one.
fn simplify_universal_test(search: &mut [Op]) -> Option<Op> {
    let [Op::For(locals, source, body)] = search else { return None };
    let [Op::Require(Condition::Any(solution), false), Op::Succeed] = &mut body[..] else {
        return None;
    };
    let (Op::Succeed, leading_ops) = solution.split_last_mut()? else { return None };
    (!leading_ops.iter_mut().any(may_succeed)).then(|| {
        solution.pop();
        Op::ForAll(take(locals), source.clone(), take(solution))
    })
}

/// Whether execution continues after `op`, unless it exits an outer construct. The source of a loop always has a value.
fn is_infallible(op: &Op) -> bool {
    match op {
        Op::Trace(op) => matches!(**op, TraceOp::Branch(_)),
        _ => matches!(op, Op::Try(_) | Op::For(..) | Op::Rules(..)),
    }
}

/// Whether `op` may exit the list of rules that it is in.
fn may_break(op: &mut Op) -> bool {
    match op {
        Op::BreakRules => true,
        Op::Rules(..) => false,
        _ => op.blocks_mut().iter_mut().flatten().any(may_break),
    }
}

/// Whether `op` may end the search that it is in.
fn may_succeed(op: &mut Op) -> bool {
    match op {
        Op::Succeed => true,
        Op::Require(..) => false,
        _ => op.blocks_mut().iter_mut().flatten().any(may_succeed),
    }
}
