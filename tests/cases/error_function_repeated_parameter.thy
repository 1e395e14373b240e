//! the parameter `n` twice
function add(n, n) = n + n;
