frontend_sources = files(
  'failure.c',
  'utf8.c',
  'visible.c',
)
subdir('cli')
subdir('mcp')
