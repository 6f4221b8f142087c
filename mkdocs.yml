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
  - Start:
      - spin-chains.md
      - atoms.md
      - potentials.md
      - web.md
  - Publish:
      - errors.md
      - checks.md
      - publishing.md
  - Spins:
      - tables.md
      - instruments.md
      - models.md
      - comparison.md
      - joint-fits.md
      - spin-method.md
      - long-chains.md
      - networks.md
  - Potentials:
      - potentials-files.md
      - camera.md
      - potentials-lab.md
      - potentials-kohn-sham.md
      - potentials-dynamics.md
      - potentials-method.md
  - Reference:
      - command-line.md
      - api.md
      - result-files.md
      - cluster.md
      - limits.md
      - papers.md
      - contributing.md
  - Measured figures:
      - figures/index.md
      - figures/speed.md
      - figures/spins.md
      - figures/series.md
      - figures/junctions.md
      - figures/atoms.md
      - figures/models.md
      - figures/planning.md
      - figures/mps.md
      - figures/networks.md
      - figures/potentials.md
      - figures/gases.md
      - figures/lab.md
      - figures/qpnn.md
      - figures/readers.md
