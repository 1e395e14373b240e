//! The end-to-end time of each subcommand, at two input sizes.

use anyhow::Result;

use crate::generated::{format_census, generate_people, generate_rules};
use crate::timing::{WorkDirectory, build_optacc_command};

/// A name, arguments, and the numbers of rules and of rows at the smaller size and at the larger.
type CommandBenchmark = (&'static str, &'static str, [(usize, usize); 2]);

const BENCHMARKS: [CommandBenchmark; 10] = [
    ("`check`", "check", [(2000, 0), (20_000, 0)]),
    ("`eval`", "eval", [(200, 100_000), (200, 1_000_000)]),
    ("`learn`", "learn -o out.thy", [(200, 100_000), (200, 1_000_000)]),
    ("`learn`", "learn -o out.thy", [(200, 10_000), (2000, 10_000)]),
    (
        "`learn --method sequential`",
        "learn -o out.thy --method sequential",
        [(200, 10_000), (200, 100_000)],
    ),
    (
        "`learn --method optacc`",
        "learn -o out.thy --method optacc --epsilon 0.05",
        [(20, 10_000), (200, 10_000)],
    ),
    ("`learn --revise`", "learn -o out.thy --revise", [(200, 3000), (200, 30_000)]),
    ("`learn --report`", "learn -o out.thy --report report.html", [(200, 10_000), (200, 100_000)]),
    ("`simplify`", "simplify -o out.thy --max-error 0.3", [(200, 3000), (200, 30_000)]),
    ("`simplify`", "simplify -o out.thy --max-error 0.3", [(20, 10_000), (200, 10_000)]),
];

pub fn print_table() -> Result<()> {
    println!("| command | rules × rows | time | rules × rows | time |\n|---|---|---|---|---|");
    for (name, arguments, sizes) in BENCHMARKS {
        print!("| {name} |");
        for (rule_count, row_count) in sizes {
            let directory = WorkDirectory::new()?;
            directory.write_file("rules.thy", &generate_rules(rule_count))?;
            directory.write_file("census.csv", &format_census(&generate_people(row_count)))?;
            let data_arguments =
                if row_count > 0 { "--rows census.csv --label income" } else { "" };
            let (_, seconds) = directory.time_command(&mut build_optacc_command(&format!(
                "{arguments} {data_arguments} rules.thy"
            ))?)?;
            print!(" {rule_count} × {row_count} | {seconds:.2} s |");
        }
        println!();
    }
    Ok(())
}
