//! cannot be `required`
decide marks: [Paid | Owing] required;
