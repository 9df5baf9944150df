site_name: jsurr
theme: readthedocs
extra_css: [style.css]
strict: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - command-line.md
  - files.md
  - inputs.md
  - models.md
  - validation.md
  - grids.md
  - risk.md
  - risk-bound.md
  - failed-runs.md
  - conservative.md
  - decisions.md
  - jax.md
  - accuracy.md
  - performance.md
  - study-ensembles.md
  - study-conservative.md
  - architecture.md
  - reference.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            merge_init_into_class: true
            show_source: false
            show_bases: false
