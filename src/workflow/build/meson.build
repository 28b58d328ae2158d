workflow_sources += files(
  'base_images.c',
  'build.c',
  'cache.c',
  'checks.c',
  'context.c',
  'dockerfile.c',
  'dockerfile_build.c',
  'dockerignore.c',
  'job.c',
  'options.c',
  'recipe.c',
  'report.c',
  'steps.c',
  'detect/binary.c',
  'detect/elf_file.c',
  'detect/node.c',
  'detect/project.c',
  'detect/python.c',
  'detect/target.c',
  'detect/target_type.c',
)

workflow_sources += embed.process(
  data_dir / 'build/disposable_paths.list',
  data_dir / 'build/package_query.py',
  preserve_path_from: meson.project_source_root(),
)
