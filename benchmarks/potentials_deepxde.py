"""hamfit beside a physics-informed network in DeepXDE, on the same noisy densities.

python -m benchmarks.potentials_deepxde [PYTHON]

PYTHON is an interpreter with deepxde and torch; by default, this one. The network follows
DeepXDE's examples of inverse problems with an unknown field: two tanh networks of 3 × 32 for ψ
and V − E, 10,000 Adam steps, then up to 3,000 of L-BFGS. Its time leaves out the imports.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

CASES = [("bump", 0.01), ("bump", 0.001), ("double well", 0.01)]


def deepxde_potential(x, density):
    import deepxde as dde

    dde.config.set_random_seed(0)

    def schrodinger(points, fields):
        return -dde.grad.hessian(fields, points, component=0) / 2 + fields[:, 1:] * fields[:, :1]

    def squared(_, fields, __):
        return fields[:, :1] ** 2

    seen = dde.icbc.PointSetOperatorBC(x[:, None], density[:, None] / density.max(), squared)
    domain = dde.geometry.Interval(x[0], x[-1])
    problem = dde.data.PDE(domain, schrodinger, [seen], num_domain=200)
    model = dde.Model(problem, dde.nn.PFNN([1, *[[32, 32]] * 3, 2], "tanh", "Glorot uniform"))
    # ψ is kept positive: the network is told that the state has no node.
    model.net.apply_output_transform(
        lambda _, y: dde.backend.concat([dde.backend.exp(y[:, :1]), y[:, 1:]], 1)
    )
    start = time.process_time()
    model.compile("adam", lr=1e-3, loss_weights=[1, 10])
    model.train(iterations=10_000, verbose=0)
    dde.optimizers.set_LBFGS_options(maxiter=3000)
    model.compile("L-BFGS", loss_weights=[1, 10])
    model.train(verbose=0)
    return model.predict(x[:, None])[:, 1].tolist(), time.process_time() - start


def main(python):
    from threadpoolctl import threadpool_limits

    import hamfit as hf
    from benchmarks.potentials import FIRST_SEED, head, row, timed
    from benchmarks.potentials_traps import NAMED, X, score

    environment = os.environ | {"DDE_BACKEND": "pytorch", "OMP_NUM_THREADS": "1"}
    if subprocess.run(
        [python, "-c", "import deepxde"], env=environment, capture_output=True
    ).returncode:
        print("Skipped: DeepXDE is not installed for that interpreter.")
        return
    hf.fit(hf.Particle(), hf.Density(X, NAMED["bump"].measured(0.01, 0)))
    head("Trap", "Noise", "RMSE", "Seconds", "DeepXDE's RMSE", "DeepXDE's seconds", "Ratio")
    for name, level in CASES:
        trap = NAMED[name]
        density = trap.measured(level, FIRST_SEED)
        with threadpool_limits(1):
            result, ours = timed(hf.Particle(), hf.Density(X, density))
        given = json.dumps([X.tolist(), density.tolist()])
        command = [python, __file__, "--peer"]
        done = subprocess.run(
            command, input=given, env=environment, capture_output=True, text=True, check=True
        )
        potential, theirs = json.loads(done.stdout.splitlines()[-1])
        mine, peer = (
            score(np.array(found), result.error, trap.potential(X), trap.density)[0]
            for found in (result.potential, potential)
        )
        row(
            name,
            f"{level:.1%}",
            f"{mine:.3f}",
            f"{ours:.2f}",
            f"{peer:.3f}",
            f"{theirs:.0f}",
            f"{theirs / ours:.0f}×",
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["--peer"]:
        print(json.dumps(deepxde_potential(*np.array(json.load(sys.stdin)))))
    else:
        main(sys.argv[1] if len(sys.argv) > 1 else sys.executable)
