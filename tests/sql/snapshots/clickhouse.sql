-- gentoo_by_sex: logit link. Written by sqlgen for ClickHouse.
-- A NULL input or an unknown level scores NULL.
WITH summed AS (
  SELECT
    -- Every source column, except any with a name that is added here.
    * EXCEPT ('^(term_sum_|linear_predictor|prediction)$'),
    CASE CAST(sex AS Nullable(String))
      WHEN 'female' THEN -75.68236826968831
      WHEN 'male' THEN -89.88198602633884
    END
    + 0.03386769876186462 * toFloat64(bill_length_mm)
    + 0.01831081461046641 * toFloat64(body_mass_g)
    AS term_sum_
  FROM raw.data
),
finite AS (
  SELECT *, if(isFinite(term_sum_), term_sum_, NULL) AS linear_predictor
  FROM summed
)
SELECT
  * EXCEPT (term_sum_),
  CASE
    WHEN linear_predictor < -700 THEN 0
    WHEN linear_predictor > 700 THEN 1
    ELSE 1 / (1 + EXP(-linear_predictor))
  END AS prediction
FROM finite;

arrayMap(
  summed -> arrayMap(
    finite -> CASE
      WHEN tupleElement(finite, 1) < -700 THEN 0
      WHEN tupleElement(finite, 1) > 700 THEN 1
      ELSE 1 / (1 + EXP(-tupleElement(finite, 1)))
    END,
    [tuple(if(isFinite(tupleElement(summed, 1)), tupleElement(summed, 1), NULL))]
  )[1],
  [
    tuple(
      CASE CAST(sex AS Nullable(String))
        WHEN 'female' THEN -75.68236826968831
        WHEN 'male' THEN -89.88198602633884
      END
      + 0.03386769876186462 * toFloat64(bill_length_mm)
      + 0.01831081461046641 * toFloat64(body_mass_g)
    )
  ]
)[1]

-- claims: log link. Written by sqlgen for ClickHouse.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
WITH inputs AS (
  SELECT
    -- Every source column, except any with a name that is added here.
    * EXCEPT ('^(region_level_|mileage_filled_|term_sum_|linear_predictor|prediction)$'),
    CAST(region AS Nullable(String)) AS region_level_,
    COALESCE(if(isNaN(toFloat64(mileage)), NULL, toFloat64(mileage)), 9000) AS mileage_filled_
  FROM raw.data
),
summed AS (
  SELECT
    *,
    -2.1
    + 0.012 * toFloat64(vehicle_value)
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
      WHEN age < inf THEN 0.1
    END
    + CASE region_level_ WHEN 'south' THEN 0.004 ELSE 0 END * toFloat64(vehicle_value)
    + CASE WHEN toFloat64(exposure) > 0 THEN LN(toFloat64(exposure)) END  -- offset
    AS term_sum_
  FROM inputs
),
finite AS (
  SELECT *, if(isFinite(term_sum_), term_sum_, NULL) AS linear_predictor
  FROM summed
)
SELECT
  * EXCEPT (region_level_, mileage_filled_, term_sum_),
  -- The bounds keep EXP in range.
  CASE
    WHEN linear_predictor < -700 THEN 0.0
    WHEN linear_predictor <= 709.782712893384e0 THEN EXP(linear_predictor)
  END AS prediction
FROM finite;
