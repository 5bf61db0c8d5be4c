# AutoGluon without its neural networks, which need several GB of packages. Add fastai to its extras for them.
defaults: [command, _self_]
name: autogluon
uses_model: false
needs: [TABLE, METRIC]
row_by_row: true # no prediction reads another test row, so it may run on dated tables
install:
  pip: ["autogluon.tabular[lightgbm,catboost]==1.6.3", xgboost-cpu]
env:
  PRESETS: best_quality
  SEARCH_SHARE: 0.8 # of the time; the rest is for predicting
  MEMORY_GB: ${sandbox.memory_gb}
launcher: tasks/tabular/programs/autogluon.py.jinja
command: cp .launcher.py solution.py && "$HARNESS_PROGRAM"/bin/python solution.py
