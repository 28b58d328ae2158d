workflow_sources += files(
  'corpus.c',
  'expect.c',
  'jobs.c',
  'options.c',
  'programs.c',
  'sanitizer_options.c',
  'series.c',
  'service.c',
  'session.c',
  'summary.c',
  'trial.c',
  'verdict.c',
  'parse/bug_class.c',
  'parse/own_frames.c',
  'parse/parser.c',
  'parse/report.c',
  'parse/stack.c',
)

workflow_sources += embed.process(
  data_dir / 'repro/headline_classes.list',
  data_dir / 'repro/interceptors.list',
  data_dir / 'repro/runtime_error_classes.list',
  data_dir / 'repro/runtime_functions.list',
  data_dir / 'repro/runtime_modules.list',
  data_dir / 'repro/sanitizer_failures.list',
  preserve_path_from: meson.project_source_root(),
)
