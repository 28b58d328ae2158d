batch_sources = files(
  'attempts.c',
  'batch.c',
  'crew.c',
  'job_line.c',
  'ledger.c',
  'line_reader.c',
  'schedule.c',
  'scheduler.c',
)
