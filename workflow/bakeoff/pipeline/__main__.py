import sys

from bakeoff.pipeline.job import main

sys.exit(main(sys.argv[1:]))
