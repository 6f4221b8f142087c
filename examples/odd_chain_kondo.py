"""An odd chain, whose doublet shows a Kondo peak. The spectra are simulated, with noise."""

import numpy as np

import hamfit as hf

truth = hf.Chain(5, J=[36, 41, 38, 35])
stm = hf.STM(np.linspace(-100, 100, 401), temperature=4.5, width=0.5, kondo=0.05, noise=0.002)
data = hf.simulate(truth, stm)

result = hf.fit(data, temperature=4.5)
print(result)
