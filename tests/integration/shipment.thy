record Parcel { grams: integer in 1.. }
record Shipment { zone: text, split: integer, parcels: [Parcel] }
decide Parcel.postage: decimal;
decide Shipment.carrier: text required;
decide Shipment.weights: [integer];
decide Shipment.total: decimal;
decide Shipment.share: decimal;

table Tariff { from: integer, to: integer, price: decimal } key from..=to;
table Route { zone: text, carrier: text };
fact Tariff(1, 1999, 4.50), Tariff(2000, 20000, 11.00);
fact Route("EU", "Rail"), Route("US", "Air"), Route("US", "Sea");

/// Postage depends on the weight.
default priced: p.postage = Tariff[p.grams].price;
default routed: Route(s.zone, c) => s.carrier = c;
default weighed: p in s.parcels => p.grams in s.weights;
default summed: s.total = sum([p.postage for p in s.parcels]);
/// The senders pay equal shares.
default shared: s.share = s.total / s.split;
