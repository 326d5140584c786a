-- gentoo_by_sex: logit link. Written by sqlgen for BigQuery.
-- A NULL input or an unknown level scores NULL.
WITH summed AS (
  SELECT
    *,
    CASE CAST(sex AS STRING)
      WHEN 'female' THEN -75.68236826968831
      WHEN 'male' THEN -89.88198602633884
    END
    + 0.03386769876186462 * CAST(bill_length_mm AS FLOAT64)
    + 0.01831081461046641 * CAST(body_mass_g AS FLOAT64)
    AS term_sum_
  FROM raw.data
),
finite AS (
  SELECT *, IF(IS_NAN(term_sum_) OR IS_INF(term_sum_), NULL, term_sum_) AS linear_predictor
  FROM summed
),
scored AS (
  -- The bound keeps EXP in range.
  SELECT *, 1 / (1 + EXP(-GREATEST(linear_predictor, -709))) AS prediction
  FROM finite
)
-- This fails if the source has a column with the name of an output.
SELECT * EXCEPT (term_sum_, linear_predictor, prediction), linear_predictor, prediction
FROM scored;

(
  SELECT 1 / (
    1
    + EXP(
      -GREATEST(
        IF(IS_NAN(summed.term_sum) OR IS_INF(summed.term_sum), NULL, summed.term_sum), -709
      )
    )
  )
  FROM UNNEST(
    [
      STRUCT(
        CASE CAST(sex AS STRING)
          WHEN 'female' THEN -75.68236826968831
          WHEN 'male' THEN -89.88198602633884
        END
        + 0.03386769876186462 * CAST(bill_length_mm AS FLOAT64)
        + 0.01831081461046641 * CAST(body_mass_g AS FLOAT64) AS term_sum
      )
    ]
  ) AS summed
)

-- claims: log link. Written by sqlgen for BigQuery.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW raw.claims_scored AS
WITH inputs AS (
  SELECT
    *,
    CAST(region AS STRING) AS region_level_,
    COALESCE(
      IF(IS_NAN(CAST(mileage AS FLOAT64)), NULL, CAST(mileage AS FLOAT64)), 9000
    ) AS mileage_filled_
  FROM raw.data
),
summed AS (
  SELECT
    *,
    -2.1
    + 0.012 * CAST(vehicle_value AS FLOAT64)
    + CASE
      WHEN region_level_ = 'south' THEN 0.21
      WHEN region_level_ = 'west' THEN -0.08
      WHEN region_level_ IS NOT NULL THEN 0  -- north, or unseen
    END
    + 0.03 * CASE WHEN mileage_filled_ > 0 THEN LN(mileage_filled_) END
    + CASE
      WHEN age < 17 THEN NULL
      WHEN age < 25 THEN 0.45
      WHEN age < 65 THEN 0
      WHEN age < CAST('inf' AS FLOAT64) THEN 0.1
    END
    + CASE region_level_ WHEN 'south' THEN 0.004 ELSE 0 END * CAST(vehicle_value AS FLOAT64)
    + CASE WHEN CAST(exposure AS FLOAT64) > 0 THEN LN(CAST(exposure AS FLOAT64)) END  -- offset
    AS term_sum_
  FROM inputs
),
finite AS (
  SELECT *, IF(IS_NAN(term_sum_) OR IS_INF(term_sum_), NULL, term_sum_) AS linear_predictor
  FROM summed
),
scored AS (
  SELECT
    *,
    -- The bounds keep EXP in range.
    CASE
      WHEN linear_predictor < -700 THEN 0.0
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
