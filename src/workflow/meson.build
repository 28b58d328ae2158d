workflow_sources = []
subdir('audit')
subdir('batch')
subdir('build')
subdir('probe')
subdir('repro')
subdir('scheduler')
