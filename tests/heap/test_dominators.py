"""Lengauer and Tarjan's method finds what the definition of a dominator gives."""

import random

import pytest

from minijvm.lowlevel import local
from minijvm.tools.heap.explanation import fold
from minijvm.tools.heap.native.dominators import FlowGraph, immediate_dominators

from .retention_by_definition import dominated_by


def random_graph(rng):
    count, reach = rng.randint(1, 24), rng.choice([2, 4, 24])
    return {
        node: [(node + rng.randint(-reach // 2, reach)) % count for _ in range(rng.randint(1, 3))]
        for node in range(count)
    }


def our_dominators(edges):
    graph, nodes = local(FlowGraph), []

    def search(source, node):
        if node in nodes:
            graph.add_edge(source, nodes.index(node))
        else:
            graph.add_node(source)
            nodes.append(node)
            for target in edges[node]:
                search(nodes.index(node), target)

    search(0, 0)
    found = immediate_dominators(graph)
    return {node: nodes[found[number]] for number, node in enumerate(nodes) if number}


@pytest.mark.parametrize("count", [200, pytest.param(2000, marks=pytest.mark.long)])
def test_random_graphs(count):
    for seed in range(count):
        edges = random_graph(random.Random(seed))
        below = {node: dominated_by(node, edges, [0]) for node in edges}
        nearest = {
            node: min((d for d in edges if d != node and node in below[d]), key=lambda d: len(below[d]))
            for node in below[0] - {0}
        }
        assert our_dominators(edges) == nearest, seed


def test_folding_covers_a_path_in_few_parts():
    assert list(fold([1, 2, 2, 2, 3])) == [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]
    assert list(fold([1, *[2, 3] * 500, 2, 4])) == [(0, 1), (1, 1002), (1002, 1003)]
    rng = random.Random(0)
    for _ in range(100):
        ways = rng.choices(range(6), [1, 1, 1, 10, 100, 1000], k=rng.randrange(2000))
        parts = list(fold(ways))
        assert [step for first, limit in parts for step in range(first, limit)] == list(range(len(ways)))
        assert len(parts) <= 3 * 6
