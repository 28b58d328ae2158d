project_sources = files(
  'project.c',
)
