//! `r` is not a parameter of `tax`
function tax(n) = n * r;
