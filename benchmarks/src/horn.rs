//! Horn programs, through the macro and the loader, compared with GNU Prolog and SWI-Prolog.

use anyhow::{Result, ensure};
use optacc::{Theory, include_theory, query};

use crate::prolog::Prolog;
use crate::timing::{Timed, WorkDirectory, time_best_of_three};

fn time_optacc(theory: &Theory, call_count: i64) -> Result<Timed<String>> {
    let run_call = |call| Ok(format!("{}\n", theory.ask(query!(Run({call}, ?r)))?.label()));
    time_best_of_three(|| (1..=call_count).map(run_call).collect())
}

pub fn print_table() -> Result<()> {
    let programs = [
        (
            "mergesort",
            include_theory!("horn/mergesort.thy"),
            include_str!("../horn/mergesort.pl"),
            400,
        ),
        ("sieve", include_theory!("horn/sieve.thy"), include_str!("../horn/sieve.pl"), 200),
        ("square", include_theory!("horn/square.thy"), include_str!("../horn/square.pl"), 2000),
    ];
    println!("| program | macro | GNU Prolog | loader | SWI-Prolog |\n|---|---|---|---|---|");
    for (name, compiled, program, call_count) in programs {
        let (directory, program) =
            (WorkDirectory::new()?, format!("{program}answer(I, R) :- run(I, R).\n"));
        let input: String = (1..=call_count).map(|call| format!("{call}.\n")).collect();
        let runs = [
            time_optacc(&compiled, call_count)?,
            Prolog::Gnu.time_without_startup(&directory, &program, &input)?,
            time_optacc(&Theory::parse(&compiled.to_string())?, call_count)?,
            Prolog::Swi.time_without_startup(&directory, &program, &input)?,
        ];
        ensure!(runs.iter().all(|run| run.0 == runs[0].0), "the results of {name} differ");
        let [native, gnu, loaded, swi] = runs.map(|run| run.1);
        println!(
            "| {name} | {native:.2} s | {gnu:.2} s ({:.1}×) | {loaded:.2} s | {swi:.2} s ({:.1}×) |",
            gnu / native,
            swi / loaded
        );
    }
    Ok(())
}
