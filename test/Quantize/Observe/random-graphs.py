# RUN: %python %s %t
"""On random graphs, groups equal a brute-force closure and do not depend on op order."""

import harness as h
import sites
from graphs import opt_each, parse

GRAPHS = 120
ORDERS = 3


def pick(choices):
    return choices[h.generator().integers(len(choices))]


def draw_graph():
    random = h.generator()
    ops, values = [], ["x", "y"]
    for number in range(random.integers(2, 11)):
        inputs = random.choice(values, random.integers(1, 3), replace=False)
        ops.append(
            {
                "name": f"op{number}",
                "inputs": dict.fromkeys(map(str, inputs)),
                "output": None,
                "allow_implicit_sharing": bool(random.random() < 0.75),
            }
        )
        values.append(f"op{number}")

    slots = [
        (op["inputs"], value, f"{value}->{op['name']}") for op in ops for value in op["inputs"]
    ]
    slots += [(op, "output", op["name"]) for op in ops]
    # Specs are drawn in an order of their own, so references point both ways and form no cycle.
    annotated = []
    for index in random.permutation(len(slots)):
        holder, key, site = slots[index]
        if annotated and random.random() < 0.3:
            holder[key] = f"shared:{pick(annotated)}"
        else:
            holder[key] = pick([None, "u8", "u8", "u8", *sites.SPECS])
        if holder[key]:
            annotated.append(site)
    return ops


def reorder(ops):
    """Another order in which each op follows its producers."""
    remaining, order = list(ops), []
    while remaining:
        pending = {op["name"] for op in remaining}
        order.append(pick([op for op in remaining if pending.isdisjoint(op["inputs"])]))
        remaining.remove(order[-1])
    return order


@h.case
def groups_are_the_closure_in_every_order():
    graphs = [draw_graph() for _ in range(GRAPHS)]
    # The returned op stays the same, since it is one more user.
    orders = [[*reorder(ops[:-1]), ops[-1]] for ops in graphs for _ in range(ORDERS)]
    assert sum(order not in graphs for order in orders) > GRAPHS
    modules = opt_each(list(map(sites.write_module, orders)), "--qopt-insert-observers")
    found = [sites.read_groups(*pair) for pair in zip(orders, modules, strict=True)]
    for number, order in enumerate(orders):
        text = sites.write_module(order)
        assert found[number][0] == sites.close_by_brute_force(order), text
        assert found[number] == found[number - number % ORDERS], text


@h.case
def a_long_chain_of_forward_references_is_one_group():
    length = 5000
    ops = [
        {
            "name": f"op{number}",
            "inputs": {f"op{number - 1}" if number else "x": None},
            "output": f"shared:op{number + 1}" if number + 1 < length else "u8",
            "allow_implicit_sharing": True,
        }
        for number in range(length)
    ]
    observed = h.opt(sites.write_module(ops), "--qopt-insert-observers")
    assert observed.count("qopt.observer") == 1
    assert [op.mnemonic for op in parse(observed)[0]] == ["elementwise", "observe"] * length


h.main()
