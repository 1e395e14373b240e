//! Well-formed theories that use the whole language. Reversing statements and operands must not change any answer,
//! unless the query reaches a limit.
#![no_main]

use std::ops::ControlFlow;

use optacc::{Answer, Limits, Loader};

/// Makes one choice from each byte.
struct TheoryGenerator<'a> {
    bytes: std::slice::Iter<'a, u8>,
    is_reversed: bool,
}

impl TheoryGenerator<'_> {
    fn choose_index(&mut self, count: usize) -> usize {
        self.bytes.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn join_parts(&self, mut parts: Vec<String>, separator: &str) -> String {
        if self.is_reversed {
            parts.reverse();
        }
        parts.join(separator)
    }

    fn generate_term(&mut self, depth: usize, is_ground: bool) -> String {
        let leaves = ["A", "B", "0", "1", "[]", "?x", "?y", "?z", "?x", "?y"];
        match self.choose_index(if depth == 0 { 1 } else { 12 }) {
            9 => format!("F({})", self.generate_term(depth - 1, is_ground)),
            10 => format!(
                "[{} | {}]",
                self.generate_term(0, is_ground),
                self.generate_term(depth - 1, is_ground)
            ),
            11 if !is_ground => "?x + 1".to_owned(),
            _ => leaves[self.choose_index(if is_ground { 5 } else { 10 })].to_owned(),
        }
    }

    fn generate_atom(&mut self, is_ground: bool) -> String {
        let (name, arity) =
            [("P", 1), ("Q", 1), ("C", 1), ("E", 2), ("R", 2), ("V", 2)][self.choose_index(6)];
        let arguments = Vec::from_iter((0..arity).map(|_| self.generate_term(2, is_ground)));
        format!("{name}({})", arguments.join(", "))
    }

    fn generate_formula(&mut self, depth: usize) -> String {
        match self.choose_index(if depth == 0 { 1 } else { 16 }) {
            kind @ 6..=10 => {
                let parts =
                    vec![self.generate_formula(depth - 1), self.generate_formula(depth - 1)];
                format!(
                    "({})",
                    self.join_parts(parts, [" & ", " & ", " & ", " | ", " <=> "][kind - 6])
                )
            }
            11 | 12 => format!("!{}", self.generate_formula(depth - 1)),
            13 => format!("(exists z: {})", self.generate_formula(depth - 1)),
            kind @ 14..=15 => {
                let test = if kind == 14 { ["=", "!="][self.choose_index(2)] } else { "<" };
                format!(
                    "({} {test} {})",
                    self.generate_term(1, false),
                    self.generate_term(1, false)
                )
            }
            _ => self.generate_atom(false),
        }
    }

    /// The text, and some ground queries.
    fn generate_theory(&mut self) -> (String, [String; 3]) {
        let queries = [(); 3].map(|()| self.generate_atom(true));
        let (mut statements, mut order) = (vec!["closed C/1;".to_owned()], vec!["last".to_owned()]);
        while self.bytes.len() > 0 && statements.len() < 10 {
            let (kind, name) = (self.choose_index(10), format!("d{}", statements.len()));
            statements.push(match kind {
                0..=2 => format!("fact {};", self.generate_atom(true)),
                3 => "fact V(x, a) & V(x, b) => a = b;".to_owned(),
                4 => "fact E(x, y) => R(x, y), E(x, y) & R(y, z) => R(x, z);".to_owned(),
                _ => {
                    let word = ["fact", "fact", "constraint"]
                        .get(kind - 5)
                        .map_or(format!("default {name}:"), |&word| word.into());
                    order.extend((kind > 7).then_some(name));
                    format!("{word} {} => {};", self.generate_formula(2), self.generate_formula(1))
                }
            });
        }
        order.rotate_left(1);
        (
            format!(
                "{}\nhyp last: Unused; order {};",
                self.join_parts(statements, "\n"),
                order.join(", ")
            ),
            queries,
        )
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let limits = Limits { steps: 100_000, ..Limits::default() };
    let [(text, queries), (reversed_text, _)] = [false, true]
        .map(|is_reversed| TheoryGenerator { bytes: bytes.iter(), is_reversed }.generate_theory());
    let load = |text: &str| {
        let theory = Loader::new().source("theory", text).limits(limits).load().ok()?;
        theory
            .warnings()
            .iter()
            .all(|warning| !warning.message.contains("consistent"))
            .then_some(theory)
    };
    let Some((theory, other)) = load(&text).zip(load(&reversed_text)) else { return };
    for query in queries {
        let negation = theory.ask(format!("!{query}")).map(|answer| match answer {
            Answer::Yes(_) | Answer::No => Answer::from(!answer.is_yes()),
            inconclusive => inconclusive,
        });
        let explained = theory.explain(&query).map(|explanation| explanation.answer);
        let mut answers = Vec::from_iter(
            [theory.ask(&query), other.ask(&query), negation, explained].into_iter().flatten(),
        );
        answers.retain(|answer| !matches!(answer, Answer::Limit(_)));
        assert!(
            answers.windows(2).all(|pair| pair[0] == pair[1]),
            "{text}\n{query} gave {answers:?}"
        );
    }
    for query in ["P(?a)", "R(?a, ?b)", "V(A, ?b) & !Q(?b)"] {
        let _ =
            (theory.explain(query), theory.for_each_answer(query, |_| ControlFlow::Continue(())));
    }
});
