//! not in the calendar
default due: m.due = date(2023, 2, 29);
