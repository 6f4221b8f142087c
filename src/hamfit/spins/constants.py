"""CODATA 2022 values in the package's units."""

BOLTZMANN = 8.617333262e-2  # meV / K
BOHR_MAGNETON = 5.7883817982e-2  # meV / T
