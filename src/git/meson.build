git_sources = files(
  'gitignore.c',
  'libgit2.c',
  'line_diff.c',
  'object_format.c',
  'pack_check.c',
  'quarantine.c',
)
