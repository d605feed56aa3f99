"""numpydoc's validation of every public function and class, and of the methods that we define."""

import inspect
import sys

from numpydoc.validate import validate

import mammolab as ml

# A summary, each parameter with its type and meaning, what is returned, and an example.
CHECKS = {"GL06", "GL07", "GL08", "SS01", "PR01", "PR02", "PR04", "PR07", "PR10", "RT01", "EX01"}
SCIKIT_LEARNS = {"fit", "transform", "predict", "predict_proba", "get_feature_names_out"}


def public_names():
    """Each name, with the checks that do not apply to it."""
    for module in (ml, ml.plots):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                # Users get a Result from evaluate, and never build one.
                yield f"{module.__name__}.{name}", {"PR01"} if value is ml.Result else set()
            for method, member in vars(value).items() if inspect.isclass(value) else ():
                if inspect.isfunction(member) and method[0] != "_" and method not in SCIKIT_LEARNS:
                    yield f"{module.__name__}.{name}.{method}", {"EX01"}


if __name__ == "__main__":
    errors = [
        f"{name}: {message}"
        for name, waived in public_names()
        for code, message in validate(name)["errors"]
        if code in CHECKS - waived
    ]
    sys.exit("\n".join(errors) or None)
