//! End-to-end benchmarks of inheritance and diagnosis, compared with the answer-set solver clingo.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::generated::format_lines;
use crate::timing::{Timed, WorkDirectory, build_optacc_command};

/// Returns the atoms of the optimal model.
fn run_clingo(directory: &WorkDirectory, program: &str) -> Result<Timed<Vec<String>>> {
    directory.write_file("peer.lp", program)?;
    let (output, seconds) = directory.time_command_best_of_three(|| {
        // The exit status of clingo encodes its result, and so is never zero.
        let mut command = Command::new("sh");
        command.args(["-c", "clingo --verbose=0 --quiet=1,2 peer.lp; test $? -le 30"]);
        Ok(command)
    })?;
    Ok((
        output.lines().next().unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        seconds,
    ))
}

fn print_row(name: &str, optacc_seconds: f64, clingo_seconds: f64) {
    println!(
        "| {name} | {optacc_seconds:.3} s | {clingo_seconds:.3} s ({:.1}×) |",
        clingo_seconds / optacc_seconds
    );
}

fn benchmark_inheritance(class_count: usize) -> Result<()> {
    let (directory, mut rng) = (WorkDirectory::new()?, Pcg64::seed_from_u64(0));
    let parents = Vec::from_iter((1..class_count).map(|class| (class, rng.random_range(0..class))));
    let leg_counts = Vec::from_iter((0..class_count).step_by(17).map(|class| (class, class % 7)));
    directory.write_file(
        "legs.thy",
        "fact Legs(x, a) & Legs(x, b) => a = b;
        fact Has(c, n) => Legs(c, n);
        default inherit: Isa(c, p) & Legs(p, n) => Legs(c, n);",
    )?;
    let mut program =
        "legs(C,N) :- has(C,N). legs(C,N) :- isa(C,P), legs(P,N), not has(C,_). #show legs/2.\n"
            .to_owned();
    for (name, pairs) in [("isa", &parents), ("has", &leg_counts)] {
        directory.write_file(
            name,
            &("class,other\n".to_owned() + &*format_lines(pairs, |(a, b)| format!("{a},{b}"))),
        )?;
        program += &format_lines(pairs, |(a, b)| format!("{name}({a},{b})."));
    }
    directory.write_file(
        "queries",
        &format_lines(0..class_count, |class| format!("Legs({class}, ?n)")),
    )?;
    let (mut atoms, clingo_seconds) = run_clingo(&directory, &program)?;
    atoms.sort_unstable();
    for (threads, name) in [(1, "one thread"), (2, "two")] {
        let (answers, optacc_seconds) = directory.time_command_best_of_three(|| {
            build_optacc_command(&format!(
                "ask legs.thy --table Isa=isa --table Has=has --queries queries --threads {threads}"
            ))
        })?;
        let format_atom = |(class, answer): (usize, &str)| {
            format!(
                "legs({class},{})",
                answer.replace(|character: char| !character.is_ascii_digit(), "")
            )
        };
        let mut optacc_atoms = Vec::from_iter(answers.lines().enumerate().map(format_atom));
        optacc_atoms.sort_unstable();
        ensure!(optacc_atoms == atoms, "the inherited values differ between optacc and clingo");
        print_row(
            &format!("Each of {class_count} classes inherits, on {name}"),
            optacc_seconds,
            clingo_seconds,
        );
    }
    Ok(())
}

const CIRCUIT: &str = "hyp works: !Faulty(g);
    hyp StuckAt(g, v);
    closed Gate/3;
    fact Gate(g, x, y) & Wire(x, a) & Wire(y, b) & Nand(a, b, v) & !Faulty(g) => Wire(g, v);
    fact Gate(g, _, _) & Nand(v, v, _) & StuckAt(g, v) => Wire(g, v) & Faulty(g);
    fact !Wire(w, 0) | !Wire(w, 1);
    fact Nand(0, 0, 1), Nand(0, 1, 1), Nand(1, 0, 1), Nand(1, 1, 0);\n";
const CIRCUIT_CLINGO: &str = "{ stuck(G,0..1) } 1 :- gate(G,_,_). wire(G,V) :- stuck(G,V).
    wire(G,1-A*B) :- gate(G,X,Y), wire(X,A), wire(Y,B), not stuck(G,_).
    #minimize { 1,G : stuck(G,_) }. #show stuck/2.\n";

/// A random circuit in which two gates give the wrong value. Every fifth wire is observed.
fn benchmark_diagnosis(gate_count: usize) -> Result<()> {
    let (directory, mut rng, input_count) =
        (WorkDirectory::new()?, Pcg64::seed_from_u64(0), gate_count / 4);
    let mut values = Vec::from_iter((0..input_count).map(|_| rng.random_range(0..2)));
    let mut facts = Vec::from_iter(
        values.iter().enumerate().map(|(wire, value)| format!("Wire({wire}, {value})")),
    );
    let mut observed = BTreeMap::new();
    for gate in input_count..input_count + gate_count {
        let [x, y] = [(); 2].map(|()| gate - rng.random_range(1..=input_count));
        let is_broken =
            [input_count + gate_count / 5, input_count + gate_count / 2].contains(&gate);
        values.push(u8::from((values[x] * values[y] == 0) != is_broken));
        facts.push(format!("Gate({gate}, {x}, {y})"));
        observed.extend((gate % 5 == 0).then_some((gate, values[gate])));
    }
    let observed =
        Vec::from_iter(observed.iter().map(|(wire, value)| format!("Wire({wire}, {value})")));
    directory.write_file(
        "circuit.thy",
        &(CIRCUIT.to_owned() + &*format_lines(&facts, |fact| format!("fact {fact};"))),
    )?;
    directory.write_file("observed", &observed.join(" & "))?;
    let program = format_lines(&facts, |fact| format!("{fact}."))
        + &*format_lines(&observed, |atom| format!(":- not {atom}."));
    let (stuck_gates, clingo_seconds) =
        run_clingo(&directory, &(program.to_lowercase() + CIRCUIT_CLINGO))?;
    let (output, optacc_seconds) = directory.time_command_best_of_three(|| {
        build_optacc_command("ask circuit.thy --queries observed --abduce --first 1")
    })?;
    ensure!(
        !stuck_gates.is_empty() && output.matches("StuckAt").count() == stuck_gates.len(),
        "the diagnoses differ in size"
    );
    print_row(&format!("The best diagnosis of {gate_count} gates"), optacc_seconds, clingo_seconds);
    Ok(())
}

pub fn print_table() -> Result<()> {
    println!("| work | optacc | clingo |\n|---|---|---|");
    [10_000, 100_000].into_iter().try_for_each(benchmark_inheritance)?;
    [200, 2000].into_iter().try_for_each(benchmark_diagnosis)
}
