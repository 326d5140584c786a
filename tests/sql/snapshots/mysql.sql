-- gentoo_by_sex: logit link. Written by sqlgen for MySQL.
-- A NULL input or an unknown level scores NULL.
WITH summed AS (
  SELECT
    *,
    CASE CAST(CONVERT(sex USING utf8mb4) AS BINARY)
      WHEN _utf8mb4'female' THEN -75.68236826968831e0
      WHEN _utf8mb4'male' THEN -89.88198602633884e0
    END
    + 0.03386769876186462e0 * bill_length_mm
    + 0.01831081461046641e0 * body_mass_g
    + IF(
      CHARSET(bill_length_mm) <> 'binary'
      AND CAST(bill_length_mm AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
      NULL, 0
    )  -- NULL for text that is no number
    + IF(
      CHARSET(body_mass_g) <> 'binary'
      AND CAST(body_mass_g AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
      NULL, 0
    )  -- NULL for text that is no number
    AS linear_predictor
  FROM raw.data
),
scored AS (
  -- The bound keeps EXP in range.
  SELECT *, 1 / (1 + EXP(-GREATEST(linear_predictor, -709))) AS prediction
  FROM summed
)
-- This fails if the source has a column with the name of an output.
SELECT *
FROM scored;

(
  1 / (
    1
    + EXP(
      -GREATEST(
        CASE CAST(CONVERT(sex USING utf8mb4) AS BINARY)
          WHEN _utf8mb4'female' THEN -75.68236826968831e0
          WHEN _utf8mb4'male' THEN -89.88198602633884e0
        END
        + 0.03386769876186462e0 * bill_length_mm
        + 0.01831081461046641e0 * body_mass_g
        + IF(
          CHARSET(bill_length_mm) <> 'binary'
          AND CAST(bill_length_mm AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
          NULL, 0
        )
        + IF(
          CHARSET(body_mass_g) <> 'binary'
          AND CAST(body_mass_g AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
          NULL, 0
        ),
        -709
      )
    )
  )
)

-- claims: log link. Written by sqlgen for MySQL.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
WITH summed AS (
  SELECT
    *,
    -2.1e0
    + 0.012e0 * vehicle_value
    + CASE
      WHEN CAST(CONVERT(region USING utf8mb4) AS BINARY) = _utf8mb4'south' THEN 0.21e0
      WHEN CAST(CONVERT(region USING utf8mb4) AS BINARY) = _utf8mb4'west' THEN -0.08e0
      WHEN CAST(CONVERT(region USING utf8mb4) AS BINARY) IS NOT NULL THEN 0  -- north, or unseen
    END
    + 0.03e0 * LN(NULLIF(GREATEST(COALESCE(CAST(mileage AS DOUBLE), 9000), 0), 0))
    + CASE
      WHEN age < 17 THEN NULL
      WHEN age < 25 THEN 0.45e0
      WHEN age < 65 THEN 0
      WHEN age IS NOT NULL THEN 0.1e0
    END
    + CASE CAST(CONVERT(region USING utf8mb4) AS BINARY)
      WHEN _utf8mb4'south' THEN 0.004e0
      ELSE 0
    END * vehicle_value
    + LN(NULLIF(GREATEST(CAST(exposure AS DOUBLE), 0), 0))  -- offset
    + IF(
      CHARSET(vehicle_value) <> 'binary'
      AND CAST(vehicle_value AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
      NULL, 0
    )  -- NULL for text that is no number
    + IF(
      CHARSET(mileage) <> 'binary'
      AND CAST(mileage AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
      NULL, 0
    )  -- NULL for text that is no number
    + IF(
      CHARSET(age) <> 'binary'
      AND CAST(age AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
      NULL, 0
    )  -- NULL for text that is no number
    + IF(
      CHARSET(exposure) <> 'binary'
      AND CAST(exposure AS CHAR) NOT REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)? *$',
      NULL, 0
    )  -- NULL for text that is no number
    AS linear_predictor
  FROM raw.data
),
scored AS (
  SELECT
    *,
    -- The bound keeps EXP in range.
    EXP(NULLIF(LEAST(linear_predictor, 709.7827128933841e0), 709.7827128933841e0)) AS prediction
  FROM summed
)
-- This fails if the source has a column with the name of an output.
SELECT *
FROM scored;
