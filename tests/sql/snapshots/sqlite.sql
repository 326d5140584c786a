-- gentoo_by_sex: logit link. Written by sqlgen for SQLite.
-- A NULL input or an unknown level scores NULL.
WITH unscored AS (
  -- This fails if the source has a column with the name of an output.
  SELECT t.*
  FROM raw.data AS t
  CROSS JOIN (
    SELECT 0 AS linear_predictor, 0 AS prediction
  ) AS outputs
  WHERE 0 IN (linear_predictor, prediction)
),
finite AS (
  SELECT
    *,
    NULLIF(
      NULLIF(
        CASE CAST(sex AS TEXT) COLLATE BINARY
          WHEN 'female' THEN -75.68236826968831
          WHEN 'male' THEN -89.88198602633884
        END
        + 0.03386769876186462 * IIF(
          bill_length_mm = CAST(bill_length_mm AS NUMERIC), CAST(bill_length_mm AS REAL), NULL
        )
        + 1.83108146104664117e-02 * IIF(
          body_mass_g = CAST(body_mass_g AS NUMERIC), CAST(body_mass_g AS REAL), NULL
        ),
        9e999
      ),
      -9e999
    ) AS linear_predictor
  FROM unscored
)
SELECT *, 1 / (1 + EXP(-linear_predictor)) AS prediction
FROM finite;

(
  1 / (
    1
    + EXP(
      -NULLIF(
        NULLIF(
          CASE CAST(sex AS TEXT) COLLATE BINARY
            WHEN 'female' THEN -75.68236826968831
            WHEN 'male' THEN -89.88198602633884
          END
          + 0.03386769876186462 * IIF(
            bill_length_mm = CAST(bill_length_mm AS NUMERIC), CAST(bill_length_mm AS REAL), NULL
          )
          + 1.83108146104664117e-02 * IIF(
            body_mass_g = CAST(body_mass_g AS NUMERIC), CAST(body_mass_g AS REAL), NULL
          ),
          9e999
        ),
        -9e999
      )
    )
  )
)

-- claims: log link. Written by sqlgen for SQLite.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
WITH unscored AS (
  -- This fails if the source has a column with the name of an output.
  SELECT t.*
  FROM raw.data AS t
  CROSS JOIN (
    SELECT 0 AS linear_predictor, 0 AS prediction
  ) AS outputs
  WHERE 0 IN (linear_predictor, prediction)
),
finite AS (
  SELECT
    *,
    NULLIF(
      NULLIF(
        -2.1
        + 0.012 * IIF(
          vehicle_value = CAST(vehicle_value AS NUMERIC), CAST(vehicle_value AS REAL), NULL
        )
        + CASE
          WHEN CAST(region AS TEXT) COLLATE BINARY = 'south' THEN 0.21
          WHEN CAST(region AS TEXT) COLLATE BINARY = 'west' THEN -0.08
          WHEN CAST(region AS TEXT) COLLATE BINARY IS NOT NULL THEN 0.0  -- north, or unseen
        END
        + 0.03 * LN(
          COALESCE(IIF(mileage = CAST(mileage AS NUMERIC), CAST(mileage AS REAL), NULL), 9000.0)
        )
        + CASE
          WHEN IIF(age = CAST(age AS NUMERIC), CAST(age AS REAL), NULL) < 17.0 THEN NULL
          WHEN IIF(age = CAST(age AS NUMERIC), CAST(age AS REAL), NULL) < 25.0 THEN 0.45
          WHEN IIF(age = CAST(age AS NUMERIC), CAST(age AS REAL), NULL) < 65.0 THEN 0.0
          WHEN IIF(age = CAST(age AS NUMERIC), CAST(age AS REAL), NULL) < 9e999 THEN 0.1
        END
        + CASE CAST(region AS TEXT) COLLATE BINARY WHEN 'south' THEN 0.004 ELSE 0.0 END
        * IIF(vehicle_value = CAST(vehicle_value AS NUMERIC), CAST(vehicle_value AS REAL), NULL)
        + LN(IIF(exposure = CAST(exposure AS NUMERIC), CAST(exposure AS REAL), NULL)),  -- offset
        9e999
      ),
      -9e999
    ) AS linear_predictor
  FROM unscored
)
SELECT
  *,
  -- The bounds keep EXP in range.
  CASE
    WHEN linear_predictor < -700 THEN 0.0
    WHEN linear_predictor <= 709.782712893384e0 THEN EXP(linear_predictor)
  END AS prediction
FROM finite;
