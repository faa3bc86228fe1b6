"""What "Try defences" finds for a random forest on adult."""

import subprocess

from benchmarks.common import MIA, fresh_home


def main() -> None:
    with fresh_home():
        audit = [
            "audit",
            "--dataset",
            "adult",
            "--model",
            "random-forest",
            "--attack",
            "loss,lira-online,stacked",
        ]
        run = subprocess.check_output([MIA, *audit, "--background"], text=True).strip()
        subprocess.run([MIA, "resume", run], check=True, capture_output=True)
        defend = [MIA, "defend", run, "--tolerance", "0.1", "--measure", "accuracy"]
        subprocess.run(defend, check=True, stderr=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
