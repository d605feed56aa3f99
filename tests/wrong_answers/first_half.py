"""A plausible mistake for each exercise, as a change to its solution: (old text, new text)."""

MISTAKES = {
    "00.1": ("data.table", "rois.table"),
    "00.2": ("evaluate(other", "evaluate(model"),
    "01.1": ("(per_patient > 1).sum()", "per_patient[per_patient > 1].sum()"),
    "01.2": (" / brightness.std()", ""),
    "02.1": ("N // 2 + ", ""),
    "02.2": ("axis=1", "axis=0"),
    "02.3": ("98", "2"),
    "03.1": ("even & odd", "even | odd"),
    "03.2": ("(reached + 1) / (30 + 1)", "reached / 30"),
    "03.3": ("8194", "16384"),
    "04.1": ("model.score(rois.images, rois.labels)", 'result.metrics["accuracy"]'),
    "04.2": ("np.sqrt(below)", "(below**1 / 2)"),
    "05.1": ("random_state=n", "random_state=0"),
    "05.2": ('.set_params(dostfeatures__kind="real")', ""),
    "06.1": ('"by patient": patients', '"by patient": None'),
    "06.2": (".max(axis=1).mean()", ".max()"),
    "07.1": ("truth.pectoral", "truth.breast"),
    "07.2": ("isolate_breast(0.6 * film)", "0.6 * isolate_breast(film)"),
}
