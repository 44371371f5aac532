"""Crashes, aborts, zombies, rebalances, racing first starts, snapshots and trims, on the real worker."""

import logging
from collections import Counter

import pytest

from streamnb.consumers.clients.client import edge_of
from streamnb.consumers.state.group import Group
from streamnb.consumers.worker import worker
from tests.stage.simulation import Miscounted, Simulation

SCENARIOS = {
    "labelled input": {},
    "feedback": {"feedback": True},
    "skip and replace": {"feedback": True, "repair": "skip"},
    "rename and replace": {"feedback": True, "repair": "rename"},
    "untidy": {"feedback": True, "untidy": True},
    "untidy, rename and replace": {"feedback": True, "repair": "rename", "untidy": True},
}


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level(logging.CRITICAL, "streamnb")


@pytest.mark.parametrize("runs", [20, pytest.param(2500, marks=pytest.mark.long)])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_label_is_lost_or_doubled_on_any_worker(scenario, runs):
    events = Counter()
    for seed in range(runs):
        try:
            events += Simulation(seed, **SCENARIOS[scenario]).run()
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert min(events[fault] for fault in ("kill", "freeze", "stop", "rebalance")) > runs
    assert scenario == "skip and replace" or events["trims"] > runs / 5


def assert_some_run_miscounts(runs):
    with pytest.raises(Miscounted):
        for seed in range(runs):
            Simulation(seed).run()


def skip_catching_up(monkeypatch, instead):
    """Changes how a worker catches up on an assignment; a restore is left as it is."""
    take_up = worker.Session._take_up

    def changed(session, assignment):
        session.group.catch_up = lambda learner: instead(session.group, learner)
        take_up(session, assignment)

    monkeypatch.setattr(worker.Session, "_take_up", changed)


def test_labels_are_lost_without_catching_up_on_an_assignment(monkeypatch):
    skip_catching_up(monkeypatch, lambda group, learner: None)
    assert_some_run_miscounts(200)


def test_labels_are_lost_if_catching_up_ends_at_the_last_stable_offset(monkeypatch):
    def catch_up(group, learner):
        Group.follow(group, learner, edge_of(group.client, group.lessons, "stable"))

    skip_catching_up(monkeypatch, catch_up)
    assert_some_run_miscounts(1000)


def test_it_goes_wrong_if_a_snapshot_does_not_wait_for_the_open_transaction(monkeypatch):
    tend = worker.Keeper.tend
    monkeypatch.setattr(worker.Keeper, "tend", lambda keeper, learner, settle: tend(keeper, learner, list))
    assert_some_run_miscounts(1000)
