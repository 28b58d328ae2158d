workflow_sources += files(
  'agent.c',
  'first_run.c',
  'profile.c',
  'report.c',
  'resume.c',
)

workflow_sources += embed.process(
  data_dir / 'agent/claude.json',
  data_dir / 'agent/codex.json',
  data_dir / 'agent/shell.json',
  preserve_path_from: meson.project_source_root(),
)
