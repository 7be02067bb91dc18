"""Annotated graphs in the notation of golden/sharing.json, and the groups that they form.

An op is a dictionary of `name`, `inputs`, `output` and `allow_implicit_sharing`. The site `p` is
p's result, and `p->a` is its use by a.
"""

import itertools

from graphs import observers, parse

TYPE = "tensor<4xf32>"
SPECS = {
    "u8": "#qopt.spec<u8>",
    "u8_histogram": "#qopt.spec<u8, method = mse>",
    "u7": "#qopt.spec<u8<0:127>>",
    "s8": "#qopt.spec<i8<-127:127>>",
    "fixed": "#qopt.fixed<u8, scale = 0.00390625, zero_point = 0>",
}
# From the lowest rank to the highest.
OBSERVERS = [
    "MinMaxObserver",
    "HistogramObserver",
    "FixedQParamsObserver",
    "_DerivedObserverOrFakeQuantize",
]


def list_sites(ops):
    """Maps each site that has a spec to that spec and its op."""
    sites = {}
    for op in ops:
        sites |= {f"{value}->{op['name']}": (spec, op) for value, spec in op["inputs"].items()}
        sites[op["name"]] = (op["output"], op)
    return {site: entry for site, entry in sites.items() if entry[0]}


def write_module(ops):
    by_name = {op["name"]: op for op in ops}

    def write_site(site):
        value, _, user = site.partition("->")
        if not user:
            return f'result of "{value}"'
        return f'operand {list(by_name[user]["inputs"]).index(value)} of "{user}"'

    def write_spec(spec):
        kind, _, sites = (spec or "").partition(":")
        if kind == "shared":
            return f"#qopt.shared<{write_site(sites)}>"
        if kind == "derived":
            return f"#qopt.derived<u8, from = [{', '.join(map(write_site, sites.split(',')))}]>"
        return SPECS[spec] if spec else "unit"

    arguments = sorted({value for op in ops for value in op["inputs"]} - set(by_name))
    lines = [f"func.func @main({', '.join(f'%{each}: {TYPE}' for each in arguments)}) -> {TYPE} {{"]
    for op in ops:
        inputs = op["inputs"]
        attributes = [
            f"qopt.operands = [{', '.join(map(write_spec, inputs.values()))}]",
            f"qopt.allow_implicit_sharing = {str(op['allow_implicit_sharing']).lower()}",
        ]
        if op["output"]:
            attributes.append(f"qopt.result = {write_spec(op['output'])}")
        lines.append(
            f"  %{op['name']} = qopt.elementwise {'neg' if len(inputs) == 1 else 'add'} "
            f"{', '.join('%' + value for value in inputs)} {{{', '.join(attributes)}}} "
            f': ({", ".join([TYPE] * len(inputs))}) -> {TYPE} loc("{op["name"]}")'
        )
    return "\n".join([*lines, f"  return %{ops[-1]['name']} : {TYPE}", "}\n"])


def _name_observer(spec):
    marks = ["", "method = mse", "#qopt.fixed", "#qopt.derived"]
    return [name for name, mark in zip(OBSERVERS, marks, strict=True) if mark in spec][-1]


def read_groups(ops, module):
    """Reads an observed module.

    Gives the observer of each group, the groups that each use passes through, and the number of
    observe ops. A group is the set of its sites.
    """
    printed = parse(module)[0]
    named = {op.name: op for op in printed if op.name}
    observes = {op.result: op for op in printed if op.mnemonic == "observe"}
    chains, symbols = {}, {}
    for op in ops:
        found = named[op["name"]]
        for value, operand in zip(op["inputs"], found.operands, strict=True):
            chain = chains[f"{value}->{op['name']}"] = []
            while operand in observes:
                chain.insert(0, observes[operand].find(r"@(\w+)"))
                operand = observes[operand].operands[0]
        if op["output"]:
            [user] = (user for user in printed if found.result in user.operands)
            symbols[op["name"]] = user.find(r"@(\w+)")
    symbols |= {site: chains[site][-1] for site in list_sites(ops) if "->" in site}
    specs = observers(module)
    members = {name: frozenset(s for s in symbols if symbols[s] == name) for name in specs}
    return (
        {members[name]: _name_observer(spec) for name, spec in specs.items()},
        {site: [members[name] for name in chain] for site, chain in chains.items()},
        len(observes),
    )


def close_by_brute_force(ops):
    """The observer of each group, straight from the rules of docs/guides/recipe.md."""
    sites = list_sites(ops)

    def resolve(site):
        kind, _, target = sites[site][0].partition(":")
        return resolve(target) if kind == "shared" else kind

    def compatibility(site):
        return {"u8_histogram": "u8", "derived": "u8"}.get(resolve(site), resolve(site))

    def are_tied(a, b):
        return sites[a][0] == f"shared:{b}" or (
            a.partition("->")[0] == b.partition("->")[0]
            and all(sites[site][1]["allow_implicit_sharing"] for site in (a, b))
            and compatibility(a) == compatibility(b)
        )

    groups = {site: frozenset([site]) for site in sites}
    for a, b in itertools.permutations(sites, 2):
        if are_tied(a, b):
            groups |= dict.fromkeys(groups[a] | groups[b], groups[a] | groups[b])
    ranks = {"u8_histogram": 1, "fixed": 2, "derived": 3}
    return {
        group: OBSERVERS[max(ranks.get(resolve(site), 0) for site in group)]
        for group in groups.values()
    }
