"""What an object retains, found in the slow and obvious way."""


def reachable(edges, roots, without=None):
    found = set(roots) - {without}
    pending = list(found)
    while pending:
        new = set(edges[pending.pop()]) - found - {without}
        found |= new
        pending += new
    return found


def dominated_by(node, edges, roots):
    """Give what the roots no longer lead to, once the node is gone."""
    return reachable(edges, roots) - reachable(edges, roots, without=node)
