"""For each exercise of notebooks 08 to 15, a change to its solution that makes a likely mistake."""

MISTAKES = {
    "08.1": ("np.indices((128, 128))[0]", "np.indices((128, 128))[1]"),
    "08.2": ("np.median", "np.mean"),
    "09.1": ("for axis in (1, 0)", "for axis in (0, 1)"),
    "09.2": ("[64:192]", "[:128]"),
    "10.1": ("log_densities(new[", "log_densities(known["),
    "10.2": ("ml.DWTFeatures(), search)", "ml.DWTFeatures(), search.fit(X, y).best_estimator_)"),
    "11.1": (
        '"lesion or normal": merged',
        '"lesion or normal": windows[windows.labels != "benign"]',
    ),
    "11.2": ('metrics["balanced_accuracy"]', 'metrics["accuracy"]'),
    "11.3": ("breasts, repeats=1", "windows, repeats=1"),
    "12.1": ('answer = simple.metrics["auc"]', 'answer = simple.metrics["accuracy"]'),
    "12.2": (', pool="breast"', ""),
    "13.1": ("flipped(data).rois", "data.rois"),
    "13.2": ('new_films.rois(window="lesion")', "new_films.rois()"),
    "14.1": (".min()", ".max()"),
    "14.2": ("films.isin(marked)", "marked.isin(films)"),
    "15.1": ('answer = local.metrics["auc"]', 'answer = local.metrics["accuracy"]'),
    "15.2": ("at(sensitivity=0.9)", "at(specificity=0.9)"),
}
