# H2O AutoML, the AIDE paper's baseline. It needs Java.
defaults: [command, _self_]
name: h2o
uses_model: false
needs: [TABLE, METRIC]
row_by_row: true # no prediction reads another test row, so it may run on dated tables
namespaces: true # it listens on a port
install:
  pip: [h2o==3.46.0.12]
env:
  SEARCH_SHARE: 0.8 # of the time; the rest is for predicting
  MEMORY_GB: ${sandbox.memory_gb}
launcher: tasks/tabular/programs/h2o.py.jinja
command: >-
  java -version && cp .launcher.py solution.py &&
  PYTHONPATH=$(echo "$HARNESS_PROGRAM"/lib/*/site-packages):$PYTHONPATH python solution.py
