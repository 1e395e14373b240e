//! Reads the fields of a user's struct, and holds its decisions, for `derive(Decide)`.

mod choice_set;
mod choices;
mod embedded;
mod fields;
mod list;
mod value_set;

pub use choice_set::ChoiceSet;
pub use choices::{IntoChoice, IsList, ReadChoice};
pub use embedded::EmbeddedProcedure;
pub use fields::{
    IsBool, IsDate, IsDecimal, IsInteger, IsOptional, IsText, IsTimestamp, make_field_error,
};
pub use list::List;
pub use value_set::ValueSet;

pub use crate::value::{Days, Seconds};
