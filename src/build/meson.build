build_sources = files(
  'options.c',
  'target_type.c',
)
