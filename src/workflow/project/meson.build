workflow_sources += files(
  'apply.c',
  'base.c',
  'changes.c',
  'collect.c',
  'holds.c',
  'host_file.c',
  'host_renames.c',
  'ignore.c',
  'patch.c',
  'plan.c',
  'renames.c',
  'unapplied.c',
)
