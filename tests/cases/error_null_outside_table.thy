//! `null`
closed Port/2;
fact Port("LHR", null);
