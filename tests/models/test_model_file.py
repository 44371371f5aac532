import hashlib
import os
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import streamnb
from streamnb import BadModelFile, model_file
from streamnb.models import from_bytes
from tests.models.samples import answers, every_model, lessons, taught, trained

SAVED = trained(streamnb.MultinomialNB).to_bytes()


def resealed(body):
    return body + hashlib.sha256(body).digest()


def test_settings_and_metadata_come_back(tmp_path):
    tokenizer = streamnb.Tokenizer(2, "english", binary=True)
    model = streamnb.BernoulliNB(np.float32(0.5), class_prior={1: 0.25, 2: 0.75}, tokenizer=tokenizer)
    model.metadata["owner"] = ["team", 7]
    model.save(tmp_path / "m")
    loaded = streamnb.load(tmp_path / "m")
    assert (type(loaded), loaded.get_params(), loaded.metadata) == (
        type(model),
        model.get_params(),
        model.metadata,
    )


def test_a_subclass_is_saved_as_the_model_it_extends():
    class Mine(streamnb.MultinomialNB):
        def __init__(self):
            super().__init__(alpha=0.5)

    assert repr(from_bytes(Mine().to_bytes())) == "MultinomialNB(alpha=0.5)"


@given(st.integers(8, len(SAVED) - 1), st.integers(1, 255))
def test_any_changed_or_missing_byte_is_damage(place, flip):
    for data in (SAVED[:place], SAVED[:place] + bytes([SAVED[place] ^ flip]) + SAVED[place + 1 :]):
        with pytest.raises(BadModelFile, match="damaged"):
            from_bytes(data)


def test_a_newer_file_is_said_to_be_newer():
    with pytest.raises(BadModelFile, match=r"newer.*version 3"):
        from_bytes(resealed(SAVED[:8] + struct.pack("<I", 3) + SAVED[12:-32]))


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "is empty"), (b"\x80\x04pickled", "is not a streamnb model")]
)
def test_another_file_is_refused_by_name(tmp_path, data, cause):
    (tmp_path / "other.snb").write_bytes(data)
    with pytest.raises(BadModelFile, match=f"other.snb {cause}"):
        streamnb.load(tmp_path / "other.snb")


@every_model
@hypothesis_settings(max_examples=300)
@given(st.data())
def test_a_forged_file_is_refused_or_works(model_class, data):
    """Its checksum is right, so only the loader's own checks stand between it and the compiled loops."""
    contents = model_file.unpack(trained(model_class, 12).to_bytes())
    name = data.draw(st.sampled_from(sorted(contents)))
    if isinstance(contents[name], np.ndarray) and contents[name].size and data.draw(st.booleans()):
        forged = contents[name].astype(data.draw(st.sampled_from([np.uint32, float]))).copy()
        numbers = [0, 1, 2, 7, 255, 70_000] + [np.nan, -1, 1e308] * (forged.dtype == float)
        forged.flat[data.draw(st.integers(0, forged.size - 1))] = data.draw(st.sampled_from(numbers))
    else:
        forged = data.draw(
            st.sampled_from([None, -1, 3, 1e99, "x", [], ["a", "a"], {}, {"a": 1}, np.ones(3)])
        )
    try:
        model = from_bytes(model_file.pack({**contents, name: forged}))
    except BadModelFile:
        return
    for shares in answers(taught(model, [(x, y) for x, y in lessons(model_class, 20) if y in model.labels])):
        assert not shares or sum(shares.values()) == pytest.approx(1)
    assert from_bytes(model.to_bytes()).labels == model.labels


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(SAVED)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*/m'"):
        streamnb.GaussianNB().save(tmp_path / "m")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("m", SAVED)]


def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    from_bytes(SAVED).save(link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, real.read_bytes()) == (True, 0o600, SAVED)
