//! capital letter
const limit = 5;
