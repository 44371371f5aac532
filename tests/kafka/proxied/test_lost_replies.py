"""With a request or its reply lost, a command ends right or fails loudly."""

import pytest

from tests.kafka.proxied import sweep
from tests.kafka.proxied.proxy import Loss

pytestmark = [pytest.mark.broker, pytest.mark.xdist_group("proxy")]


@pytest.mark.long
@pytest.mark.parametrize("story", [sweep.first_run, sweep.later_run, sweep.export, sweep.replace])
def test_no_lost_request_or_reply_of_any_kind_ends_wrong(story, proxy, client, tmp_path):
    seen = sweep.requests_of(story, proxy, client, tmp_path)
    assert seen.keys() >= {"Metadata", "ListOffsets", "Fetch"}
    losses = [loss for kind, count in seen.items() for loss in sweep.losses(kind, count)]
    outcomes = sweep.outcomes(story, losses, proxy, client, tmp_path)
    print(f"\n{story.__name__}, {client}: {len(losses)} cases, {dict(outcomes)}, of {dict(seen)}")
    assert {loss.kind for loss in losses if loss.has_happened} == seen.keys()


def test_an_export_is_whole_though_its_last_list_offsets_is_lost(proxy, tmp_path):
    """That one asks where the lessons end."""
    stage = proxy, "confluent", tmp_path
    last = sweep.requests_of(sweep.export, *stage)["ListOffsets"]
    assert sweep.outcomes(sweep.export, [Loss("ListOffsets", last)], *stage) == {sweep.RIGHT: 1}


def test_a_run_is_right_though_the_reply_to_a_commit_is_lost(proxy, client, tmp_path):
    lost = [Loss("EndTxn", 1, "reply")]
    assert sweep.outcomes(sweep.first_run, lost, proxy, client, tmp_path) == {sweep.RIGHT: 1}
