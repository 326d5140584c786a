-- gentoo_by_sex: logit link. Written by sqlgen for DuckDB.
-- A NULL input or an unknown level scores NULL.
WITH summed AS (
  SELECT
    -- Every source column, except any with a name that is added here.
    COLUMNS(LAMBDA c: LOWER(c) NOT IN ('term_sum_', 'linear_predictor', 'prediction')),
    CASE sex::VARCHAR COLLATE c
      WHEN 'female' THEN -75.68236826968831e0
      WHEN 'male' THEN -89.88198602633884e0
    END
    + 0.03386769876186462e0 * bill_length_mm
    + 0.01831081461046641e0 * body_mass_g
    AS term_sum_
  FROM raw.data
),
finite AS (
  SELECT *, IF(ISFINITE(term_sum_), term_sum_, NULL) AS linear_predictor
  FROM summed
)
SELECT * EXCLUDE (term_sum_), 1 / (1 + EXP(-linear_predictor)) AS prediction
FROM finite;

LIST_TRANSFORM(
  [
    {
      term_sum: CASE sex::VARCHAR COLLATE c
        WHEN 'female' THEN -75.68236826968831e0
        WHEN 'male' THEN -89.88198602633884e0
      END
      + 0.03386769876186462e0 * bill_length_mm
      + 0.01831081461046641e0 * body_mass_g
    }
  ],
  LAMBDA summed: 1 / (1 + EXP(-IF(ISFINITE(summed.term_sum), summed.term_sum, NULL)))
)[1]

-- claims: log link. Written by sqlgen for DuckDB.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
WITH inputs AS (
  SELECT
    -- Every source column, except any with a name that is added here.
    COLUMNS(
      LAMBDA c: LOWER(c) NOT IN (
        'region_level_', 'mileage_filled_', 'term_sum_', 'linear_predictor', 'prediction'
      )
    ),
    region::VARCHAR COLLATE c AS region_level_,
    COALESCE(NULLIF(mileage::DOUBLE, 'NaN'), 9000) AS mileage_filled_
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
      WHEN age < 'Infinity'::DOUBLE THEN 0.1e0
    END
    + CASE region_level_ WHEN 'south' THEN 0.004e0 ELSE 0 END * vehicle_value
    + CASE WHEN exposure::DOUBLE > 0 THEN LN(exposure::DOUBLE) END  -- offset
    AS term_sum_
  FROM inputs
),
finite AS (
  SELECT *, IF(ISFINITE(term_sum_), term_sum_, NULL) AS linear_predictor
  FROM summed
)
SELECT
  * EXCLUDE (region_level_, mileage_filled_, term_sum_),
  NULLIF(EXP(linear_predictor), 'Infinity') AS prediction
FROM finite;
