time_limit:
  _target_: harness.interventions.time_limit.TimeLimit
  share: 0.15 # of budget.seconds, that any node may take
  over_best: 1.5 # or this many times what the best node took
  loosen: 1.5 # after a script was stopped
  tighten: 0.8 # after one has finished
