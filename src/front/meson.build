front_sources = files(
  'failure.c',
  'utf8.c',
  'visible.c',
)
