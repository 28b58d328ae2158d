// Prints the names that the module process.argv[1] exports, each after the tag that probe looks for.
const path = process.argv[1];

// import() guesses at a CommonJS module's names, so those are taken from the object itself.
function exportedNames(loaded) {
  let own;
  try {
    own = require.cache[require.resolve(path)];
  } catch {}
  const names = Object.keys(own ? Object(own.exports) : loaded);
  if (own && typeof own.exports === 'function' && !names.includes('default')) {
    names.push('default');
  }
  return names;
}

import(path).then(
  loaded => {
    const listing = exportedNames(loaded).map(name => '\nexport: ' + name).join('');
    process.stdout.write(listing + '\n', () => process.exit(0));
  },
  error => {
    console.error(error);
    process.exit(1);
  },
);
