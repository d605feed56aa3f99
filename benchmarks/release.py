"""This code against release 0.1.0. Each side runs in a process of its own, on one thread."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from .timing import ratio_header, ratio_row, timed

ROOT, RELEASE = Path(__file__).parents[1], "16d6ac5"
SCRIPT = """
import os, sys, time, numpy as np, mammolab as ml
n = int(sys.argv[1])
mias = ml.load_mias()
{setup}
start = time.perf_counter()
answer = {job}
np.savez(sys.argv[2], seconds=time.perf_counter() - start, answer=answer)
"""
MASSES = """masses = ml.load_images(os.environ["MAMMOLAB_DATA"] + "/ddsm-masses/lesions.csv").rois()
ml.lesion_model().fit(masses.images[:20], masses.labels[:20]).predict(masses.images[:1])"""
FIRST_RESULT = """
import mammolab as ml
result = ml.evaluate(ml.dost_model(), ml.load().rois(n_jobs=1), n_jobs=1)
repr(result)
print(*result.predictions["score_malignant"])
"""


def same_features(theirs, ours):
    assert (abs(ours - theirs) < 0.01 * theirs.std(axis=0)).all()


def same_scores(theirs, ours):
    np.testing.assert_allclose(ours, theirs, atol=0.005)


def same_lesions(theirs, ours):
    """The normal windows have moved on purpose, out of the muscle."""
    np.testing.assert_array_equal(ours[: len(ours) // 2], theirs[: len(ours) // 2])


def like_breasts(theirs, ours):
    """The masks have been mended on purpose, so only most breasts stay as they were."""
    assert np.median(abs(ours - theirs).mean(axis=(1, 2))) < 0.02


JOBS = [
    (
        "`LesionFeatures`, 200 windows",
        MASSES,
        "ml.LesionFeatures(n).transform(masses.images[:200])",
        same_features,
        "4x",
    ),
    (
        "`evaluate(lesion_model())`, 1,304 masses",
        MASSES,
        "ml.evaluate(ml.lesion_model(), masses, n_jobs=n).predictions['score_malignant']",
        same_scores,
        "4x",
    ),
    (
        "`rois(normals=True)`, mini-MIAS",
        "",
        "mias.rois(normals=True, n_jobs=n).images",
        same_lesions,
        "2x",
    ),
    ("`breasts()`, mini-MIAS", "", "mias.breasts(n_jobs=n).images", like_breasts, "2x"),
]


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", *map(str, arguments)]
    options = {"cwd": code, "env": os.environ | environment, "check": True, "capture_output": True}
    return subprocess.run(command, **options).stdout


def main():
    ratio_header("Job", "0.1.0")
    with tempfile.TemporaryDirectory() as folder:
        packed = subprocess.check_output(["git", "archive", RELEASE, "mammolab"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")

        def run(code, n_jobs, setup, job):
            python(code, SCRIPT.format(setup=setup, job=job), n_jobs, out := f"{folder}/out.npz")
            with np.load(out) as stored:
                return float(stored["seconds"]), stored["answer"]

        for name, setup, job, check, target in JOBS:
            (theirs, expected), (ours, answer) = (
                run(code, 1, setup, job) for code in (folder, ROOT)
            )
            check(expected, answer)
            ratio_row(name, theirs, ours, target, run(ROOT, -1, setup, job)[0])

        def first_and_second_result(code, cache):
            caches = {name: f"{folder}/{cache}" for name in ("NUMBA_CACHE_DIR", "MAMMOLAB_CACHE")}
            return [timed(partial(python, code, FIRST_RESULT, **caches), 1) for _ in range(2)]

        for name, target, (theirs, expected), (ours, answer) in zip(
            ["A first result on a new install", "The same, in a later process"],
            ["3x", ""],
            first_and_second_result(folder, "their-cache"),
            first_and_second_result(ROOT, "our-cache"),
        ):
            same_scores(*(np.array(printed.split(), float) for printed in (expected, answer)))
            ratio_row(name, theirs, ours, target)
