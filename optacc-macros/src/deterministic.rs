//! Compiles recursive rules to plain Rust functions. Fresh arguments become results, calls become Rust calls, and a
//! self tail call becomes a loop. A path that needs a choice point, a table or a machine frame bails out. For `Append`:
//!
//! ```text
//! fn function40(m: &mut Machine<'_>, a0: u64, a1: u64) -> Result<[u64; 1], Exit> {
//!     let (x, mut out2) = (&mut [a0, a1, 0, 0, 0, 0, 0], Output::UNSET);
//!     loop {
//!         m.count_call()?;
//!         match m.read_switch_key(x, 0) {
//!             Some(7) => { m.write_output(&mut out2, x[1]); return Ok([out2.value]); }
//!             Some(18) => { …; m.write_output(&mut out2, x[5]); …; out2.set_hole(x[2]); continue; }
//!             …
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use optacc_core::native::{
    BuildArgument, Flow, Instruction, Label, PredicateVersion, Register, routine,
};

/// The maximum number of instructions in one function, with every path expanded.
const MAX_FUNCTION_INSTRUCTIONS: usize = 400;
/// The maximum number of instructions in all the functions of a theory, to bound rustc's compile time.
const MAX_TOTAL_INSTRUCTIONS: usize = 5000;
/// More registers would make one call use too much stack.
const MAX_REGISTERS: usize = 128;
const BAIL_OUT: &str = "return Err(Exit::BailedOut);";
const FAIL: &str = "return Err(Exit::Failed);";

pub struct DeterministicFunctions {
    pub source: String,
    /// For the label of each directly or indirectly recursive version, the expression that tries to call its function.
    pub calls: BTreeMap<Label, String>,
}

impl DeterministicFunctions {
    pub fn new(instructions: &[Instruction], versions: &[PredicateVersion]) -> Self {
        let by_label = BTreeMap::from_iter(versions.iter().map(|version| (version.label, version)));
        let emit_function = |label: Label, usable: &BTreeSet<Label>| {
            FunctionEmitter::emit_function(instructions, &by_label, by_label[&label], usable)
        };
        // Least fixed point: a version is usable if some path through it returns while calling only usable versions.
        let all_labels = BTreeSet::from_iter(by_label.keys().copied());
        let mut callers = BTreeMap::<Label, Vec<Label>>::new();
        for &label in &all_labels {
            let callees =
                emit_function(label, &all_labels).into_iter().flat_map(|function| function.callees);
            callees.for_each(|callee| callers.entry(callee).or_default().push(label));
        }
        let (mut usable, mut worklist) = (BTreeSet::new(), Vec::from_iter(callers.keys().copied()));
        while let Some(label) = worklist.pop() {
            if !usable.contains(&label)
                && emit_function(label, &usable).is_some_and(|function| function.can_return)
            {
                usable.insert(label);
                worklist.extend(callers.get(&label).into_iter().flatten());
            }
        }
        let functions = BTreeMap::from_iter(
            usable.iter().filter_map(|&label| Some((label, emit_function(label, &usable)?))),
        );

        let (mut calls, mut selected, mut size) = (BTreeMap::new(), BTreeSet::new(), 0);
        for &label in functions.keys() {
            let Some(reachable) =
                find_reachable(label, &functions).filter(|reachable| reachable.contains(&label))
            else {
                continue;
            };
            let added_size: usize =
                reachable.difference(&selected).map(|label| functions[label].size).sum();
            if size + added_size <= MAX_TOTAL_INSTRUCTIONS {
                calls.insert(label, emit_machine_call(by_label[&label], &reachable, instructions));
                selected.extend(reachable);
                size += added_size;
            }
        }
        Self {
            source: selected.iter().map(|label| functions[label].source.as_str()).collect(),
            calls,
        }
    }
}

/// The transitive callees of `start`. `None` if one could not be emitted, or their total size is too large.
fn find_reachable(
    start: Label,
    functions: &BTreeMap<Label, EmittedFunction>,
) -> Option<BTreeSet<Label>> {
    let (mut reachable, mut worklist, mut size) = (BTreeSet::new(), vec![start], 0);
    while let Some(label) = worklist.pop() {
        let function = functions.get(&label).filter(|_| size <= MAX_TOTAL_INSTRUCTIONS)?;
        size += function.size;
        worklist.extend(function.callees.iter().filter(|&&callee| reachable.insert(callee)));
    }
    Some(reachable)
}

fn emit_machine_call(
    version: &PredicateVersion,
    reachable: &BTreeSet<Label>,
    instructions: &[Instruction],
) -> String {
    let predicates = BTreeSet::from_iter(reachable.iter().filter_map(|&label| match instructions
        [label as usize]
    {
        Instruction::Enter { predicate, .. } => Some(predicate),
        _ => None,
    }));
    format!(
        "m.call_function(x, &{:?}, {:?}, |m, x| function{}(m, {}))",
        Vec::from_iter(predicates),
        Vec::from_iter(iter_argument_registers(version, true)),
        version.label,
        format_registers(iter_argument_registers(version, false), |index| format!("x[{index}]")),
    )
}

/// The indexes of the arguments of `version` whose freshness equals `is_fresh`.
fn iter_argument_registers(
    version: &PredicateVersion,
    is_fresh: bool,
) -> impl Iterator<Item = Register> + Clone {
    (0..).zip(&version.fresh).filter(move |pair| *pair.1 == is_fresh).map(|pair| pair.0)
}

/// Formats each of `registers` with `format_register`, as a comma-separated list.
fn format_registers(
    registers: impl IntoIterator<Item = Register>,
    format_register: impl Fn(Register) -> String,
) -> String {
    registers.into_iter().map(|register| format_register(register) + ", ").collect()
}

#[derive(Default)]
struct EmittedFunction {
    source: String,
    size: usize,
    callees: BTreeSet<Label>,
    /// Some path returns, rather than bailing out, failing or looping.
    can_return: bool,
}

/// A fresh variable that has no cell on the heap.
#[derive(Clone, Copy, PartialEq, Eq)]
enum VirtualVariable {
    /// The function's own argument at this index.
    Output(Register),
    /// The variable that the instruction at this label creates.
    Local(usize),
}

/// The compile-time state on one control-flow path.
#[derive(Clone, Default)]
struct PathState {
    /// The registers that represent a virtual variable. All others hold a term.
    virtual_variables: BTreeMap<Register, VirtualVariable>,
    /// The outputs that have no value yet.
    unset_outputs: BTreeSet<Register>,
    /// The return label of the next call, and the virtual variable, if any, in each register that it saves.
    frame: Option<(Label, Vec<Option<VirtualVariable>>)>,
}

struct FunctionEmitter<'a> {
    instructions: &'a [Instruction],
    versions: &'a BTreeMap<Label, &'a PredicateVersion>,
    usable: &'a BTreeSet<Label>,
    version: &'a PredicateVersion,
    /// One more than the highest register.
    register_count: usize,
    function: EmittedFunction,
}

impl<'a> FunctionEmitter<'a> {
    /// Emits the function for `version`, which may call only `usable` versions. `None` if it would be too large.
    fn emit_function(
        instructions: &'a [Instruction],
        versions: &'a BTreeMap<Label, &'a PredicateVersion>,
        version: &'a PredicateVersion,
        usable: &'a BTreeSet<Label>,
    ) -> Option<EmittedFunction> {
        let mut emitter = Self {
            instructions,
            versions,
            usable,
            version,
            register_count: version.fresh.len(),
            function: EmittedFunction::default(),
        };
        let (inputs, outputs) =
            (iter_argument_registers(version, false), iter_argument_registers(version, true));
        let virtual_variables =
            outputs.clone().map(|index| (index, VirtualVariable::Output(index))).collect();
        let body = emitter.emit_path(
            version.label + 1,
            PathState { virtual_variables, unset_outputs: outputs.clone().collect(), frame: None },
        );
        let mut source = format!(
            "fn function{}(m: &mut Machine<'_>, {}) -> ::core::result::Result<[u64; {}], Exit> {{
                use ::core::result::Result::{{Err, Ok}}; m.check_depth()?; let x = &mut [0_u64; {}];",
            version.label,
            format_registers(inputs.clone(), |index| format!("a{index}: u64")),
            outputs.clone().count(),
            emitter.register_count,
        );
        inputs.for_each(|index| _ = write!(source, "x[{index}] = a{index};"));
        outputs.for_each(|index| _ = write!(source, "let mut out{index} = Output::UNSET;"));
        let _ = write!(source, "loop {{ m.count_call()?; {body} }} }}");
        (emitter.function.size <= MAX_FUNCTION_INSTRUCTIONS
            && emitter.register_count <= MAX_REGISTERS)
            .then_some(EmittedFunction { source, ..emitter.function })
    }

    /// The source for the instructions that start at `label`.
    fn emit_path(&mut self, label: Label, mut state: PathState) -> String {
        let (mut output, mut next) = (String::new(), Some(label));
        while let Some(label) = next {
            self.function.size += 1;
            next = match label {
                routine::FAIL => return output + FAIL,
                _ if self.function.size > MAX_FUNCTION_INSTRUCTIONS => None,
                _ => match self.emit_instruction(label, &mut state, &mut output) {
                    Some(next) => next,
                    None => return BAIL_OUT.to_owned(),
                },
            };
        }
        output
    }

    /// Emits one instruction, and returns the next label unless the path ends. `None` if the function must bail out.
    fn emit_instruction(
        &mut self,
        label: Label,
        path: &mut PathState,
        output: &mut String,
    ) -> Option<Option<Label>> {
        let instruction = &self.instructions[label as usize];
        let (reads, writes) = get_register_uses(instruction)?;
        if reads.iter().any(|read| path.virtual_variables.contains_key(read)) {
            return None;
        }
        for &register in &writes {
            self.register_count = self.register_count.max(usize::from(register) + 1);
        }
        match *instruction {
            Instruction::NewVariable { to } => {
                _ = path.virtual_variables.insert(to, VirtualVariable::Local(label as usize))
            }
            Instruction::BindFresh { variable, value } => {
                path.bind_variable(variable, &format!("x[{value}]"), output)
            }
            Instruction::Shuffle { ref moves } => {
                for &(to, from) in moves {
                    let _ = write!(output, "x[{to}] = x[{from}];");
                    match path.virtual_variables.get(&from) {
                        Some(&virtual_variable) => {
                            path.virtual_variables.insert(to, virtual_variable)
                        }
                        None => path.virtual_variables.remove(&to),
                    };
                }
            }
            Instruction::PushFrame { next, ref live } => {
                let _ = write!(
                    output,
                    "let mut saved: [u64; {}] = [{}];",
                    live.len(),
                    format_registers(live.iter().copied(), |index| format!("x[{index}]"))
                );
                path.frame = Some((
                    next,
                    live.iter().map(|index| path.virtual_variables.get(index).copied()).collect(),
                ));
            }
            Instruction::Goto(target) if let Some(callee) = self.versions.get(&target) => {
                return self.emit_call(callee, path, output);
            }
            Instruction::Goto(target) => return Some(Some(target)),
            Instruction::Proceed {} => return self.emit_return(path, output),
            Instruction::Switch(ref switch) => {
                let _ = write!(output, "match m.read_switch_key(x, {}) {{", switch.register);
                for &(key, target) in &switch.cases {
                    let _ = write!(
                        output,
                        "Some({key}) => {{ {} }}",
                        self.emit_path(target, path.clone())
                    );
                }
                let _ = write!(
                    output,
                    "Some(_) => {{ {} }} None => {{ {BAIL_OUT} }} }}",
                    self.emit_path(switch.otherwise, path.clone())
                );
                return Some(None);
            }
            Instruction::Branch { test, a, b, otherwise, .. } => {
                let (true_branch, false_branch) = (
                    self.emit_path(label + 1, path.clone()),
                    self.emit_path(otherwise, path.clone()),
                );
                let _ = write!(
                    output,
                    "match m.try_compare(x, Test::{test:?}, {a}, {b}) {{ Some(true) => {{ {true_branch} }} Some(false) => {{ {false_branch} }} None => {{ {BAIL_OUT} }} }}"
                );
                return Some(None);
            }
            _ => {
                let (flow, method, operands) = instruction.method()?;
                let call = format!("m.{method}(x, {})", operands.join(", "));
                let _ = match flow {
                    Flow::NextOrFail => write!(output, "if !{call} {{ {FAIL} }}"),
                    Flow::NextOrJump => write!(output, "if {call}.is_some() {{ {BAIL_OUT} }}"),
                    _ => write!(output, "{call};"),
                };
                writes.iter().for_each(|written| _ = path.virtual_variables.remove(written));
            }
        }
        Some(Some(label + 1))
    }

    fn emit_call(
        &mut self,
        callee: &PredicateVersion,
        path: &mut PathState,
        output: &mut String,
    ) -> Option<Option<Label>> {
        let (inputs, outputs) =
            (iter_argument_registers(callee, false), iter_argument_registers(callee, true));
        if !self.usable.contains(&callee.label)
            || inputs.clone().any(|index| path.virtual_variables.contains_key(&index))
        {
            return None;
        }
        self.function.callees.insert(callee.label);
        // To loop, each output of the next iteration must be the same output, or a hole in its existing value.
        let is_loop_carried = |index: Register| {
            path.virtual_variables.get(&index)
                == path.unset_outputs.contains(&index).then_some(&VirtualVariable::Output(index))
        };
        if callee.label == self.version.label
            && path.frame.is_none()
            && outputs.clone().all(is_loop_carried)
        {
            for index in outputs.filter(|index| !path.unset_outputs.contains(index)) {
                let _ = write!(output, "out{index}.set_hole(x[{index}]);");
            }
            output.push_str("continue;");
            return Some(None);
        }
        let (results, inputs) = (
            format_registers(outputs.clone(), |index| format!("result{index}")),
            format_registers(inputs, |index| format!("x[{index}]")),
        );
        let _ = write!(output, "let [{results}] = function{}(m, {inputs})?;", callee.label);
        outputs.for_each(|index| path.bind_variable(index, &format!("result{index}"), output));
        let Some((next, saved)) = path.frame.take() else { return self.emit_return(path, output) };
        (0..saved.len()).for_each(|index| _ = write!(output, "x[{index}] = saved[{index}];"));
        self.register_count = self.register_count.max(saved.len());
        path.virtual_variables = (0..)
            .zip(saved)
            .filter_map(|(index, virtual_variable)| Some((index, virtual_variable?)))
            .collect();
        // The code above replaces the `PopFrame` at `next`.
        Some(Some(next + 1))
    }

    fn emit_return(&mut self, path: &PathState, output: &mut String) -> Option<Option<Label>> {
        path.unset_outputs.is_empty().then_some(())?;
        self.function.can_return = true;
        let _ = write!(
            output,
            "return Ok([{}]);",
            format_registers(iter_argument_registers(self.version, true), |index| format!(
                "out{index}.value"
            ))
        );
        Some(None)
    }
}

impl PathState {
    /// Binds the fresh variable in register `variable` to `value`, in every location that holds it.
    fn bind_variable(&mut self, variable: Register, value: &str, output: &mut String) {
        let Some(&virtual_variable) = self.virtual_variables.get(&variable) else {
            let _ = write!(output, "m.fill_hole(x[{variable}], {value});");
            return;
        };
        if let VirtualVariable::Output(index) = virtual_variable {
            self.unset_outputs.remove(&index);
            let _ = write!(output, "m.write_output(&mut out{index}, {value});");
        }
        for (index, _) in
            self.virtual_variables.extract_if(.., |_, other| *other == virtual_variable)
        {
            let _ = write!(output, "x[{index}] = {value};");
        }
        for (index, saved) in self.frame.iter_mut().flat_map(|frame| frame.1.iter_mut().enumerate())
        {
            if saved.take_if(|other| *other == virtual_variable).is_some() {
                let _ = write!(output, "saved[{index}] = {value};");
            }
        }
    }
}

/// The registers that `instruction` reads as terms, and those that it writes. `None` if only the machine can run it.
fn get_register_uses(instruction: &Instruction) -> Option<(Vec<Register>, Vec<Register>)> {
    Some(match *instruction {
        Instruction::Load { to, .. }
        | Instruction::Import { to, .. }
        | Instruction::NewVariable { to } => (vec![], vec![to]),
        Instruction::Build { to, ref parts, .. } => {
            let (mut reads, mut writes) = (Vec::new(), vec![to]);
            for part in parts {
                match *part {
                    BuildArgument::Register(from) => reads.push(from),
                    BuildArgument::New(new) => writes.push(new),
                    BuildArgument::Constant(_) => {}
                }
            }
            (reads, writes)
        }
        Instruction::Unpack { from, first, arity } => {
            (vec![from], (first..first + arity).collect())
        }
        Instruction::MatchStructure { from, functor, first } => {
            (vec![from], (first..).take(functor.arity()).collect())
        }
        Instruction::Compute { to, a, b, .. } | Instruction::TryCompute { to, a, b, .. } => {
            (vec![a, b], vec![to])
        }
        Instruction::Unify { a, b }
        | Instruction::Test { a, b, .. }
        | Instruction::Branch { a, b, .. } => (vec![a, b], vec![]),
        Instruction::BindFresh { value: register, .. }
        | Instruction::MatchConstant { register, .. } => (vec![register], vec![]),
        Instruction::Switch(ref switch) => (vec![switch.register], vec![]),
        Instruction::Shuffle { ref moves } => (vec![], moves.iter().map(|pair| pair.0).collect()),
        Instruction::PushFrame { .. } | Instruction::Goto(_) | Instruction::Proceed {} => {
            (vec![], vec![])
        }
        _ => return None,
    })
}
