-- gentoo_by_sex: logit link. Written by sqlgen for SQL Server.
-- A NULL input or an unknown level scores NULL.
SELECT t.*, linear_predictor, prediction
FROM raw.data AS t
CROSS APPLY (
  SELECT
    CASE (CAST(t.sex AS NVARCHAR(4000)) + N'|') COLLATE Latin1_General_BIN2
      WHEN N'female|' THEN -75.68236826968831e0
      WHEN N'male|' THEN -89.88198602633884e0
    END
    + 0.03386769876186462e0 * t.bill_length_mm
    + 0.01831081461046641e0 * t.body_mass_g
    AS linear_predictor
) AS summed
CROSS APPLY (
  SELECT
    CASE
      WHEN summed.linear_predictor < -700 THEN 0
      WHEN summed.linear_predictor > 700 THEN 1
      ELSE 1 / (1 + EXP(-summed.linear_predictor))
    END AS prediction
) AS scored;

(
  SELECT CASE
    WHEN summed.linear_predictor < -700 THEN 0
    WHEN summed.linear_predictor > 700 THEN 1
    ELSE 1 / (1 + EXP(-summed.linear_predictor))
  END
  FROM (
    SELECT
      CASE (CAST(sex AS NVARCHAR(4000)) + N'|') COLLATE Latin1_General_BIN2
        WHEN N'female|' THEN -75.68236826968831e0
        WHEN N'male|' THEN -89.88198602633884e0
      END
      + 0.03386769876186462e0 * bill_length_mm
      + 0.01831081461046641e0 * body_mass_g AS linear_predictor
  ) AS summed
)

-- claims: log link. Written by sqlgen for SQL Server.
-- A NULL input or an unknown level scores NULL, unless the spec has a rule for it.
CREATE VIEW claims_scored AS
SELECT t.*, linear_predictor, prediction
FROM raw.data AS t
CROSS APPLY (
  SELECT
    (CAST(t.region AS NVARCHAR(4000)) + N'|') COLLATE Latin1_General_BIN2 AS region_level,
    COALESCE(CAST(t.mileage AS FLOAT), 9000) AS mileage_filled
) AS inputs
CROSS APPLY (
  SELECT
    -2.1e0
    + 0.012e0 * t.vehicle_value
    + CASE
      WHEN inputs.region_level = N'south|' THEN 0.21e0
      WHEN inputs.region_level = N'west|' THEN -0.08e0
      WHEN inputs.region_level IS NOT NULL THEN 0  -- north, or unseen
    END
    + 0.03e0 * CASE WHEN inputs.mileage_filled > 0 THEN LOG(inputs.mileage_filled) END
    + CASE
      WHEN t.age < 17 THEN NULL
      WHEN t.age < 25 THEN 0.45e0
      WHEN t.age < 65 THEN 0
      WHEN t.age IS NOT NULL THEN 0.1e0
    END
    + CASE inputs.region_level WHEN N'south|' THEN 0.004e0 ELSE 0 END * t.vehicle_value
    + CASE
      WHEN CAST(t.exposure AS FLOAT) > 0 THEN LOG(CAST(t.exposure AS FLOAT))
    END  -- offset
    AS linear_predictor
) AS summed
CROSS APPLY (
  SELECT
    -- The bounds keep EXP in range.
    CASE
      WHEN summed.linear_predictor < -700 THEN 0e0
      WHEN summed.linear_predictor <= 709.782712893384e0 THEN EXP(summed.linear_predictor)
    END AS prediction
) AS scored;
