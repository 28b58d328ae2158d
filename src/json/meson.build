json_sources = files(
  'io.c',
  'members.c',
  'text.c',
)
