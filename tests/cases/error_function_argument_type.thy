//! text
record Mail { code: text }
decide Mail.total: integer;
function double(n) = n * 2;
default doubled: m.total = double(m.code);
