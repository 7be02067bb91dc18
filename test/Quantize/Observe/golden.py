# RUN: %python %s %t
"""Compares the groups with those that PyTorch forms."""

import json

import harness as h
import sites
from graphs import opt_each

CASES = {
    case["name"]: case
    for case in json.loads((h.ROOT / "test/golden/sharing.json").read_text())["cases"]
}

# departures.mlir has a test for each kind of departure.
FLAG_DEPARTURES = ["producer_off", "first_sibling_off", "second_sibling_off"] + [
    f"drawn_{number}" for number in (6, 10, 11, 12, 13, 14, 17, 18, 20, 21, 23)
]
RANKING_DEPARTURES = ["drawn_5", "drawn_22"]
RESOLVED = ["derived_forward", "shared_forward", "sibling_shares_no_producer"]
ERRORS = {
    "shared_dangling": "refers to a site that has no spec",
    "shared_self": "is in a cycle of shared specs",
    "shared_cycle": "is in a cycle of shared specs",
}


def observe(names):
    cases = [CASES[name] for name in names]
    modules = opt_each([sites.write_module(c["ops"]) for c in cases], "--qopt-insert-observers")
    return [(c, sites.read_groups(c["ops"], m)) for c, m in zip(cases, modules, strict=True)]


def recorded(case):
    groups = {frozenset(group["sites"]): group["observer"] for group in case["groups"]}
    order = list(groups)
    chains = {site: [order[n] for n in chain] for site, chain in case["operand_chains"].items()}
    return groups, chains, case["observer_calls"]


@h.case
def groups_chains_and_calls_are_the_recorded_ones():
    others = {*FLAG_DEPARTURES, *RANKING_DEPARTURES, *RESOLVED, *ERRORS}
    for case, found in observe([name for name in CASES if name not in others]):
        assert found == recorded(case), case["name"]


@h.case
def a_flag_that_is_off_only_splits_the_recorded_groups():
    for case, (groups, _, _) in observe(FLAG_DEPARTURES):
        name, theirs = case["name"], recorded(case)[0]
        assert not all(op["allow_implicit_sharing"] for op in case["ops"]), name
        assert len(groups) > len(theirs), name
        assert all(any(group <= other for other in theirs) for group in groups), name
        assert groups == sites.close_by_brute_force(case["ops"]), name


@h.case
def the_ranking_changes_only_the_method():
    for case, (groups, *rest) in observe(RANKING_DEPARTURES):
        name, (theirs, *their_rest) = case["name"], recorded(case)
        assert groups != theirs and set(groups) == set(theirs) and rest == their_rest, name
        assert groups == sites.close_by_brute_force(case["ops"]), name


@h.case
def what_has_a_meaning_resolves():
    for case, (groups, _, _) in observe(RESOLVED):
        assert "error" in case
        assert groups == sites.close_by_brute_force(case["ops"]), case["name"]


@h.case
def what_has_none_is_an_error():
    for name, message in ERRORS.items():
        model = h.model_file(sites.write_module(CASES[name]["ops"]))
        h.fails(model, "--qopt-insert-observers", saying=message)


h.main()
