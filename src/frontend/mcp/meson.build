frontend_sources += files(
  'exit_timer.c',
  'server.c',
  'rpc/lenient_json.c',
  'rpc/reply.c',
  'rpc/revision.c',
  'rpc/session.c',
  'rpc/workers.c',
  'rpc/writer.c',
  'tools/audit.c',
  'tools/call.c',
  'tools/excerpt.c',
  'tools/files.c',
  'tools/output.c',
  'tools/result_text.c',
  'tools/run.c',
  'tools/sandbox.c',
  'tools/sandbox_table.c',
  'tools/text.c',
  'tools/tools.c',
)

frontend_sources += embed.process(
  data_dir / 'mcp/tools.json',
  preserve_path_from: meson.project_source_root(),
)
