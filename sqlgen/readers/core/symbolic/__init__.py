"""The symbolic layer, for sources that are expression graphs: SQL and PMML.

A reader builds `nodes` with `operations`. `links` knows a link by its values, and `spellings` handles edited text.

`specs` then writes the graph out as the models, formulas and choices that a person would have typed. `shapes` decides
which node is which. A model's sum goes through `terms` and `design`, a formula through `expressions`, and the levels or
bands of either through `axes`.
"""
