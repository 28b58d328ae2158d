workflow_sources = []
subdir('audit')
subdir('batch')
subdir('build')
subdir('probe')
subdir('project')
subdir('repro')
subdir('scheduler')
subdir('storage')
