//! Compiles instructions to Rust. Each becomes a call of its method, with constant operands:
//!
//! ```text
//! 13 => 'at13: loop {
//!     if let Some(next) = m.enter_predicate(x, Functor(31747), 13) { label = next; continue 'dispatch; }
//!     match m.read_switch_key(x, 0) {
//!         Some(18) => { m.unpack_structure(x, 0, 3, 2); …; continue 'at13; }
//!         …
//!     }
//! }
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use optacc_core::native::{Flow, Instruction, Label, PredicateVersion, routine};
use proc_macro2::TokenStream;

use crate::deterministic::DeterministicFunctions;

/// The approximate maximum number of instructions per function, because rustc is slow on one huge function.
const GROUP_SIZE: usize = 400;
/// In a program with more instructions than this, only code that may loop is compiled to Rust, to save build time.
const LARGE_PROGRAM_SIZE: usize = 5000;

/// Returns the function `run` with the functions that it dispatches to, and the instructions left to the interpreter.
pub fn emit_functions(
    instructions: &[Instruction],
    versions: &[PredicateVersion],
) -> (TokenStream, Vec<Instruction>) {
    let entries = &Vec::from_iter(versions.iter().map(|version| version.label));
    let DeterministicFunctions { mut source, calls } =
        DeterministicFunctions::new(instructions, versions);
    let emitter = Emitter::new(instructions, entries, calls);
    let mut arms = String::new();
    let mut interpreted = Vec::new();
    let is_entry = |label: usize| entries.binary_search(&(label as Label)).is_ok();
    // Control passes between the two back ends only from one predicate to another.
    for groups in emitter.split_into_groups(entries).chunk_by(|_, next| !is_entry(next.start)) {
        let labels = groups[0].start..groups[groups.len() - 1].end;
        let is_back_edge = |index: usize| matches!(instructions[index], Instruction::Goto(to) if (labels.start..=index).contains(&(to as usize)) && is_entry(to as usize));
        if instructions.len() > LARGE_PROGRAM_SIZE && !labels.clone().any(is_back_edge) {
            interpreted.resize(labels.start, Instruction::Routine);
            interpreted.extend_from_slice(&instructions[labels]);
            continue;
        }
        for group in groups {
            emitter.emit_group(group.clone(), &mut source);
            let _ = write!(arms, "{}..{} => from{0}(m, x, label),", group.start, group.end);
        }
    }
    if !interpreted.is_empty() {
        interpreted.resize(instructions.len(), Instruction::Routine);
    }
    let _ = write!(
        source,
        "fn run(m: &mut Machine<'_>, x: &mut Registers, mut label: Label) -> Label {{
            loop {{ label = match label {{ {arms} _ => return label }}; }}
        }}"
    );
    (source.parse().expect("the emitted source is a valid token stream"), interpreted)
}

struct Emitter<'a> {
    instructions: &'a [Instruction],
    /// For each instruction, whether it has several predecessors or is reachable from the machine.
    /// Such an instruction starts a `match` arm; any other is inlined at its only predecessor.
    is_join_point: Vec<bool>,
    /// For each label that has a deterministic Rust function, the expression that tries to call it.
    calls: BTreeMap<Label, String>,
}

fn falls_through(instruction: &Instruction) -> bool {
    let is_jump = matches!(instruction.method(), Some((Flow::Jump, ..)));
    !is_jump
        && !matches!(
            instruction,
            Instruction::Routine | Instruction::Goto(_) | Instruction::Switch(_)
        )
}

impl<'a> Emitter<'a> {
    fn new(
        instructions: &'a [Instruction],
        entries: &[Label],
        calls: BTreeMap<Label, String>,
    ) -> Self {
        let mut predecessor_counts = vec![0; instructions.len() + 1];
        for (index, instruction) in instructions.iter().enumerate() {
            predecessor_counts[index + 1] += usize::from(falls_through(instruction));
            let weight = if instruction.method().is_some() { 2 } else { 1 };
            instruction
                .clone()
                .labels_mut()
                .into_iter()
                .for_each(|label| predecessor_counts[*label as usize] += weight);
        }
        entries.iter().for_each(|&entry| predecessor_counts[entry as usize] += 2);
        Self {
            instructions,
            calls,
            is_join_point: predecessor_counts.into_iter().map(|count| count > 1).collect(),
        }
    }

    /// Groups end between predicates if they can, since calls within a group are the fastest.
    fn split_into_groups(&self, entries: &[Label]) -> Vec<Range<usize>> {
        let (mut groups, mut start) = (Vec::new(), routine::COUNT as usize);
        for index in routine::COUNT as usize..self.instructions.len() {
            let is_entry = entries.binary_search(&(index as Label)).is_ok();
            if self.is_join_point[index]
                && index - start >= if is_entry { GROUP_SIZE } else { 2 * GROUP_SIZE }
            {
                groups.push(std::mem::replace(&mut start, index)..index);
            }
        }
        groups.extend(Some(start..self.instructions.len()).filter(|last| !last.is_empty()));
        groups
    }

    fn emit_group(&self, labels: Range<usize>, output: &mut String) {
        let _ = write!(
            output,
            "#[inline(never)] fn from{}(m: &mut Machine<'_>, x: &mut Registers, mut label: Label) -> Label {{
                'dispatch: loop {{ 'fail: {{ match label {{ {} => break 'fail,",
            labels.start,
            routine::FAIL
        );
        for arm in labels.filter(|&index| self.is_join_point[index]) {
            let _ = write!(output, "{arm} => 'at{arm}: loop {{");
            if let Some(call) = self.calls.get(&(arm as Label)) {
                let _ = write!(
                    output,
                    "if let Some(next) = {call} {{ label = next; continue 'dispatch; }}"
                );
            }
            self.emit_block(arm, arm, output);
            output.push_str("},");
        }
        let _ = write!(
            output,
            "{} => {{ label = m.proceed(x); continue 'dispatch; }}",
            routine::PROCEED
        );
        output.push_str("_ => return label } } label = m.backtrack(x); } }");
    }

    /// Emits the instructions from `label` up to a jump, within the `match` arm for the label `arm`.
    fn emit_block(&self, mut label: usize, arm: usize, output: &mut String) {
        loop {
            let instruction = &self.instructions[label];
            if let Some((flow, method, operands)) = instruction.method() {
                let call = format!("m.{method}(x, {})", operands.join(", "));
                let _ = match flow {
                    Flow::Next => write!(output, "{call};"),
                    Flow::NextOrFail => write!(output, "if !{call} {{ break 'fail; }}"),
                    Flow::NextOrJump => write!(
                        output,
                        "if let Some(next) = {call} {{ label = next; continue 'dispatch; }}"
                    ),
                    Flow::Jump => write!(output, "label = {call}; continue 'dispatch;"),
                };
            }
            match instruction {
                Instruction::Goto(target) => self.emit_jump(*target, arm, output),
                Instruction::Switch(switch) => {
                    let _ = write!(output, "match m.read_switch_key(x, {}) {{", switch.register);
                    switch.cases.iter().for_each(|(key, target)| {
                        self.emit_case(&format!("Some({key})"), *target, arm, output)
                    });
                    self.emit_case("Some(_)", switch.otherwise, arm, output);
                    self.emit_case("None", switch.unbound, arm, output);
                    output.push('}');
                }
                Instruction::Branch { test, a, b, otherwise, undecided } => {
                    let _ = write!(
                        output,
                        "match m.try_compare(x, Test::{test:?}, {a}, {b}) {{ Some(true) => {{}}"
                    );
                    self.emit_case("Some(false)", *otherwise, arm, output);
                    self.emit_case("None", *undecided, arm, output);
                    output.push('}');
                }
                _ => {}
            }
            label += 1;
            if !falls_through(instruction) {
                return;
            }
            if self.is_join_point[label] {
                return self.emit_jump(label as Label, arm, output);
            }
        }
    }

    fn emit_case(&self, pattern: &str, target: Label, arm: usize, output: &mut String) {
        let _ = write!(output, "{pattern} => {{");
        self.emit_jump(target, arm, output);
        output.push('}');
    }

    fn emit_jump(&self, target: Label, arm: usize, output: &mut String) {
        let _ = match target as usize {
            _ if target == routine::FAIL => write!(output, "break 'fail;"),
            target if target == arm => write!(output, "continue 'at{arm};"),
            target if self.is_join_point[target] => {
                write!(output, "label = {target}; continue 'dispatch;")
            }
            target => return self.emit_block(target, arm, output),
        };
    }
}
