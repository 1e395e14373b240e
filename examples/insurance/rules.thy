// Underwrites and prices a home insurance policy. All rates and limits are invented.
record Building { built: integer in 1500..=2100, walls: Brick | Timber, rebuild_cost: decimal in 1000.. }
record Valuable { kind: Jewellery | Art | Bicycle, value: decimal in 0.., in_safe: bool }
record Loss { occurred: date }
record Policy {
    start: date, flood_zone: integer in 1..=3, vacant_days: integer in 0..=366, excess: decimal? in 0..,
    alarm: bool, leak_sensor: bool, buildings: [Building], valuables: [Valuable], losses: [Loss],
}

decide Building.cost: decimal required;
decide Valuable.cover: Included | Specified | Excluded required;
decide Policy.hazards: [Flood | OldWiring | Vacant | RepeatLosses];
decide Policy.score: integer required;
decide Policy.outcome: Offer | Survey | Decline required;
decide Policy.credits: [Alarm | LeakSensor | HighExcess | LossFree];
decide Policy.discount: decimal required;
decide Policy.premium: decimal;

// The annual rate for each 1,000 of rebuild cost, by the policy's start date.
table BuildingRate { walls: Brick | Timber, from: date, until: date?, per_mille: decimal } key walls, from..until;
fact BuildingRate(Brick, date("2024-01-01"), date("2026-01-01"), 1.10), BuildingRate(Brick, date("2026-01-01"), null, 1.25);
fact BuildingRate(Timber, date("2024-01-01"), date("2026-01-01"), 1.90), BuildingRate(Timber, date("2026-01-01"), null, 2.20);
table HazardPoints { hazard: Flood | OldWiring | Vacant | RepeatLosses, points: integer } key hazard;
fact HazardPoints(Flood, 40), HazardPoints(OldWiring, 15), HazardPoints(Vacant, 15), HazardPoints(RepeatLosses, 35);
// A score above the last band has no loading, and is declined.
table Loading { from: integer, to: integer, factor: decimal } key from..=to;
fact Loading(0, 14, 1.00), Loading(15, 39, 1.20), Loading(40, 74, 1.65);
table Credit { credit: Alarm | LeakSensor | HighExcess | LossFree, rate: decimal } key credit;
fact Credit(Alarm, 0.10), Credit(LeakSensor, 0.05), Credit(HighExcess, 0.10), Credit(LossFree, 0.20);

const SINGLE_ITEM_LIMIT = 2000;
const DISCOUNT_CAP = 0.30;
function count_losses(policy, years) = len([l for l in policy.losses if years_between(l.occurred, policy.start) < years]);

/// A building is rated on its walls and its rebuild cost, at the rate in force when cover starts.
default rated: b in p.buildings => b.cost = b.rebuild_cost / 1000 * BuildingRate[b.walls, p.start].per_mille;
/// We cover jewellery worth over 10,000 only if it is in a safe and the home has an alarm.
default unsecured: v in p.valuables & v.kind = Jewellery & v.value > 10000 & (!v.in_safe | !p.alarm) => v.cover = Excluded;
/// An item above the single-item limit is listed on the schedule and charged for.
default scheduled: v.value > SINGLE_ITEM_LIMIT => v.cover = Specified;
default contents: v.cover = Included;

/// The home is in the highest flood zone.
default flood: p.flood_zone = 3 => Flood in p.hazards;
/// A building dates from before 1950.
default wiring: b in p.buildings & b.built < 1950 => OldWiring in p.hazards;
/// The home is empty for more than 60 days a year.
default vacancy: p.vacant_days > 60 => Vacant in p.hazards;
/// There have been two or more losses in three years.
default repeated: count_losses(p, 3) >= 2 => RepeatLosses in p.hazards;
default scored: p.score = sum([HazardPoints[h].points for h in p.hazards]);

/// We do not insure contents without a building.
default no_building: len(p.buildings) = 0 => p.outcome = Decline;
/// The hazards together exceed what we underwrite.
default too_hazardous: missing(Loading[p.score].factor) => p.outcome = Decline;
/// A surveyor must confirm the price of a high-risk home, or of a building that costs over a million to rebuild.
default survey: p.score >= 40 | max([b.rebuild_cost for b in p.buildings]) > 1000000 => p.outcome = Survey;
default offer: p.outcome = Offer;

/// An alarm earns a credit only in a home that is lived in.
default alarmed: p.alarm & !(Vacant in p.hazards) => Alarm in p.credits;
default sensor: p.leak_sensor => LeakSensor in p.credits;
default high_excess: p.excess >= 500 => HighExcess in p.credits;
default loss_free: count_losses(p, 5) = 0 => LossFree in p.credits;
/// Each credit applies to what the others leave, and the total is capped.
default compounded: p.discount = min(1 - product([1 - Credit[c].rate for c in p.credits]), DISCOUNT_CAP);

/// The loading and the discount apply to the buildings. Specified items cost 1.5% of their value, or 4% for a bicycle.
default priced: p.outcome != Decline => p.premium = round(
    sum([b.cost for b in p.buildings]) * Loading[p.score].factor * (1 - p.discount)
    + sum([v.value * (0.04 if v.kind = Bicycle else 0.015) for v in p.valuables if v.cover = Specified]), 2);

// All four credits would give 38.44%, so the cap applies: 375 * 0.70 + 120.
//? {"start": "2026-03-01", "flood_zone": 1, "vacant_days": 14, "excess": 500, "alarm": true, "leak_sensor": true, "buildings": [{"built": 1998, "walls": "Brick", "rebuild_cost": 300000}], "valuables": [{"kind": "Bicycle", "value": 3000, "in_safe": false}, {"kind": "Art", "value": 800, "in_safe": false}], "losses": []} ==> {"outcome": "Offer", "discount": 0.30, "premium": 382.50, "valuables": [{"cover": "Specified"}, {"cover": "Included"}]}
// The last day of the earlier rates: (220 + 38) * 1.65 * 0.80.
//? {"start": "2025-12-31", "flood_zone": 3, "vacant_days": 0, "alarm": false, "leak_sensor": false, "buildings": [{"built": 1931, "walls": "Brick", "rebuild_cost": 200000}, {"built": 2010, "walls": "Timber", "rebuild_cost": 20000}], "valuables": [{"kind": "Jewellery", "value": 15000, "in_safe": true}], "losses": []} ==> {"hazards": ["Flood", "OldWiring"], "outcome": "Survey", "premium": 340.56, "buildings": [{"cost": 220}, {"cost": 38}], "valuables": [{"cover": "Excluded"}]}
// A declined policy has no premium.
//? {"start": "2026-03-01", "flood_zone": 3, "vacant_days": 90, "alarm": true, "leak_sensor": false, "buildings": [{"built": 1975, "walls": "Timber", "rebuild_cost": 150000}], "valuables": [], "losses": [{"occurred": "2024-11-02"}, {"occurred": "2025-10-19"}]} ==> {"score": 90, "credits": [], "outcome": "Decline", "premium": null}
//? {"start": "2026-03-01", "flood_zone": 1, "vacant_days": 0, "alarm": false, "leak_sensor": false, "buildings": [], "valuables": [], "losses": []} ==> {"outcome": "Decline"}
