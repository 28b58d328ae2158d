# Each test has its own main(), so the linker never takes the command's from the archive.
cli_parts = static_library(
  'cli-parts',
  cli_sources + mcp_sources,
  dependencies: [libvitro_dep, jansson_dep],
  build_by_default: false,
)

foreach name : ['invocation', 'text', 'values']
  test(
    'cli/' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      include_directories: include_directories('../../../src/cli'),
      link_with: cli_parts,
      dependencies: [cmocka_dep, libvitro_dep, jansson_dep],
    ),
    suite: 'unit',
  )
endforeach
