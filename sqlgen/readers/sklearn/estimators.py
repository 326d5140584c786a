"""The final estimator: its coefficients, and how they become a prediction."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlgen.errors import InputError
from sqlgen.model import Family, Link, Mean, Softmax
from sqlgen.readers.sklearn.calibration import calibrated
from sqlgen.readers.sklearn.columns import Slot
from sqlgen.readers.sklearn.fits import IDENTITY, LOGIT, AgainstRest, Fit, Named, classes_of, linear
from sqlgen.readers.sklearn.steps import look_up, selected, through
from sqlgen.readers.sklearn.targets import with_target_undone


def read_fit(estimator: Any, slots: Sequence[Slot]) -> Fit | Named:
    reader = look_up(_ESTIMATORS, estimator, "predict")
    if reader is None:
        raise InputError(
            f"{type(estimator).__name__} is not a linear model that sqlgen reads. If it wraps one, pass that. For "
            "trees and networks, see the packages orbital and tidypredict; to approximate one, sqlgen.recover()."
        )
    return reader(estimator, slots)


def read_linear_fit(estimator: Any, slots: Sequence[Slot]) -> Fit:
    """For an estimator inside another."""
    fit = read_fit(estimator, slots)
    if not isinstance(fit, Fit):
        raise InputError(
            f"this {type(estimator).__name__} cannot stand inside another estimator. Refit with it outermost."
        )
    return fit


def _regressor(estimator: Any, slots: Sequence[Slot]) -> Fit:
    return linear(estimator, slots, Mean(IDENTITY))


def _tweedie(estimator: Any, slots: Sequence[Slot]) -> Fit:
    power = estimator.power
    link = estimator.link if estimator.link != "auto" else "log" if power > 0 else "identity"
    named = {0: "gaussian", 1: "poisson", 2: "gamma", 3: "inverse-gaussian"}.get(power)
    family = Family(named) if named else Family("tweedie", variance_power=power)
    return linear(estimator, slots, Mean(Link(link)), family)


def _logistic(estimator: Any, slots: Sequence[Slot]) -> Fit:
    classes = classes_of(estimator)
    strategy = getattr(estimator, "multi_class", None)
    if len(classes) == 2:
        fit = linear(estimator, slots, Mean(LOGIT, classes))
        # Up to version 1.7, this option gave the two classes the predictors -eta and eta.
        return fit.rescaled(2) if strategy == "multinomial" else fit
    is_against_rest = (
        strategy == "ovr" or getattr(estimator, "solver", None) == "liblinear" or hasattr(estimator, "loss")
    )
    return linear(estimator, slots, AgainstRest(classes, LOGIT) if is_against_rest else Softmax(classes))


def _margin_classifier(estimator: Any, slots: Sequence[Slot]) -> Fit:
    classes, name = classes_of(estimator), type(estimator).__name__
    if getattr(estimator, "loss", None) == "log_loss":
        return _logistic(estimator, slots)
    if hasattr(estimator, "predict_proba"):
        raise InputError(
            f"the probabilities of this {name} are not logistic. Use a log loss, or CalibratedClassifierCV."
        )
    if len(classes) > 2 and hasattr(estimator, "support_"):
        raise InputError(f"this {name} is a model for each pair of classes, which is not supported. Fit a LinearSVC.")
    return linear(
        estimator, slots, Mean(IDENTITY, classes, 0.0) if len(classes) == 2 else AgainstRest(classes, IDENTITY)
    )


def _one_against_rest(estimator: Any, slots: Sequence[Slot]) -> Fit:
    fits, classes = [read_linear_fit(each, slots) for each in estimator.estimators_], classes_of(estimator)
    response = fits[0].response
    if estimator.multilabel_ or not isinstance(response, Mean) or not response.classes:
        raise InputError("OneVsRestClassifier: it must choose one class, with classifiers. Pass each of `estimators_`.")
    predictors = [fit.predictors[0] for fit in fits]
    return Fit(
        predictors, replace(response, classes=classes) if len(fits) == 1 else AgainstRest(classes, response.link)
    )


def _calibrated(estimator: Any, slots: Sequence[Slot]) -> Fit | Named:
    return calibrated(estimator, [read_linear_fit(fold.estimator, slots) for fold in estimator.calibrated_classifiers_])


def _transformed_target(estimator: Any, slots: Sequence[Slot]) -> Fit | Named:
    return with_target_undone(read_linear_fit(estimator.regressor_, slots), estimator.transformer_)


def _thresholded(estimator: Any, slots: Sequence[Slot]) -> Fit:
    fit = read_linear_fit(getattr(estimator, "estimator_", estimator.estimator), slots)
    response = fit.response
    assert isinstance(response, Mean)  # scikit-learn thresholds only two classes
    on_logit = estimator.response_method == "decision_function" and response.link.gives_probability
    if on_logit or getattr(estimator, "pos_label", None) not in (None, response.classes[1]):
        raise InputError(f"{type(estimator).__name__}: the threshold must be on the second class's probability.")
    cut = estimator.best_threshold_ if hasattr(estimator, "cv") else estimator.threshold
    if cut == "auto":
        cut = 0.5 if response.link.gives_probability else 0.0
    # scikit-learn gives the second class at the threshold itself.
    return replace(fit, response=replace(response, threshold=math.nextafter(cut, -math.inf) if cut else 0.0))


_ESTIMATORS: dict[str, Callable[[Any, Sequence[Slot]], Fit | Named]] = {
    "Pipeline": lambda pipeline, slots: read_fit(pipeline.steps[-1][1], through(pipeline.steps[:-1], slots)),
    "BaseSearchCV": lambda search, slots: read_fit(search.best_estimator_, slots),
    "FrozenEstimator": lambda frozen, slots: read_fit(frozen.estimator, slots),
    "RANSACRegressor": lambda ransac, slots: read_fit(ransac.estimator_, slots),
    "RFE": lambda selector, slots: read_fit(selector.estimator_, selected(selector, slots)),
    "TransformedTargetRegressor": _transformed_target,
    "CalibratedClassifierCV": _calibrated,
    "OneVsRestClassifier": _one_against_rest,
    "BaseThresholdClassifier": _thresholded,
    "PoissonRegressor": lambda glm, slots: linear(glm, slots, Mean(Link("log")), Family("poisson")),
    "GammaRegressor": lambda glm, slots: linear(glm, slots, Mean(Link("log")), Family("gamma")),
    "TweedieRegressor": _tweedie,
    **dict.fromkeys(("LogisticRegression", "LinearDiscriminantAnalysis"), _logistic),
    **dict.fromkeys(("LinearClassifierMixin", "BaseSVC"), _margin_classifier),
    **dict.fromkeys(("LinearModel", "BaseSGDRegressor", "SVR", "NuSVR"), _regressor),
}
