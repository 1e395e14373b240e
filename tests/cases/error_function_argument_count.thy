//! each of its 2 parameters
function add(a, b) = a + b;
default added: m.total = add(1);
