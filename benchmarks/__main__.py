"""Every figure in the manual: `python -m benchmarks`, or with topics to run only those.

Each topic is also a module with options of its own. All of them take about two hours on two cores.
"""

import subprocess
import sys

TOPICS = (
    "features",
    "spin_speed",
    "spin_accuracy",
    "spin_long",
    "mps",
    "mps_fit",
    "models",
    "networks",
    "networks_pipeline",
    "potentials",
    "potentials_qpnn",
    "potentials_deepxde",
    "readers",
)

failed = []
for topic in sys.argv[1:] or TOPICS:
    if topic not in TOPICS:
        sys.exit(f"The topics are {', '.join(TOPICS)}.")
    print(f"## {topic}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{topic}"], check=False).returncode:
        failed.append(topic)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
