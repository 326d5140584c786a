-- gentoo_by_sex: logit link. Written by sqlgen for Trino.
-- A NULL input or an unknown level scores NULL.
SELECT t.*, linear_predictor, prediction
FROM raw.data AS t
CROSS JOIN LATERAL (
  SELECT
    -- A CHAR(n) is padded.
    -- A CHAR(n) is padded.
    IF(
      TYPEOF(t.sex) LIKE 'char%', RTRIM(CAST(t.sex AS VARCHAR)), CAST(t.sex AS VARCHAR)
    ) AS sex_level
) AS inputs
CROSS JOIN LATERAL (
  SELECT
    CASE inputs.sex_level
      WHEN 'female' THEN -75.68236826968831e0
      WHEN 'male' THEN -89.88198602633884e0
    END
    + 0.03386769876186462e0 * t.bill_length_mm
    + 0.01831081461046641e0 * t.body_mass_g
    AS term_sum
) AS summed
CROSS JOIN LATERAL (
  SELECT IF(IS_FINITE(summed.term_sum), summed.term_sum, NULL) AS linear_predictor
) AS finite
CROSS JOIN LATERAL (
  SELECT 1 / (1 + EXP(-finite.linear_predictor)) AS prediction
) AS scored;

ELEMENT_AT(
  TRANSFORM(
    ARRAY[
      CASE IF(TYPEOF(sex) LIKE 'char%', RTRIM(CAST(sex AS VARCHAR)), CAST(sex AS VARCHAR))
        WHEN 'female' THEN -75.68236826968831e0
        WHEN 'male' THEN -89.88198602633884e0
      END
      + 0.03386769876186462e0 * bill_length_mm
      + 0.01831081461046641e0 * body_mass_g
    ],
    term_sum -> 1 / (1 + EXP(-IF(IS_FINITE(term_sum), term_sum, NULL)))
  ),
  1
)

-- claims: log link. Written by sqlgen for Trino.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
SELECT t.*, linear_predictor, prediction
FROM raw.data AS t
CROSS JOIN LATERAL (
  SELECT
    -- A CHAR(n) is padded.
    -- A CHAR(n) is padded.
    IF(
      TYPEOF(t.region) LIKE 'char%', RTRIM(CAST(t.region AS VARCHAR)), CAST(t.region AS VARCHAR)
    ) AS region_level,
    COALESCE(
      IF(IS_NAN(CAST(t.mileage AS DOUBLE)), NULL, CAST(t.mileage AS DOUBLE)), 9000
    ) AS mileage_filled
) AS inputs
CROSS JOIN LATERAL (
  SELECT
    -2.1e0
    + 0.012e0 * t.vehicle_value
    + CASE
      WHEN inputs.region_level = 'south' THEN 0.21e0
      WHEN inputs.region_level = 'west' THEN -0.08e0
      WHEN inputs.region_level IS NOT NULL THEN 0  -- north, or unseen
    END
    + 0.03e0 * CASE WHEN inputs.mileage_filled > 0 THEN LN(inputs.mileage_filled) END
    + CASE
      WHEN t.age < 17 THEN NULL
      WHEN t.age < 25 THEN 0.45e0
      WHEN t.age < 65 THEN 0
      WHEN t.age < INFINITY() THEN 0.1e0
    END
    + CASE inputs.region_level WHEN 'south' THEN 0.004e0 ELSE 0 END * t.vehicle_value
    + CASE WHEN CAST(t.exposure AS DOUBLE) > 0 THEN LN(CAST(t.exposure AS DOUBLE)) END  -- offset
    AS term_sum
) AS summed
CROSS JOIN LATERAL (
  SELECT IF(IS_FINITE(summed.term_sum), summed.term_sum, NULL) AS linear_predictor
) AS finite
CROSS JOIN LATERAL (
  SELECT
    -- The bounds keep EXP in range.
    CASE
      WHEN finite.linear_predictor < -700 THEN 0e0
      WHEN finite.linear_predictor <= 709.782712893384e0 THEN EXP(finite.linear_predictor)
    END AS prediction
) AS scored;
