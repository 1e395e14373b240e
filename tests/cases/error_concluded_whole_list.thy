//! cannot conclude its whole value
decide marks: [Paid | Owing];
default paid: a.marks = [Paid];
