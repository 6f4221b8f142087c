"""hamfit beside a physics-informed network in DeepXDE, on the same noisy densities.

It runs in the environment $HAMFIT_PEERS/deepxde, which needs torch too. The network follows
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


def deepxde_potential(x, density, steps):
    import deepxde as dde

    x, density = np.array(x), np.array(density)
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
    start = time.perf_counter()
    model.compile("adam", lr=1e-3, loss_weights=[1, 10])
    model.train(iterations=steps, verbose=0)
    dde.optimizers.set_LBFGS_options(maxiter=3 * steps // 10)
    model.compile("L-BFGS", loss_weights=[1, 10])
    model.train(verbose=0)
    return model.predict(x[:, None])[:, 1].tolist(), time.perf_counter() - start


def profiles(n_cases=3, steps=10_000):
    # Imported here, since the peer's environment runs this file and has no hamfit.
    import hamfit as hf
    from benchmarks.needs import peer_program
    from benchmarks.potentials import FIRST_SEED, timed, warm_up
    from benchmarks.potentials_traps import NAMED, X, score

    command = [peer_program("deepxde"), __file__]
    environment = os.environ | {"DDE_BACKEND": "pytorch", "OMP_NUM_THREADS": "1"}
    # Or the modules beside this one would hide packages of the same names.
    environment["PYTHONSAFEPATH"] = "1"
    warm_up()
    rows = []
    for name, level in CASES[:n_cases]:
        trap = NAMED[name]
        density = trap.measured(level, FIRST_SEED)
        result, ours = timed(hf.Particle(), hf.Density(X, density))
        given = json.dumps([X.tolist(), density.tolist(), steps])
        done = subprocess.run(
            command, input=given, env=environment, capture_output=True, text=True, check=True
        )
        potential, theirs = json.loads(done.stdout.splitlines()[-1])
        mine, peer = (
            score(np.array(found), result.error, trap.potential(X), trap.density)[0]
            for found in (result.potential, potential)
        )
        rows.append(
            {
                "Trap": name,
                "Noise": f"{level:.1%}",
                "RMSE": f"{mine:.3f}",
                "Seconds": f"{ours:.2f}",
                "DeepXDE's RMSE": f"{peer:.3f}",
                "DeepXDE's seconds": f"{theirs:.0f}",
                "Ratio": f"{theirs / ours:.0f}×",
            }
        )
    return rows


if __name__ == "__main__":
    print(json.dumps(deepxde_potential(*json.load(sys.stdin))))
