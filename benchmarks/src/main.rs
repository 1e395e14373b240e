//! Prints the tables of `docs/performance.md`. The arguments select tables by name; the default is all.

mod clingo;
mod command;
mod generated;
mod horn;
mod library;
mod patterns;
mod prolog;
mod rulebook;
mod rust;
mod timing;
mod typed;
mod workloads;
#[cfg(feature = "zen")]
mod zen;

use anyhow::{Result, bail};

type BenchmarkTable = (&'static str, fn() -> Result<()>);

const TABLES: [BenchmarkTable; 8] = [
    ("typed", typed::print_table),
    ("patterns", patterns::print_table),
    ("horn", horn::print_table),
    ("workloads", workloads::print_table),
    ("clingo", clingo::print_table),
    ("rust", rust::print_table),
    ("library", library::print_table),
    ("command", command::print_table),
];

fn main() -> Result<()> {
    let requested = Vec::from_iter(std::env::args().skip(1));
    let names = TABLES.map(|table| table.0);
    if let Some(unknown) = requested.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no table `{unknown}`; the tables are {}", names.join(", "));
    }
    for (name, print_table) in TABLES {
        if requested.is_empty() || requested.iter().any(|requested_name| requested_name == name) {
            print_table()?;
            println!();
        }
    }
    Ok(())
}
