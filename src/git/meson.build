git_sources = files(
  'libgit2.c',
)
