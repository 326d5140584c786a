-- gentoo_by_sex: logit link. Written by sqlgen for Snowflake.
-- A NULL input or an unknown level scores NULL.
WITH summed AS (
  SELECT
    *,
    CASE COLLATE(sex::VARCHAR, 'utf8')
      WHEN 'female' THEN '-75.68236826968831'::DOUBLE
      WHEN 'male' THEN -89.88198602633884
    END
    + 0.03386769876186462 * bill_length_mm::DOUBLE
    + 0.01831081461046641 * body_mass_g::DOUBLE
    AS term_sum_
  FROM RAW.DATA
),
finite AS (
  SELECT
    *,
    NULLIF(
      NULLIF(NULLIF(term_sum_, 'NaN'::DOUBLE), 'inf'::DOUBLE), '-inf'::DOUBLE
    ) AS linear_predictor
  FROM summed
),
scored AS (
  -- The bound keeps EXP in range.
  SELECT *, 1 / (1 + EXP(-GREATEST(linear_predictor, -709))) AS prediction
  FROM finite
)
-- This fails if the source has a column with the name of an output.
SELECT * EXCLUDE (term_sum_, linear_predictor, prediction), linear_predictor, prediction
FROM scored;

(
  1 / (
    1
    + EXP(
      -GREATEST(
        NULLIF(
          NULLIF(
            NULLIF(
              CASE COLLATE(sex::VARCHAR, 'utf8')
                WHEN 'female' THEN '-75.68236826968831'::DOUBLE
                WHEN 'male' THEN -89.88198602633884
              END
              + 0.03386769876186462 * bill_length_mm::DOUBLE
              + 0.01831081461046641 * body_mass_g::DOUBLE,
              'NaN'::DOUBLE
            ),
            'inf'::DOUBLE
          ),
          '-inf'::DOUBLE
        ),
        -709
      )
    )
  )
)

-- claims: log link. Written by sqlgen for Snowflake.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW CLAIMS_SCORED AS
WITH inputs AS (
  SELECT *, COLLATE(region::VARCHAR, 'utf8') AS region_level_
  FROM RAW.DATA
),
summed AS (
  SELECT
    *,
    -2.1
    + 0.012 * vehicle_value::DOUBLE
    + CASE
      WHEN region_level_ = 'south' THEN '0.21'::DOUBLE
      WHEN region_level_ = 'west' THEN -0.08
      WHEN region_level_ IS NOT NULL THEN 0  -- north, or unseen
    END
    + 0.03 * LN(NULLIF(GREATEST(COALESCE(NULLIF(mileage::DOUBLE, 'NaN'::DOUBLE), 9000), 0), 0))
    + CASE
      WHEN age < 17 THEN NULL
      WHEN age < 25 THEN '0.45'::DOUBLE
      WHEN age < 65 THEN 0
      WHEN age < 'inf'::DOUBLE THEN 0.1
    END
    + CASE region_level_ WHEN 'south' THEN '0.004'::DOUBLE ELSE 0 END * vehicle_value::DOUBLE
    + LN(NULLIF(GREATEST(exposure::DOUBLE, 0), 0))  -- offset
    AS term_sum_
  FROM inputs
),
finite AS (
  SELECT
    *,
    NULLIF(
      NULLIF(NULLIF(term_sum_, 'NaN'::DOUBLE), 'inf'::DOUBLE), '-inf'::DOUBLE
    ) AS linear_predictor
  FROM summed
),
scored AS (
  SELECT
    *,
    -- The bound keeps EXP in range.
    EXP(NULLIF(LEAST(linear_predictor, 709.7827128933841e0), 709.7827128933841e0)) AS prediction
  FROM finite
)
SELECT
  -- This fails if the source has a column with the name of an output.
  * EXCLUDE (region_level_, term_sum_, linear_predictor, prediction),
  linear_predictor,
  prediction
FROM scored;
