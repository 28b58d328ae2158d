# vitro-secrets needs only these.
secret_proxy_proto_sources = files('request.c', 'secret_proxy.c')
# And vitro-unwind only this.
fault_proto_sources = files('fault.c')

proto_sources = secret_proxy_proto_sources + fault_proto_sources + files(
  'client_error.c',
  'detached.c',
  'event.c',
  'files.c',
  'launch.c',
  'log_segments.c',
  'messages.c',
  'stage.c',
  'stop_reason.c',
)

proto_sources += embed.process(
  data_dir / 'engine/client_errors.list',
  preserve_path_from: meson.project_source_root(),
)
