workflow_sources += files(
  'disk_usage.c',
  'inventory.c',
  'old_builds.c',
  'prune.c',
)
