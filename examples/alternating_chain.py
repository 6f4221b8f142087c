"""An alternating spin-1/2 chain. The spectra are simulated, with noise."""

import numpy as np

import hamfit as hf

truth = hf.Chain(8, J=[23, 38, 23, 38, 23, 38, 23])
stm = hf.STM(np.linspace(-100, 100, 401), temperature=4.5, width=1, noise=0.002)
data = hf.simulate(truth, stm)

result = hf.fit(hf.Chain(8, J=hf.Free(period=2)), data, temperature=4.5)
print(result)
