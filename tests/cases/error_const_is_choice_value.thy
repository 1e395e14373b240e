//! both a `const` and a value
const High = 5;
decide risk: Low | High;
