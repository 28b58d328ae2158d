foreach name : ['fingerprint', 'placer', 'stream', 'tar', 'tree_copy']
  test('transfer-' + name,
    executable('test-transfer-' + name, 'test_@0@.c'.format(name), 'playground.c',
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit', timeout: 120)
endforeach

supervisor_side = files(
  '../../../src/init/supervisor/lower_stack.c',
  '../../../src/init/supervisor/serve_contents.c',
  '../../../src/init/supervisor/serve_copy.c',
  '../../../src/init/supervisor/serve_diff.c',
)
foreach name : ['copy', 'diff']
  test('transfer-' + name,
    executable('test-transfer-' + name, 'test_@0@.c'.format(name), 'playground.c', 'stand_in.c',
      supervisor_side, dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit', timeout: 120)
endforeach
