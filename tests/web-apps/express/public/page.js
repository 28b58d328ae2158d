const remove = task => fetch(`/api/v1/tasks/${task.id}`, { method: 'DELETE' });
