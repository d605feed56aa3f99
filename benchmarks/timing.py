import statistics
import time

import mammolab as ml
from mammolab.files import data_folder


def timed(job, repeats=5):
    """The median time of a job, and its answer. With several repeats, a first run warms it up."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return statistics.median(times[-repeats:]), answer


def seconds(job, repeats=5):
    return timed(job, repeats)[0]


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


def ratio_header(job, baseline):
    header(job, baseline, "Ours", "Ratio", "Target", "Ours on all cores")


def ratio_row(job, baseline, ours, target="", on_all_cores=None):
    """``baseline`` and ``ours`` are times on one thread each."""
    last = shown(on_all_cores) if on_all_cores else ""
    row(job, shown(baseline), shown(ours), f"{baseline / ours:.3g}x", target, last)


def ddsm_masses():
    return ml.load_images(data_folder() / "ddsm-masses" / "lesions.csv").rois(window="lesion")
