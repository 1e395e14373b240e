//! Passes arbitrary bytes as each kind of table that the command reads.
#![no_main]

use std::sync::LazyLock;

use clap::Parser;
use tempfile::TempDir;

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| {
    let directory = TempDir::new().unwrap();
    let theory = "fact y(x, a) & y(x, b) => a = b;
        default low: a(x, n) & n < 2.5 => y(x, \"low\");
        default named: b(x, v) & v != \"no\" => y(x, v);";
    std::env::set_current_dir(&directory).unwrap();
    std::fs::write("rules.thy", theory).unwrap();
    std::fs::write("rows.csv", "a,b,y\n1,no,low\n").unwrap();
    directory
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(DIRECTORY.path().join("table.csv"), bytes).unwrap();
    for arguments in [
        "ask --table a=table.csv --all -q y(?x,?v)",
        "eval --rows table.csv --label y --threads 1",
        "eval --rows table.csv --label y --threads 1 --report r.html --mistakes m.csv",
        "induce --rows table.csv --label y --threads 1 --seconds 0.02 -o out.thy",
        "eval --samples table.csv --threads 1",
        "eval --rows rows.csv --label y --costs table.csv --threads 1",
        "eval --rows rows.csv --label y --broader table.csv --threads 1",
    ] {
        let line = format!("optacc {arguments} --max-steps 20000 rules.thy");
        let _ = optacc_cli::Command::parse_from(line.split(' ')).run(&mut Vec::new());
    }
});
