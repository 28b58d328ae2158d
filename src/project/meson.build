project_sources = files(
  'auto_run.c',
  'cache.c',
  'compare.c',
  'credentials.c',
  'git_grafts.c',
  'graft.c',
  'layer_writer.c',
  'parallel_walk.c',
  'patterns.c',
  'project.c',
  'scan.c',
  'store.c',
  'tree.c',
)

project_sources += embed.process(
  data_dir / 'project/auto_run_paths.ini',
  preserve_path_from: meson.project_source_root(),
)
