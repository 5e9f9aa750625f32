from dra_reference.cli import main

raise SystemExit(main())
