"""The vocabulary that tests are written in. `dra_conformance.testing` is its public face."""
