"""Close the figures that the examples open."""

import matplotlib.pyplot as plt


def pytest_runtest_teardown() -> None:
    plt.close("all")
