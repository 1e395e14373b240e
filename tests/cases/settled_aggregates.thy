record Line { units: integer, sample: bool }
record Invoice { lines: [Line] }
decide Line.cost: decimal;
decide Line.heavy: bool;
decide Line.tags: [Bulk | Free];
decide Invoice.total: decimal;
decide Invoice.dearest: decimal;
decide Invoice.cheapest: decimal;
decide Invoice.heavy_count: integer;
decide Invoice.tag_count: integer;
decide Invoice.scale: decimal;
default free: l.sample => l.cost = 0;
default priced: l.units > 0 => l.cost = l.units * 2.5;
default is_heavy: l.units > 3 => l.heavy;
default is_light: !l.heavy;
default bulk: l.heavy => Bulk in l.tags;
default gratis: l.cost = 0 => Free in l.tags;
default summed: i.total = sum([l.cost for l in i.lines]);
default highest: i.dearest = max([l.cost for l in i.lines]);
default lowest: i.cheapest = min([l.cost for l in i.lines if !l.heavy]);
default counted: i.heavy_count = len([l for l in i.lines if l.heavy]);
default tagged: i.tag_count = sum([len([t for t in l.tags]) for l in i.lines]);
default scaled: i.scale = product([l.cost for l in i.lines if !(Free in l.tags)]);
fact L1.units = 2, !L1.sample, L2.units = 2, !L2.sample, L3.units = 4, L3.sample, L4.units = 0, !L4.sample;
fact Empty.lines = [], Full.lines = [L1, L2, L3], Unpriced.lines = [L1, L4];
//? Full.total = ?n ==> Yes[?n = 10]
//? Full.dearest = ?n ==> Yes[?n = 5]
//? Full.cheapest = ?n ==> Yes[?n = 5]
//? Full.heavy_count = ?n ==> Yes[?n = 1]
//? Full.tag_count = ?n ==> Yes[?n = 2]
//? Full.scale = ?n ==> Yes[?n = 25]
//? Empty.total = ?n ==> Yes[?n = 0]
//? Empty.scale = ?n ==> Yes[?n = 1]
//? Empty.dearest = ?n ==> IDK
//? Unpriced.total = ?n ==> IDK
//? sum([?l.cost for ?l in Full.lines]) = ?n ==> Yes[?n = 10]
