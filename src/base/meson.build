base_sources = files(
  'account.c',
  'base64.c',
  'buffer.c',
  'cpu.c',
  'descriptor.c',
  'duplex.c',
  'error.c',
  'frame.c',
  'io.c',
  'lease.c',
  'loop.c',
  'mask.c',
  'mount_table.c',
  'path.c',
  'quantity.c',
  'relay.c',
  'remove.c',
  'sigpipe.c',
  'strlist.c',
  'walk.c',
  'wire.c',
)

# Not for the static supervisor.
dynamic_sources = files(
  'dynamic.c',
  'escape.c',
  'glob.c',
  'json_io.c',
  'json_members.c',
  'page.c',
  'saved_text.c',
)
