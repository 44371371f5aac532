from hypothesis import given
from hypothesis import strategies as st

from streamnb.consumers.logic.window import SeenMessage, Window
from streamnb.consumers.record import STDIN

steps = st.lists(st.tuples(st.sampled_from("abcde"), st.integers(0, 3000), st.booleans()), max_size=60)


@given(steps, st.integers(1, 8))
def test_it_finds_the_latest_message_of_an_id_among_those_that_fit(steps, capacity):
    window, added = Window(capacity, max_bytes=3000), []
    for offset, (id, size, asks) in enumerate(steps):
        added.append(SeenMessage(id, STDIN, offset, b"x" * size))
        window.add(added[-1])
        held = list(window)
        assert held == added[len(added) - len(held) :]
        assert len(held) <= capacity and sum(len(message.value) for message in held) <= 3000
        assert held or size > 2000
        for asked in "abcde" * asks:
            assert window.get(asked) is {message.id: message for message in held}.get(asked)
