// Routers at several depths, a mounted application, a guard, and a page for every other path.
const express = require('express');
const tasks = require('./routes/tasks');

const { PORT, TASKS_DEBUG } = process.env;
const app = express();
const api = express.Router();
const admin = express();

api.use('/tasks', tasks);
for (const name of ['version', 'uptime']) api.get(`/${name}`, (_, response) => response.json({ name }));
admin.use((request, response, next) => (request.headers.authorization ? next() : response.sendStatus(401)));
admin.get('/users', (_, response) => response.json([]));

app.use(express.json(), express.static('public'));
app.use(['/api/v1', '/api/v2'], api);
app.use('/admin', admin);
if (TASKS_DEBUG) app.get('/debug', (_, response) => response.json(process.memoryUsage()));
app.use((request, response) => response.send(`<p>Nothing at ${request.path}</p><script src=/page.js></script>`));
app.listen(PORT);
