frontend_sources = []
subdir('cli')
subdir('mcp')
