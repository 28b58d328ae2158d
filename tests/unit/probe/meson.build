foreach name : ['help_text', 'links', 'paths']
  test('probe-' + name,
    executable('test-probe-' + name, 'test_' + name + '.c', dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit')
endforeach
