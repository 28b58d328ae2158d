const router = require('express').Router();

const tasks = new Map([['1', 'the first']]);

router.get('/', (_, response) => response.json([...tasks.values()]));
router.route('/:id')
  .all((request, response, next) => (tasks.has(request.params.id) ? next() : response.sendStatus(404)))
  .get((request, response) => response.json(tasks.get(request.params.id)))
  .delete((request, response) => response.json(tasks.delete(request.params.id)));

module.exports = router;
