//! already a function `ceil`
function ceil(n) = n;
