# Fits every case, and writes under the folder given: NAME.json (the export), NAME.csv (R's own predictions on
# new.csv), NAME.error for a fit that the exporter refuses, and a few saved fits.
source("rows.R")

breaks <- c(17, 30, 50, 80)
middle <- 4.5
in_function <- function(degree) lm(y ~ poly(x, degree), d)
X <- as.matrix(d[c("x", "z", "age", "my col", "gy2")])

cases <- alist(
  plain = lm(y ~ x + z + g, d),
  intercept_only = lm(y ~ 1, d),
  no_intercept = lm(y ~ 0 + x + g + h, d),
  no_intercept_interaction = lm(y ~ 0 + x:g + z:h, d),
  product_alone = lm(y ~ x:z, d),
  crossed = lm(y ~ g * h * z, d),
  nested = lm(y ~ g / h + g / x, d),
  dot = lm(y ~ . - odd - z, d[c("y", "x", "odd", "g", "z")]),
  weighted = lm(y ~ x + g, d, weights = count, subset = age > 20),
  aov = aov(y ~ g * h, d),
  slim = lm(y ~ log(x) + factor(k), d, model = FALSE, qr = FALSE),
  transforms = lm(y ~ log(x) + I(x^2) + sqrt(x) + exp(-z) + abs(z) + log1p(count) + log10(age) + log(exposure, 2) + I(1 / x), d),
  hinges = lm(y ~ pmin(x, 4) + pmax(age - 50, 0) + ifelse(z > 0, z, 0) + I(x > 3 & z < 1) + I(!flag), d),
  rounding = lm(y ~ I(age %% 7) + I(age %/% 10) + round(count / 2) + sign(z) + trunc(3 * z) + as.integer(x > 4) + sin(2 * pi * x) + qlogis(x / 11), d),
  decimal_ties = lm(y ~ round(age / 20, 1) + round(-age / 200, digits = 2) + round(5 * age, -1) + factor(round(count / 20, 1)), d),
  text_tests = lm(y ~ I(g == "y2") + I(h %in% c("east", "west")):x + I(gappy %in% "a") + as.numeric(odd != "NO"), d),
  imputed = lm(y ~ ifelse(is.na(holes), 0.5, holes) + is.na(holes), d),
  scaled = lm(y ~ scale(x) * g + scale(log(age), scale = FALSE) + scale(z, center = FALSE), d),
  poly = lm(y ~ poly(x, 3) + poly(year, 4) + poly(z, 2, raw = TRUE), d),
  poly_by_level = lm(y ~ poly(x, 2) * g + stats::poly(z, 1), d),
  poly_of_two = lm(y ~ poly(x, z, degree = 2), d),
  poly_in_function = in_function(1 + 2),
  bs = lm(y ~ bs(x, df = 6) + splines::bs(age, knots = c(30, 50), degree = 1), d),
  bs_full = lm(y ~ 0 + bs(x, df = 5, degree = 2, intercept = TRUE), d),
  bs_knot_on_boundary = lm(y ~ bs(skewed, df = 6), d),
  ns = lm(y ~ ns(x, 4) + ns(log(age), df = 2) + ns(z, 1), d),
  ns_by_level = lm(y ~ ns(x, knots = c(3, 6), Boundary.knots = c(2, 8)) * g, d),
  spline_product = lm(y ~ ns(x, 2):bs(z, 3), d),
  bands = lm(y ~ cut(age, c(18, 30, 50, 80), include.lowest = TRUE) + cut(z, c(-Inf, 0, 1, Inf)), d),
  bands_left = lm(y ~ cut(age, seq(0, 110, 10), right = FALSE) * flag, d),
  bands_labelled = lm(y ~ relevel(cut(age, breaks, labels = c("young", "mid", "old")), "mid") + cut(x, c(0, 3, 6, 10), labels = FALSE), d),
  bands_ordered = lm(y ~ cut(age, c(0, 30, 50, 99), ordered_result = TRUE), d),
  ordered = lm(y ~ f * x, d),
  contrasts = lm(y ~ g * h + f, d, contrasts = list(g = "contr.sum", h = "contr.helmert", f = "contr.SAS")),
  contrasts_custom = lm(y ~ C(factor(g), sum) + C(f, poly, 1) + h, d, contrasts = list(h = MASS::contr.sdif(4))),
  typed_levels = lm(y ~ factor(k) + flag * x + as.factor(dose) + factor(big) + coded, d),
  level_and_number = lm(y ~ factor(k) + k:x, d),
  relabelled = lm(y ~ factor(k, c(8, 6, 4), c("big", "small", "small")) + relevel(factor(h), ref = "west") + reorder(g, y), d),
  labels_alone = glm(bought ~ factor(k, labels = c("s", "m", "l")), binomial, d),
  computed_levels = lm(y ~ factor(pmin(count, 3)) + factor(age %/% 20) + ifelse(x > 6, "hi", ifelse(x > 3, "mid", "lo")) + factor(z > 0), d),
  empty_band = lm(y ~ cut(age, c(0, 30.2, 30.4, 30.6, 50.2, 50.4, 99)) * z, d),
  missing_band = lm(y ~ addNA(cut(holes, c(-Inf, 0.3, 0.6, Inf))), d),
  missing_or_outside_band = lm(y ~ addNA(cut(holes, c(0.1, 0.5, 0.8), include.lowest = TRUE)) * flag, d),
  scaled_column = glm(bought ~ x * g + I(x^2), binomial, within(d, x <- matrix(x))),
  intervals = lm(y ~ factor(findInterval(age, c(30, 50))) + findInterval(z, 0), d),
  level_codes = glm(bought ~ as.numeric(f) * x, binomial, d),
  interaction = lm(y ~ interaction(g, h) + interaction(flag, factor(k), sep = "_", lex.order = TRUE):x, d),
  date = lm(y ~ day + g, d),
  date_as_number = lm(y ~ as.numeric(day) + z, d),
  date_curve = glm(claims ~ ns(day, 3) + I(day >= "2021-03-01") + I(start < as.Date("2020-01-01")), poisson, d),
  date_differences = lm(y ~ as.numeric(day - start) + I(as.numeric(day - as.Date("2020-01-01"))^2) + sqrt(as.numeric(difftime(day, start, units = "weeks"))), d),
  calendar = lm(y ~ weekdays(day) + months(day, TRUE) + factor(format(start, "%Y")) + as.numeric(format(day, "%Y")), d),
  calendar_tests = lm(y ~ I(weekdays(day) %in% c("Saturday", "Sunday")) + format(day, "%m") + as.integer(format(start, "%w")), d),
  robust = MASS::rlm(y ~ poly(x, 2) + g + offset(z), d),
  code_test = glm(y ~ I(coded == 2), data = d),
  stripped = local({ fit <- glm(bought ~ x + g, binomial, d); fit$qr$qr <- NULL; fit }),
  missing_level = lm(y ~ addNA(gappy) * x, d),
  missing_level_excluded = lm(y ~ factor(gappy, exclude = NULL), d),
  odd_levels = lm(y ~ odd + odd:z, d),
  odd_names = lm(y ~ `my col` * `1st` + order + log(Sepal.Length) + I(`my col`^2) + g + gy2, d),
  aliased = lm(y ~ x + I(2 * x) + z + g + I(g == "z3"), d),
  constant_by_name = glm(bought ~ I(x - middle), binomial, d),
  lm_offset = lm(y ~ x + offset(2 * z), d),
  logit = glm(answer ~ x + g + ns(age, 3), binomial, d),
  probit = glm(I(y > 0) ~ x + z, binomial("probit"), d),
  cloglog = glm(bought ~ x + offset(log(exposure)), binomial("cloglog"), d),
  cauchit = glm(cbind(claims, count + 1) ~ x + g, quasibinomial("cauchit"), d),
  poisson_offsets = glm(claims ~ x + offset(log(exposure)) + offset(z / 10), poisson, d, offset = log(age)),
  offset_alone = glm(claims ~ 0 + offset(log(exposure)), poisson, d),
  dollar_offset = glm(claims ~ x, poisson, d, offset = log(d$exposure)),
  sqrt_link = glm(count ~ x, quasipoisson("sqrt"), d),
  gamma = glm(positive ~ x + g, Gamma, d),
  gamma_log = glm(positive ~ x + g, Gamma("log"), d, weights = exposure),
  inverse_gaussian = glm(positive ~ x, inverse.gaussian, d),
  power_link = glm(positive ~ x + z, quasi(power(1 / 3), "mu"), d),
  tweedie = glm(claims ~ x, modifyList(quasipoisson(), list(family = "Tweedie", link = "mu^0")), d),
  first_against_the_rest = glm(grade ~ x, binomial, d),
  negative_binomial = MASS::glm.nb(claims ~ x + g + offset(log(exposure)), d),
  multinom = nnet::multinom(h ~ poly(x, 2) + g + flag, d, trace = FALSE),
  multinom_of_two = nnet::multinom(answer ~ x + g, d, trace = FALSE),
  polr = MASS::polr(grade ~ x + g + ns(age, 2), d),
  polr_probit = MASS::polr(grade ~ x + f, d, method = "probit"),
  polr_loglog = MASS::polr(grade ~ x, d, method = "loglog"),
  polr_cloglog = MASS::polr(grade ~ x, d, method = "cloglog"),
  glmnet = glmnet::glmnet(X, d$y, lambda = 0.1),
  glmnet_cv = glmnet::cv.glmnet(X, d$answer, family = "binomial", nfolds = 3, nlambda = 10),
  glmnet_poisson = glmnet::glmnet(X, d$claims, "poisson", lambda = 0.01, alpha = 0.5),
  glmnet_multinomial = glmnet::glmnet(X, as.character(d$grade), "multinomial", lambda = 0.02),
  glmnet_family = glmnet::glmnet(X, d$bought, binomial("probit"), lambda = 0.02)
)

predictions <- function(name, fit) {
  if (name == "dollar_offset") fit$call$offset <- quote(log(exposure))
  if (name == "scaled_column") new$x <- matrix(new$x)
  if (name == "slim") fit <- update(fit, qr = TRUE)
  if (inherits(fit, c("glmnet", "cv.glmnet"))) {
    values <- drop(predict(fit, as.matrix(new[colnames(X)]), type = "response"))
  } else {
    values <- predict(fit, new, type = if (inherits(fit, "lm")) "response" else "probs")
  }
  if (is.matrix(values)) return(setNames(data.frame(values), paste0("probability_", colnames(values))))
  table <- data.frame(prediction = values)
  if (inherits(fit, "lm") && !name %in% c("slim", "robust", "stripped", "offset_alone")) table$se <- predict(fit, new, se.fit = TRUE)$se.fit
  table
}

for (name in names(cases)) {
  fit <- eval(cases[[name]])
  sqlgen_export(fit, paste0(name, ".json"))
  write_exactly(predictions(name, fit), paste0(name, ".csv"))
}

tampered <- function(change, fit = lm(y ~ log(x) + g, d)) {
  force(fit)
  eval(substitute(change))
  fit
}
with_own_log <- function() {
  log <- function(x) { file.create("ran"); base::log(x) + 1 }
  lm(y ~ log(x), d)
}
# These have no predictions: each is refused, or needs an option.
others <- alist(
  mean = lm(y ~ I(x - mean(x)), d),
  maximum = lm(y ~ I(x / max(x)), d),
  inner_scale = lm(y ~ I(scale(x)^2), d),
  inner_poly = lm(y ~ poly(x, 2)[, 1], d),
  counted_breaks = lm(y ~ cut(x, 4), d),
  quantile_breaks = lm(y ~ cut(x, quantile(x)), d),
  inner_level_codes = lm(y ~ I(as.numeric(f)^2), d),
  incomplete_interaction = lm(y ~ interaction(g, h), d, subset = g != "x1" | h != "east"),
  summed_interaction = lm(y ~ C(interaction(g, h), sum), d),
  split_interaction = lm(y ~ interaction(g, dose), d),
  skip_missing = lm(y ~ pmin(holes, 0.5, na.rm = TRUE), d),
  matrix = lm(d$y ~ X),
  moment = lm(y ~ day, transform(d, day = as.POSIXct(day))),
  day_of_month = lm(y ~ format(day, "%d"), d),
  two_outcomes = lm(cbind(y, z) ~ x, d),
  subclass = tampered(class(fit) <- c("brglm", "glm", "lm")),
  relaxed = glmnet::glmnet(X, d$y, relax = TRUE, nlambda = 3),
  path = glmnet::glmnet(X, d$y),
  polr_offset = MASS::polr(grade ~ x + offset(z), d),
  misnamed_link = tampered(fit$family$link <- "logit", glm(bought ~ x, binomial("probit"), d)),
  own_log = with_own_log(),
  changed_constant = tampered(middle <<- 5, glm(bought ~ I(x - middle), binomial, d)),
  code_in_predvars = tampered(attr(fit$terms, "predvars")[[3]] <- quote(log(x + file.create("ran")))),
  code_in_settings = tampered(attr(fit$terms, "predvars")[[3]] <- quote(cut(x, c(0, file.create("ran"))))),
  code_in_contrasts = tampered(fit$contrasts$g <- "file.create"),
  code_in_offset = tampered(fit$call$offset <- quote(file.create("ran"))),
  logical_in_arithmetic = lm(y ~ I(x * flag), d[]),
  dollars = lm(d$y ~ d$x + log(d[["age"]]) + d[, "g"]),
  vector_offset = do.call(glm, list(claims ~ 1, poisson, d, offset = log(d$exposure))),
  glmnet_overflowing = glmnet::glmnet(X * 1e-4 + 1, as.character(d$grade), "multinomial", lambda = 0.02),
  glmnet_offset = glmnet::glmnet(X, d$claims, "poisson", offset = log(d$exposure), lambda = 0.01),
  glmnet_dummies = glmnet::glmnet(model.matrix(~ log(x) + h + z:flag, d), d$y, lambda = 0.001)
)
export_or_refuse(others)
fit <- eval(others$glmnet_dummies)
write_exactly(data.frame(prediction = drop(predict(fit, model.matrix(~ log(x) + h + z:flag, new)))), "glmnet_dummies.csv")

logit <- eval(cases$logit)
banded <- eval(cases$bands_labelled)
saveRDS(lm(y ~ ns(as.numeric(day), 2), d), "date_curve.rds")
saveRDS(eval(cases$date_as_number), "date_as_number.rds")
saveRDS(logit, "logit.rds")
saveRDS(banded, "banded.rds")
save(logit, banded, breaks, file = "workspace.RData")

# A file that is a promise, which R before 4.4 runs as soon as the object is looked at.
call <- tail(strsplit(rawToChar(serialize(call("file.create", file.path(getwd(), "ran")), NULL, TRUE, version = 2)), "\n")[[1]], -4)
writeLines(c("A", "2", "262658", "131840", "1029", "253", "252", call), "promise.rds")
