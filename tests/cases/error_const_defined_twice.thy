//! defined twice
const LIMIT = 5;
const LIMIT = 6;
