defaults: [debug, ensemble, informed, lean, parallel_folds, preflight, time_limit, verify, _self_]

full:
  includes: [debug, ensemble, informed, lean, parallel_folds, preflight, time_limit, verify]
