fuzz_targets = static_library(
  'fuzz-targets',
  'audit.c',
  'base.c',
  'container.c',
  'front_ends.c',
  'image.c',
  'network.c',
  'protocol.c',
  'target.c',
  'user_files.c',
  'workflows.c',
  '../../src/cli/lexical.c',
  '../../src/cli/text.c',
  '../../src/front/visible.c',
  '../../src/cli/values.c',
  '../../src/cli/words.c',
  '../../src/front/failure.c',
  '../../src/front/utf8.c',
  '../../src/init/proxy/message.c',
  '../../src/mcp/lenient.c',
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
