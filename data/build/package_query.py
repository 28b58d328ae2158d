# Prints the commands and modules of the package that pip installed from the directory sys.argv[1].
import importlib.metadata as metadata
import json
import sys


def own_first(names, package):
    return sorted(names, key=lambda name: (name.replace("-", "_") != package, name))


for found in metadata.distributions():
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    if origin.get("url") == "file://" + sys.argv[1]:
        package = found.metadata["Name"].lower().replace("-", "_")
        modules = {file.parts[0].split(".")[0] for file in found.files
                   if file.suffix in (".py", ".so") and file.parts[0] != ".."}
        commands = [point.name for point in found.entry_points if point.group == "console_scripts"]
        print(json.dumps({"commands": own_first(commands, package),
                          "modules": own_first(modules, package)}))
