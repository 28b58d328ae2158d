# Prints the names that the module sys.argv[1] exports, each after the tag that probe looks for.
import importlib
import os
import sys


def is_foreign_module(value):
    return isinstance(value, type(sys)) and not value.__name__.startswith(sys.argv[1] + ".")


module = importlib.import_module(sys.argv[1])
public = [name for name, value in vars(module).items()
          if name[:1] != "_" and not is_foreign_module(value)]
print(*("\nexport: %s" % name for name in getattr(module, "__all__", public)), sep="", flush=True)
# The module may have started threads that never end.
os._exit(0)
