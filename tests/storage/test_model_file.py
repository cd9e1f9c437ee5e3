import copy
import io
import os
import stat
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

import costfa
from clinic import Lab, assert_same_decisions, cfa, patients
from costfa._compose.registry import registry
from costfa._storage import archive
from costfa.errors import ModelFileError
from costfa_plugins.learners.j48 import J48
from model_files import add_array, opened, rewrite, write
from repeats import seeds

pytestmark = pytest.mark.filterwarnings("ignore:The goal is not met")

X, Y = patients(90, blanks=0.1, classes=("a", "b", "c"))
NEW, _ = patients(30, seed=1, blanks=0.1)
QUICK = {"xgboost": {"name": "xgboost", "n_estimators": 4}}
PARTS = [{"learner": QUICK.get(name, name)} for name in registry().names("learner")]
PARTS += [{"calibrator": name} for name in registry().names("calibrator")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.costfa"


@pytest.fixture
def model(path):
    """A fitted classifier, which is saved at ``path``."""
    costfa.save(fitted := cfa().fit(X, Y), path)
    return fitted


@pytest.mark.parametrize("part", PARTS, ids=str)
def test_every_learner_and_calibrator_answers_the_same_once_loaded(part, path):
    costfa.save(fitted := cfa(**part).fit(X, Y), path)
    assert_same_decisions(costfa.load(path).decide(NEW), fitted.decide(NEW))


def test_settings_and_bill_come_back_and_the_price_file_is_no_longer_needed(path, tmp_path):
    prices = tmp_path / "prices.csv"
    prices.write_text(
        "feature,cost,group,discounted_cost\nage,0,,\nward,0.001,,\ntsh,3,b,1\nscan,9,b,7\n"
    )
    settings = {"confidence": 0.95, "max_cost": np.inf, "schema": {"missing": {"tsh": ["-9"]}}}
    fitted = cfa(prices, learner=J48(), orderer=np.array(["tsh", "scan"]), **settings).fit(X, Y)
    costfa.save(fitted, path)
    prices.unlink()
    loaded = costfa.load(path)
    assert {key: loaded.get_params()[key] for key in settings} == settings
    assert loaded.training_bill_.by_feature == fitted.training_bill_.by_feature
    np.testing.assert_array_equal(loaded.training_bill_.bought, fitted.training_bill_.bought)
    expected = fitted.with_goal(confidence=0.6).decide(NEW)
    assert_same_decisions(loaded.with_goal(confidence=0.6).decide(NEW), expected)
    assert_same_decisions(loaded.fit(X, Y).decide(NEW), fitted.decide(NEW))


def test_the_file_holds_no_pickle_no_import_path_and_no_case_id(path):
    named = X.set_axis([f"patient-{row}" for row in range(len(X))])
    costfa.save(cfa(train_budget=1e6).fit(named[[]], Y, source=Lab(named)), path)
    manifest, members = opened(path)
    assert "costfa_plugins" not in str(manifest)
    assert "patient-" not in str(manifest)
    kinds = {np.load(io.BytesIO(each), allow_pickle=False).dtype.kind for each in members.values()}
    assert kinds <= set("biuf")


class Everybody:
    def select(self, context):
        return context.labels >= 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": GaussianNB()}, "learner 'GaussianNB'.*only in memory"),
        ({"selector": Everybody()}, "selector 'Everybody'.*only in memory"),
    ],
)
def test_what_cannot_be_loaded_again_is_refused_by_name(settings, message, path):
    with pytest.raises(ModelFileError, match=message):
        costfa.save(cfa(**settings).fit(X, Y), path)
    assert not list(path.parent.iterdir())


def test_an_unfitted_model_or_a_missing_place_is_refused(model, path):
    with pytest.raises(NotFittedError):
        costfa.save(cfa(), path)
    with pytest.raises(ModelFileError, match="and then a path"):
        costfa.save(path, model)
    with pytest.raises(ModelFileError, match=r"Cannot write .*nowhere"):
        costfa.save(model, path.parent / "nowhere" / "model")
    with pytest.raises(ModelFileError, match=r"Cannot read .*nowhere"):
        costfa.load(path.parent / "nowhere")


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(fault, model, path, monkeypatch):
    def fail(descriptor):
        raise fault

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((ModelFileError, KeyboardInterrupt)):
        costfa.save(model.with_goal(confidence=0.6), path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="modes and links are POSIX's")
def test_replacing_a_file_keeps_it_private_and_keeps_links_to_it(model, path):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    costfa.save(model.with_goal(confidence=0.6), link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert costfa.load(path).confidence == 0.6


def test_a_truncated_file_is_refused(model, path):
    content = path.read_bytes()
    for size in (0, len(content) - 1, *np.random.default_rng(0).integers(len(content), size=40)):
        path.write_bytes(content[:size])
        with pytest.raises(ModelFileError, match=r"model\.costfa is damaged"):
            costfa.load(path)


def test_a_file_with_a_changed_byte_is_refused_or_answers_as_before(model, path):
    content, expected, rng = path.read_bytes(), model.decide(NEW), np.random.default_rng(0)
    refused = 0
    for at in rng.integers(len(content), size=120):
        changed = bytearray(content)
        changed[at] ^= 1 << rng.integers(8)
        path.write_bytes(changed)
        try:
            assert_same_decisions(costfa.load(path).decide(NEW), expected)
        except ModelFileError:
            refused += 1
    assert refused > 60


def test_an_edit_in_a_sound_zip_is_caught_by_the_checksums(model, path):
    manifest, members = opened(path)
    write(path, manifest | {"checksum": "0"}, members)
    with pytest.raises(ModelFileError, match="manifest was altered"):
        costfa.load(path)
    first, second, *_ = members
    write(path, manifest, members | {first: members[second]})
    with pytest.raises(ModelFileError, match=f"{first} was altered"):
        costfa.load(path)


def places(node, trail=()):
    """Yield the keys that lead to each value in a manifest."""
    if isinstance(node, dict | list) and not (isinstance(node, dict) and "$array" in node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*trail, key)
            yield from places(node[key], (*trail, key))


def holder(manifest, trail):
    for key in trail[:-1]:
        manifest = manifest[key]
    return manifest


def misshapen(key, array):
    """Yield an array with wrong shapes or, if it holds indices, with some that are far out."""
    yield from (array[..., None], array.astype(complex))
    # Category codes are only compared with values, so one that is far out is a valid code.
    if array.dtype.kind == "i" and array.size and key != "codes":
        yield from (array + np.int64(10**6), array - np.int64(10**6))


@pytest.mark.parametrize("part", PARTS, ids=str)
def test_wrong_shapes_and_indices_are_refused_even_with_valid_checksums(part, path):
    costfa.save(cfa({"ward": 0, "scan": 1}, **part).fit(X[["ward", "scan"]], Y), path)
    manifest, members = opened(path)
    tried = set()
    for trail in list(places(manifest)):
        parent, key = holder(manifest, trail), trail[-1]
        if isinstance(sound := parent[key], dict) and "$array" in sound and key not in tried:
            tried.add(key)
            for array in misshapen(key, np.load(io.BytesIO(members[sound["$array"]]))):
                parent[key] = add_array(more := dict(members), array)
                write(path, manifest, more)
                with pytest.raises(ModelFileError, match="is damaged"):
                    costfa.load(path)
            parent[key] = sound
    assert len(tried) > 4


ODD_VALUES = [None, True, -1, 0, 3, 10**30, 0.5, {"$float": "nan"}, "", "x", [], [[]], [7], {}]


@pytest.mark.parametrize("seed", range(len(PARTS)))
def test_any_value_in_the_manifest_is_refused_or_still_gives_sound_answers(seed, path):
    costfa.save(cfa(**PARTS[seed]).fit(X, Y), path)
    (sound, members), rng = opened(path), np.random.default_rng(seed)
    trails, refused = list(places(sound)), 0
    for _ in range(6 * len(seeds(6))):
        manifest = copy.deepcopy(sound)
        trail, other = (trails[at] for at in rng.integers(len(trails), size=2))
        values = [*ODD_VALUES, *[holder(sound, other)[other[-1]]] * 5]
        holder(manifest, trail)[trail[-1]] = values[rng.integers(len(values))]
        write(path, manifest, members)
        try:
            loaded = costfa.load(path)
        except ModelFileError:
            refused += 1
            continue
        if trail[0] != "features":  # which may have made numbers of categories
            with warnings.catch_warnings():
                if trail[0] in ("histograms", "ranges"):  # which describe other training values
                    warnings.filterwarnings("ignore", "Some values are far")
                decisions = loaded.decide(NEW)
            np.testing.assert_allclose(decisions.proba.sum(axis=1), 1, err_msg=str(trail))
            assert decisions.cost.min() >= 0
        assert loaded.describe()
    assert refused > 15


def stages(manifest):
    return manifest["policy"]["$part"]["state"]["stages"]


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: stages(manifest)[1].update(adds=[3]),
        lambda manifest: stages(manifest)[1].update(adds=[4]),
        lambda manifest: stages(manifest)[1]["model"].update(features=[1, 0]),
        lambda manifest: stages(manifest).reverse(),
        lambda manifest: stages(manifest).clear(),
        lambda manifest: manifest["classes"].reverse(),
        lambda manifest: manifest["classes"].pop(),
        lambda manifest: manifest["features"].reverse(),
        lambda manifest: manifest["features"][1].update(categories=["east", "east", "west"]),
        lambda manifest: manifest.update(prior=[2.0, -0.5, -0.5]),
        lambda manifest: manifest["settings"].update(method="os:system"),
    ],
)
def test_parts_of_a_manifest_that_contradict_each_other_are_refused(change, model, path):
    rewrite(path, change)
    with pytest.raises(ModelFileError, match="is damaged"):
        costfa.load(path)


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_place_of_an_array_is_never_run(model, path):
    manifest, members = opened(path)
    manifest["prior"] = add_array(members, np.array([Touching(path.with_name("ran"))]))
    write(path, manifest, members)
    with pytest.raises(ModelFileError):
        costfa.load(path)
    assert not path.with_name("ran").exists()


def test_an_array_that_claims_a_terabyte_is_refused(model, path):
    manifest, members = opened(path)
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**37,)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    write(path, manifest | {"prior": add_array(members, buffer.getvalue())}, members)
    with pytest.raises(ModelFileError, match="header does not match"):
        costfa.load(path)


@pytest.mark.parametrize("limit", ["MAX_MODEL_BYTES", "MAX_MODEL_MEMBERS", "MAX_MANIFEST_BYTES"])
def test_size_limits_hold_for_saving_and_loading(limit, model, path, monkeypatch):
    monkeypatch.setattr(archive, limit, 5)
    with pytest.raises(ModelFileError, match="limit"):
        costfa.load(path)
    with pytest.raises(ModelFileError, match=r"limit.*Nothing was changed"):
        costfa.save(model, path)


def test_a_small_file_cannot_unpack_past_the_limit(model, path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 10**6)
    manifest, members = opened(path)
    write(path, manifest | {"more": [add_array(members, np.zeros(10**4))] * 20}, members)
    with pytest.raises(ModelFileError, match="limits are 1,000,000"):
        costfa.load(path)
    write(path, manifest, members, zipfile.ZIP_BZIP2)
    with pytest.raises(ModelFileError, match="other than deflate"):
        costfa.load(path)


def test_a_newer_state_asks_for_an_upgrade(model, path):
    rewrite(path, lambda manifest: manifest["parts"][-1].update(state_version=99))
    with pytest.raises(ModelFileError, match="Install the newest 'costfa'"):
        costfa.load(path)


@pytest.mark.parametrize(
    "added",
    [{"patience": 3}, {"method": {"name": "cfa", "patience": 3}}],
    ids=["setting", "option"],
)
@pytest.mark.parametrize(
    ("writer", "advice"),
    [("100.2.0rc1", r"costfa 100\.2\.0rc1.*install the newest"), ("0.0.9", "is damaged")],
)
def test_what_only_a_later_release_knows_asks_for_an_upgrade(added, writer, advice, model, path):
    rewrite(path, lambda manifest: manifest["settings"].update(added))
    rewrite(path, lambda manifest: manifest.update(costfa=writer))
    with pytest.raises(ModelFileError, match=advice):
        costfa.load(path)


def test_a_later_releases_file_loads_if_it_only_has_more_keys(model, path):
    rewrite(path, lambda manifest: manifest.update(costfa="100.0", remark="new"))
    assert_same_decisions(costfa.load(path).decide(NEW), model.decide(NEW))
