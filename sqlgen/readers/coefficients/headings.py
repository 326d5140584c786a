"""What people call the columns of a coefficient table. Each list is in order of preference."""

import re
from collections.abc import Sequence

TERM = "term terms variable variables ratingfactor feature features featurename predictor predictors parameter "
TERM += "covariate input name names variablename var characteristic effect factor row rowname index"
LEVEL = "level levels level1 factorlevel category band bin class group attribute"
POINTS = "points point score scorecardpoints partialscore"
OUTCOME = "ylevel classlabel"
#: An estimate may have been exponentiated, but these have not.
LOGS = "coefficient coefficients coef coefs coeff beta b logodds"
COEFFICIENT = f"estimate estimates {LOGS} parameterestimate est"
_NOT_LOG = "(?!log|ln|.*(?:log|logscale|ln)$)"
#: Headings of exponentiated coefficients, with the link that they suggest.
_RATIOS = {
    rf"{_NOT_LOG}.*oddsratio.*|a?or|adj(?:usted)?or": "logit",
    rf"{_NOT_LOG}.*(?:relativit|multiplier|(?:rate|risk)ratio|relativerisk).*|irr|rr|factor": "log",
    rf"{_NOT_LOG}.*hazardratio.*|hr|exp(?:b|beta|coef|coefficient|estimate)": None,
}

#: Columns that say how well a coefficient is known, by what they hold.
STANDARD_ERROR = "stderror stderr se standarderror secoef"
STATISTIC = "statistic z t zvalue tvalue zscore tstat"
LOWER = "conflow cilow cilower lower lowerci lcl 25 0025 lower95"
UPPER = "confhigh cihigh ciupper upper upperci ucl 975 0975 upper95"
DESCRIPTIVE = f"{STANDARD_ERROR} {STATISTIC} {LOWER} {UPPER} p pvalue pval prt prz pt pz sig sd df n count wald id no"

#: What a term was standardised by. The second of each pair may only describe the training data.
CENTRE, MEAN = "center centre scalermean", "mean mu featuremean trainmean trainingmean"
SCALE, DEVIATION = "scale scalerscale scalerstd", "std sd stdev stddev standarddeviation sigma featurestd trainstd"
#: More columns that leave the score as it is.
_HARMLESS = re.compile(
    # how well a coefficient is known
    r"\w*(?:error|err|stat|statistic|chisq|chisquare|chi2|pvalue|pval|interval|vif)\d*|\w*(?:signif|confidence)\w*"
    r"|(?:robust|naive|adj\w*)?(?:se|[ptzq])|pr(?:ob)?(?:[tzf]|chi\w*)?|[ptzqsf]val\w*|padj\w*|stars?|tolerance"
    r"|\d*(?:ci|cl|cri|hdi|hpd|conf|confint)?\d*(?:lo|hi|low|high|lower|upper|lwr|upr|[lu]|[lu]b|[lu]c[il])?\d*(?:ci|cl)?"
    r"|(?:lower|upper)(?:\d+|c[il]|conf|wald)\w*|(?:or|rr|hr|irr)(?:ci)?(?:lower|upper|low|high)|[qx]\d+|rhat"
    r"|ess\w*|(?:bulk|tail)ess|neff|mcse\w*"
    # how much data it rests on
    r"|\w*(?:exposure|polic|claim|volume|share|percent|pct|premium|observ|record|sample|loss|incurred)\w*|\w*counts?|weights?"
    r"|n(?:obs|events?)|freq\w*|events?|cases|severity|actual|credibility"
    # remarks, and other views of it
    r"|\w*(?:note|comment|description|remark|label|source|meaning|interpretation|author|version|date)s?|desc"
    r"|abs\w*|\w*(?:abs|importance|magnitude|rank)|odds|exp(?:est\w*|coef\w*|beta|b)|unnamed\d*|rownames?"
    # which fit it is from
    r"|model\w*|(?:est|var|variable|term|feature|data)?type|method|outcome|response|dependent|target|component"
    r"|step|lambda|penalty|devratio|(?:is)?(?:ref|reference|base|baseline)(?:row|level)?"
)
#: These are not the name of another model, in a table that has a column for each.
CHANGES_MEANING = re.compile(
    r"\w*woe\w*|weightofevidence|cap|floor|m(?:in|ax)(?:imum)?|power|exponent|knot|shift|offset|units?|per"
)
_STANDARDISED = re.compile(
    r"(?i)(?<!un)(?<!non)(?<!non[-_ ])(?:standardi[sz]ed|scaled|normali[sz]ed)|z[-_ ]?scored"
    r"|std[._ ]?(?:coef|beta|est|b\b)"
    r"|(?:coef\w*|beta|estimate)[._ ]std$|per[-_ ]?(?:1|one)?[-_ ]?(?:sd|std|standard dev)"
)

#: A cell that starts so, alone under a table, is no row of it. Five words make a sentence.
FOOTNOTE = re.compile(r"(?i)\s*(?:(?:notes?|sources?|signif\S*)[: ]|notes?$|[*†#]|(?:\S+ ){4})")
#: The label of an intercept. A workbook has more ways to say it, since its base rate may stand anywhere.
BASE_RATE = re.compile(r"(?i)base(?:line)?(?:[\s_]?(?:rate|value|level|premium|frequency|odds))?")

_ALL = frozenset(f"{TERM} {LEVEL} {COEFFICIENT} value weight".split())


def word(heading: str) -> str:
    """A heading without case, spaces or punctuation: `Std. Error` and `std.error` are one word."""
    return re.sub(r"[\W_]", "", heading).lower()


def is_heading(cell: str) -> bool:
    return word(cell) in _ALL or is_ratio(word(cell))


def is_ratio(heading: str) -> bool:
    return any(re.fullmatch(pattern, heading[:100]) for pattern in _RATIOS)


def is_harmless(heading: str) -> bool:
    return heading in DESCRIPTIVE.split() or bool(_HARMLESS.fullmatch(heading[:100]))


def says_standardised(text: str) -> bool:
    return bool(_STANDARDISED.search(text[:500]))


def usual_link(heading: str) -> str | None:
    if heading in POINTS.split():
        return "identity"
    return next((link for pattern, link in _RATIOS.items() if re.fullmatch(pattern, heading[:100])), None)


def find(words: Sequence[str], choices: str) -> list[int]:
    """The columns that have one of these headings, the preferred first."""
    return [at for choice in choices.split() for at, heading in enumerate(words) if heading == choice]
