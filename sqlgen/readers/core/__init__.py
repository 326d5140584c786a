"""What several readers use.

- Going in: the `source` with its `grids`, the `options`, and the `sample` with its `levels`.
- Building a model: `assembly` from design columns, `features` and `readings` from a pipeline, `symbolic` from a graph.
- Coming out: the `contract`; `settling` its questions by known `predictions`; and `finishing`, which runs the `trial`
  and finds the `booleans`. `carrying` then adds the inputs of an earlier spec.
"""
