git_sources = files(
  'libgit2.c',
  'line_diff.c',
  'object_format.c',
  'pack_check.c',
  'quarantine.c',
)
