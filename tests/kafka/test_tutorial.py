import uuid

import pytest

from tests.cli.test_tutorial import TUTORIAL, follow


@pytest.mark.broker
def test_the_whole_tutorial(cluster, tmp_path):
    own_names = TUTORIAL.replace("helpdesk", f"test-{uuid.uuid4().hex[:8]}")
    follow(own_names.replace("localhost:9092", cluster[0].split(",")[0]), tmp_path)
