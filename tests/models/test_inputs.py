"""However a batch is held, it gives the same model and the same answers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import streamnb
from streamnb import BadMessage
from streamnb.models import from_bytes
from tests.models.samples import COUNTING, every_model, textbook_models

RNG = np.random.default_rng(0)
X, Y = RNG.integers(0, 4, (90, 5)), RNG.choice(["b", "a", "c"], 90)
NAMES = list("pqrst")


def read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "lists": lambda X: X.tolist(),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "pandas, unnamed": pd.DataFrame,
    "pandas, nullable": lambda X: pd.DataFrame(X, columns=NAMES, dtype="Int64"),
    "pandas, sparse": lambda X: pd.DataFrame(X, columns=NAMES).astype(pd.SparseDtype(int, 0)),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "dicts": lambda X: [dict(zip(NAMES, row, strict=True)) for row in X],
    "a generator": lambda X: (dict(zip(NAMES, row, strict=True)) for row in X.tolist()),
}


@every_model
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_the_same_answers(model_class, form):
    expected = model_class().fit(X.astype(float), Y).predict_proba(X.astype(float))
    model = model_class().fit(form(X), Y)
    assert model.predict_proba(form(X)) == pytest.approx(expected, abs=1e-12)
    assert np.exp(model.predict_log_proba(form(X))) == pytest.approx(expected, abs=1e-12)
    assert model.predict(form(X)).tolist() == model.classes_[expected.argmax(axis=1)].tolist()


@every_model
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_column_name(model_class, frame):
    columns = dict(zip(NAMES, X.T, strict=True))
    model = from_bytes(model_class().fit(frame(columns), pd.Series(Y)).to_bytes())
    expected = model.predict_proba(frame(columns))
    assert model.feature_names_in_.tolist() == NAMES
    assert model.predict_proba(
        frame({"unknown": X[:, 0], **dict(reversed(columns.items()))})
    ) == pytest.approx(expected)
    assert model.predict_proba(X) == pytest.approx(expected)
    assert list(model.predict_proba_one(dict(zip(NAMES, X[0], strict=True))).values()) == pytest.approx(
        expected[0]
    )


@every_model
@pytest.mark.parametrize("frame", [lambda rows: pd.DataFrame(rows).convert_dtypes(), pl.DataFrame])
def test_a_frames_nulls_and_booleans_are_as_in_dicts(model_class, frame):
    rows = [{"n": None if p == 0 else p, "flag": q > 1} for p, q, *_ in X.tolist()]
    expected = model_class().fit(rows, Y).predict_proba(rows)
    model = model_class().fit(frame(rows), Y)
    assert model.predict_proba(frame(rows)) == pytest.approx(model.predict_proba(rows))
    if model_class is not streamnb.CategoricalNB:  # whose tables also count the codes that no row holds
        assert model.predict_proba(rows) == pytest.approx(expected)


@pytest.mark.parametrize("texts", [list, tuple, np.array, pd.Series, pl.Series])
def test_texts_may_come_in_any_sequence(texts):
    model = streamnb.MultinomialNB().fit(texts(["win cash", "hi mum"]), texts(["spam", "ham"]))
    assert model.score(texts(["cash", "mum", "mum"]), texts(["spam", "ham", "spam"])) == pytest.approx(2 / 3)


def test_categories_may_be_strings_in_a_frame():
    frame = pd.DataFrame({"colour": pd.Categorical(["red", "red", "blue", None]), "size": list("SLLL")})
    model = streamnb.CategoricalNB().fit(frame, [1, 1, 0, 0])
    assert model.categories_ == {"colour": ["red", "blue"], "size": ["S", "L"]}
    assert model.category_count_[0].tolist() == [[0, 1], [2, 0]]


@textbook_models
def test_a_batch_of_many_blocks_equals_its_rows(model_class):
    rng = np.random.default_rng(1)
    big, labels = rng.poisson(0.6, (30_000, 41)).astype(float), rng.integers(0, 7, 30_000)
    model = model_class().fit(big, labels)
    big[25_000, 3] = np.nan
    for form in (np.asarray, sparse.csr_array):
        found = model.predict_proba(form(big))
        for row in (0, 12_345, 25_000, 29_999):
            assert found[row] == pytest.approx(
                list(model.predict_proba_one(dict(enumerate(big[row]))).values())
            )


@pytest.mark.parametrize("model_class", COUNTING)
def test_a_sparse_row_may_repeat_a_column(model_class):
    repeated = sparse.csr_array(([1.0, 1, 1, 1], [0, 0, 1, 2], [0, 3, 4]), shape=(2, 3))
    expected = model_class().fit(repeated.toarray(), [0, 1]).predict_proba(repeated.toarray())
    assert model_class().fit(repeated, [0, 1]).predict_proba(repeated) == pytest.approx(expected)


def damaged(form, part, place, value, dtype=None):
    """`form` of X, with one number of one of its arrays replaced."""
    matrix = form(X)
    if dtype:
        matrix.indices, matrix.indptr = matrix.indices.astype(dtype), matrix.indptr.astype(dtype)
    getattr(matrix, part)[place] = value
    return matrix


def shortened(form, part):
    matrix = form(X)
    setattr(matrix, part, getattr(matrix, part)[:-1])
    return matrix


MALFORMED = {
    "column too large": lambda: damaged(sparse.csr_array, "indices", 7, 5),
    "column far too large": lambda: damaged(sparse.csr_matrix, "indices", 7, 10**9),
    "negative column": lambda: damaged(sparse.csr_array, "indices", -1, -1),
    "column that wraps at 32 bits": lambda: damaged(sparse.csr_array, "indices", 7, 2**32 + 1, np.int64),
    "indptr falls": lambda: damaged(sparse.csr_array, "indptr", 5, 0),
    "indptr starts below zero": lambda: damaged(sparse.csr_array, "indptr", 0, -(10**6)),
    "indptr ends too far": lambda: damaged(sparse.csr_array, "indptr", -1, 10**6),
    "indptr too short": lambda: shortened(sparse.csr_array, "indptr"),
    "data too short": lambda: shortened(sparse.csr_array, "data"),
    "csc row": lambda: damaged(sparse.csc_array, "indices", 7, 10**9),
    "csc indptr": lambda: damaged(sparse.csc_array, "indptr", 2, 10**9),
    "coo row": lambda: damaged(sparse.coo_array, "row", 7, 10**9),
    "coo column": lambda: damaged(sparse.coo_array, "col", 7, -3),
    "bsr column": lambda: damaged(lambda X: sparse.bsr_array(X, blocksize=(2, 5)), "indices", 7, 1),
    "lil row longer than its data": lambda: damaged(sparse.lil_array, "rows", 7, list(range(500))),
    "lil column": lambda: damaged(lambda X: sparse.lil_array(X + 1), "rows", 7, [0, 1, 2, 3, 10**6]),
    "dia offsets": lambda: shortened(sparse.dia_array, "offsets"),
}


@every_model
@pytest.mark.parametrize("malformed", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_sparse_matrix_is_refused(model_class, malformed):
    model = model_class().fit(X, Y)
    before = model.to_bytes()
    for call in (model.fit, model.partial_fit, model.score, lambda X, _: model.predict_proba(X)):
        with pytest.raises(BadMessage, match="malformed"):
            call(malformed(), Y)
    assert model.to_bytes() == before


MASK = RNG.random(X.shape) < 0.2
MASKED_FORMS = {
    "integers": lambda: np.ma.array(np.where(MASK, -(2**62), X), mask=MASK),
    "floats": lambda: np.ma.array(np.where(MASK, np.inf, X), mask=MASK),
    "a list of rows": lambda: list(np.ma.array(X + 99 * MASK, mask=MASK)),
}


@every_model
@pytest.mark.parametrize("masked", MASKED_FORMS.values(), ids=MASKED_FORMS)
def test_masked_values_are_missing(model_class, masked):
    gaps = np.where(MASK, np.nan, X)
    expected, model = model_class().fit(gaps, Y), model_class().fit(masked(), Y)
    assert model.predict_proba(masked()) == pytest.approx(expected.predict_proba(gaps))
    assert model.predict_proba(masked()[1:2]) == pytest.approx(expected.predict_proba(gaps[1:2]))


@every_model
def test_masked_values_in_dicts_are_missing(model_class):
    masked = np.ma.array(X + 99 * MASK, mask=MASK)
    rows, plain = ([dict(zip(NAMES, row, strict=True)) for row in rows] for rows in (masked, masked.tolist()))
    assert model_class().fit(rows, Y).to_bytes() == model_class().fit(plain, Y).to_bytes()


def test_masked_texts_flags_and_long_integers_are_missing():
    texts = np.ma.array(["win cash", "secret", "hi mum"], mask=[0, 1, 0])
    assert streamnb.MultinomialNB().fit(texts, list("aab")).features_ == ["win", "cash", "hi", "mum"]
    model = streamnb.MultinomialNB()
    model.add_field("text", "text")
    model.learn_one({"text": texts[:2]}, "a"), model.learn_one({"text": list(texts[1:])}, "b")
    assert model.features_ == ["win", "cash", "hi", "mum"]
    for values, categories in [([True, False], ["true"]), ([2**60 + 1, 7], [str(2**60 + 1)])]:
        column = np.ma.array(values, mask=[0, 1]).reshape(2, 1)
        assert streamnb.CategoricalNB().fit(column, [0, 1]).categories_ == {0: categories}


@every_model
def test_a_masked_label_or_weight_is_refused_by_row(model_class):
    third = np.arange(90) == 3
    with pytest.raises(BadMessage, match="row 3: y is masked"):
        model_class().fit(X, np.ma.array(Y, mask=third))
    with pytest.raises(BadMessage, match=r"row 3.*Masked"):
        model_class().fit(X, list(np.ma.array(Y, mask=third)))
    with pytest.raises(BadMessage, match="row 3: sample_weight is masked"):
        model_class().fit(X, Y, np.ma.array(np.ones(90), mask=third))
    assert model_class().fit(X, np.ma.array(Y), np.ma.array(np.ones(90))).labels_learned == 90


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_bad_value_is_placed_by_row_and_column(form):
    bad = X.astype(float)
    bad[41, 2] = -1
    with pytest.raises(BadMessage, match="row 41, column 2"):
        streamnb.MultinomialNB().fit(form(bad), Y)


def test_a_bare_array_cannot_be_matched_to_named_features():
    with pytest.raises(BadMessage, match="named features"):
        streamnb.GaussianNB().fit(FORMS["dicts"](X), Y).predict(X)


def test_one_text_is_not_taken_for_a_batch_of_letters():
    with pytest.raises(BadMessage, match="one message"):
        streamnb.MultinomialNB().fit(["a", "b"], [0, 1]).predict("ab")


@textbook_models
def test_row_after_row_is_scored_as_the_model_now_stands(model_class):
    model = model_class().fit(X[:10], Y[:10])
    for index in range(10, 90):
        row = X[index : index + 1].astype(float)
        row[0, 0] = np.nan if index % 7 == 0 else row[0, 0]
        assert model.predict_proba(row) == pytest.approx(model.predict_proba(np.vstack([row, row]))[:1])
        model.partial_fit(row, [Y[index] if index != 50 else "new"])
    with pytest.raises(BadMessage, match=r"row 0.*1"):
        model.predict_proba(np.array([[1, np.inf, 1, 1, 1]]))


@pytest.mark.parametrize("width", [7, 70])
def test_a_large_gaussian_batch_gives_the_very_model_that_its_rows_do(width):
    rng = np.random.default_rng(2)
    big, labels = rng.normal(size=(40_000, width)), rng.integers(0, 3, 40_000)
    whole, chunked = streamnb.GaussianNB(), streamnb.GaussianNB()
    for half in (slice(20), slice(20, None)):
        whole.partial_fit(big[half], labels[half])
    for start in range(0, 40_000, 20):
        chunked.partial_fit(big[start : start + 20], labels[start : start + 20])
    assert whole.to_bytes() == chunked.to_bytes()
    big[39_000, 5] = 1e200
    with pytest.raises(BadMessage, match="row 39000, column 5"):
        whole.partial_fit(big, labels)
    assert whole.to_bytes() == chunked.to_bytes()
