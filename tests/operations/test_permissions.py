"""What a worker says when the cluster's ACLs refuse it."""

import pytest
from confluent_kafka.admin import AclBinding

from tests.kafka.scene import Scene
from tests.stage.commands import generated

pytestmark = pytest.mark.broker
# A right to create any topic would override a denial for one.
CLUSTER_RULES = [
    AclBinding("BROKER", "kafka-cluster", "LITERAL", "User:*", "*", *rule)
    for rule in [("ALL", "ALLOW"), ("CREATE", "DENY")]
]


def test_a_missing_permission_is_named_and_so_is_what_to_create(broker, client, tmp_path):
    def deny(operation, prefix):
        rules = [("ALL", "ALLOW"), (operation, "DENY")]
        topics = [AclBinding("TOPIC", prefix, "PREFIXED", "User:*", "*", *rule) for rule in rules]
        for created in scene.admin.create_acls([*topics, *CLUSTER_RULES]).values():
            created.result()

    with Scene(broker.plain, client, tmp_path) as scene:
        scene.create("in", "out")
        deny("CREATE", scene.name("lessons"))
        commands = [line.split() for line in scene.run(status=1).splitlines() if "kafka-topics.sh" in line]
        assert len(commands) == 3
        refused = scene.name("")
    with Scene(broker.plain, client, tmp_path) as scene:
        scene.create("in", "out")
        scene.send("in", generated(5))
        for words in commands:
            config = dict(word.split("=") for word in words if "=" in word)
            scene.create(words[words.index("--topic") + 1].removeprefix(refused), config=config)
        deny("WRITE", scene.name("out"))
        last_line = scene.run(status=1).splitlines()[-1]
        assert last_line.startswith("Error: ")
        assert "authoriz" in last_line.lower()
        assert scene.name("out") in last_line
