host_sources = files(
  'helper.c',
  'home.c',
  'id_map.c',
  'init_binary.c',
  'scratch.c',
  'spool.c',
  'subprocess.c',
)

# .incbin is no dependency that a compiler reports, so the rule is spelled out.
init_bytes = custom_target(
  'init_bytes.o',
  input: ['init_bytes.S', init_stripped, secret_proxy_stripped, unwinder_stripped],
  output: 'init_bytes.o',
  command: cc.cmd_array() + [
    ['-DINIT_FILE="@INPUT1@"', '-DSECRET_PROXY_FILE="@INPUT2@"'],
    has_unwinder ? ['-DUNWINDER_FILE="@INPUT3@"'] : [],
    ['-c', '@INPUT0@', '-o', '@OUTPUT@'],
  ],
)
