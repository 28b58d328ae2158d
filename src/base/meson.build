base_sources = files(
  'buffer.c',
  'cpu.c',
  'descriptor.c',
  'duplex.c',
  'error.c',
  'event_loop.c',
  'frame.c',
  'io.c',
  'relay.c',
  'sigpipe.c',
  'strlist.c',
  'wire.c',
  'secrets/mask.c',
  'secrets/matcher.c',
  'secrets/secret_forms.c',
  'secrets/unescape.c',
  'text/base64.c',
  'text/quantity.c',
)

# Not part of the static vitro-init.
base_dynamic_sources = files(
  'dlopen.c',
  'thread.c',
  'text/ansi_escape.c',
  'text/decoder.c',
  'text/flag_value.c',
  'text/glob.c',
  'text/invisible.c',
  'text/line_reader.c',
  'text/text_file.c',
  'text/utf8.c',
)
