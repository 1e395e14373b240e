//! Theories and helpers for the tests of input files.

use crate::directory::{TestDirectory, read_column};

pub const SIGN_RULES: &str = "record Row { amount: decimal? } decide Row.sign: Debit | Other;
    default debit: t.amount < 0 => t.sign = Debit; default rest: t.sign = Other;";

pub const STAGED_RULES: &str =
    "record R { amount: decimal } decide R.risk: Low | High; decide R.ship: Air | Hold;
    default big: r.amount > 100 => r.risk = High; default usual: r.risk = Low;
    default hold: r.risk = High => r.ship = Hold; default air: r.ship = Air;";

pub const VAT_RULES: &str = "closed Vat/2; decide tax: decimal;
    default rated: Vat(r.country, v) => r.tax = r.net * v; default exempt: r.tax = 0;";

/// The format of `rows` is detected from its contents.
pub const ASK: &str = "ask r.thy --rows rows";

pub fn set_up_directory(rules: &str, rows: impl AsRef<[u8]>) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_file("r.thy", rules).write_file("rows", rows);
    directory
}

/// A theory in which `y` is Y if `condition` holds of `r`, and otherwise N.
pub fn make_rules(declarations: &str, condition: &str) -> String {
    format!(
        "{declarations} decide y: Y | N; default rule: {condition} => r.y = Y; default other: r.y = N;"
    )
}

#[track_caller]
pub fn ask_column(directory: &TestDirectory, options: &str, name: &str) -> Vec<String> {
    read_column(&directory.run_stdout(&format!("{ASK}{options}")), name)
}

#[track_caller]
pub fn ask_condition(declarations: &str, condition: &str, rows: &str) -> String {
    ask_column(&set_up_directory(&make_rules(declarations, condition), rows), "", "y").concat()
}
