// Makes the directory process.argv[2] a project that has the lock file from process.argv[1].
const fs = require('fs');
const [fetched, project] = process.argv.slice(1);
fs.mkdirSync(project, {recursive: true});
for (const name of ['package.json', 'package-lock.json']) {
  fs.copyFileSync(`${fetched}/${name}`, `${project}/${name}`);
}
