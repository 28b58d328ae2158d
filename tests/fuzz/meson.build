fuzz_targets = static_library(
  'fuzz-targets',
  'audit.c',
  'base.c',
  'container.c',
  'front_ends.c',
  'image.c',
  'network.c',
  'protocol.c',
  'secret_proxy.c',
  'target.c',
  'user_files.c',
  'web.c',
  'workflows.c',
  '../../src/frontend/cli/output/text.c',
  '../../src/frontend/cli/args/values.c',
  '../../src/frontend/cli/args/words.c',
  '../../src/init/proxy/http.c',
  '../../src/init/proxy/site_check.c',
  '../../src/init/proxy/value_watch.c',
  '../../src/frontend/mcp/rpc/lenient_json.c',
  scrubber_sources,
  dependencies: internal_dep,
)

test(
  'properties',
  executable(
    'test_properties',
    'test_properties.c',
    link_with: fuzz_targets,
    dependencies: [cmocka_dep, internal_dep],
  ),
  suite: 'unit',
  timeout: 600,
)

# For scripts/fuzz, whose build is clang's.
executable(
  'fuzzer',
  'libfuzzer.c',
  link_with: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  dependencies: internal_dep,
  build_by_default: false,
)
