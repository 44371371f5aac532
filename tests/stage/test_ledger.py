from hypothesis import given
from hypothesis import strategies as st

from streamnb.consumers.logic.ledger import Ledger

# Keys that share their low bits fight over the same slots.
keys = st.builds(lambda high, low: high << 40 | low, st.integers(1, 6), st.sampled_from([0, 1, 2, 2**30 - 1]))


@given(st.lists(st.tuples(keys, st.booleans()), max_size=120), st.integers(1, 12))
def test_it_holds_exactly_the_latest_keys_through_saving_and_loading(steps, capacity):
    ledger, expected = Ledger(capacity=capacity), {}
    for number, (key, reload) in enumerate(steps):
        if key not in expected:
            ledger.add(key, number, 1, 2, f"class {number % 3}", number)
            expected = dict([*expected.items(), (key, number)][-capacity:])
        if reload:
            ledger = Ledger(ledger.to_bytes(), ledger.labels, capacity)
        for seen, _ in steps:
            row = ledger.find(seen)
            assert (row >= 0) == (seen in expected)
            if row >= 0:
                at = expected[seen]
                assert (ledger.rank(row), ledger.label(row), ledger.learned_at(row)) == (
                    (at, 1, 2),
                    f"class {at % 3}",
                    at,
                )


def test_it_grows_to_its_capacity_and_then_forgets_the_oldest():
    ledger, spread = Ledger(capacity=5000), 0x9E3779B97F4A7
    for number in range(1, 3001):
        ledger.add(number * spread, 0, 0, number, "a", number)
    for number in range(3001, 7001):
        ledger.add(number, 0, 0, number, "a", number)
    assert len(ledger) == 5000
    assert [number for number in range(1, 3001) if ledger.find(number * spread) >= 0] == list(
        range(2001, 3001)
    )
