"""From a density to its potential: directly, or by a likelihood fit."""
