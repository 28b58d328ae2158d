proto_sources = files(
  'client_error.c',
  'event.c',
  'files.c',
  'launch.c',
  'log_segments.c',
  'messages.c',
  'request.c',
  'stage.c',
  'stop_reason.c',
)
