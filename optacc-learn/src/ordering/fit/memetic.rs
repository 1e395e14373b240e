//! A memetic search: a population of local optima is recombined, with a minimum distance between individuals that
//! shrinks as the budget is used (after Lugo, Segura and Miranda).

use std::sync::Mutex;

use optacc_core::view::{Deadline, sort_by};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::climber::Climber;
use super::group::{ConflictGroup, Member};
use super::{SearchOptions, TOLERANCE};
use crate::evidence::Order;
use crate::parallel;

#[derive(Clone)]
struct Individual {
    order: Order,
    score: f64,
}

/// Without a time limit, the search does at most about `MAX_WORK` of [`Climber::work`], and creates at most
/// `MAX_OFFSPRING_PER_MEMBER` offspring for each member of the group.
pub const MAX_WORK: f64 = 2.4e9;
const MAX_OFFSPRING_PER_MEMBER: f64 = 60.0;
/// Crossover seldom moves a whole block of members, so each offspring is also perturbed this many times.
const PERTURBATION_COUNT: usize = 6;

/// Calls `report` with each new best order, and stops if it returns true.
///
/// A very large group is searched on a subsample, and the result is then hill-climbed on the whole group.
/// The search continues after that only if there is a time limit.
pub fn search_group(
    group: &ConflictGroup,
    options: SearchOptions,
    deadline: &Deadline,
    mut report: impl FnMut(&Order, f64) -> bool,
) -> Order {
    let Some(sampled) = group.subsample(&mut Pcg64::seed_from_u64(options.seed)) else {
        let mut start = group.create_initial_order();
        // Replayed cases are slow to search, so first check whether one climb reaches the upper bound.
        if !group.replayed_cases.is_empty() {
            start = super::climb_group(group, deadline);
            let score = group.compute_score(&start);
            if report(&start, score) || group.reaches_upper_bound(score) || deadline.is_expired() {
                return start;
            }
        }
        return evolve_population(group, start, options, MAX_WORK, deadline, &mut report);
    };
    let approximate = evolve_population(
        &sampled,
        sampled.create_initial_order(),
        options,
        MAX_WORK / 5.0,
        &deadline.with_time_fraction(0.2),
        &mut |_, _| false,
    );
    let mut climber = Climber::new(group, approximate);
    climber.climb_to_optimum(deadline);
    let (score, order) = (group.compute_score(&climber.order), climber.order);
    if report(&order, score) || deadline.is_expired() || deadline.remaining_time().is_none() {
        return order;
    }
    evolve_population(group, order, options, MAX_WORK, deadline, &mut report)
}

/// Searches from `start` until `deadline`, or for about `max_work` if there is no time limit.
pub fn evolve_population(
    group: &ConflictGroup,
    start: Order,
    options: SearchOptions,
    max_work: f64,
    deadline: &Deadline,
    report: &mut dyn FnMut(&Order, f64) -> bool,
) -> Order {
    let mut rng = Pcg64::seed_from_u64(options.seed);
    let climber_pool = Mutex::new(Vec::new());
    let mut work = 0.0;
    // Each offspring has its own seed, so the result does not depend on which thread makes it.
    let mut improve_offspring = |orders: Vec<Order>, rng: &mut Pcg64| {
        let jobs: Vec<_> = orders.into_iter().map(|order| (order, rng.random::<u64>())).collect();
        let improved = parallel::map(options.thread_count, &jobs, |(order, seed)| {
            if deadline.is_expired() {
                return None;
            }
            let pooled = climber_pool.lock().ok().and_then(|mut climber_pool| climber_pool.pop());
            let mut climber = pooled.unwrap_or_else(|| Climber::new(group, order.clone()));
            climber.reset_order(order.clone());
            climber.work = group.size() as u64;
            climber.climb_to_optimum(deadline);
            let mut rng = Pcg64::seed_from_u64(*seed);
            for _ in 0..PERTURBATION_COUNT {
                // If one climb is expensive, the first few offspring must not exceed the whole budget.
                if deadline.is_expired() || climber.work as f64 > max_work / 4.0 {
                    break;
                }
                climber.perturb_and_climb(&mut rng, deadline);
            }
            let result = (
                Individual {
                    score: group.compute_score(&climber.order),
                    order: climber.order.clone(),
                },
                climber.work,
            );
            climber_pool.lock().ok()?.push(climber);
            // An unrecorded case has a wrong score after the deadline.
            (group.replayed_cases.iter().all(|case| case.0.record().is_some())
                || !deadline.is_expired())
            .then_some(result)
        });
        let (mut individuals, mut batch_work) = (Vec::new(), 0.0);
        for (individual, individual_work) in improved.into_iter().flatten() {
            individuals.push(individual);
            batch_work += individual_work as f64;
        }
        work += batch_work;
        (individuals, work)
    };
    let create_random_order = |rng: &mut Pcg64| {
        let mut sequence = group.create_initial_order().sequence().to_vec();
        sequence.shuffle(rng);
        group.precedence.repair_order(&group.create_initial_order().with_sequence(sequence))
    };

    let mut best = Individual { score: group.compute_score(&start), order: start.clone() };
    let mut offspring = vec![
        start,
        create_random_order(&mut rng),
        create_random_order(&mut rng),
        create_random_order(&mut rng),
    ];
    let (mut population, mut offspring_count, mut population_size, mut initial_distance) =
        (Vec::<Individual>::new(), 0.0, None, None);
    loop {
        offspring_count += offspring.len() as f64;
        let (improved, work) = improve_offspring(offspring, &mut rng);
        population.extend(improved);
        sort_by(&mut population, |a, b| b.score.total_cmp(&a.score));
        if let Some(first) = population.first().filter(|first| first.score > best.score + TOLERANCE)
        {
            best = first.clone();
            if report(&best.order, best.score) || group.reaches_upper_bound(best.score) {
                return best.order;
            }
        }
        let progress = deadline.elapsed_fraction().unwrap_or_else(|| {
            (work / max_work)
                .max(offspring_count / (MAX_OFFSPRING_PER_MEMBER * group.members.len() as f64))
        });
        if progress >= 1.0
            || deadline.is_expired()
            || offspring_count <= 4.0 && group.reaches_upper_bound(best.score)
        {
            return best.order;
        }
        let population_size = *population_size.get_or_insert_with(|| {
            ((offspring_count / progress).sqrt() * 0.25).clamp(4.0, 200.0) as usize / 2 * 2
        });
        if population.len() < population_size {
            offspring = (population.len()..population_size)
                .map(|_| create_random_order(&mut rng))
                .collect();
            continue;
        }
        let initial_distance = *initial_distance.get_or_insert_with(|| {
            population
                .windows(2)
                .map(|pair| compute_distance(&pair[0].order, &pair[1].order))
                .sum::<f64>()
                / (population.len() - 1) as f64
        });
        population = select_survivors(
            population,
            population_size,
            initial_distance * 0.5 * (1.0 - progress),
        );
        let select_parent = |rng: &mut Pcg64| {
            let [a, b] = [(); 2].map(|()| &population[rng.random_range(0..population.len())]);
            if a.score >= b.score { &a.order } else { &b.order }
        };
        offspring = (0..population_size)
            .map(|_| {
                group.precedence.repair_order(&apply_crossover(
                    select_parent(&mut rng),
                    select_parent(&mut rng),
                    &mut rng,
                ))
            })
            .collect();
    }
}

/// Spearman's footrule.
fn compute_distance(a: &Order, b: &Order) -> f64 {
    f64::from(
        Member::all(a.len()).map(|member| a.rank(member).abs_diff(b.rank(member))).sum::<u32>(),
    )
}

/// Selects the best `candidates` that are over `min_distance` from those already selected, or else the most distant.
/// `candidates` are sorted best first.
fn select_survivors(
    candidates: Vec<Individual>,
    population_size: usize,
    min_distance: f64,
) -> Vec<Individual> {
    let mut remaining: Vec<(Individual, f64)> =
        candidates.into_iter().map(|candidate| (candidate, f64::INFINITY)).collect();
    let mut selected = Vec::new();
    while selected.len() < population_size && !remaining.is_empty() {
        let find_farthest =
            || (0..remaining.len()).max_by(|&a, &b| remaining[a].1.total_cmp(&remaining[b].1));
        let (next, _) = remaining.remove(
            remaining
                .iter()
                .position(|candidate| candidate.1 > min_distance)
                .or_else(find_farthest)
                .unwrap_or(0),
        );
        remaining.iter_mut().for_each(|(other, nearest_distance)| {
            *nearest_distance = nearest_distance.min(compute_distance(&other.order, &next.order))
        });
        selected.push(next);
    }
    selected
}

/// Order-based crossover: a random subset of `a` keeps its set of ranks, but takes its relative order from `b`.
fn apply_crossover(a: &Order, b: &Order, rng: &mut Pcg64) -> Order {
    let is_selected: Vec<bool> = (0..a.len()).map(|_| rng.random_bool(0.4)).collect();
    a.reorder_subset(b, &|member| is_selected[member])
}
