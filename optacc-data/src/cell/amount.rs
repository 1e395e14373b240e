//! Parses formatted numbers, such as `-£1,204.50`, `(67.00)` and `2 345,56 €`.

use optacc_core::Value;

use crate::DecimalMark;

/// Only these letters name a currency, since `ABC 12` is more likely a code than an amount.
const CURRENCIES: [&str; 40] = [
    "AED", "ARS", "AUD", "BRL", "CAD", "CHF", "CLP", "CNY", "COP", "CZK", "DKK", "EUR", "GBP",
    "HKD", "HUF", "IDR", "ILS", "INR", "JPY", "KRW", "MXN", "MYR", "NGN", "NOK", "NZD", "PHP",
    "PLN", "RON", "RUB", "SAR", "SEK", "SGD", "THB", "TRY", "USD", "ZAR", "kr", "zł", "Kč", "Ft",
];

/// A cell split into its sign, currency and digits.
pub struct Amount<'a> {
    is_negative: bool,
    /// Empty if it has none.
    pub currency: &'a str,
    digits: &'a str,
}

pub fn is_currency_symbol(character: char) -> bool {
    matches!(character, '$' | '¢'..='¥' | '฿' | '\u{20a0}'..='\u{20cf}')
}

fn is_currency(word: &str) -> bool {
    // A country prefix may precede the symbol, as in `R$`.
    let country = word.strip_suffix(is_currency_symbol);
    country.is_some_and(|country| {
        country.len() <= 2 && country.bytes().all(|byte| byte.is_ascii_uppercase())
    }) || CURRENCIES.contains(&word)
        || word == "kr."
}

impl<'a> Amount<'a> {
    /// Returns `None` if `cell` has more than one sign and one currency around its digits.
    pub fn new(cell: &'a str) -> Option<Self> {
        let is_digit = |character: char| character.is_ascii_digit();
        let (first, end) = (cell.find(is_digit)?, cell.rfind(is_digit)? + 1);
        let has_leading_mark = cell[..first]
            .strip_suffix(['.', ','])
            .is_some_and(|rest| !rest.ends_with(char::is_alphabetic));
        let (start, end) =
            (first - usize::from(has_leading_mark), end + usize::from(&cell[end..] == "."));
        let (prefix, suffix) = (&cell[..start], &cell[end..]);

        let is_sign = |character| matches!(character, '-' | '−' | '+' | '(' | ')');
        let iter_signs = |side: &'a str| side.chars().filter(move |&character| is_sign(character));
        let is_negative = match (
            iter_signs(prefix).next(),
            iter_signs(suffix).next(),
            iter_signs(cell).count() - iter_signs(&cell[start..end]).count(),
        ) {
            (None, None, _) | (Some('+'), None, 1) => false,
            (Some('('), Some(')'), 2) | (Some('-' | '−'), None, 1) | (None, Some('-' | '−'), 1) => {
                true
            }
            _ => return None,
        };
        let currency = match [prefix, suffix].map(|side| {
            side.trim_matches(|character: char| is_sign(character) || character.is_whitespace())
        }) {
            ["", ""] => "",
            [word, ""] | ["", word] if is_currency(word) => word,
            _ => return None,
        };
        Some(Self { is_negative, currency, digits: &cell[start..end] })
    }

    /// Returns `None` if the digits are not a number with the decimal `mark`.
    pub fn to_value(&self, mark: DecimalMark) -> Option<Value> {
        let (mark, other_mark) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (integer_part, rest) =
            self.digits.split_at(self.digits.find([mark, 'e', 'E']).unwrap_or(self.digits.len()));
        let separators = [other_mark, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
        let mut groups = integer_part.split(
            integer_part
                .chars()
                .find(|character| separators.contains(character))
                .unwrap_or(other_mark),
        );
        let (first, last) = (groups.next()?, groups.next_back());
        // In India, the groups before the last have two digits.
        let has_valid_grouping = last.is_none_or(|last| {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && [3, 2].iter().any(|&size| {
                    first.len() <= size && groups.clone().all(|group| group.len() == size)
                })
        });
        if !has_valid_grouping || rest.contains(other_mark) {
            return None;
        }
        let mut normalized = String::with_capacity(self.digits.len() + 1);
        normalized.extend(
            [if self.is_negative { "-" } else { "" }, first].into_iter().chain(groups).chain(last),
        );
        normalized
            .extend(rest.chars().map(|character| if character == mark { '.' } else { character }));
        Value::number(&normalized)
    }

    /// The one decimal mark under which it is a number, if there is just one.
    pub fn infer_mark(&self) -> Option<DecimalMark> {
        match [DecimalMark::Point, DecimalMark::Comma].map(|mark| self.to_value(mark).map(|_| mark))
        {
            [Some(mark), None] | [None, Some(mark)] => Some(mark),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_amount(cell: &str, mark: DecimalMark) -> String {
        Amount::new(cell)
            .and_then(|amount| amount.to_value(mark))
            .map_or("-".to_owned(), |value| value.to_string())
    }

    #[test]
    fn parses_bank_amounts() {
        let points = [
            "-£1,204.50",
            "£-5",
            "(67.00)",
            "$(1,000)",
            "12.50-",
            "−3",
            "+4",
            "1e3",
            "1.5E-3",
            ".5",
            "007",
            "1'000.25",
            "USD 12",
            "₹1,23,456.70",
            "R$ 5",
        ];
        assert_eq!(
            points.map(|cell| parse_amount(cell, DecimalMark::Point)).join(" "),
            "-1204.5 -5 -67 -1000 -12.5 -3 4 1000 0.0015 0.5 7 1000.25 12 123456.7 5"
        );
        let commas = ["-2 345,56 €", "1.500,25", "1\u{a0}000", "kr. 7,5", "1,234"];
        assert_eq!(
            commas.map(|cell| parse_amount(cell, DecimalMark::Comma)).join(" "),
            "-2345.56 1500.25 1000 7.5 1.234"
        );
    }

    #[test]
    fn rejects_malformed_amounts() {
        for cell in [
            "1,2,3",
            "12,34",
            "0,123",
            "1.2.3",
            "3-4",
            "2024-01-31",
            "5%",
            "ABC 12",
            "(5",
            "-(5)",
            "--5",
            "£5 €",
            "12 kg",
            "1e999",
            "1,+23",
            "USD.50",
            "1,234 567",
            "5.",
        ] {
            assert_eq!(
                parse_amount(cell, DecimalMark::Point),
                if cell == "5." { "5" } else { "-" },
                "{cell}"
            );
        }
    }
}
