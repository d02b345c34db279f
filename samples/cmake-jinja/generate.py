"""Prints a C program that lists the errors that errors/*.json describe."""
import json
from pathlib import Path

import jinja2

from naming import constant

here = Path(__file__).parent
errors = {constant(path.stem, name): message
          for path in sorted(here.glob("errors/*.json"))
          for name, message in json.loads(path.read_text()).items()}
templates = jinja2.Environment(loader=jinja2.FileSystemLoader(here / "templates"), trim_blocks=True)
print(templates.get_template("errors.c.j2").render(errors=errors))
