//! Theory revision (§4.4): adding and dropping rules, and adding and removing conditions, as well as reordering.
//!
//! [`Learner::revise`](crate::Learner::revise) takes [`Transformation`]s, which define the allowed changes. It keeps a
//! change only if its gain on the training samples is statistically significant.

pub use crate::induction::{Cause, LeftOut};
pub use crate::learned::Size;
pub use crate::learner::{Induced, needs_record};
pub use crate::revision::{
    AddCondition, AddSilence, Applied, Context, DropOrRestore, GrowRules, RemoveCondition,
    Revision, Transformation, standard,
};
pub use crate::rules::Rule;
