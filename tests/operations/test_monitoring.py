"""Metrics, probes and logs."""

import contextlib
import json
import logging
import re
import signal
import socket
import subprocess
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamnb.consumers.monitoring.endpoint import Endpoint
from streamnb.consumers.monitoring.logs import Json, Readable
from streamnb.consumers.monitoring.metrics import MAX_CLASSES, STUCK_SECONDS, Metrics
from streamnb.consumers.monitoring.statistics import Statistics
from tests.kafka.broker import wait_for
from tests.operations.certificates import MARK
from tests.operations.tools import get
from tests.stage.commands import STREAMNB

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
LINES = f"""\
{{"text": "win {MARK}", "label": "spam"}}
{{"text": "hi mum", "label": "ham"}}
{{"text": "win", "label": "spam"}}
{{"text": "win", "label": "ham"}}
{{"text": "{MARK}
"""


def scrape(url):
    """Values, by name without the prefix and then by label values."""
    families = text_string_to_metric_families(get(f"{url}/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return {(each.name.removeprefix("streamnb_"), *each.labels.values()): each.value for each in samples}


@contextlib.contextmanager
def served(statistics):
    with Endpoint("127.0.0.1", 0, Metrics(statistics)) as endpoint:
        yield endpoint.start()
        endpoint.shutdown()


def test_metrics_count_what_happened_on_loopback_and_hold_no_text():
    with subprocess.Popen(
        [*STREAMNB, "run", "--algorithm", "multinomial", "--metrics", "0"], **PIPES
    ) as process:
        url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
        process.stdin.write(LINES)
        process.stdin.flush()
        wait_for(
            lambda: scrape(url)["latency_seconds_count",] and scrape(url)["records_total",] == 5, "the lines"
        )
        expected = {
            ("outputs_total",): 4,
            ("abstentions_total", "too_few_classes"): 2,
            ("predictions_total", "spam"): 2,
            ("predictions_total", "ham"): 0,
            ("labels_total", "ham"): 2,
            ("lessons_total", "learned"): 4,
            ("dead_letters_total", "unreadable"): 1,
            ("dead_letters_total", "too_large"): 0,
            ("scored_total",): 2,
            ("right_total",): 1,
            ("model_labels",): 4,
            ("model_features",): 4,
            ("ready",): 1,
        }
        samples = scrape(url)
        assert {name: samples[name] for name in expected} == expected
        assert samples["recent_accuracy",] == pytest.approx(0.5, abs=0.01)
        assert MARK not in get(f"{url}/metrics")[1] + process.communicate()[1]


def test_liveness_watches_the_loop_and_readiness_the_work():
    statistics = Statistics()
    with served(statistics) as url:

        def probes():
            return get(f"{url}/healthz")[0], get(f"{url}/readyz")[0]

        assert probes() == (200, 503)
        statistics.is_ready = True
        assert probes() == (200, 200)
        statistics.heartbeat = time.time() - STUCK_SECONDS - 1
        assert probes() == (503, 503)
        assert get(f"{url}/other")[0] == 404


def test_classes_stay_text_are_bounded_and_no_counter_falls():
    statistics, odd = Statistics(), 'a"} 1\nstreamnb_fake{b="\\'
    statistics.predictions[odd] = 1
    with served(statistics) as url:
        assert scrape(url)["predictions_total", odd] == 1
        statistics.predictions.update({f"class {number}": 2 for number in range(5000)})
        counts = {name[1]: value for name, value in scrape(url).items() if name[0] == "predictions_total"}
    assert (len(counts), sum(counts.values()), counts[odd]) == (MAX_CLASSES + 1, 10_001, 1)


@pytest.mark.long
@pytest.mark.broker
def test_with_the_broker_away_a_worker_is_alive_but_not_ready(scene, nodes):
    scene.create("in", "out")
    worker = scene.start("--metrics", "0", "--log-format", "json").wait_to_say("Reading")
    url = re.search(r"http://[\d.:]+\d", worker.log)[0]
    assert get(f"{url}/readyz")[0] == 200
    nodes[0].process.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: get(f"{url}/readyz")[0] == 503, "the worker to notice")
        assert get(f"{url}/healthz")[0] == 200
    finally:
        nodes[0].process.send_signal(signal.SIGCONT)
    wait_for(lambda: get(f"{url}/readyz")[0] == 200, "the worker to come back")
    assert "warning" in {json.loads(line)["level"] for line in worker.log.splitlines()}


def test_every_json_line_is_json_and_so_is_the_last_error():
    command = [*STREAMNB, "run", "--log-format", "json"]
    done = subprocess.run(command, input=LINES, capture_output=True, text=True, check=True)
    *_, warning, summary = map(json.loads, done.stderr.splitlines())
    assert (warning["level"], summary["level"]) == ("warning", "info")
    assert (summary["records"], summary["dead_letters"]) == (5, 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        failed = subprocess.run([*command, "--metrics", port], input="", capture_output=True, text=True)
    error = json.loads(failed.stderr)
    assert (failed.returncode, error["level"]) == (1, "error")
    assert f"cannot listen on 127.0.0.1:{port}" in error["message"]


def test_no_text_can_forge_a_line_or_reach_the_terminal():
    record = logging.makeLogRecord({"msg": "a\nError: b\x1b[2J\udc80", "levelno": 30, "levelname": "WARNING"})
    assert Readable(timed=False).format(record) == r"Warning: a\nError: b\x1b[2J\udc80"
    assert Json().format(record).isprintable()
