protocol_sources = files(
  'files.c',
  'launch.c',
  'messages.c',
  'request.c',
)
