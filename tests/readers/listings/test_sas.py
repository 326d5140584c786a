import re

import numpy as np
import openpyxl
import pytest

import sqlgen

EFFECTS = "y ~ C(dose, Sum) + C(region, Treatment('west')) * age"
LOGISTIC = """\
                                The SAS System                                1

                            The LOGISTIC Procedure

                              Model Information

                Data Set                      WORK.TRIAL
                Response Variable             y
                Number of Response Levels     2
                Model                         binary logit
                Optimization Technique        Fisher's scoring

                               Response Profile

                      Ordered                      Total
                        Value            y     Frequency

                            1            0           190
                            2            1           210

                         Probability modeled is y=1.

                           Class Level Information

                                                 Design
                     Class      Value          Variables

                     dose       1               1      0
                                2               0      1
                                3              -1     -1

                     region     north           1      0
                                south east      0      1
                                west            0      0

                           Model Convergence Status

                Convergence criterion (GCONV=1E-8) satisfied.

                   Analysis of Maximum Likelihood Estimates

                                           Standard          Wald
  Parameter                DF    Estimate     Error    Chi-Square    Pr > ChiSq

  Intercept                 1  {0:10.4f}    0.6012        2.1093        0.1464
  dose       1              1  {1:10.4f}    0.1511       12.4410        0.0004
  dose       2              1  {2:10.4f}    0.1498        0.0310        0.8602
  region     north          1  {3:10.4f}    0.8315        1.0001        0.3173
\f                                The SAS System                                2

                            The LOGISTIC Procedure

                   Analysis of Maximum Likelihood Estimates

                                           Standard          Wald
  Parameter                DF    Estimate     Error    Chi-Square    Pr > ChiSq

  region     south east     1  {4:10.4f}    0.8124        0.5002        0.4794
  age                       1  {5:10.4f}    0.1150       16.2201        <.0001
  age*region north          1  {6:10.4f}    0.1544        0.1104        0.7397
  age*region south east     1  {7:10.4f}    0.1532        0.4101        0.5219

                             Odds Ratio Estimates

                                   Point          95% Wald
              Effect            Estimate      Confidence Limits

              dose 1 vs 3          2.904       1.720       4.903
"""
PASTES = {
    "printed": str,
    "with its spaces run together": lambda text: re.sub(" +", " ", text),
    "with tabs": lambda text: re.sub(r"(?m)^ +", "", text).replace("   ", "\t").replace("\t\t", "\t"),
    "from the results viewer": lambda text: re.sub(r" {2,}", "\t", re.sub(r"(?m)^ +", "", text)).replace(
        "Standard\tWald\nParameter\tDF\tEstimate\tError\tChi", "Parameter\t\tDF\tEstimate\tStandard\nError\tWald\nChi"
    ),
    "with decimal commas": lambda text: re.sub(r"\.(?=\d)", ",", text),
}


@pytest.mark.parametrize("paste", PASTES.values(), ids=PASTES)
def test_logistic(fit, imported, agrees, paste):
    b, expected = fit(EFFECTS)
    model = imported(paste(LOGISTIC.format(*b)))
    agrees(model, expected)
    assert model.response.classes == (0, 1)


def test_the_class_table_gives_every_level_without_a_sample(fit, imported, agrees):
    b, expected = fit(EFFECTS)
    agrees(imported(LOGISTIC.format(*b), data=None), expected)


def test_the_probability_is_that_of_the_event_which_sas_modelled(fit, imported, agrees):
    b, expected = fit(EFFECTS)
    text = LOGISTIC.format(*(-value for value in b)).replace("y=1", "y=0")
    agrees(model := imported(text), 1 - expected)
    assert model.response.classes == (1, 0)
    agrees(imported(text, classes=[0, 1]), expected)


def test_without_the_class_table_the_coding_is_a_question(fit, imported, agrees, rows):
    b, expected = fit(EFFECTS)
    text = "Analysis of Maximum" + LOGISTIC.format(*b).split("Analysis of Maximum", 1)[1]
    with pytest.raises(sqlgen.InputError, match=r"(?s)how 'dose' is coded.*how 'region' is coded"):
        imported(text, link="logit")
    agrees(imported(text, link="logit", contrasts={"dose": "sum", "region": "treatment"}), expected)
    agrees(imported(text, link="logit", data=rows.assign(p=expected), expect="p"), expected)


def test_two_models_are_a_question_but_the_steps_of_one_are_not(fit, imported, agrees):
    b, expected = fit(EFFECTS)
    other, text = LOGISTIC.format(*range(8)), LOGISTIC.format(*b)
    with pytest.raises(sqlgen.InputError, match=r"(?s)holds 2 models.*column='2'"):
        imported(other + text)
    agrees(imported(other + text, column="2"), expected)
    agrees(imported(f"{other}Step 2. Effect age*region entered:\n{text.partition('satisfied.')[2]}"), expected)


GENMOD = """\
The GENMOD Procedure
Model Information
Data Set              WORK.POLICIES
Distribution          Negative Binomial
Link Function                   Log
Dependent Variable           claims
Offset Variable           log_years

Class Level Information
Class       Levels    Values
dose             3    1 2 3
region           3    north south east west

Analysis Of Maximum Likelihood Parameter Estimates
                                       Standard       Wald 95%             Wald
Parameter               DF  Estimate      Error   Confidence Limits  Chi-Square  Pr > ChiSq
Intercept                1  {0:8.4f}     0.2011   -1.7712   -0.9829       46.89      <.0001
dose       1             1  {1:8.4f}     0.1201    0.7714    1.2422       70.27      <.0001
dose       2             1  {2:8.4f}     0.1310    0.2411    0.7546       14.44      0.0001
dose       3             0    0.0000     0.0000    0.0000    0.0000         .         .
region     north         1  {3:8.4f}     0.1101   -1.0114   -0.5798       52.22      <.0001
region     south east    1  {4:8.4f}     0.1093   -1.0014   -0.5730       51.87      <.0001
region     west          0    0.0000     0.0000    0.0000    0.0000         .         .
age                      1  {5:8.4f}     0.0272    0.2467    0.3533      121.65      <.0001
Dispersion               1    0.2500     0.0400    0.1827    0.3421

NOTE: The negative binomial dispersion parameter was estimated by maximum likelihood.
"""
LAST_LEVELS = "C(dose, Treatment(3)) + C(region, Treatment('west'))"


def test_genmod(fit, imported, agrees):
    b, expected = fit(f"claims ~ {LAST_LEVELS} + age")
    agrees(model := imported(GENMOD.format(*b)), expected)
    assert model.family.theta == 4


@pytest.mark.parametrize("name", ["age", "dose"])
def test_a_variable_may_be_called_as_a_parameter_of_the_distribution_is(fit, imported, agrees, rows, name):
    b, expected = fit(f"claims ~ {LAST_LEVELS} + age")
    rows = rows.rename(columns={name: "Power"})
    agrees(imported(GENMOD.format(*b).replace(f"\n{name} ", "\nPower "), data=rows), expected, data=rows)


def test_a_name_that_sas_cut_short_is_completed_from_the_sample(fit, imported, agrees, rows):
    b, expected = fit(f"claims ~ {LAST_LEVELS} + age")
    text = GENMOD.format(*b).replace("\nage ", "\nage_at_the_start_of_ ")
    rows = rows.rename(columns={"age": "age_at_the_start_of_cover"})
    agrees(imported(text, data=rows), expected, data=rows)
    with pytest.raises(sqlgen.InputError, match=r"could be .*NAMELEN"):
        imported(text, data=rows.assign(age_at_the_start_of_year=1))


def test_glm_coding_in_the_class_table(imported, agrees, rows):
    text = """Model  binary logit
Class  Value  Design Variables
dose   1   1  0  0
       2   0  1  0
       3   0  0  1
region  north  1  0  0
        south east  0  1  0
        west  0  0  1
Parameter  DF  Estimate  Error  Chi-Square  Pr > ChiSq
Intercept  1  -0.2500  0.1000  4.0000  0.0455
dose  1  1  0.5000  0.1000  4.0000  0.0455
dose  2  1  0.7500  0.1000  4.0000  0.0455
dose  3  0  0  .  .  .
region  north  1  1.0000  0.1000  4.0000  0.0455
region  south east  1  1.0000  0.1000  4.0000  0.0455
region  west  0  0  .  .  .
"""
    eta = -0.25 + rows.dose.map({1: 0.5, 2: 0.75, 3: 0}) + (rows.region != "west")
    agrees(imported(text), 1 / (1 + np.exp(-eta.to_numpy())))


def test_glm_with_an_interaction_of_classes(fit, imported, agrees):
    b, expected = fit(f"cost ~ {LAST_LEVELS.replace('+', '*')}")
    estimates = {"Intercept": b[0], "dose 1": b[1], "dose 2": b[2], "dose 3": 0}
    estimates |= {"region north": b[3], "region south east": b[4], "region west": 0}
    for dose in (1, 2, 3):
        for at, region in enumerate(["north", "south east", "west"]):
            estimates[f"dose*region {dose} {region}"] = b[4 + dose + 2 * at] if dose < 3 and at < 2 else 0
    table = "".join(
        f"{name:28}{value:14.9f} B  {'0.21400021  1.52  0.1290' if value else '.   .   .'}\n"
        for name, value in estimates.items()
    )
    header = "Parameter           Estimate           Error    t Value    Pr > |t|\n"
    contrast = f"{header}low vs high  1.5002  0.2100  7.14  <.0001\n"
    text = f"The GLM Procedure\nDependent Variable: cost\n{contrast}\n{header}{table}"
    agrees(imported(text), expected, 1e-8)


def test_reg_with_labels(fit, imported, agrees):
    b, expected = fit("cost ~ age + dose")
    text = """The REG Procedure
Dependent Variable: cost
Root MSE              1.81200    R-Square     0.1412
                                    Parameter     Standard                     Standardized
Variable   Label              DF     Estimate        Error  t Value  Pr > |t|      Estimate
Intercept  Intercept           1   {:10.5f}      0.36100    -1.20    0.2310             0
age        Age at visit 1      1   {:10.5f}      0.05200     5.77    <.0001       0.27100
dose       Dose, in 10 mg      1   {:10.5f}      0.11100    -4.50    <.0001      -0.21100
"""
    agrees(imported(text.format(*b)), expected, 1e-4)


PROFILE = """The LOGISTIC Procedure
Model Information
Model      {model}
Ordered              Total
  Value   class  Frequency
      1       1        120
      2       2        150
      3       3        130
Parameter  {outcome}  DF  Estimate  Error  Chi-Square  Pr > ChiSq
"""


def test_a_cumulative_logit(fit, imported, agrees):
    (age, *cuts), expected = fit("grade ~ age")
    estimates = {"Intercept 1": cuts[0], "Intercept 2": cuts[1], "age": -age}
    table = "".join(f"{name}   1  {value:.4f}  0.1200  4.0000  0.0455\n" for name, value in estimates.items())
    agrees(imported(PROFILE.format(model="cumulative logit", outcome="") + table), expected)


def test_a_cumulative_logit_whose_levels_are_also_its_classes(fit, imported, agrees):
    (*slopes, low, high), expected = fit("grade ~ C(dose, Treatment(3))")
    estimates = {"Intercept  1": low, "Intercept  2": high, "dose  1": -slopes[0], "dose  2": -slopes[1]}
    table = "".join(f"{name}   1  {value:.4f}  0.1200  4.0000  0.0455\n" for name, value in estimates.items())
    text = PROFILE.format(model="cumulative logit", outcome="") + table
    agrees(imported(text, contrasts={"dose": "treatment"}), expected)


def test_a_cumulative_logit_adds_its_offset_to_each_intercept(fit, imported, agrees, rows):
    (age, *cuts), expected = fit("grade ~ age")
    table = "".join(f"Intercept {n}   1  {cut:.4f}  0.1200  4.0000  0.0455\n" for n, cut in enumerate(cuts, 1))
    table += f"age  1  {-age / 2:.4f}  0.1200  4.0000  0.0455\n"
    text = PROFILE.format(model="cumulative logit\nOffset Variable  known", outcome="") + table
    rows = rows.assign(known=-age / 2 * rows.age)
    agrees(imported(text, data=rows), expected, data=rows)


@pytest.mark.parametrize(
    ("model", "message"), [("cumulative logit", "UNEQUALSLOPES"), ("adjacent-category logit", "adjacent-category")]
)
def test_other_ordinal_models_are_not_taken_for_a_generalised_logit(imported, model, message):
    table = "".join(
        f"{name}  {n}  1  0.{n}000  0.1200  4.0000  0.0455\n" for name in ("Intercept", "age") for n in (1, 2)
    )
    with pytest.raises(sqlgen.InputError, match=message):
        imported(PROFILE.format(model=model, outcome="grade") + table)


def test_a_generalised_logit(fit, imported, agrees):
    b, expected = fit("dose ~ age")
    names = ["Intercept  2", "Intercept  3", "age  2", "age  3"]
    table = "".join(f"{name}   1  {v:.4f}  0.1200  4.0000  0.0455\n" for name, v in zip(names, b, strict=True))
    agrees(imported(PROFILE.format(model="generalized logit", outcome="dose") + table), expected)


def test_ods_data_sets_as_the_sheets_of_a_workbook(fit, agrees, rows, tmp_path):
    b, expected = fit(EFFECTS)
    names = [("Intercept", None), ("dose", 1), ("dose", 2), ("region", "north"), ("region", "south east")]
    names += [("age", None), ("age*region", "north"), ("age*region", "south east")]
    book = openpyxl.Workbook()
    for row in [
        ["Class", "Value", "X1", "X2"],
        *(["dose", 1, 1, 0], [None, 2, 0, 1], [None, 3, -1, -1]),
        *(["region", "north", 1, 0], [None, "south east", 0, 1], [None, "west", 0, 0]),
    ]:
        book.active.append(row)
    sheet = book.create_sheet("estimates")
    sheet.append(["Variable", "ClassVal0", "DF", "Estimate", "StdErr", "WaldChiSq", "ProbChiSq"])
    for name, value in zip(names, b, strict=True):
        sheet.append([*name, 1, value, 0.1, 4, 0.05])
    book.save(tmp_path / "ods.xlsx")
    agrees(sqlgen.load(tmp_path / "ods.xlsx", data=rows, link="logit"), expected, 1e-12)


def test_genmod_ods_table_and_its_offset(fit, imported, agrees):
    b, expected = fit("claims ~ C(dose, Treatment(3)) + age")
    text = """Parameter,Level1,DF,Estimate,StdErr,LowerWaldCL,UpperWaldCL,ChiSq,ProbChiSq
Intercept,,1,{},0.2,-1.7,-0.9,46.89,<.0001
dose,1,1,{},0.1,0.7,1.2,70.27,<.0001
dose,2,1,{},0.1,0.2,0.7,14.44,0.0001
dose,3,0,0.00E+00,0.00E+00,0,0,,
age,,1,{},0.02,0.24,0.35,121.65,<.0001
Scale,,0,1,0,1,1,_,_
""".format(*b)
    with pytest.raises(sqlgen.InputError, match="offset="):
        imported(text, file="model.csv", link="log")
    agrees(imported(text, file="model.csv", link="log", offset="log(years)"), expected, 1e-12)


def test_outest(fit, imported, agrees):
    b, expected = fit(EFFECTS)
    header = "_LINK_,_TYPE_,_STATUS_,_NAME_,Intercept,dose1,dose2,regionnorth,regionsouth_east,age,"
    header += "ageregionnorth,ageregionsouth_east,years,_LNLIKE_\n"
    text = f"{header}LOGIT,PARMS,0 Converged,y,{','.join(map(str, b))},,-250.1\nLOGIT,COV,0 Converged,age{',1' * 10}\n"
    with pytest.raises(sqlgen.InputError, match="how 'dose' is coded"):
        imported(text, file="model.csv")
    agrees(imported(text, file="model.csv", contrasts={"dose": "sum", "region": "treatment"}), expected, 1e-12)

    b, expected = fit("cost ~ age")
    text = "Obs _MODEL_ _TYPE_ _DEPVAR_ _RMSE_ Intercept age cost\n1 MODEL1 PARMS cost 1.8 {:.5f} {:.5f} -1\n"
    agrees(imported(text.format(*b)), expected, 1e-4)
    agrees(imported(text.format(*b).replace("Intercept age cost", "INTERCEPT AGE COST")), expected, 1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LOGISTIC", "PHREG", "cannot read PROC PHREG"),
        ("3              -1     -1", "3               1      1", "'dose' has a coding other than"),
        ("   0.1498        0.0310        0.8602", "   0.1498", "line 47: cannot tell the estimate"),
        ("  age    ", "  height ", "no column 'height'"),
    ],
)
def test_refusals(imported, old, new, message):
    with pytest.raises(sqlgen.InputError, match=message):
        imported(LOGISTIC.format(*range(1, 9)).replace(old, new))


def test_a_wrapped_label_does_not_end_the_table(imported, agrees, rows):
    model = imported("""
Variable    Label               DF     Estimate        Error   t Value   Pr > |t|
Intercept   Intercept            1     12.32529      3.19356      3.86     0.0002
age         Age at 1 January     1      0.38931      0.07412      5.25     <.0001
            2020
years       Years insured        1     -2.00976      1.02272     -1.97     0.0508
""")
    agrees(model, (12.32529 + 0.38931 * rows.age - 2.00976 * rows.years).to_numpy())
