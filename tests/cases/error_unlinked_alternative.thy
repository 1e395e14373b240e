//! in brackets
record Bag { kilos: integer, sharp: bool }
record Booking { bags: [Bag] }
decide Booking.checked: bool;
default inspected: b.sharp | b in k.bags & b.kilos > 20 => k.checked;
