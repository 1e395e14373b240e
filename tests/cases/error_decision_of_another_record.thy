//! excess
record Bag { kilos: integer }
record Booking { bags: [Bag] }
decide Bag.excess: integer;
decide Booking.fee: integer;
default charged: k.fee = k.excess;
