"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all, each in its own process."""

import compileall
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
NAMES = [path.stem for path in sorted(FOLDER.glob("[a-z]*.py")) if "def main(" in path.read_text()]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark is called {', '.join(unknown)}; choose from {', '.join(NAMES)}")
# An installed package has its bytecode, which start-up times depend on.
compileall.compile_dir(FOLDER.parent / "rulesys", quiet=1)
failed = False
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    code = f"from benchmarks.{name} import main; main()"
    failed |= subprocess.run([sys.executable, "-c", code], cwd=FOLDER.parent).returncode != 0
sys.exit(failed)
