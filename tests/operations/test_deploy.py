"""deploy/, as far as it can be checked without a Docker engine or a Kubernetes cluster."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.parse
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from streamnb.cli.run import command as run_command
from tests.kafka.broker import free_port, wait_for
from tests.missing import program
from tests.operations.tools import get
from tests.stage.commands import STREAMNB

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
MANIFESTS = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_compose_accepts_its_file_and_all_that_it_mounts_is_there():
    has_plugin = (
        shutil.which("docker")
        and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    compose = ["docker", "compose"] if has_plugin else [program("docker-compose")]
    services = json.loads(output_of(*compose, "-f", DEPLOY / "compose.yaml", "config", "--format=json"))[
        "services"
    ]
    assert services["worker"]["deploy"]["replicas"] == 2
    for service in services.values():
        assert all(Path(volume["source"]).exists() for volume in service.get("volumes", ()))
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))


@pytest.mark.parametrize("kind", MANIFESTS)
def test_each_manifest_fits_the_schema_of_kubernetes(kind):
    assert kubernetes_validate.validate(MANIFESTS[kind], "1.37", strict=True)


def test_every_variable_that_is_set_is_one_that_the_command_reads():
    read = {parameter.envvar for parameter in run_command.params}
    assert {*MANIFESTS["ConfigMap"]["data"], *SERVICES["worker"]["environment"]} <= read


def test_each_alert_fires_for_its_fault_alone():
    output_of(program("promtool"), "check", "config", DEPLOY / "prometheus" / "prometheus.yml")
    assert "SUCCESS" in output_of(
        program("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yml")
    )


def queries():
    """The dashboard's, the recording rules', and what each alert compares with its threshold."""
    panels = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())["panels"]
    for target in (target for panel in panels for target in panel["targets"]):
        yield target["expr"].replace("$job", "streamnb").replace("$__rate_interval", "1m")
    [group] = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]:
        yield re.sub(r" [<>]=? [\d.]+", "", rule["expr"]) if "alert" in rule else rule["expr"]


@pytest.mark.broker
def test_on_the_compose_stack_run_by_hand_every_query_returns_data(broker, tmp_path):
    """Its two workers, its traffic and a real Prometheus, with loopback's addresses in place of its own."""
    prometheus, promtool = program("prometheus"), program("promtool")
    server, *workers = (f"127.0.0.1:{free_port()}" for _ in range(3))
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    [job] = config["scrape_configs"]
    assert job.pop("dns_sd_configs")[0]["names"] == ["worker"]
    job["static_configs"] = [{"targets": workers}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))

    def script(service):
        local = {"python": sys.executable, "/traffic.py": DEPLOY / "traffic.py", "kafka:19092": broker.plain}
        return [local.get(word, word) for word in SERVICES[service]["entrypoint"]]

    def values(query):
        status, body = get(f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': query})}")
        results = json.loads(body)["data"]["result"] if status == 200 else []
        return [float(result["value"][1]) for result in results if result["value"][1] != "NaN"]

    with contextlib.ExitStack() as stack:

        def start(command, variables=None):
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, env=os.environ | (variables or {}))
            )
            stack.callback(process.kill)

        start(
            [
                prometheus,
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
                f"--web.listen-address={server}",
            ]
        )
        output_of(*script("topics"))
        start(script("traffic"))
        for address in workers:
            own = {"STREAMNB_BROKERS": broker.plain, "STREAMNB_METRICS": address}
            start([*STREAMNB, *SERVICES["worker"]["command"]], SERVICES["worker"]["environment"] | own)
        wait_for(lambda: values("job:streamnb_ready:sum") == [2], "both workers to be ready")
        wait_for(lambda: values("sum(increase(streamnb_right_total[1m])) > 100"), "the model to learn")
        for query in queries():
            wait_for(lambda query=query: values(query), f"data from {query}", 30)
        unreadable = 'sum(streamnb_dead_letters_total{cause="unreadable"})'
        wait_for(lambda: values(unreadable) >= [1], "a scrape of the worker that met a broken message", 30)
        assert values('sum(streamnb_dead_letters_total{cause!="unreadable"})') == [0]
        output_of(promtool, "check", "metrics", input=get(f"http://{workers[0]}/metrics")[1])


@pytest.mark.long
def test_the_images_install_step_works_from_the_files_that_it_copies(tmp_path):
    dockerfile = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    for names in re.findall(r"^COPY (?!--from)(.*) \S+$", dockerfile, re.MULTILINE):
        for source in (DEPLOY.parent / name for name in names.split()):
            if source.is_dir():
                unwanted = shutil.ignore_patterns("__pycache__", "*.so")
                shutil.copytree(source, tmp_path / source.name, symlinks=True, ignore=unwanted)
            else:
                shutil.copy(source, tmp_path)
    [install] = re.findall(r"^RUN python (-m venv .*)", dockerfile, re.MULTILINE)
    prefix = tmp_path / "installed"
    script = f'"$0" {install.replace("/opt/streamnb", str(prefix))}'
    output_of("env", "-u", "PYTHONWARNINGS", "sh", "-c", script, sys.executable, cwd=tmp_path)
    output = output_of(prefix / "bin" / "streamnb", "run", input='{"text": "hi", "label": "ham"}', cwd=prefix)
    assert json.loads(output)["reason"] == "too_few_classes"
    imports = "import streamnb.consumers.decoding.registry, streamnb.consumers.clients.confluent"
    output_of(prefix / "bin" / "python", "-c", imports, cwd=prefix)
