"""The file to hand to spark-submit. It takes the arguments of `wordgauss prepare`."""

import sys

from wordgauss.cli import main

main(["prepare", *sys.argv[1:]])
