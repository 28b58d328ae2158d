foreach name : ['invocation', 'text', 'values']
  test(
    'cli/' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      dependencies: [cmocka_dep, front_ends_dep],
    ),
    suite: 'unit',
  )
endforeach
