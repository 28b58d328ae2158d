batch_sources = files(
  'attempts.c',
  'batch.c',
  'crew.c',
  'env_digest.c',
  'job_line.c',
  'ledger.c',
  'line_reader.c',
  'run_settings.c',
  'run_settings_check.c',
  'schedule.c',
  'scheduler.c',
  'tree_digest.c',
)
