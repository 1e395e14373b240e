//! End-to-end benchmarks of the command, compared with Prolog programs that encode the priorities as cuts.

use anyhow::{Result, ensure};

use crate::generated::{self, format_lines};
use crate::prolog::Prolog;
use crate::rulebook::{self, CensusRule};
use crate::timing::{Timed, WorkDirectory, build_optacc_command};

fn print_row(
    name: &str,
    optacc_run: Timed<String>,
    peer: &str,
    peer_run: Timed<String>,
) -> Result<()> {
    let [optacc_lines, peer_lines] = [&optacc_run.0, &peer_run.0]
        .map(|text| Vec::from_iter(text.lines().filter(|line| !line.is_empty())));
    ensure!(!optacc_lines.is_empty() && optacc_lines == peer_lines, "the results of {name} differ");
    println!(
        "| {name} | {:.2} s | {peer} | {:.2} s ({:.1}×) |",
        optacc_run.1,
        peer_run.1,
        peer_run.1 / optacc_run.1
    );
    Ok(())
}

fn benchmark_elephants(directory: &WorkDirectory) -> Result<()> {
    let (albinos, grays) = (0..5000, (0..5000).step_by(2));
    let query_subjects = (0..500_000).map(|query: usize| query * 7919 % 5000);
    let rules = "fact !Colour(x, Gray) | !Colour(x, White);
        default gray: Elephant(x) => Colour(x, Gray);
        default white: Albino(x) => Colour(x, White);";
    let facts = format_lines(albinos.clone(), |z| format!("fact Albino(Z{z});"))
        + &*format_lines(grays.clone(), |z| format!("fact Elephant(Z{z});"));
    directory.write_file("elephants.thy", &(facts + rules))?;
    directory.write_file(
        "queries",
        &format_lines(query_subjects.clone(), |z| format!("Colour(Z{z}, ?c)")),
    )?;
    let program = format_lines(albinos, |z| format!("albino(z{z})."))
        + &*format_lines(grays, |z| format!("elephant(z{z})."))
        + "answer(colour(X, _), 'Yes[?c = Gray]') :- elephant(X), !.\nanswer(colour(X, _), 'Yes[?c = White]') :- albino(X).";
    let peer_run = Prolog::Gnu.time_without_startup(
        directory,
        &program,
        &format_lines(query_subjects, |z| format!("colour(z{z}, C).")),
    )?;
    let optacc_run = directory.time_command_best_of_three(|| {
        build_optacc_command("ask elephants.thy --queries queries --threads 1")
    })?;
    print_row("500,000 queries of two defaults", optacc_run, "GNU Prolog", peer_run)
}

fn benchmark_rows(directory: &WorkDirectory) -> Result<()> {
    let people = generated::generate_people(300_000);
    directory.write_file("rules.thy", &generated::generate_rules(200))?;
    directory.write_file("census.csv", &generated::format_census(&people))?;
    let format_clause = |CensusRule { text, lower_bound, upper_bound, income }| {
        let mut slots = vec!["_".to_owned(); generated::list_headers().len()];
        let first_number_column = people[0].texts.len();
        (
            slots[text.0],
            slots[first_number_column + lower_bound.0],
            slots[first_number_column + upper_bound.0],
        ) = (format!("'{}'", text.1), "U".into(), "V".into());
        format!(
            "answer(row({}), '{income}') :- U >= {}, V < {}, !.",
            slots.join(", "),
            lower_bound.1,
            upper_bound.1
        )
    };
    let program =
        format_lines((0..200).map(rulebook::generate_rule), format_clause) + "answer(_, none).";
    let format_term = |person: &generated::Person| {
        format!(
            "row('{}',{}).",
            person.texts.join("','"),
            person.numbers.map(|number| number.to_string()).join(",")
        )
    };
    let peer_run = Prolog::Gnu.time_without_startup(
        directory,
        &program,
        &format_lines(&people, format_term),
    )?;
    for (name, threads) in [("300,000 rows through 200 rules", 1), ("The same on two threads", 2)] {
        let (table, seconds) = directory.time_command_best_of_three(|| {
            build_optacc_command(&format!(
                "ask rules.thy --rows census.csv --label income --threads {threads}"
            ))
        })?;
        let extract_answer = |row: &str| {
            row.split(',').nth(1).filter(|cell| !cell.is_empty()).unwrap_or("none").to_owned()
        };
        print_row(
            name,
            (format_lines(table.lines().skip(1), extract_answer), seconds),
            "GNU Prolog",
            peer_run.clone(),
        )?;
    }
    Ok(())
}

fn benchmark_taxonomy(directory: &WorkDirectory) -> Result<()> {
    let edges = generated::generate_taxonomy(60_000);
    directory.write_file(
        "isa.csv",
        &("child,parent\n".to_owned() + &*format_lines(&edges, |edge| edge.join(","))),
    )?;
    directory.write_file(
        "kinds.thy",
        "fact Isa(x, y) => Kind(x, y);
        fact Kind(x, y) & Isa(y, z) => Kind(x, z);
        default grounded: Kind(x, N7) => !Flies(x);
        default flies: Kind(x, N1) => Flies(x);",
    )?;
    let query_subjects = || edges.iter().step_by(6).take(10_000).map(|edge| &edge[0]);
    directory
        .write_file("queries", &format_lines(query_subjects(), |kind| format!("Flies({kind})")))?;
    let program = ":- table kind/2.
        kind(X, Y) :- isa(X, Y).
        kind(X, Z) :- isa(X, Y), kind(Y, Z).
        answer(closure, '') :- !, forall(kind(X, Y), format(\"Yes[?a = ~w, ?b = ~w]~n\", [X, Y])).
        answer(X, 'No') :- kind(X, Y), Y == 'N7', !.
        answer(X, 'Yes[]') :- kind(X, Y), Y == 'N1', !.
        answer(_, 'IDK').
        :- csv_read_file('isa.csv', [_|Rows], [functor(isa)]), maplist(assertz, Rows).";
    let run_optacc = |arguments| {
        directory.time_command_best_of_three(|| {
            build_optacc_command(&format!("ask kinds.thy --table Isa=isa.csv {arguments}"))
        })
    };
    let peer_run = Prolog::Swi.time_program(
        directory,
        program,
        &format_lines(query_subjects(), |kind| format!("'{kind}'.")),
    )?;
    print_row(
        "Loading 62,000 edges, then 10,000 queries",
        run_optacc("--queries queries --threads 1")?,
        "SWI-Prolog",
        peer_run,
    )?;
    let sort_lines = |(text, seconds): Timed<String>| {
        let mut pairs = Vec::from_iter(text.lines());
        pairs.sort_unstable();
        (pairs.join("\n"), seconds)
    };
    let peer_run = sort_lines(Prolog::Swi.time_program(directory, program, "closure.\n")?);
    print_row(
        "Loading those, then their closure",
        sort_lines(run_optacc("--all --query Kind(?a,?b)")?),
        "SWI-Prolog",
        peer_run,
    )
}

pub fn print_table() -> Result<()> {
    println!("| work | optacc | peer | its time |\n|---|---|---|---|");
    [benchmark_elephants, benchmark_rows, benchmark_taxonomy]
        .iter()
        .try_for_each(|workload| workload(&WorkDirectory::new()?))
}
