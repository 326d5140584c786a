-- gentoo_by_sex: logit link. Written by sqlgen for Redshift.
-- A NULL input or an unknown level scores NULL.
WITH unscored AS (
  -- This fails if the source has a column with the name of an output.
  SELECT t.*
  FROM "raw".data AS t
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
        NULLIF(
          CASE COLLATE(sex::VARCHAR || '|', 'case_sensitive')
            WHEN 'female|' THEN '-75.68236826968831'::FLOAT8
            WHEN 'male|' THEN '-89.88198602633884'::FLOAT8
          END
          + '0.03386769876186462'::FLOAT8 * bill_length_mm
          + '0.01831081461046641'::FLOAT8 * body_mass_g,
          'NaN'::FLOAT8
        ),
        'Infinity'::FLOAT8
      ),
      '-Infinity'::FLOAT8
    ) AS linear_predictor
  FROM unscored
)
SELECT
  *,
  CASE
    WHEN linear_predictor < -700 THEN 0
    WHEN linear_predictor > 700 THEN 1
    ELSE 1 / (1 + EXP(-linear_predictor))
  END AS prediction
FROM finite;

CASE
  WHEN
    NULLIF(
      NULLIF(
        NULLIF(
          CASE COLLATE(sex::VARCHAR || '|', 'case_sensitive')
            WHEN 'female|' THEN '-75.68236826968831'::FLOAT8
            WHEN 'male|' THEN '-89.88198602633884'::FLOAT8
          END
          + '0.03386769876186462'::FLOAT8 * bill_length_mm
          + '0.01831081461046641'::FLOAT8 * body_mass_g,
          'NaN'::FLOAT8
        ),
        'Infinity'::FLOAT8
      ),
      '-Infinity'::FLOAT8
    ) < -700
    THEN 0
  WHEN
    NULLIF(
      NULLIF(
        NULLIF(
          CASE COLLATE(sex::VARCHAR || '|', 'case_sensitive')
            WHEN 'female|' THEN '-75.68236826968831'::FLOAT8
            WHEN 'male|' THEN '-89.88198602633884'::FLOAT8
          END
          + '0.03386769876186462'::FLOAT8 * bill_length_mm
          + '0.01831081461046641'::FLOAT8 * body_mass_g,
          'NaN'::FLOAT8
        ),
        'Infinity'::FLOAT8
      ),
      '-Infinity'::FLOAT8
    ) > 700
    THEN 1
  ELSE
    1 / (
      1
      + EXP(
        -NULLIF(
          NULLIF(
            NULLIF(
              CASE COLLATE(sex::VARCHAR || '|', 'case_sensitive')
                WHEN 'female|' THEN '-75.68236826968831'::FLOAT8
                WHEN 'male|' THEN '-89.88198602633884'::FLOAT8
              END
              + '0.03386769876186462'::FLOAT8 * bill_length_mm
              + '0.01831081461046641'::FLOAT8 * body_mass_g,
              'NaN'::FLOAT8
            ),
            'Infinity'::FLOAT8
          ),
          '-Infinity'::FLOAT8
        )
      )
    )
END

-- claims: log link. Written by sqlgen for Redshift.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
WITH unscored AS (
  -- This fails if the source has a column with the name of an output.
  SELECT t.*
  FROM "raw".data AS t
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
        NULLIF(
          '-2.1'::FLOAT8
          + '0.012'::FLOAT8 * vehicle_value
          + CASE
            WHEN COLLATE(region::VARCHAR || '|', 'case_sensitive') = 'south|' THEN '0.21'::FLOAT8
            WHEN COLLATE(region::VARCHAR || '|', 'case_sensitive') = 'west|' THEN '-0.08'::FLOAT8
            -- north, or unseen
            WHEN COLLATE(region::VARCHAR || '|', 'case_sensitive') IS NOT NULL THEN 0
          END
          + '0.03'::FLOAT8 * LN(
            NULLIF(GREATEST(COALESCE(NULLIF(mileage::FLOAT8, 'NaN'::FLOAT8), 9000), 0), 0)
          )
          + CASE
            WHEN age < 17 THEN NULL
            WHEN age < 25 THEN '0.45'::FLOAT8
            WHEN age < 65 THEN 0
            WHEN age < 'Infinity'::FLOAT8 THEN '0.1'::FLOAT8
          END
          + CASE COLLATE(region::VARCHAR || '|', 'case_sensitive')
            WHEN 'south|' THEN '0.004'::FLOAT8
            ELSE 0
          END * vehicle_value
          + LN(NULLIF(GREATEST(exposure::FLOAT8, 0), 0)),  -- offset
          'NaN'::FLOAT8
        ),
        'Infinity'::FLOAT8
      ),
      '-Infinity'::FLOAT8
    ) AS linear_predictor
  FROM unscored
)
SELECT
  *,
  -- The bounds keep EXP in range.
  CASE
    WHEN linear_predictor < -700 THEN '0.0'::FLOAT8
    WHEN linear_predictor <= 709.782712893384e0 THEN EXP(linear_predictor)
  END AS prediction
FROM finite;
