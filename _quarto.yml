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
          - tutorials/pipeline.ipynb
      - section: Manual
        contents:
          - guide/choosing.qmd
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
      - section: IV. Inference and checks
        contents:
          - 22_draws.ipynb
          - 23_pooling.ipynb
          - 24_pooled_models.ipynb
          - 25_multiple.ipynb
          - 26_coverage.ipynb
          - 27_patterns.ipynb
          - 28_reporting.ipynb
          - 29_diagnostics.ipynb
          - 30_api.ipynb
          - 31_comparison.ipynb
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
          - appendix/runtime.ipynb
