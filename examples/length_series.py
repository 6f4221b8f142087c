"""One chain measured as it grows from the middle. The spectra are simulated, with noise."""

import numpy as np

import hamfit as hf

couplings = [35, 41, 37, 43, 33, 39, 36]
truth = hf.Chain(8, J=couplings)
sites, bias = [range(3, 7), range(2, 8), range(1, 9)], np.linspace(-100, 100, 401)
data = [
    hf.simulate(
        hf.Chain(len(part), J=couplings[part[0] - 1 : part[-1] - 1]),
        hf.STM(bias, temperature=4.5, width=1, noise=0.002, seed=seed),
    )
    for seed, part in enumerate(sites)
]

result = hf.fit_jointly(hf.Chain(8), data, sites=sites, temperature=4.5)
print(result)
for name, error in result.gaps.mean_errors.items():
    print(f"Mean error of the {name} gaps: {error:.2f} meV")
