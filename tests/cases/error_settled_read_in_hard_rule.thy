//! must itself conclude a decision
decide marks: [Paid | Owing];
default paid: a.settled => Paid in a.marks;
constraint len(a.marks) < 2;
