//! Frist
table Stamp { class: First | Second, pence: integer }
default stamped: Stamp(Frist, p) => m.postage = p;
