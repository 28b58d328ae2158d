secret_proxy_sources = files(
  'confine.c',
  'connection.c',
  'main.c',
  'message.c',
  'request.c',
  'response.c',
  'stream.c',
  'tls.c',
)
# These need no library, so the unit tests use them too.
scrubber_sources = files('scrubber.c', 'websocket.c')

# Unlike its successor llhttp, http-parser is in every distribution that vitro builds on. Debian
# gives it no pkg-config file.
secret_proxy_deps = [
  dependency('openssl', version: '>= 1.1.1'),
  dependency('zlib'),
  cc.find_library('http_parser', has_headers: 'http_parser.h'),
]

# A sanitizer could not work under its seccomp filter and memory limit.
secret_proxy = executable(
  'vitro-secrets',
  secret_proxy_sources + scrubber_sources,
  objects: init.extract_objects(base_sources + net_sources + secret_proxy_proto_sources),
  include_directories: internal_includes,
  dependencies: secret_proxy_deps,
  link_args: ['-Wl,--gc-sections', '-Wl,-z,relro,-z,now'],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
)
secret_proxy_stripped = custom_target(
  'vitro-secrets.stripped',
  input: secret_proxy,
  output: 'vitro-secrets.stripped',
  command: [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@'],
)
