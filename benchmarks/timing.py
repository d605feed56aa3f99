import statistics
import time

import mammolab as ml
from mammolab.files import data_folder


def seconds(job, repeats=5):
    """The median time of a job. With more than one repeat, a first run warms it up."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times[-repeats:])


def shown(value):
    if value >= 100:
        return f"{value:,.0f} s"
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def ratio_row(job, baseline, ours, target="", alone=None):
    others = [f"{shown(alone)}, {baseline / alone:.3g}x"] if alone else []
    row(job, shown(baseline), shown(ours), f"{baseline / ours:.3g}x", target, *others)


def ddsm_masses():
    return ml.load_images(data_folder() / "ddsm-masses" / "lesions.csv").rois()
