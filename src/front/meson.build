front_sources = files(
  'failure.c',
  'utf8.c',
)
