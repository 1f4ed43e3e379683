# The conda route: it brings Python and Pango. Snakemake is not on conda-forge, so pip takes it,
# with the other pinned packages.
name: histborrow
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pango
  - harfbuzz
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable .
