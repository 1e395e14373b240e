//! such as `b in k.bags`
record Bag { kilos: integer }
record Booking { allowance: integer, bags: [Bag] }
decide Bag.heavy: bool;
default weighed: b.kilos > k.allowance => b.heavy;
