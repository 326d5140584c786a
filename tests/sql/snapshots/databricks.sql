-- gentoo_by_sex: logit link. Written by sqlgen for Databricks.
-- A NULL input or an unknown level scores NULL.
WITH inputs AS (
  SELECT
    *,
    -- A level in a CHAR(n) column loses its padding. Only a comparison with the level shows that
    -- type.
    CAST(
      CASE
        WHEN CAST(sex AS STRING) LIKE '% ' AND sex IN ('female', 'male') THEN
          RTRIM(CAST(sex AS STRING))
        ELSE CAST(sex AS STRING)
      END AS BINARY
    ) AS sex_level_
  FROM raw.data
),
summed AS (
  SELECT
    *,
    CASE sex_level_
      WHEN 'female' THEN -75.68236826968831e0
      WHEN 'male' THEN -89.88198602633884e0
    END
    + 0.03386769876186462e0 * bill_length_mm
    + 0.01831081461046641e0 * body_mass_g
    AS term_sum_
  FROM inputs
),
finite AS (
  SELECT
    *,
    -- NaN and infinity become NULL.
    CASE WHEN ABS(term_sum_) <= 1.7976931348623157e308 THEN term_sum_ END AS linear_predictor
  FROM summed
),
scored AS (
  SELECT *, 1 / (1 + EXP(-linear_predictor)) AS prediction
  FROM finite
)
-- This fails if the source has a column with the name of an output.
SELECT * EXCEPT (sex_level_, term_sum_, linear_predictor, prediction), linear_predictor, prediction
FROM scored;

ELEMENT_AT(
  TRANSFORM(
    ARRAY(
      STRUCT(
        CASE
          CAST(
            CASE
              WHEN CAST(sex AS STRING) LIKE '% ' AND sex IN ('female', 'male') THEN
                RTRIM(CAST(sex AS STRING))
              ELSE CAST(sex AS STRING)
            END AS BINARY
          )
          WHEN 'female' THEN -75.68236826968831e0
          WHEN 'male' THEN -89.88198602633884e0
        END
        + 0.03386769876186462e0 * bill_length_mm
        + 0.01831081461046641e0 * body_mass_g AS term_sum
      )
    ),
    summed
    -> 1 / (
      1 + EXP(-CASE WHEN ABS(summed.term_sum) <= 1.7976931348623157e308 THEN summed.term_sum END)
    )
  ),
  1
)

-- claims: log link. Written by sqlgen for Databricks.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
WITH inputs AS (
  SELECT
    *,
    -- A level in a CHAR(n) column loses its padding. Only a comparison with the level shows that
    -- type.
    CAST(
      CASE
        WHEN CAST(region AS STRING) LIKE '% ' AND region IN ('north', 'south', 'west') THEN
          RTRIM(CAST(region AS STRING))
        ELSE CAST(region AS STRING)
      END AS BINARY
    ) AS region_level_,
    COALESCE(NANVL(CAST(mileage AS DOUBLE), NULL), 9000) AS mileage_filled_
  FROM raw.data
),
summed AS (
  SELECT
    *,
    -2.1e0
    + 0.012e0 * vehicle_value
    + CASE
      WHEN region_level_ = 'south' THEN 0.21e0
      WHEN region_level_ = 'west' THEN -0.08e0
      WHEN region_level_ IS NOT NULL THEN 0  -- north, or unseen
    END
    + 0.03e0 * CASE WHEN mileage_filled_ > 0 THEN LN(mileage_filled_) END
    + CASE
      WHEN age < 17 THEN NULL
      WHEN age < 25 THEN 0.45e0
      WHEN age < 65 THEN 0
      WHEN age < CAST('Infinity' AS DOUBLE) THEN 0.1e0
    END
    + CASE region_level_ WHEN 'south' THEN 0.004e0 ELSE 0 END * vehicle_value
    + CASE WHEN CAST(exposure AS DOUBLE) > 0 THEN LN(CAST(exposure AS DOUBLE)) END  -- offset
    AS term_sum_
  FROM inputs
),
finite AS (
  SELECT
    *,
    -- NaN and infinity become NULL.
    CASE WHEN ABS(term_sum_) <= 1.7976931348623157e308 THEN term_sum_ END AS linear_predictor
  FROM summed
),
scored AS (
  SELECT
    *,
    -- The bounds keep EXP in range.
    CASE
      WHEN linear_predictor < -700 THEN 0e0
      WHEN linear_predictor <= 709.782712893384e0 THEN EXP(linear_predictor)
    END AS prediction
  FROM finite
)
SELECT
  -- This fails if the source has a column with the name of an output.
  * EXCEPT (region_level_, mileage_filled_, term_sum_, linear_predictor, prediction),
  linear_predictor,
  prediction
FROM scored;
