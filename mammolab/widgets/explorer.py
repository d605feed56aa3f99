"""The main explorer. Notebook 00 introduces it."""

from collections import defaultdict
from html import escape
from numbers import Integral
from typing import Any

import ipywidgets as widgets
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from ..classifiers.named import CLASSIFIERS, make_classifier
from ..datasets.samples import Samples
from ..evaluation.cohort import check_samples
from ..evaluation.display import Captioned
from ..evaluation.protocols import PROTOCOLS, evaluate
from ..evaluation.result import Result
from ..features import FEATURES, DOSTFeatures, make_features
from ..models import lesion_model
from ..selection import WelchSelector
from .dashboard import Dashboard
from .view import View, alpha_slider

WHOLE_MODEL = "lesion_model"
MAX_PINS = 5


def _model(
    features: str, kind: str, alpha: float, classifier: str, n_trees: int
) -> tuple[Pipeline, list[str], dict[str, Any]]:
    """The pipeline, the code for each of its steps, and the settings that apply to it."""
    if features == WHOLE_MODEL:
        return lesion_model(), ["lesion_model()"], {}
    steps = [make_features(features)]
    applied = dict[str, Any]()
    if features == "dost":
        applied["kind"] = steps[0].kind = kind
    if isinstance(steps[0], DOSTFeatures):
        applied["alpha"] = float(f"{alpha:.6g}")
        steps.append(WelchSelector(applied["alpha"]))
    trees = {"n_trees": n_trees} if classifier == "adaboost-rf" else {}
    arguments = ", ".join([repr(classifier), *(f"{k}={v}" for k, v in trees.items())])
    code = [*map(repr, steps), f"make_classifier({arguments})"]
    model = make_pipeline(*steps, make_classifier(classifier, **trees))
    return model, code, applied | {"classifier": classifier} | trees


def _code(steps: list[str], protocol: str, shuffle: int | None) -> str:
    samples = "samples" if shuffle is None else f"samples.shuffled({shuffle})"
    return "\n".join(
        [
            "import mammolab as ml",
            "from sklearn.pipeline import make_pipeline\n",
            "# samples is what you gave to explore().",
            "model = make_pipeline(",
            *(f"    ml.{step}," for step in steps),
            ")",
            f"result = ml.evaluate(model, {samples}, protocol={protocol!r})",
        ]
    )


def _set_start_value(name: str, control: widgets.Widget, value: Any) -> None:
    """Give a control its first value, or say what it could be."""
    if isinstance(control, widgets.Dropdown) and value not in control.options:
        raise ValueError(f"{name} cannot be {value!r}. Choose from {', '.join(control.options)}.")
    if isinstance(control, widgets.IntSlider):
        if not isinstance(value, Integral) or value < 1:
            raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}.")
        control.max = max(control.max, value)
    control.value = bool(value) if isinstance(control, widgets.Checkbox) else value


class Explorer(View):
    """See :func:`explore`. ``result`` and ``code`` are the current setting's."""

    def __init__(self, samples: Samples, **start: Any) -> None:
        check_samples(samples)
        if samples.images.ndim != 3:
            raise ValueError("The explorer needs images. For a table of numbers, use sweep.")
        self.samples = samples
        self.dashboard = Dashboard()
        self.seed = 0
        self.pins: dict[str, tuple[str, Result]] = {}
        self.shuffles: dict[str, dict[int, float]] = defaultdict(dict)  # AUCs, by setting and seed.
        self.pin_table, self.listing = widgets.HTML(), widgets.HTML()
        controls = {
            "alpha": alpha_slider(start.pop("alpha", 7e-4)),
            "n_trees": widgets.IntSlider(20, min=1, max=100, description="trees"),
            "classifier": widgets.Dropdown(options=list(CLASSIFIERS)),
            "features": widgets.Dropdown(options=[*FEATURES, WHOLE_MODEL]),
            "kind": widgets.Dropdown(
                options=["magnitude", "real", "bands"], description="coefficients"
            ),
            "protocol": widgets.Dropdown(options=PROTOCOLS),
            "shuffle": widgets.Checkbox(description="shuffle labels"),
        }
        for name, value in start.items():
            if name not in controls:
                raise ValueError(
                    f"There is no control {name!r}. Choose from {', '.join(controls)}."
                )
            _set_start_value(name, controls[name], value)
        super().__init__(self._render, controls)
        actions = {
            "New shuffle": self.new_shuffle,
            "Pin this run": self.pin,
            "Clear pins": self.clear_pins,
        }
        buttons = [widgets.Button(description=text) for text in actions]
        for button, action in zip(buttons, actions.values()):
            button.on_click(action)
        code = widgets.Accordion([self.listing], titles=["Code for this setting"])
        self.children = [
            self.panel,
            self.picture,
            self.status,
            widgets.HBox(buttons),
            self.pin_table,
            code,
        ]

    def _render(self, protocol: str, shuffle: bool, **choices: Any) -> tuple[bytes, str]:
        model, steps, applied = _model(**choices)
        for name in ("alpha", "kind", "classifier", "n_trees"):
            # The space is kept, so that no control moves from under the pointer.
            self.controls[name].layout.visibility = "visible" if name in applied else "hidden"
        samples = self.samples.shuffled(self.seed) if shuffle else self.samples
        self.result = evaluate(model, samples, protocol)
        self.code = _code(steps, protocol, self.seed if shuffle else None)
        self.listing.value = f'<pre style="line-height: 1.4">{escape(self.code)}</pre>'
        values = [f"{k} {v}" if k in ("alpha", "n_trees") else v for k, v in applied.items()]
        self.setting = ", ".join([choices["features"], *values, protocol])
        figures = [f"{name} {self.result.metrics[name]:.3f}" for name in ("accuracy", "auc")]
        lines = ["; ".join([*figures, *self.result.notes])]
        if shuffle:
            lines.append(self._spread(self.shuffles[self.setting]))
            self.setting += f", shuffle {self.seed}"
        window = (samples.cut or {}).get("window")
        if "lesion" in choices["features"] and window in ("fixed", "breast"):
            lines.append(
                f"These are {samples.windows}, so expect a poor score. The lesion features need "
                'data.rois(window="lesion").'
            )
        curves = {"now" if self.pins else "": self.result} | {k: v[1] for k, v in self.pins.items()}
        return self.dashboard.draw(self.result, curves), "\n".join(lines)

    def _spread(self, seen: dict[int, float]) -> str:
        seen[self.seed] = self.result.metrics["auc"]
        if len(aucs := list(seen.values())) == 1:
            return "One shuffle can be lucky. Press New shuffle to see how far chance reaches."
        spread = f"from {min(aucs):.2f} to {max(aucs):.2f}, mean {sum(aucs) / len(aucs):.2f}"
        return f"{len(aucs)} shuffles at this setting: AUC {spread}"

    def new_shuffle(self, button: object = None) -> None:
        """Shuffle the labels in another way."""
        self.seed += 1
        if self.controls["shuffle"].value:
            self.update()
        self.controls["shuffle"].value = True

    def pin(self, button: object = None) -> None:
        """Keep the current run on show, once. Beyond five, the oldest goes."""
        if not self.error and self.setting not in [setting for setting, _ in self.pins.values()]:
            number = int(next(reversed(self.pins), "pin 0")[4:]) + 1
            self.pins[f"pin {number}"] = self.setting, self.result
            self._show_pins(dict(list(self.pins.items())[-MAX_PINS:]))

    def clear_pins(self, button: object = None) -> None:
        """Forget the pinned runs."""
        self._show_pins({})

    def _show_pins(self, pins: dict[str, tuple[str, Result]]) -> None:
        self.pins = pins
        shown = ["accuracy", "balanced_accuracy", "auc", "mcc"]
        rows = {k: {"setting": text, **result.metrics[shown]} for k, (text, result) in pins.items()}
        table = Captioned(
            pd.DataFrame.from_dict(rows, orient="index"), f"Pinned: {self.samples.name}"
        )
        self.pin_table.value = (
            f'<div class="jp-RenderedHTMLCommon">{table._repr_html_()}</div>' if pins else ""
        )
        self.update()


def explore(samples: Samples, **start: Any) -> Explorer:
    """Tune a pipeline live, and see its ROC curve, confusion matrix and measures.

    Parameters
    ----------
    samples : Samples
        From ``data.rois()`` or ``data.breasts()``.
    **start
        First values for ``alpha``, ``n_trees``, ``classifier``, ``features``, ``kind``,
        ``protocol`` and ``shuffle``. A slider stretches to reach its value.

    Returns
    -------
    widget
        Show it as the last line of a cell. It has the current ``result``, and its ``code``.

    Examples
    --------
    >>> import mammolab as ml
    >>> explore(ml.make_phantoms(20).rois(32), n_trees=500).controls["n_trees"].value
    500
    """
    return Explorer(samples, **start)
