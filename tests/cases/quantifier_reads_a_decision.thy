// Each item is compared with a limit that an earlier stage decides.
record Order { gold: bool, sizes: [integer] }
decide Order.limit: integer;
decide Order.fits: bool;
decide Order.none_over: bool;
default raised: o.gold => o.limit = 10;
default usual: o.limit = 5;
default all_fit: (forall s: s in o.sizes => s <= o.limit) => o.fits;
default no_excess: !(exists s: s in o.sizes & s > o.limit) => o.none_over;
default too_big: !o.fits;
default excess: !o.none_over;
fact O1.gold, O1.sizes = [3, 7], !O2.gold, O2.sizes = [3, 7], !O3.gold, O3.sizes = [];
//? O1.fits & O1.none_over & O3.fits & O3.none_over ==> Yes[]
//? !O2.fits & !O2.none_over ==> Yes[]
//? all_fit(O1) ==> Yes[]
