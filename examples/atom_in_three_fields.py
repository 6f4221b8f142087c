"""An atom of unknown spin at three fields. The spectra are simulated, with noise."""

import numpy as np

import hamfit as hf

truth = hf.Chain(1, spin=2, D=-1.55, E=0.31, g=2.11)
fields, bias = [0, 3, 7], np.linspace(-10, 10, 401)
data = [
    hf.simulate(
        truth.replace(field=field),
        hf.STM(bias, temperature=0.5, kondo=0.04, noise=0.01, seed=seed),
    )
    for seed, field in enumerate(fields)
]

model = hf.Chain(1, spin="free", D=hf.Free(), E=hf.Free(), g=hf.Free())
result = hf.fit_jointly(model, data, fields=fields, temperature=0.5)
print(result)
print(result.spin_probabilities)
