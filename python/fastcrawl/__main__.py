import sys

from fastcrawl.cli.main import main

sys.exit(main())
