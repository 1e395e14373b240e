//! is recursive
function even(n) = (1 if n = 0 else odd(n - 1));
function odd(n) = (0 if n = 0 else even(n - 1));
