pending_file_sources = files('descriptor.c', 'pending_file.c')

base_sources = pending_file_sources + files(
  'account.c',
  'base64.c',
  'buffer.c',
  'cpu.c',
  'duplex.c',
  'error.c',
  'frame.c',
  'io.c',
  'lease.c',
  'loop.c',
  'mask.c',
  'matcher.c',
  'mount_table.c',
  'path.c',
  'quantity.c',
  'relay.c',
  'remove.c',
  'secret_forms.c',
  'sigpipe.c',
  'strlist.c',
  'unescape.c',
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
