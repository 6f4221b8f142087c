site_name: hamfit
theme:
  name: readthedocs
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - Tutorials:
      - spin-chains.md
      - potentials.md
      - web.md
  - Spins:
      - tables.md
      - instruments.md
      - models.md
      - comparison.md
      - joint-fits.md
      - long-chains.md
      - networks.md
      - cluster.md
  - Potentials:
      - potentials-files.md
      - potentials-lab.md
      - potentials-kohn-sham.md
      - potentials-dynamics.md
      - camera.md
  - Methods:
      - errors.md
      - spin-method.md
      - potentials-method.md
      - papers.md
  - Reference:
      - command-line.md
      - api.md
      - result-files.md
      - limits.md
      - contributing.md
  - Measured figures:
      - figures/index.md
      - figures/spins.md
      - figures/mps.md
      - figures/models.md
      - figures/networks.md
      - figures/potentials.md
      - figures/lab.md
      - figures/qpnn.md
      - figures/readers.md
