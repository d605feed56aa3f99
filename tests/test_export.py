import os
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from numpy.testing import assert_allclose

import mammolab as ml

NAME = "=1+1 <script>x</script> $a^$"


@pytest.fixture(scope="module")
def outcomes(rois):
    samples, model = (
        ml.Samples(rois.images, rois.labels, ["@" + p for p in rois.patients], name=NAME),
        ml.dost_model(),
    )
    return [
        ml.evaluate(model, samples, random_state=17),
        ml.compare({NAME: model, "-" + NAME: model}, samples, random_state=17),
        ml.sweep(
            model,
            samples,
            {"alpha": [0.01, 0.1], "classifier": ["adaboost-rf", "svm"]},
            random_state=17,
            n_folds=3,
        ),
        ml.permutation_test(model, samples, 3, random_state=17),
    ]


@pytest.mark.parametrize("number", range(4))
def test_users_text_stays_text(number, outcomes, tmp_path):
    ml.export_csv(outcomes[number], tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    assert set(table["dataset"]) == {"'" + NAME} and set(table["protocol"]) == {"strict"}
    assert not table.select_dtypes(str).stack().str.match("[=+@-]").any()

    ml.export_html(outcomes[number], tmp_path / "a.html", title=NAME)
    page = BeautifulSoup((tmp_path / "a.html").read_text(encoding="utf-8"), "html.parser")
    assert page.h1.text == NAME and not page.find_all(["script", "link"])
    assert page.img and all(image["src"].startswith("data:") for image in page.find_all("img"))
    facts = {row.th.text: row.td.text for row in page.find_all("tr") if row.th and row.td}
    assert (facts["data set"], facts["seed"], facts["numpy"]) == (NAME, "17", np.__version__)
    assert "welchselector__alpha" in facts


def test_dollars_in_names_stay_text_in_plots(rois):
    samples = ml.Samples(
        rois.images, np.resize(["$a^$", "$b_$"], 60), name=NAME, classes=["$a^$", "$b_$"]
    )
    result = ml.evaluate(ml.dost_model(), samples)
    figures = [plot(result) for plot in (ml.plots.calibration, ml.plots.confusion, ml.plots.roc)]
    figures += [
        ml.plots.gallery(samples)[0],
        ml.plots.ecdf(pd.Series(range(60), name=NAME), samples.labels),
    ]
    for ax in figures:
        ax.figure.canvas.draw()
    assert figures[3].figure.get_suptitle() == NAME


def test_the_heat_maps_labels_do_not_collide(rois):
    grid = {"classifier": ["adaboost-rf", "parzen", "adaboost-rf", "svm", "ldc"], "alpha": [0.01]}
    swept = ml.sweep(ml.dost_model(), rois, grid, nested=False, n_folds=2)
    ax = ml.plots.heat_map(swept, ml.plots.panels(3)[0])
    assert ax.get_xticklabels()[0].get_rotation() > 0
    (wide := ml.plots.heat_map(swept, ml.plots.panels(size=(9, 3)))).figure.canvas.draw()
    boxes = [label.get_window_extent() for label in wide.get_xticklabels()]
    assert not any(a.overlaps(b) for a, b in pairwise(boxes))


def test_numbers_stay_numbers(outcomes, tmp_path):
    ml.export_csv(outcomes[1], tmp_path / "a.csv")
    assert_allclose(pd.read_csv(tmp_path / "a.csv")["difference"], outcomes[1].table["difference"])


@pytest.mark.parametrize("number", range(4))
def test_exports_say_how_to_repeat_the_run(number, outcomes, tmp_path):
    ml.export_csv(outcomes[number], tmp_path / "a.csv")
    ml.export_html(outcomes[number], tmp_path / "a.html")
    first = pd.read_csv(tmp_path / "a.csv").iloc[0]
    page = BeautifulSoup((tmp_path / "a.html").read_text(encoding="utf-8"), "html.parser")
    facts = {row.th.text: row.td.text for row in page.find_all("tr") if row.th and row.td}
    own = [{}, {"repeats": 5}, {"repeats": 1}, {"shuffles": 3}][number]
    for said in (first, facts):
        assert str(said["seed"]) == "17" and "folds by patient" in said["design"]
        assert "32 x 32" in said["windows"]
        assert all(int(said[name]) == value for name, value in own.items())
        if number == 2:
            assert float(said["nested_estimate"]) == pytest.approx(outcomes[2].nested["auc"])
    assert "WelchSelector()" in first["pipeline"]


def test_the_report_opens_with_the_cohort_and_takes_numbers_as_names(rois, tmp_path):
    samples = rois[:]
    samples.table["grade"] = [None] * 2 + [3, 4] * 29
    ml.export_html(ml.compare({10: ml.dost_model(), 20: "grade"}, samples), tmp_path / "a.html")
    page = BeautifulSoup((tmp_path / "a.html").read_text(encoding="utf-8"), "html.parser")
    rows = {row.th.text: [td.text for td in row("td")] for row in page.table.tbody("tr")}
    assert rows["all"] == ["58", str(len(set(rois.patients[2:])))]
    assert rows["benign"][0] == str((rois.labels[2:] == "benign").sum())
    assert rows["left out: grade is blank"][0] == "2"
    assert rows["left out: a normal film, with no lesion to cut"][0] == "60"
    assert "lesion windows of 32 x 32" in page.text


@pytest.mark.skipif(os.name == "nt", reason="Windows has neither these modes nor free links.")
def test_a_file_keeps_its_permissions_and_links(tmp_path):
    private, soft, hard = (tmp_path / name for name in ("private.csv", "soft.csv", "hard.csv"))
    private.touch(0o600)
    soft.symlink_to(private)
    ml.export_csv(pd.DataFrame({"first": [1]}), soft)
    assert soft.is_symlink() and "first" in private.read_text(encoding="utf-8")
    hard.hardlink_to(private)
    ml.export_csv(pd.DataFrame({"second": [1]}), private)
    assert "second" in hard.read_text(encoding="utf-8")
    assert private.stat().st_mode & 0o777 == 0o600
