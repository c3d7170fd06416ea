# Paths are relative to nbs/, where a link to this file lives. Build with `make docs`.
project:
  type: website
  output-dir: _docs

format:
  html:
    theme: default  # with mathml, the site requests nothing from outside
    html-math-method: mathml
    css: styles.css
    toc: true
    toc-depth: 2
    code-copy: true
    grid: {sidebar-width: 270px, body-width: 900px, margin-width: 190px}

website:
  title: avgcode-impute
  page-navigation: true
  navbar:
    background: light
    search: true
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - {text: Home, href: index.ipynb}
      - section: Tutorials
        contents:
          - tutorials/quick_start.ipynb
          - tutorials/pbc_cox.ipynb
          - tutorials/icu_mortality.ipynb
          - tutorials/pipeline.ipynb
      - section: Manual
        contents:
          - guide/choosing.qmd
          - guide/rules.qmd
          - guide/command.qmd
          - guide/large.qmd
          - guide/coming_from.qmd
          - guide/limits.qmd
          - guide/reference.ipynb
      - section: I. Foundations
        contents:
          - 01_missingness.ipynb
          - 02_scores.ipynb
          - 03_cells.ipynb
          - 04_columns.ipynb
          - 05_layout.ipynb
          - 06_codec.ipynb
          - 07_networks.ipynb
          - 08_training.ipynb
          - 09_saving.ipynb
          - 10_imputer.ipynb
      - section: II. The papers' methods
        contents:
          - 11_avgcode.ipynb
          - 12_mida.ipynb
          - 13_gain.ipynb
          - 14_vae.ipynb
          - 15_variable_split.ipynb
      - section: III. The default method
        contents:
          - 16_warp.ipynb
          - 17_gaussian.ipynb
          - 18_mixtures.ipynb
          - 19_masked_network.ipynb
          - 20_prototypes.ipynb
          - 21_conditional.ipynb
      - section: IV. Drawing and pooling
        contents:
          - 22_donors.ipynb
          - 23_draws.ipynb
          - 24_pooling.ipynb
          - 25_pooled_models.ipynb
      - section: V. Clinical rules
        contents:
          - 26_censoring.ipynb
          - 27_bounds.ipynb
          - 28_limits.ipynb
          - 29_rules.ipynb
          - 30_ruled.ipynb
      - section: VI. Inference and checks
        contents:
          - 31_imputations.ipynb
          - 32_lazy_imputations.ipynb
          - 33_multiple.ipynb
          - 34_coverage.ipynb
          - 35_patterns.ipynb
          - 36_reporting.ipynb
          - 37_diagnostics.ipynb
          - 38_sensitivity.ipynb
          - 39_survival.ipynb
      - section: VII. The ways in
        contents:
          - 40_api.ipynb
          - 41_comparison.ipynb
          - 42_files.ipynb
          - 43_spelling.ipynb
          - 44_command.ipynb
      - section: Reproductions
        contents:
          - reproductions/macias.ipynb
          - reproductions/camino.ipynb
      - section: Benchmarks
        contents:
          - benchmarks/accuracy.ipynb
          - benchmarks/speed.ipynb
      - section: Appendix
        contents:
          - appendix/datasets.ipynb
          - appendix/figures.ipynb
          - appendix/muon.ipynb
          - appendix/partitions.ipynb
          - appendix/runtime.ipynb
