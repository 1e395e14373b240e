//! in the cycle `safe` -> `safe`
decide safe: bool;
default inherited: (forall p: p in m.parts => p.safe) => m.safe;
