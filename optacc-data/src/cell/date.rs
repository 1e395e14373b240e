//! Parses formatted dates, such as `2024-01-31`, `31/01/2024` and `Jan 31, 2024`, with an optional time.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use optacc_core::Value;

use crate::DateOrder;

const TIME_FORMATS: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// A cell that has the shape of a date, split into that and any time of day.
pub struct DateCell<'a> {
    /// In lower case, with a space for each separator.
    date: String,
    /// The format of `date` if the day comes first, and if the month does. It leaves out a final year.
    formats: [&'static str; 2],
    year_format: &'static str,
    time: &'a str,
}

impl<'a> DateCell<'a> {
    pub fn from_cell(cell: &'a str) -> Option<Self> {
        let is_digit = |character: char| character.is_ascii_digit();
        let time_start = cell
            .find(':')
            .map_or(cell.len(), |colon| cell[..colon].trim_end_matches(is_digit).len());
        let (date, time) =
            (cell[..time_start].trim_end_matches(['T', ',', ' ']), &cell[time_start..]);
        let mut digit_counts =
            date.split(|character| !is_digit(character)).map(str::len).filter(|&count| count > 0);
        let digit_counts = [(); 4].map(|()| digit_counts.next().unwrap_or(0));
        let has_month_name = date.contains(char::is_alphabetic);
        let (formats, year_digit_count) = match (digit_counts, has_month_name) {
            _ if !cell.starts_with(char::is_alphanumeric) => return None,
            ([8, 0, 0, 0] | [4, 1..=2, 1..=2, 0], false) => (["%Y %m %d"; 2], 0),
            ([1..=2, 1..=2, year @ (2 | 4), 0], false) => (["%d %m", "%m %d"], year),
            ([4, 1..=2, 0, 0], true) => (["%Y %b %d"; 2], 0),
            ([1..=2, year @ (2 | 4), 0, 0], true) => {
                ([if cell.starts_with(is_digit) { "%d %b" } else { "%b %d" }; 2], year)
            }
            _ => return None,
        };
        let year_format = match year_digit_count {
            2 => " %y",
            4 => " %Y",
            _ => "",
        };
        let date = date.replace(['/', '-', '.', ','], " ").to_lowercase().replace("sept ", "sep ");
        Some(Self { date, formats, year_format, time })
    }

    pub fn has_two_digit_year(&self) -> bool {
        self.year_format == " %y"
    }

    /// `order` matters only if the day and the month are both numbers that precede the year.
    fn parse_date(&self, order: DateOrder) -> Option<Date> {
        let mut format =
            [self.formats[usize::from(order == DateOrder::MonthFirst)], self.year_format].concat();
        if self.date.matches(char::is_alphabetic).count() > 3 {
            format = format.replace("%b", "%B");
        }
        Date::strptime(format, self.date.trim_end()).ok()
    }

    /// The order under which it is a date, if there is exactly one.
    pub fn infer_order(&self) -> Option<DateOrder> {
        if self.formats[0] == self.formats[1] {
            return None;
        }
        match [DateOrder::DayFirst, DateOrder::MonthFirst]
            .map(|order| self.parse_date(order).map(|_| order))
        {
            [Some(order), None] | [None, Some(order)] => Some(order),
            _ => None,
        }
    }

    /// Parses the time of day, and returns it with its offset and time zone in ISO 8601 notation.
    fn parse_time(&self) -> Option<(Time, String)> {
        if self.time.is_empty() {
            return Some((Time::midnight(), String::new()));
        }
        let (time, length) = TIME_FORMATS
            .iter()
            .find_map(|format| BrokenDownTime::parse_prefix(format, self.time).ok())?;
        let zone = self.time.get(length..)?.replace(' ', "");
        let offset = zone.strip_suffix("UTC").or_else(|| zone.strip_suffix("GMT")).unwrap_or(&zone);
        Some((time.to_time().ok()?, offset.to_owned()))
    }

    /// The cell as a timestamp. A date stands for its midnight in UTC.
    pub fn to_timestamp(&self, order: DateOrder) -> Option<Value> {
        let (date, (time, zone)) = (self.parse_date(order)?, self.parse_time()?);
        Value::timestamp(&format!("{date}T{time}{zone}"))
    }

    /// The cell as a date if its time is midnight, which is how spreadsheets write dates, and otherwise as a timestamp.
    /// Midnight in a zone other than UTC gives a date only if `ignores_zone` is set.
    pub fn to_date(&self, order: DateOrder, ignores_zone: bool) -> Option<Value> {
        let date = self.parse_date(order)?;
        if self.time.is_empty() {
            return Some(date.into());
        }
        let timestamp = self.to_timestamp(order)?;
        let is_midnight = match ignores_zone {
            true => self.parse_time()?.0 == Time::midnight(),
            false => Value::timestamp(&format!("{date}T00:00Z")).as_ref() == Some(&timestamp),
        };
        Some(if is_midnight { date.into() } else { timestamp })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use DateOrder::{DayFirst, MonthFirst};

    fn parse_to_iso(cell: &str, order: DateOrder) -> Option<String> {
        DateCell::from_cell(cell)?.to_date(order, false)?.as_iso()
    }

    #[test]
    fn order_applies_only_to_numeric_day_and_month() {
        let cells = [
            "2024-09-01",
            "2024/9/1",
            "20240901",
            "1 Sep 2024",
            "01-SEP-2024",
            "01SEP2024",
            "Sept. 1, 2024",
            "September 1, 2024",
            "1-Sep-24",
            "2024-09-01 00:00:00",
            "2024-09-01 12:00 AM",
        ];
        for cell in cells {
            assert_eq!(
                [DayFirst, MonthFirst].map(|order| parse_to_iso(cell, order).unwrap()),
                ["2024-09-01"; 2],
                "{cell}"
            );
        }
        assert_eq!(
            [DayFirst, MonthFirst].map(|order| parse_to_iso("1.2.2024 9:30", order).unwrap()),
            ["2024-02-01T09:30:00Z", "2024-01-02T09:30:00Z"]
        );
    }

    #[test]
    fn parses_twelve_hour_times_and_offsets() {
        let cells = [
            "1/31/2024 1:30 PM",
            "1/31/2024 1:30:00pm",
            "2024-01-31 13:30:00 UTC",
            "2024-01-31 13:30:00 +0000",
            "2024-01-31 14:30:00 +0100",
            "2024-01-31T14:30:00.000+01:00",
            "2024-01-31 13:30:00 +0000 UTC",
        ];
        for cell in cells {
            assert_eq!(
                parse_to_iso(cell, MonthFirst).as_deref(),
                Some("2024-01-31T13:30:00Z"),
                "{cell}"
            );
        }
        assert_eq!(
            parse_to_iso("2024-02-01T00:00:00+01:00", DayFirst).unwrap(),
            "2024-01-31T23:00:00Z"
        );
    }

    #[test]
    fn two_digit_years_span_1969_to_2068() {
        assert_eq!(
            ["1/2/69", "1/2/68"].map(|cell| parse_to_iso(cell, DayFirst).unwrap()),
            ["1969-02-01", "2068-02-01"]
        );
    }

    #[test]
    fn rejects_invalid_dates() {
        let cells = [
            "30/02/2024",
            "2024-02",
            "45322",
            "4532111",
            "1/2/2024 noon",
            "1/2/2024 13:30 PM",
            "1/2/2024 9:30 PST",
            "1/2/2024 9:30 UTC+1",
            "-1-2-2024",
            "1/2/024",
            "",
        ];
        for cell in cells {
            assert_eq!(parse_to_iso(cell, DayFirst), None, "{cell}");
        }
    }
}
