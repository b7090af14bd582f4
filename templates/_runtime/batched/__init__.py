"""Many small problems at once. In every array here, the problems are the last axis."""
