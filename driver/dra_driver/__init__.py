"""A fake DRA kubelet plugin and ResourceSlice publisher."""
