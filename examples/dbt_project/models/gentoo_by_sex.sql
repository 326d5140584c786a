-- noqa: disable=AM04,RF01,RF02,RF03,ST06
-- gentoo_by_sex: logit link. Written by sqlgen for DuckDB.
-- A NULL input or an unknown level scores NULL.

WITH summed AS (
    SELECT
        -- Every source column, except any with a name that is added here.
        COLUMNS(
            LAMBDA c: LOWER(c) NOT IN (
                'term_sum_', 'linear_predictor', 'prediction'
            )
        ),
        CASE sex::VARCHAR COLLATE c
            WHEN 'female' THEN -75.68236826968831e0
            WHEN 'male' THEN -89.88198602633884e0
        END
        + 0.03386769876186462e0 * bill_length_mm
        + 0.01831081461046641e0 * body_mass_g
            AS term_sum_
    FROM (SELECT * FROM {{ ref('penguins') }}) AS t
),

finite AS (
    SELECT
        *,
        IF(ISFINITE(term_sum_), term_sum_, NULL) AS linear_predictor
    FROM summed
)

SELECT
    * EXCLUDE (term_sum_),
    1 / (1 + EXP(-linear_predictor)) AS prediction
FROM finite
