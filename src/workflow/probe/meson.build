workflow_sources += files(
  'call.c',
  'call_pool.c',
  'clean_sandbox.c',
  'copy_out.c',
  'markdown.c',
  'masking_sink.c',
  'output_directory.c',
  'probe.c',
  'run.c',
  'session.c',
  'session_sandbox.c',
  'unexplored.c',
  'explore/cli.c',
  'explore/config_path.c',
  'explore/help_subcommands.c',
  'explore/help_text.c',
  'explore/help_variables.c',
  'explore/library.c',
)

subdir('web')

workflow_sources += embed.process(
  data_dir / 'probe/config_names.list',
  data_dir / 'probe/node_exports.js',
  data_dir / 'probe/python_exports.py',
  data_dir / 'probe/runtime_paths.list',
  preserve_path_from: meson.project_source_root(),
)
