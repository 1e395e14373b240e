//! The parser through its public interface.

use optacc_grammar::syntax::{ExprKind, MAX_DEPTH, StatementKind};
use optacc_grammar::{
    FlatArgument, Sources, SyntaxTree, compute_checksum, parse_query, scan_flat_atom,
};
use optacc_runtime::{Diagnostic, DiagnosticCode};

fn parse_theory(text: &str) -> (SyntaxTree, Sources) {
    let sources = Sources::from_text("test.thy", text);
    (SyntaxTree::parse(&sources), sources)
}

fn get_only_error(text: &str) -> Diagnostic {
    let (tree, sources) = parse_theory(text);
    assert_eq!(tree.errors.len(), 1, "{text}: {:?}", tree.errors);
    tree.errors[0].locate(&sources)
}

/// `OPTACC_UPDATE_PARSER=1` rewrites the generated parser.
#[test]
fn generated_parser_matches_grammar() {
    let source_directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let output_directory = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    lalrpop::Configuration::new()
        .set_in_dir(&source_directory)
        .set_out_dir(output_directory)
        .force_build(true)
        .log_quiet()
        .process()
        .unwrap();
    let generated = std::fs::read_to_string(output_directory.join("grammar.rs")).unwrap();
    if std::env::var_os("OPTACC_UPDATE_PARSER").is_some() {
        std::fs::write(source_directory.join("grammar.rs"), &generated).unwrap();
    }
    let committed = std::fs::read_to_string(source_directory.join("grammar.rs")).unwrap();
    assert!(
        generated == committed,
        "grammar.rs is out of date; run this test with OPTACC_UPDATE_PARSER=1"
    );
}

#[test]
fn valid_statements_are_returned_beside_errors() {
    let (tree, sources) =
        parse_theory("fact A; fact B(; record R { n: integer } fcat C; default d: D; fact # E;");
    let texts =
        Vec::from_iter(tree.statements.iter().map(|statement| sources.text(statement.span)));
    assert_eq!(texts, ["fact A;", "record R { n: integer }", "default d: D;"]);
    let texts = Vec::from_iter(tree.errors.iter().map(|error| sources.text(error.span)));
    assert_eq!(texts, [";", "fcat", "#"]);
}

#[test]
fn comments_are_kept_but_not_found_in_strings_or_other_comments() {
    let (tree, _) = parse_theory(
        "// one\nfact P(\"\n// no\"); /* two /* nested */\n// no */ fact ( // three\n",
    );
    let texts = Vec::from_iter(tree.comments.iter().map(|comment| comment.text.as_str()));
    assert_eq!(texts, ["// one", "/* two /* nested */\n// no */", "// three"]);
    assert_eq!(Vec::from_iter(tree.comments.find_by_prefix("// ").map(|(_, rest)| rest)), ["one"]);
}

#[test]
fn doc_comment_must_be_directly_above_a_statement_that_starts_its_line() {
    let (tree, _) = parse_theory(
        "// Plain.\n/// First\r\n  /// line.\n  fact A; fact B;\n/// Detached.\n\nfact C; /// Trailing.\nfact D;\n///\nfact E;",
    );
    let docs = Vec::from_iter(
        tree.statements.iter().map(|statement| tree.comments.find_doc(statement.span)),
    );
    assert_eq!(docs, [Some("First line.".into()), None, None, None, None]);
    assert_eq!(tree.comments.find_above(tree.statements[0].span).len(), 3);
}

#[test]
fn diagnostic_range_counts_characters_in_its_own_file() {
    let mut sources = Sources::from_text("first.thy", "fact A;\n");
    sources.add("second.thy", "\u{feff}fact B;\r\nfact Größe(1) größer;", 10);
    let error = SyntaxTree::parse(&sources).errors[0].locate(&sources);
    assert_eq!(error.code, DiagnosticCode::Syntax);
    assert_eq!(
        [error.location, error.end].map(|end| end.to_string()),
        ["second.thy:11:15", "second.thy:11:21"]
    );
}

#[test]
fn applying_a_fix_corrects_the_statement() {
    for (text, expected) in [
        ("fcat A;", "fact A;"),
        ("fact A", "fact A;"),
        ("fact A && B;", "fact A & B;"),
        ("fact A -> B;", "fact A => B;"),
    ] {
        let (fix, mut fixed) = (get_only_error(text).fix.unwrap(), text.to_owned());
        fixed.replace_range(fix.start.column - 1..fix.end.column - 1, &fix.replacement);
        assert_eq!(fixed, expected);
    }
    assert_eq!(get_only_error("fact A < B < C;").fix, None);
}

#[test]
fn operators_bind_by_precedence() {
    let ExprKind::Implies(pair) = parse_query("A | B & !C => D => E").unwrap().kind else {
        panic!("expected `=>`")
    };
    assert!(
        matches!(&pair[0].kind, ExprKind::Or(operands) if matches!(operands[1].kind, ExprKind::And(_)))
    );
    assert!(matches!(pair[1].kind, ExprKind::Implies(_)));
    let (tree, _) = parse_theory("fact forall x: P(x) => Q(x), R;");
    assert!(matches!(&tree.statements[0].kind, StatementKind::Fact(formulas)
        if formulas.len() == 2 && matches!(formulas[0].kind, ExprKind::Quantified(..))));
}

#[test]
fn nesting_past_the_limit_is_rejected() {
    let nest = |depth| format!("fact {}A;", "!".repeat(depth));
    assert_eq!(parse_theory(&nest(MAX_DEPTH)).0.errors, []);
    assert_eq!(get_only_error(&nest(MAX_DEPTH + 1)).code, DiagnosticCode::SizeLimit);
    assert_eq!(get_only_error(&nest(100_000)).code, DiagnosticCode::SizeLimit);
}

#[test]
fn checksum_ignores_only_whitespace_and_comments() {
    assert_eq!(compute_checksum("fact P(1);"), compute_checksum("fact /* c */ P( 1 ) ; // c"));
    assert_ne!(compute_checksum("fact P(1);"), compute_checksum("fact P(01);"));
}

#[test]
fn flat_atom_scan_accepts_only_plain_arguments() {
    let mut arguments = Vec::new();
    assert_eq!(
        scan_flat_atom("P(A, \"b\", 3, ?x)", |argument| arguments.push(argument)),
        Some("P")
    );
    let expected = [
        FlatArgument::Text("A"),
        FlatArgument::Text("b"),
        FlatArgument::Integer(3),
        FlatArgument::Variable("x"),
    ];
    assert_eq!(arguments, expected);
    for text in ["P(f(A))", "P(IDK)", "P(1.5)", "P(\"\\n\")", "P(A) & Q(B)", "P(_)"] {
        assert_eq!(scan_flat_atom(text, drop), None, "{text}");
    }
}
