"""Trains this folder's model: `python train.py --help`. It also runs under the framework's launcher."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[4] / "common"))
    from trainzoo import train_folder

    train_folder(__file__)
