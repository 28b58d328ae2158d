workflow_sources += files(
  'batch.c',
  'job_line.c',
)
