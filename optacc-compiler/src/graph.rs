//! Algorithms on directed graphs whose nodes are indexes.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// The strongly connected components of a graph in reverse topological order, and the component index of each node.
pub fn find_components(
    node_count: usize,
    edges: &[(usize, usize)],
) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut graph = DiGraph::<(), (), usize>::from_edges(edges);
    while graph.node_count() < node_count {
        graph.add_node(());
    }
    let components: Vec<Vec<usize>> = kosaraju_scc(&graph)
        .into_iter()
        .map(|component| component.iter().map(|node| node.index()).collect())
        .collect();
    let mut component_indices = vec![0; node_count];
    for (index, component) in components.iter().enumerate() {
        component.iter().for_each(|&member| component_indices[member] = index);
    }
    (components, component_indices)
}

/// The nodes of a shortest path from `start` to `end`, both included. There must be such a path.
pub fn find_path(edges: &[(usize, usize)], start: usize, end: usize) -> Vec<usize> {
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let path =
        petgraph::algo::astar(&graph, start.into(), |node| node.index() == end, |_| 1, |_| 0);
    path.map_or(Vec::new(), |(_, nodes)| nodes.iter().map(|node| node.index()).collect())
}
