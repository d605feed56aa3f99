"""A frozen DINOv2 network (Oquab et al. 2024) as one more description of a window.

It needs the ``deep`` extra, which is imported only when a window is first described.
"""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from .features import _ImageFeatures
from .files import PathLike
from .preprocessing.windows import resize

NETWORK = "facebook/dinov2-small"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FILES = ("config.json", "model.safetensors")
SIZE = 224
BATCH = 4
# The middle layers describe texture. The later ones describe objects, which films do not hold.
FIRST_LAYER, LAST_LAYER = 5, 7
# In half sides of the window, so the mass ends at 0.5.
RING_EDGES = (0.25, 0.45, 0.7)
MASS_EDGE = 0.6

_lock = threading.Lock()


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f"The network needs PyTorch and transformers ({error}). In mammolab's folder, run "
            "pip install \".[deep]\". lesion_model() and pretrained('lesion') work without them."
        ) from error


def _download(name: str, file: str) -> Path:
    hub = _library("huggingface_hub")
    try:
        cached = hub.try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(name, file))
    except Exception as error:  # The client's errors differ with its version and its transport.
        raise OSError(
            f"{name} is not a folder here, and its {file} could not be downloaded from "
            f"huggingface.co. Check the name and the connection. Or get {' and '.join(FILES)} on "
            "another computer, put them in a folder, and pass that as network=."
        ) from error


def _files(network: str) -> list[Path]:
    folder = Path(network).expanduser()
    if not folder.is_dir():
        return [_download(network, file) for file in FILES]
    if absent := [file for file in FILES if not (folder / file).is_file()]:
        raise FileNotFoundError(
            f"{folder} has no {' or '.join(absent)}. Get both files from huggingface.co/{NETWORK}. "
            "Only safetensors are read, as other formats can run code."
        )
    return [folder / file for file in FILES]


@lru_cache(maxsize=2)
def _load(network: str, sha256: str | None) -> Any:
    torch, transformers = _library("torch"), _library("transformers")
    config, weights = _files(network)
    with weights.open("rb") as file:
        if sha256 and hashlib.file_digest(file, "sha256").hexdigest() != sha256.lower():
            raise ValueError(
                f"{weights} is damaged, or holds other weights: its SHA-256 is not {sha256}. "
                "Delete it and download it again."
            )
    try:
        stated = json.loads(config.read_bytes())
        if stated["model_type"] != "dinov2" or stated["num_hidden_layers"] < LAST_LAYER:
            raise ValueError(f"expected a dinov2 model of {LAST_LAYER} layers or more")
        # Only numbers are kept, as text in a configuration can name code to fetch.
        numbers = {key: value for key, value in stated.items() if isinstance(value, int | float)}
        model, report = transformers.Dinov2Model.from_pretrained(
            None,
            config=transformers.Dinov2Config(**numbers),
            state_dict=_library("safetensors.torch").load_file(weights),
            dtype=torch.float32,
            output_loading_info=True,
        )
        if missing := sorted(report["missing_keys"]):
            raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    except Exception as error:
        raise ValueError(f"{network} cannot be used: {error}. Try {NETWORK}.") from error
    del model.encoder.layer[LAST_LAYER:]
    return model.eval()


@contextmanager
def _torch_threads(n_jobs: int | None) -> Iterator[None]:
    """Let one worker at a time use the network, as PyTorch spreads its work over threads itself."""
    with _lock:
        torch = _library("torch")
        before = torch.get_num_threads()
        torch.set_num_threads(before if n_jobs == -1 else effective_n_jobs(n_jobs or 1))
        try:
            yield
        finally:
            torch.set_num_threads(before)


def _standardised(window: np.ndarray) -> np.ndarray:
    if window.min() == window.max():
        return np.zeros((SIZE, SIZE), np.float32)
    return resize((window - window.mean()) / window.std(), SIZE, SIZE, sharp=True)


def pool_tokens(tokens: np.ndarray) -> np.ndarray:
    """From (n, patches, channels): the mean in each ring, and then the spread over the mass."""
    side = round(tokens.shape[1] ** 0.5)
    axis = (2 * np.arange(side) + 1) / side - 1
    radius = np.hypot(axis[:, None], axis).ravel()
    rings = np.digitize(radius, RING_EDGES)
    means = [tokens[:, rings == ring].mean(axis=1) for ring in range(len(RING_EDGES) + 1)]
    return np.stack([*means, tokens[:, radius < MASS_EDGE].std(axis=1)], axis=1)


class DeepFeatures(_ImageFeatures):
    """What a frozen network sees in rings round a lesion, from ``rois(window="lesion")``.

    Each window is standardised and resized to 224 pixels. The patch tokens of layers 5 to 7 are
    averaged, and pooled into their mean in each of four rings and their spread over the mass.
    The network needs the ``deep`` extra. It is loaded on first use, and never saved with a model.

    Parameters
    ----------
    network : str or Path
        A DINOv2 model: its name on huggingface.co, or a folder with its ``config.json`` and
        ``model.safetensors``. The default is a download of 88 MB, under the Apache 2.0 licence.
    sha256 : str, optional
        The checksum that ``model.safetensors`` must have. That of the default is always checked.
    n_jobs : int or None
        Threads (-1: all cores).

    Examples
    --------
    >>> import mammolab as ml
    >>> rois = ml.make_phantoms(2).rois(window="lesion")  # doctest: +SKIP
    >>> features = DeepFeatures().transform(rois.images)  # doctest: +SKIP
    """

    def __init__(
        self, network: PathLike = NETWORK, sha256: str | None = None, n_jobs: int | None = -1
    ) -> None:
        self.network = network
        self.sha256 = sha256
        self.n_jobs = n_jobs

    def _model(self) -> Any:
        name = str(self.network)
        return _load(name, self.sha256 or (SHA256 if name == NETWORK else None))

    def _describe(self, images: np.ndarray) -> ArrayLike:
        # A batch of small windows is a large one once they are resized.
        batches = np.split(images, range(BATCH, len(images), BATCH))
        with _torch_threads(self.n_jobs):
            return np.concatenate([pool_tokens(self._tokens(batch)) for batch in batches])

    def _tokens(self, images: np.ndarray) -> np.ndarray:
        torch, model = _library("torch"), self._model()
        pixels = torch.from_numpy(np.stack([_standardised(window) for window in images]))
        with torch.inference_mode():
            states = [model.embeddings(pixels[:, None].expand(-1, 3, -1, -1))]
            for layer in model.encoder.layer:
                states.append(layer(states[-1]))
            return torch.stack(states[FIRST_LAYER:]).mean(0)[:, 1:].numpy()

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Names such as ``"deep_ring0_17"``: the innermost ring's mean of channel 17."""
        pools = [*(f"ring{ring}" for ring in range(len(RING_EDGES) + 1)), "spread"]
        channels = range(self._model().config.hidden_size)
        return np.array([f"deep_{pool}_{n}" for pool in pools for n in channels], object)
