"""CPU seconds to import a fit once its library is loaded, with 5,000 training rows and with ten times as many.

The mixed model has a group for every 25 rows, and glum a level. Needs R's packages and the `heavy` extra.
Run: python -m benchmarks.fits
"""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from interpret.glassbox import ExplainableBoostingClassifier
from lifelines import CoxPHFitter
from optbinning import BinningProcess, Scorecard
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

import sqlgen
from benchmarks.workloads import cpu_seconds
from sqlgen.readers.r import exporter_script

#: Fits each model, and prints the CPU seconds that exporting its saved file takes.
R_FITS = r"""
suppressMessages({library(mgcv); library(survival); library(lme4); library(pscl); library(rms); library(caret)})
invisible(compiler::enableJIT(0))
set.seed(1)
n <- as.integer(commandArgs(TRUE))
d <- data.frame(x = runif(n), z = rnorm(n), g = factor(sample(5, n, TRUE)), group = factor(sample(n / 25, n, TRUE)))
d <- transform(d, y = sin(6 * x) + z + rnorm(n), time = rexp(n, exp(z)), count = rpois(n, exp(z)) * (runif(n) < 0.7))
fits <- alist(
  gam = bam(y ~ s(x) + s(z, by = g), data = d),
  coxph = coxph(Surv(time) ~ x + z + strata(g), d, model = TRUE),
  lmer = lmer(y ~ x + g + (z | group), d, control = lmerControl(calc.derivs = FALSE)),
  hurdle = hurdle(count ~ x + z + g, d),
  lrm = lrm(y > 0 ~ rcs(x, 5) * g + z, d),
  train = train(y ~ x + z + g, d, method = "lm", preProcess = c("YeoJohnson", "pca"), trControl = trainControl("none"))
)
for (name in names(fits)) {
  saveRDS(suppressMessages(eval(fits[[name]])), "fit.rds")
  seconds <- system.time(sqlgen_export("fit.rds", paste0(name, ".json"), times = if (name == "coxph") 1:2))
  cat(name, seconds[1] + seconds[2], "\n")
}
"""


def load_seconds(source, **options):
    return cpu_seconds(sqlgen.load, source, **options)[0]


def r_seconds(rows):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "exporter.R").write_text(exporter_script())
        Path(folder, "fits.R").write_text('source("exporter.R")' + R_FITS)
        command = ["Rscript", "fits.R", str(rows)]
        lines = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.splitlines()
        return {name: float(took) + load_seconds(Path(folder, f"{name}.json")) for name, took in map(str.split, lines)}


def python_seconds(rows):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, 9))).add_prefix("x")
    y = x.x0 + x.x1 * x.x2 + rng.logistic(size=rows) > 0
    grouped = x.assign(group=pd.Categorical(rng.integers(0, rows // 25, rows).astype(str)))
    fits = {
        "glum": GeneralizedLinearRegressor(family="binomial", alpha=0.01).fit(grouped, y),
        "EBM": ExplainableBoostingClassifier(interactions=5, outer_bags=2, max_rounds=200, n_jobs=1).fit(x, y),
        "Scorecard": Scorecard(BinningProcess(list(x)), LogisticRegression()).fit(x, y),
        "isotonic": CalibratedClassifierCV(LogisticRegression(), method="isotonic").fit(x, y),
        "quantiles": make_pipeline(QuantileTransformer(), LogisticRegression()).fit(x, y),
    }
    cox = CoxPHFitter().fit(x.assign(time=rng.exponential(np.exp(x.x0))), "time")
    return {name: load_seconds(fit) for name, fit in fits.items()} | {"lifelines": load_seconds(cox, times=[1, 2])}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    usual, tenfold = (python_seconds(rows) | r_seconds(rows) for rows in (5_000, 50_000))
    print(f"{'fit':10} {'usual':>7} {'tenfold':>8} {'ratio':>6}")
    for name, seconds in usual.items():
        print(f"{name:10} {seconds:6.2f}s {tenfold[name]:7.2f}s {tenfold[name] / seconds:6.1f}")
