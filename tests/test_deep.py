"""The real network. Run these with ``make test-deep``."""

import json
import shutil
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mammolab as ml
from mammolab import deep

pytestmark = pytest.mark.deep


@pytest.fixture(scope="module")
def windows():
    return ml.make_phantoms(16, size=256).rois(window="lesion")


@pytest.fixture
def folder(tmp_path):
    for file in deep._files(deep.NETWORK):
        shutil.copyfile(file, tmp_path / file.name)
    return tmp_path


def test_features_agree_with_the_librarys_own_forward_pass(random):
    torch, transformers = import_module("torch"), import_module("transformers")
    image = random.random((224, 224), np.float32)
    pixels = torch.from_numpy((image - image.mean()) / image.std()).expand(1, 3, -1, -1)
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(deep.NETWORK)(
            pixels, output_hidden_states=True
        )
    tokens = np.mean([output.hidden_states[n][0, 1:].numpy() for n in (5, 6, 7)], axis=0)
    distance = np.hypot(*(np.indices((16, 16)) - 7.5)).ravel()
    features = ml.DeepFeatures().transform(image[None]).reshape(5, 384)
    assert_allclose(features[0], tokens[distance < 2].mean(axis=0), atol=1e-4)
    assert_allclose(features[4], tokens[distance < 4.8].std(axis=0), atol=1e-4)


def test_features_ignore_brightness_batch_and_source(windows, folder):
    features = ml.DeepFeatures().transform(windows.images[:9])
    alone = ml.DeepFeatures(folder, deep.SHA256, n_jobs=1).transform(windows.images[8:9] / 2 + 0.1)
    assert_allclose(alone, features[8:], atol=1e-3)
    assert features.shape[1] == len(set(ml.DeepFeatures().get_feature_names_out()))
    assert np.isfinite(ml.DeepFeatures().transform(np.zeros((1, 32, 32)))).all()


def test_evaluate_fit_and_save_describe_each_window_once(windows, tmp_path, monkeypatch):
    seen, standardised = [], deep._standardised
    monkeypatch.setattr(deep, "_standardised", lambda w: seen.append(1) or standardised(w))
    assert ml.evaluate(ml.lesion_model(deep=True), windows, n_folds=3).metrics["auc"] > 0.6
    fitted = ml.fit(ml.lesion_model(deep=True), windows)
    assert len(seen) == len(windows)
    ml.save_model(fitted, file := tmp_path / "model")
    assert file.stat().st_size < 2e6
    assert ml.predict(ml.load_model(file), windows).equals(ml.predict(fitted, windows))


def test_the_shipped_model_tells_spiculated_phantoms_from_smooth(windows):
    assert ml.validate(ml.pretrained("lesion-deep"), windows).metrics["auc"] > 0.7


def test_other_and_missing_weights_are_refused(windows, folder):
    safetensors, file = import_module("safetensors.numpy"), folder / "model.safetensors"
    weights = safetensors.load_file(file)
    safetensors.save_file({k: v for k, v in weights.items() if "layer.3." not in k}, file)
    with pytest.raises(ValueError, match="SHA-256"):
        ml.predict(ml.pretrained("lesion-deep", folder), windows[:1])
    with pytest.raises(ValueError, match=r"lacks \d+ weights"):
        ml.DeepFeatures(folder).transform(windows.images)
    file.write_bytes(b"cut short")
    with pytest.raises(ValueError, match="cannot be used"):
        ml.DeepFeatures(folder).transform(windows.images)
    file.rename(folder / "pytorch_model.bin")
    with pytest.raises(FileNotFoundError, match="Only safetensors"):
        ml.DeepFeatures(folder).transform(windows.images)


def test_code_beside_the_weights_is_not_run(windows, folder):
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoModel": "own.Model", "AutoConfig": "own.Config"}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text("raise SystemExit")
    assert ml.DeepFeatures(folder).transform(windows.images[:1]).shape == (1, 1920)


def test_without_a_connection_the_error_says_what_to_do(windows, monkeypatch):
    def offline(*arguments):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(OSError, match="pass that as network="):
        ml.DeepFeatures("not/cached").transform(windows.images)
