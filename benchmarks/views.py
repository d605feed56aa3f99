"""From releasing a slider to the new picture, in Chromium, for every view of the course."""

import statistics
import tempfile
from pathlib import Path

from mammolab.course.copies import originals
from scripts.browser import PANEL, drag, lab, run_all

from .timing import header, row, shown


def _is_high(slider):
    handle = slider.locator(".noUi-handle")
    low, now, high = (float(handle.get_attribute(f"aria-value{n}")) for n in ("min", "now", "max"))
    return now - low > high - now


def main():
    times = {}
    with tempfile.TemporaryDirectory() as folder, lab(Path(folder)) as page:
        for notebook in originals():
            views = run_all(page, notebook.name).locator(
                ".jp-OutputArea-output:has(.widget-slider)"
            )
            for view in views.all():
                slider = view.locator(".widget-slider").first
                name = f"{notebook.name[:2]}, {slider.locator('.widget-label').inner_text()}"
                shares = (0.2, 0.85, 0.2) if _is_high(slider) else (0.85, 0.2, 0.85)
                times[name] = statistics.median(drag(page, slider, share) for share in shares)
            page.evaluate(f"async () => {{ await {PANEL}.sessionContext.shutdown() }}")
    header("Release to picture, on mini-MIAS", "Time", "Target")
    row(f"The median of {len(times)} views", shown(statistics.median(times.values())), "150 ms")
    for name in sorted(times, key=times.get)[:-4:-1]:
        row(f"Among the slowest: notebook {name}", shown(times[name]), "400 ms")
