# DIRECTORY/test_NAME.c tests src/DIRECTORY, and is the test DIRECTORY-NAME.
unit_tests = {
  'audit': ['declarations', 'line_diff', 'packages', 'target'],
  'base': ['account', 'frame', 'json_io', 'json_members', 'mask', 'path', 'pending_file', 'relay', 'remove', 'walk', 'wire'],
  'batch': ['scheduler'],
  'build': ['elf_file', 'ignore'],
  'cli': ['invocation', 'text', 'values'],
  'engine': ['admission'],
  'host': ['program'],
  'image': ['challenge', 'documents', 'reference'],
  'init': ['tunnel'],
  'network': ['address', 'allow_list', 'endpoint', 'message'],
  'probe': ['help_text', 'links', 'paths'],
  'repro': ['parser'],
  'sandbox': ['capture', 'env_file', 'json_text', 'units', 'witness'],
  'transfer': ['copy', 'diff', 'fingerprint', 'placer', 'stream', 'tar', 'tree_copy'],
}

# With the parts of vitro-init that are under test, which the library does not have.
unit_support = static_library(
  'unit-support',
  'support/playground.c',
  'support/stand_in.c',
  '../../src/init/proxy/http.c',
  '../../src/init/supervisor/files/lower_stack.c',
  '../../src/init/supervisor/files/serve_contents.c',
  '../../src/init/supervisor/files/serve_copy.c',
  '../../src/init/supervisor/files/serve_diff.c',
  '../../src/init/tunnel.c',
  dependencies: [cmocka_dep, internal_dep],
)
unit_dep = declare_dependency(link_with: unit_support, dependencies: internal_dep)

foreach directory, names : unit_tests
  foreach name : names
    test(
      directory + '-' + name,
      executable(
        'test-@0@-@1@'.format(directory, name),
        '@0@/test_@1@.c'.format(directory, name),
        dependencies: [cmocka_dep, directory == 'cli' ? front_ends_dep : unit_dep],
      ),
      suite: 'unit',
      timeout: 300,
    )
  endforeach
endforeach
