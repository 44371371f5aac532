"""A real Kafka cluster: the one in STREAMNB_TEST_BROKERS, else a container, else Apache's jars."""

import base64
import contextlib
import fcntl
import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
# Quicker and stricter than a production broker.
SETTINGS = {
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "auto.create.topics.enable": "false",
}
LOG_LEVELS = [
    "defaultLogLevel=warn",
    "log.kafka.server.KafkaRaftServer=info",
]  # which says when it has started


class NoBroker(Exception):
    """This machine has no way to run one."""


def wait_for(condition, what, timeout=120):
    """The first true value of `condition()`."""
    deadline, pause = time.monotonic() + timeout, 0.05
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause := min(1.2 * pause, 0.3))  # asking is work for the broker too
    return value


def free_port():
    """Left in TIME_WAIT: a server may still take it, but for a minute no other process is handed it."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


def replication(brokers):
    return {
        "default.replication.factor": brokers,
        "offsets.topic.replication.factor": brokers,
        "transaction.state.log.replication.factor": brokers,
        "transaction.state.log.min.isr": brokers // 2 + 1,
        "min.insync.replicas": brokers // 2 + 1,
    }


def has_java_and_maven():
    return bool(shutil.which("java") and shutil.which("mvn"))


def fetch_jars():
    """The folder of Kafka's jars, which Maven fills once."""
    if not has_java_and_maven():
        raise NoBroker(
            "install Java 25 and Maven 3.10; most tests also run on Docker or STREAMNB_TEST_BROKERS"
        )
    folder = POM.parents[2] / "build" / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    with POM.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several of pytest's processes may start a broker at once
        if not (folder / "complete").exists():
            command = ["mvn", "-q", "-B", "-f", POM, "validate", f"-DoutputDirectory={folder}"]
            maven = subprocess.run(command, capture_output=True, text=True)
            if maven.returncode:
                raise NoBroker(f"Maven could not fetch Kafka's jars: {maven.stdout[:500]}")
            (folder / "complete").touch()
    return folder


class Node:
    """One broker process."""

    def __init__(self, folder, settings):
        folder.mkdir()
        self.log, self.properties, self.process = folder / "log", folder / "server.properties", None
        lines = [f"{key}={value}\n" for key, value in {**settings, "log.dirs": folder / "data"}.items()]
        self.properties.write_text("".join(lines))
        self.java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self.java += [f"-Dorg.slf4j.simpleLogger.{level}" for level in LOG_LEVELS]
        self.java += ["-cp", f"{fetch_jars()}/*"]

    def format(self, cluster_id):
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", self.properties]
        subprocess.run([*self.java, *tool], check=True, capture_output=True)

    def start(self):
        with self.log.open("w") as log:
            command = [*self.java, "kafka.Kafka", self.properties]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def wait_until_up(self):
        def is_up():
            assert self.process.poll() is None, self.log.read_text()[-3000:]
            return "Kafka Server started" in self.log.read_text()

        wait_for(is_up, "the broker to start")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@contextlib.contextmanager
def local_cluster(brokers=1, settings=None):
    """Yields the address and the nodes of a cluster run from the jars. Tests may kill and start the nodes."""
    ports = [(free_port(), free_port()) for _ in range(brokers)]
    voters = ",".join(f"{number}@127.0.0.1:{port}" for number, (_, port) in enumerate(ports))
    cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    with tempfile.TemporaryDirectory(prefix="streamnb-kafka-") as folder, contextlib.ExitStack() as stack:
        nodes = []
        for number, (port, controller_port) in enumerate(ports):
            identity = {
                "process.roles": "broker,controller",
                "node.id": number,
                "controller.quorum.voters": voters,
                "controller.listener.names": "CONTROLLER",
                "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}",
                "broker.heartbeat.interval.ms": 500,
                "broker.session.timeout.ms": 6000,
            }
            node = Node(
                Path(folder, str(number)), identity | SETTINGS | replication(brokers) | (settings or {})
            )
            stack.callback(node.kill)
            node.format(cluster_id)
            nodes.append(node)
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait_until_up()
        yield ",".join(f"127.0.0.1:{port}" for port, _ in ports), nodes


def docker_answers():
    return (
        bool(shutil.which("docker"))
        and not subprocess.run(["docker", "info"], capture_output=True).returncode
    )


@contextlib.contextmanager
def any_cluster():
    """Yields the address of a cluster, and its nodes if they are processes of ours."""
    if address := os.environ.get("STREAMNB_TEST_BROKERS"):
        yield address, []
    elif docker_answers():
        from testcontainers.community.kafka import KafkaContainer

        container = KafkaContainer().with_kraft()
        for key, value in (SETTINGS | replication(1)).items():
            container.with_env("KAFKA_" + key.upper().replace(".", "_"), str(value))
        with container:
            yield container.get_bootstrap_server(), []
    else:
        with local_cluster() as cluster:
            yield cluster
