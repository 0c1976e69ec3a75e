//! Dependency order, for hierarchies, `def`s, activities and effects.

use petgraph::graph::{DiGraph, NodeIndex};

/// The groups of nodes that need each other, each group after those that it needs.
pub fn components(needs: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    needs.iter().for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges((0..).zip(needs).flat_map(|(node, all)| all.iter().map(move |&one| (node, one))));
    let groups = petgraph::algo::kosaraju_scc(&graph).into_iter();
    groups.map(|group| group.into_iter().map(NodeIndex::index).collect()).collect()
}

/// Whether the nodes of a component lie on a cycle.
pub fn is_cyclic(needs: &[Vec<usize>], component: &[usize]) -> bool {
    !matches!(component, [only] if !needs[*only].contains(only))
}

/// The nodes `0..needs.len()`, each after those that it needs; or a cycle, in which each node needs
/// the next and the last needs the first.
pub fn dependency_order(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    #[derive(Clone, Copy)]
    enum Mark {
        Unseen,
        OnPath(usize),
        Done,
    }
    let mut marks = vec![Mark::Unseen; needs.len()];
    let mut order = Vec::with_capacity(needs.len());
    for root in 0..needs.len() {
        if !matches!(marks[root], Mark::Unseen) {
            continue;
        }
        marks[root] = Mark::OnPath(0);
        let mut path = vec![(root, needs[root].iter())];
        while let Some((node, rest)) = path.last_mut() {
            let Some(&needed) = rest.next() else {
                marks[*node] = Mark::Done;
                order.push(*node);
                path.pop();
                continue;
            };
            match marks[needed] {
                Mark::Done => {}
                Mark::OnPath(position) => return Err(path[position..].iter().map(|step| step.0).collect()),
                Mark::Unseen => {
                    marks[needed] = Mark::OnPath(path.len());
                    path.push((needed, needs[needed].iter()));
                }
            }
        }
    }
    Ok(order)
}
