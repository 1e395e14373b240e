//! Exhaustive enumeration of orders.

/// Returns every permutation of the enabled hypotheses of `theory`.
pub fn enumerate_permutations(theory: &optacc::Theory) -> Vec<Vec<&str>> {
    let mut orders = vec![Vec::new()];
    for name in theory.order() {
        orders = orders
            .iter()
            .flat_map(|order| {
                (0..=order.len())
                    .map(move |index| [&order[..index], &[name], &order[index..]].concat())
            })
            .collect();
    }
    orders
}
