from dra_reference.kubectl.cli import main

raise SystemExit(main())
