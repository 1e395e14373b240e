//! only under the semantics `coherent`
semantics lexicographic;
decide marks: [Paid | Owing];
decide mark_count: integer;
default paid: Paid in a.marks;
default counted: a.mark_count = len(a.marks);
