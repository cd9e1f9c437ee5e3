"""Remake frontier.png, the main plot of the demo's report: python docs/images/frontier.py"""

import tempfile
from pathlib import Path

from costfa._cli.demo_files import compare_methods, write_demo_files

with tempfile.TemporaryDirectory() as folder:
    write_demo_files(Path(folder))
    comparison = compare_methods(Path(folder))
comparison.plot("frontier").savefig(Path(__file__).with_suffix(".png"), dpi=150)
print(comparison.finding)
