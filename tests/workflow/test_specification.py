import dataclasses
import inspect
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.specification.settings import Specification, UpdateOptions
from tests.helpers import monthly

PLANTED = biarch.datasets.planted(14, 36, 3, 3, noise=0.05).values
LEVEL = monthly(PLANTED + 10)
FIELDS = [field.name for field in dataclasses.fields(Specification)]
READING = {"value": ["level", "square"], "drop": "c13", "start": "2001-03", "sep": ","}
RECORDED = ("reading", "grid_labels")  # by the fit, and not given as keywords
# A value other than the default for every field. A new field must be added here.
ASKED = {
    "k": 3,
    "c": 2,
    "faithfulness": 0.2,
    "anchors": ["c0"],
    "time_anchors": ["27"],
    "archetypoids": "curves",
    "robust": True,
    "transforms": {"level": ["log"]},
    "scale": "none",
    "smoothing": {"square": "bspline:size=12"},
    "grid": {"level": np.arange(34) ** 1.5, "square": np.arange(34) ** 1.5},
    "exclude": [(8, 12), "1"],
    "sample_weight": pd.Series(np.linspace(1, 2, 14), LEVEL.index)[::-1],
    "indicator_weights": {"level": 2},
    "effort": 0.5,
    "random_state": 7,
    "names": {"c0": "Core"},
    "min_coverage": 0.25,
    "window": 5,
    "groups": pd.DataFrame(
        {
            "side": pd.Categorical(["west", "east"] * 7, ["west", "east"]),
            "size": pd.array(["small"] * 6 + ["large"] * 6 + [None] * 2, "string"),
            "founded": pd.date_range("2020-01-01", periods=14, freq="5D"),
        },
        LEVEL.index,
    ),
    "n_resamples": 3,
    "resample": "times",
    "title": "A title",
    "as_is": True,
    "reading": READING,
    "grid_labels": dict.fromkeys(READING["value"], tuple(LEVEL.columns[2:].astype(str))),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "long.csv"
    long = pd.DataFrame({"level": LEVEL.stack(), "square": (LEVEL**2).stack()})
    long.to_csv(path, index_label=["name", "time"])
    return path


def analysed(file, *left_out):
    options = {name: value for name, value in ASKED.items() if name not in (*RECORDED, *left_out)}
    return biarch.analyse(biarch.load_panel(file, **READING), **options)


@pytest.mark.parametrize("contradicting", ["as_is", "robust"])
def test_every_field_survives_saving_loading_and_updating(file, tmp_path, contradicting):
    assert sorted(ASKED) == sorted(FIELDS)
    old = analysed(file, contradicting)
    biarch.save_model(old, tmp_path / "model")
    new = biarch.update(tmp_path / "model", file)
    expected = Specification().with_options(**ASKED).to_json()
    defaults = Specification().to_json()
    for fit in (old.result, biarch.load_model(tmp_path / "model"), new.result):
        found = fit.settings.to_json()
        for name in set(FIELDS) - {contradicting}:
            assert found[name] == expected[name] != defaults[name], name

    # And each has the same effect, since all that is written is the same.
    old.write(tmp_path / "old")
    new.write(tmp_path / "new")
    for path in [*(tmp_path / "old").glob("*.csv"), tmp_path / "old" / "model.biarch"]:
        again = tmp_path / "new" / path.name
        if path.suffix == ".csv":
            pd.testing.assert_frame_equal(pd.read_csv(again), pd.read_csv(path))
    assert new.result.curve_archetypes[0] == "Core"
    assert {"trajectories.csv", "groups_alpha.csv"} < {p.name for p in (tmp_path / "new").iterdir()}


def test_every_field_can_be_given_and_is_described():
    assert {*UpdateOptions.__annotations__, *RECORDED} == set(FIELDS)
    for function in (biarch.analyse, biarch.update):
        assert set(UpdateOptions.__annotations__) < set(inspect.signature(function).parameters)
        assert "\nwindow : int" in function.__doc__
    with pytest.raises(TypeError, match="window"):
        biarch.select(LEVEL, window=3)


def test_the_specification_does_not_follow_what_the_caller_changes():
    weights = pd.Series(np.linspace(1, 2, 14), LEVEL.index)
    steps = ["log"]
    settings = biarch.analyse(LEVEL, 2, 2, sample_weight=weights, transforms=steps).result.settings
    weights.iloc[0] = 9
    steps.append("diff")
    assert (settings.sample_weight.iloc[0], settings.transforms) == (1, ("log",))
    with pytest.raises(dataclasses.FrozenInstanceError):
        settings.effort = 2


@pytest.mark.parametrize("seed", [None, np.random.default_rng(1), np.random.RandomState(1)])
def test_any_seed_is_kept_as_one_that_repeats_the_fit(seed):
    noise = np.random.default_rng(0).standard_normal((30, 20))
    first = biarch.analyse(noise, 4, 4, random_state=seed).result
    again = biarch.analyse(noise, 4, 4, random_state=first.settings.random_state).result
    np.testing.assert_array_equal(first.arrays.alpha, again.arrays.alpha)


def test_weights_in_a_dict_are_matched_in_any_order():
    weights = dict(zip(LEVEL.index, range(1, 15), strict=True))
    expected = biarch.analyse(LEVEL, 2, 2, sample_weight=list(weights.values())).result.rss
    for given in (weights, dict(reversed(weights.items()))):
        assert biarch.analyse(LEVEL, 2, 2, sample_weight=given).result.rss == expected


WRONG = [5.5, "nonsense", [[1], None], [], {"a": {"b": 1}}, {"where": 3}, {"typo": "x"}, True]


@pytest.mark.parametrize("name", [*FIELDS, "unknown"])
def test_a_setting_of_the_wrong_type_is_refused_in_plain_words(tmp_path, name):
    LEVEL.to_csv(tmp_path / "panel.csv")
    biarch.save_model(biarch.analyse(LEVEL, 2, 2), tmp_path / "good")
    refused = 0
    for value in WRONG:
        with (
            zipfile.ZipFile(tmp_path / "good") as old,
            zipfile.ZipFile(tmp_path / "bad", "w") as new,
        ):
            header = json.loads(old.read("model.json"))
            header["settings"][name] = value
            new.writestr("model.json", json.dumps(header))
            for member in old.namelist()[1:]:
                new.writestr(member, old.read(member))
        try:
            biarch.update(tmp_path / "bad", tmp_path / "panel.csv")
        except biarch.InputError:
            refused += 1
    assert refused >= len(WRONG) - 4  # each is right for some field


def test_zero_is_plain_analysis_in_select():
    by_zero = biarch.select(LEVEL, range(1, 5), 0)
    pd.testing.assert_frame_equal(by_zero.rss, biarch.select(LEVEL, range(1, 5), None).rss)
    assert by_zero.best == (3, None)


def test_passing_the_defaults_of_select_changes_nothing_and_a_range_is_kept_to():
    panel = biarch.datasets.planted(120, 60, 8, 8, noise=0.02).values
    default = eval(repr(inspect.signature(biarch.select).parameters["k"].default))
    assert biarch.select(panel, default, 0).best == biarch.select(panel, c=0).best == (8, None)
    assert biarch.select(panel, range(1, 7), 0).rss.index.max() == 6
