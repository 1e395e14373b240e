//! in the cycle `marks` -> `marks`
decide marks: [Paid | Owing];
default owing: !(Paid in a.marks) => Owing in a.marks;
