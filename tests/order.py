"""Which process runs which tests. xdist gives each an equal run of the list; an idle one takes from another's end."""

import itertools

import pytest

from tests.stage.commands import NOWHERE


def _dealt(items, processes):
    """An `xdist_group` stays together, so that its own broker is seldom started twice."""
    groups, hands = {}, [[] for _ in range(processes)]
    for item in items:
        group = item.get_closest_marker("xdist_group")
        groups.setdefault(group.args if group else item, []).append(item)
    for group in sorted(groups.values(), key=len, reverse=True):
        min(hands, key=len).extend(group)
    return hands


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The Kafka tests mostly wait, so some head each run. The rest keep their order, and so their caches."""
    processes = getattr(config, "workerinput", {}).get("workercount", 1)
    waiting = [item for item in items if item.get_closest_marker("broker")]
    computing = (item for item in items if not item.get_closest_marker("broker"))
    ordered = []
    for number, hand in enumerate(_dealt(waiting, processes)):
        run = (len(items) - len(ordered)) // (processes - number)
        ordered += [*hand, *itertools.islice(computing, max(0, run - len(hand)))]
    items[:] = ordered


def pytest_make_parametrize_id(val):
    """xdist needs the same ids in every process, and each process holds an address of its own."""
    return val.replace(NOWHERE, "nowhere") if isinstance(val, str) and NOWHERE in val else None
