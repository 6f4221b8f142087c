"""The spin paper's networks on three-site windows: their layouts, training and studies."""
