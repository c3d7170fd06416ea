"""Quarto adds jQuery and RequireJS from a CDN to any page with an HTML output. Tables need neither."""

import re
from pathlib import Path

SCRIPTS = re.compile(
    r'<script src="https://cdn[^"]*(jquery|require)[^>]*></script>'
    r"|<script[^>]*>define\('jquery'.*?</script>"
)

for page in (Path(__file__).parents[1] / "_docs").rglob("*.html"):
    page.write_text(SCRIPTS.sub("", page.read_text("utf-8")), "utf-8")
