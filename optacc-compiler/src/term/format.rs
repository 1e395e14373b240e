//! Formats goals in the language's syntax.

use optacc_runtime::Function;

use super::cell::{Functor, Term};
use super::goal::Goal;
use super::pool::Terms;

impl Terms<'_> {
    /// Formats `goal` in the language's syntax.
    pub fn format_goal(&self, goal: Term) -> String {
        let to_value = |term| self.to_value(term);
        match self.decode_goal(goal) {
            Goal::Call(atom) | Goal::Rows(atom) => self.format_literal(atom, true),
            Goal::Absent(atom) => self.format_literal(atom, false),
            Goal::Unify(a, b) => format!("{} = {}", to_value(a), to_value(b)),
            Goal::Test(test, a, b, _) if test.spelling().ends_with(char::is_alphabetic) => {
                format!("{}({}, {})", test.spelling(), to_value(a), to_value(b))
            }
            Goal::Test(test, a, b, _) => {
                format!("{} {} {}", to_value(a), test.spelling(), to_value(b))
            }
            Goal::Compute(Function::Foreign, call, ..) => to_value(call).to_string(),
            Goal::Compute(Function::Collect, index, ..) => {
                let is_conditional = self.decode_comprehension(index).otherwise.is_some();
                if is_conditional { "(… if … else …)" } else { "[… for …]" }.to_owned()
            }
            Goal::Compute(Function::Lookup, row, ..) => {
                let keys = self.get_arguments(row).iter().filter(|&&cell| cell != Term::WILDCARD);
                let keys = Vec::from_iter(keys.map(|&key| to_value(key).to_string()));
                format!("{}[{}]", self.get_name(row.functor()), keys.join(", "))
            }
            Goal::Compute(Function::Settled, atom, ..) => {
                format!(
                    "{}.{}",
                    to_value(self.get_arguments(atom)[0]),
                    self.get_name(atom.functor())
                )
            }
            Goal::Compute(function, a, b, ..) => function.format_call(&to_value(a), &to_value(b)),
        }
    }

    pub fn format_literal(&self, atom: Term, is_positive: bool) -> String {
        let sign = if is_positive { "" } else { "!" };
        match atom.functor().arity() {
            0 => format!("{sign}{}", self.get_name(atom.functor())),
            _ if let (Functor::MEMBER, &[item, list]) =
                (atom.functor(), self.get_arguments(atom)) =>
            {
                let test = format!("{} in {}", self.to_value(item), self.to_value(list));
                if is_positive { test } else { format!("!({test})") }
            }
            _ => format!("{sign}{}", self.to_value(atom)),
        }
    }
}
