"""The fit of a spin model to tunnelling spectra."""
