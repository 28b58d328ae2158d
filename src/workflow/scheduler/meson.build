workflow_sources += files(
  'attempts.c',
  'env_digest.c',
  'results_file.c',
  'run_settings.c',
  'run_settings_check.c',
  'schedule.c',
  'scheduler.c',
  'tree_digest.c',
  'workers.c',
)
