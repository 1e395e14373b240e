//! such as `b in k.bags`
record Bag { kilos: integer }
record Booking { bags: [Bag] }
decide Booking.heavy: bool;
default weighed: b.kilos > 20 => k.heavy;
