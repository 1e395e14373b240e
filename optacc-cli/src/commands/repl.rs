//! `optacc repl`

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use optacc_core::{Query, Theory};
use optacc_data::JsonWriter;
use rustyline::completion::{Completer, extract_word};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{Editor, Helper};

use super::answer_output;
use crate::arguments::CommonOptions;
use crate::destination::Destination;
use crate::output::{print_error, print_message};
use crate::pipe::PipeWriter;
use crate::{input, interrupt};

const HELP: &str = "\
QUERY             the answer
:all QUERY        every binding
:why QUERY        the proof and the defeated competitors, or the near misses
:why-not QUERY    the same: for an answer that you expected and did not get
:add STATEMENTS   facts, defaults or any other statements
:order            the order in force
:order a, b       move these to the top
:disable a, b     stop assuming these; `:order` restores them
:save FILE        write the whole theory as it now is
:quit";

pub fn run(common: &CommonOptions, out: &mut PipeWriter) -> Result<()> {
    let mut theory = input::load_theory(common)?;
    input::print_theory_warnings(&theory);
    let mut editor: Editor<NameCompleter, FileHistory> = Editor::new()?;
    let is_terminal = std::io::stdin().is_terminal();
    let history_path = dirs::data_local_dir()
        .filter(|_| is_terminal)
        .map(|directory| directory.join("optacc-history"));
    if is_terminal {
        print_message("Type a query, or :help.");
        editor.set_helper(Some(NameCompleter::from_theory(&theory)));
    }
    // Errors in reading or writing the history are ignored.
    let _ = history_path.as_ref().map(|path| editor.load_history(path));
    let is_interrupted = Arc::new(AtomicBool::new(false));
    interrupt::install_handler(is_interrupted.clone());
    loop {
        let line = match editor.readline(if is_terminal { "?- " } else { "" }) {
            Ok(line) if line.trim() != ":quit" => line,
            Ok(_) | Err(ReadlineError::Eof) => return Ok(()),
            Err(ReadlineError::Interrupted) => continue,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(&line)?;
        let _ = history_path.as_ref().map(|path| editor.append_history(path));
        is_interrupted.store(false, Ordering::Relaxed);
        match execute_line(line.trim(), &mut theory, common, &is_interrupted, out) {
            Ok(()) => {
                editor.helper_mut().into_iter().for_each(|completer| completer.add_names(&line))
            }
            Err(error) => print_error(&error),
        }
        out.flush()?;
        if out.closed_flag().load(Ordering::Relaxed) {
            return Ok(());
        }
    }
}

/// On an error the theory is unchanged.
fn execute_line(
    line: &str,
    theory: &mut Theory,
    common: &CommonOptions,
    is_interrupted: &Arc<AtomicBool>,
    out: &mut dyn Write,
) -> Result<()> {
    let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let names = Vec::from_iter(rest.split([',', ' ', ';']).filter(|name| !name.is_empty()));
    let make_query = |text| Query::new(text).stop_when(is_interrupted.clone());
    match command {
        _ if line.is_empty() || line.starts_with("//") => {}
        ":help" => writeln!(out, "{HELP}")?,
        ":all" => answer_output::write_all_answers(theory, &make_query(rest), common.json, out)?,
        ":why" | ":why-not" => {
            answer_output::write_explanation(theory, &make_query(rest), common.json, out)?
        }
        ":add" => *theory = add_statements(theory, rest)?,
        ":disable" => theory.disable(&names)?,
        ":order" => {
            let others = theory.order().into_iter().filter(|name| !names.contains(name));
            let order = Vec::from_iter(names.iter().copied().chain(others).map(str::to_owned));
            theory.set_order(&order)?;
            let output = if common.json {
                JsonWriter::default().insert("order", &order).to_string()
            } else {
                order.join(", ")
            };
            writeln!(out, "{output}")?;
        }
        ":save" if names.is_empty() => bail!("name a file: `:save rules.thy`"),
        ":save" => {
            let inputs = input::iter_theory_paths(common);
            Destination::new(Path::new(rest.trim().trim_matches('"')), inputs)?
                .write(&theory.to_string())?;
        }
        _ if command.starts_with(':') => {
            bail!("there is no command `{command}`; `:help` lists them")
        }
        _ => {
            answer_output::find_typo_warning(theory, line).into_iter().for_each(print_message);
            answer_output::write_answer(line, &theory.ask(make_query(line))?, common.json, out)?
        }
    }
    Ok(())
}

fn add_statements(theory: &Theory, statements: &str) -> Result<Theory> {
    // The last `;` may be left out.
    let extended = theory.extended("added", statements).or_else(|error| {
        let terminated = theory.extended("added", &format!("{statements}\n;"));
        terminated.map_err(|retry_error| if statements.contains(';') { error } else { retry_error })
    })?;
    let is_new = |warning: &&optacc_core::Diagnostic| !theory.warnings().contains(warning);
    extended.warnings().iter().filter(is_new).for_each(print_message);
    Ok(extended)
}

/// The names that Tab completes.
struct NameCompleter(BTreeSet<String>);

fn is_word_boundary(character: char) -> bool {
    !(character.is_alphanumeric() || "_:".contains(character))
}

impl NameCompleter {
    fn from_theory(theory: &Theory) -> Self {
        let mut completer = Self(
            HELP.split_whitespace()
                .filter(|word| word.starts_with(':'))
                .map(str::to_owned)
                .collect(),
        );
        completer.add_names(&theory.to_string());
        completer
    }

    fn add_names(&mut self, text: &str) {
        let names = text.split(|character| is_word_boundary(character) || character == ':');
        self.0.extend(names.filter(|name| name.len() > 1).map(str::to_owned));
    }
}

impl Completer for NameCompleter {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let (start, prefix) = extract_word(line, cursor, None, is_word_boundary);
        Ok((
            start,
            self.0
                .range(prefix.to_owned()..)
                .take_while(|word| word.starts_with(prefix))
                .cloned()
                .collect(),
        ))
    }
}

impl Helper for NameCompleter {}

impl Highlighter for NameCompleter {}

impl Hinter for NameCompleter {
    type Hint = String;
}

impl Validator for NameCompleter {}
