# The dashboards' own programs, which check what a trainer sends them.
# `./dev test --long` creates it in .deps/dashboards, and adds requirements.txt.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
