project_sources = files(
  'auto_run.c',
  'project.c',
)

project_sources += embed.process(
  data_dir / 'project/auto_run_paths.ini',
  preserve_path_from: meson.project_source_root(),
)
