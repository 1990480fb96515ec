import os
import sys

from bakeoff.pipeline.client import PIPE
from bakeoff.pipeline.job import end_with, main

if client := os.environ.pop(PIPE, None):
    end_with(int(client))
sys.exit(main(sys.argv[1:]))
