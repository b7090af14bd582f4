"""The one judge of convergence. Solvers propose a point; `certify` says what it is."""
