protocol_sources = files(
  'event.c',
  'files.c',
  'launch.c',
  'messages.c',
  'request.c',
  'stage.c',
)
