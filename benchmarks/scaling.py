"""Time and peak memory on large inputs, each measured in a process of its own (Linux)."""

import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

import mammolab as ml

from .timing import ddsm_masses, header, row, seconds, shown


def measured(job):
    elapsed = seconds(job, 1)
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    return shown(elapsed), f"{int(peak) * 1024 / 1e9:.2f} GB"


def evaluation(model, copies):
    """Noisy copies of the DDSM masses. Shuffled labels pass as many features at either size."""
    masses, random = ddsm_masses(), np.random.default_rng(0)
    images = np.tile(masses.images, (copies, 1, 1))
    for image in images:
        image += random.normal(0, 0.01, image.shape)
    patients = [f"{patient}-{n}" for n in range(copies) for patient in masses.patients]
    samples = ml.Samples(images, np.tile(masses.labels, copies), patients).shuffled()
    ml.evaluate(model, samples[:100])
    return measured(lambda: ml.evaluate(model, samples).intervals)


def cutting(table):
    return measured(lambda: ml.load_images(table).rois(window="lesion"))


def in_own_process(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main():
    header("Job", "Time", "Peak memory of the process")
    for name, model in {
        "`dost_model()`": ml.dost_model(),
        "`dost_model(alpha=0.5)`, which keeps half the features": ml.dost_model(alpha=0.5),
        "`lesion_model()`": ml.lesion_model(),
    }.items():
        for copies in (1, 10):
            row(f"{name}, {1304 * copies:,} windows", *in_own_process(evaluation, model, copies))

    film = ml.make_phantoms(1, size=5000).read("phantom0-000-left")[:, 500:4500]
    film = (film * 65535).astype(np.uint16)
    with tempfile.TemporaryDirectory() as folder:
        lines = ["path,label,patient,x,y,radius"]
        for n in range(200):
            film[0, 0] = n
            Image.fromarray(film).save(Path(folder) / f"{n}.tif")
            lines.append(f"{n}.tif,{'BM'[n % 2]},{n},1200,2500,{100 + n}")
        (table := Path(folder) / "films.csv").write_text("\n".join(lines))
        row("Windows from 200 16-bit films of 4,000 x 5,000", *in_own_process(cutting, table))
