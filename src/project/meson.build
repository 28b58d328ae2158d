project_sources = files(
  'applied.c',
  'auto_run.c',
  'cache.c',
  'compare.c',
  'credentials.c',
  'git_config.c',
  'git_copy.c',
  'git_dir.c',
  'git_refs.c',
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
  data_dir / 'project/credential_names.words',
  data_dir / 'project/credential_paths.list',
  data_dir / 'project/git_hooks.words',
  data_dir / 'project/git_settings.words',
  preserve_path_from: meson.project_source_root(),
)
