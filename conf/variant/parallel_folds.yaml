parallel_folds:
  _target_: harness.interventions.parallel_folds.ParallelFolds
