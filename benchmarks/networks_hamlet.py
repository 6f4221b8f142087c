"""HamLeT's couplings and spreads, for `benchmarks.networks`. It runs in HamLeT's environment."""

import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    import hamlet
    from hamlet.training import TrainingRun

    (artifact,) = Path(hamlet.__file__).parent.glob("resources/models/inhomogeneous_*")
    analyzer, maps = TrainingRun.load(artifact).create_analyzer(), dict(np.load(sys.argv[1]))
    bias, answers = maps.pop("bias"), {}
    for name, chains in maps.items():
        found = [analyzer.analyze(didv, bias) for didv in chains]
        answers[name] = [[x.coupling_mean for x in found], [x.coupling_std for x in found]]
    np.savez(sys.argv[2], **answers)
