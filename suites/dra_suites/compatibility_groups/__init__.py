"""KEP-5963: which partitions of one piece of hardware may be in use together."""
