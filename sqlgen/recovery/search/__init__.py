"""Finding a link and effects that explain the answers: exactly if any do, and otherwise as closely as can be."""
